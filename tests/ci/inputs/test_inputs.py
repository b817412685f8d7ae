"""What a key must notice. These ask the project directly, as no job needs to run."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.ci import patterns
from stoker.ci.file.reader import read_pipeline
from stoker.ci.inputs import keys
from stoker.ci.inputs.project import Project
from stoker.ci.model import Job
from stoker.config.choices import settings_from
from stoker.errors import StokerError
from tests.ci.conftest import Checkout


def project(root, base=None):
    return Project(read_pipeline(root / "stoker.toml"), settings_from([]), base)


def listing(checkout):
    found = project(checkout.root)
    return found.listing_of(found.pipeline.jobs["a"])


@pytest.mark.parametrize("pattern", ["lib/shared", "lib/shared/**", "lib/**", "lib/shared/*.h"])
def test_named_inputs_reach_into_a_linked_folder(checkout, pattern):
    checkout.write(f'[jobs.a]\nrun = "x"\ninputs = "{pattern}"', {"lib/own": "", "../shared/a.h": "1"})
    (checkout.root / "lib/shared").symlink_to("../../shared")
    (checkout.folder / "shared/loop").symlink_to(".")
    before = listing(checkout)
    checkout.write(files={"../shared/a.h": "2"})
    assert listing(checkout) != before


def test_ignored_data_counts_beside_a_placeholder(checkout):
    checkout.write('[jobs.a]\nrun = "x"\ninputs = "data"', {"data/.gitignore": "*\n!.gitignore", "data/x": "1"})
    before = listing(checkout)
    checkout.write(files={"data/x": "2"})
    assert listing(checkout) != before


def test_an_edit_in_a_submodule_is_an_input_a_change_and_a_revision(checkout):
    (checkout.folder / "other").mkdir()
    library = Checkout(checkout.folder / "other")
    library.write(files={"a.c": "1"})
    library.commit()
    checkout.write('[jobs.a]\nrun = "x"\nchanged = "**/*.c"', {"main.c": ""})
    checkout.git("-c", "protocol.file.allow=always", "submodule", "add", library.root, "lib")
    checkout.commit()
    seen = []
    for text in "123":
        checkout.write(files={"lib/a.c": text})
        found = project(checkout.root, "main")
        assert found.changed_files(found.pipeline.jobs["a"]) == ["lib/a.c"] * (text != "1")
        seen += [listing(checkout), found.revision]
    assert len(set(seen)) == 6


@pytest.mark.parametrize("ignored", ["inner", "nothing"])
def test_a_project_inside_a_bigger_repository(checkout, ignored):
    checkout.write(files={"inner/stoker.toml": '[jobs.a]\nrun = "x"\nchanged = "*.c"', ".gitignore": ignored})
    checkout.commit()
    revisions = set()
    for text in "12":
        checkout.write(files={"inner/a.c": text, "outer.c": text})
        found = project(checkout.root / "inner", "main")
        assert found.changed_files(found.pipeline.jobs["a"]) == ["a.c"]
        revisions.add(found.revision)
    assert len(revisions) == 2


@pytest.mark.parametrize(("inputs", "counts"), [(None, True), (("gen",), True), (("tests",), False)])
def test_the_outputs_of_a_farther_need_count_if_they_are_inputs(inputs, counts):
    job = Job(name="a", group="a", inputs=inputs)
    one, two = (keys.of_needs(job, {("far", False): {"gen/x": content}}) for content in "12")
    assert (one != two) == counts


def test_a_key_command_that_fails_is_an_error(tmp_path):
    with pytest.raises(StokerError, match=r"`no-such-cc -v` exited with 127.*not found"):
        keys.of_machine(Job(name="a", group="a", key_commands=("no-such-cc -v",)), tmp_path)


def _paths(names):
    return st.lists(st.sampled_from(names), min_size=1, max_size=3).map("/".join)


@given(
    st.lists(
        st.tuples(st.sampled_from(["", "", "!"]), _paths(["a", "a*", "*b", "**", "[ab]", "?.b", "**/*b"])), max_size=3
    ),
    st.sets(_paths(["a", "ab", "a.b", "b", "a\n"])),
)
def test_searching_sorted_files_agrees_with_matching_each(signed, paths):
    wanted = ["".join(pair) for pair in signed]
    assert patterns.FileSet(sorted(paths)).matching(wanted) == {
        path for path in paths if patterns.matches(wanted, path)
    }
