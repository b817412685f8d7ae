import pytest

from stoker.ci.cache.first_release import first_key
from stoker.ci.footprint.surroundings import Surroundings
from stoker.ci.model import Job
from stoker.ci.state.checkout import CheckoutState
from stoker.settings import settings_under


@pytest.mark.parametrize(
    ("script", "holds"),
    [
        ("echo made > out", True),
        ("mkdir -p out && cp in out/$MATRIX_N", True),
        ("make", False),
        ("echo $CC > out", False),
        ("echo `cc -v` > out", False),
        ("cp ../data out", False),
        ("true | ./tool", False),
    ],
)
def test_an_entry_with_no_footprint_holds_only_for_a_job_that_needs_none(tmp_path, script, holds):
    job = Job(name="a", group="a", run=script, env={"MATRIX_N": "1", "PATH": "/usr/bin:/bin"})
    surroundings = Surroundings(CheckoutState(tmp_path).digests, settings_under(tmp_path))
    assert bool(first_key(job, (), surroundings)) == holds
