"""What is handed to `eb`, which finds a file by its name and takes whatever it finds."""

import pytest
from msgspec.structs import replace

from stoker.api.planning import plan_for
from stoker.errors import StokerError
from stoker.install.supplies import Supplier
from stoker.plan.model import Support
from stoker.settings import settings_under
from tests.sources.samples import PAGE, put


@pytest.fixture
def gather_for_eb(site):
    def gather(*folders):
        sources = [{"filename": "data", "source_urls": [folder.as_uri()]} for folder in folders]
        settings = settings_under(site.prefix, recipes=(site.recipes,), offline=True)
        (spec,) = plan_for([site.recipe("a", easyblock="Binary", sources=sources)], settings).steps
        with Supplier(settings, print) as supplier:
            return supplier.gather(replace(spec, support=Support("eb"))).files

    return gather


def test_eb_may_look_for_a_file_that_is_only_missing(gather_for_eb, tmp_path):
    assert gather_for_eb(tmp_path / "nowhere") == ()


def test_eb_gets_no_try_at_a_web_page(gather_for_eb, tmp_path):
    with pytest.raises(StokerError, match="it is a web page"):
        gather_for_eb(put(tmp_path / "up/data", PAGE).parent)


def test_eb_gets_no_two_files_of_one_name(gather_for_eb, tmp_path):
    with pytest.raises(StokerError, match="two sources are named data"):
        gather_for_eb(*(put(tmp_path / name / "data", name.encode()).parent for name in "12"))
