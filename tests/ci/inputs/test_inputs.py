"""What a key must notice. These ask the project directly, as no job needs to run."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.ci import patterns
from stoker.ci.file.reader import read_pipeline
from stoker.ci.ingredients import key_of
from stoker.ci.inputs import keys
from stoker.ci.inputs.project import PipelineProject
from stoker.ci.model import Job
from stoker.ci.state.notes import LastPass, Notes
from stoker.config.choices import settings_from
from stoker.errors import StokerError
from tests.ci.conftest import Checkout


def project(root, base=None):
    return PipelineProject(read_pipeline(root / "stoker.toml"), settings_from([]), base)


def listing(checkout):
    found = project(checkout.root)
    return found.inputs_of(found.pipeline.jobs["a"])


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
def test_the_outputs_of_a_farther_need_count_if_they_are_inputs(tmp_path, inputs, counts):
    job, notes, seen = Job(name="a", group="a", inputs=inputs, needs=("near",)), Notes(tmp_path), set()
    for content in "12":
        notes.suppose("far", LastPass(outputs={"gen/x": content}))
        notes.suppose("near", LastPass(outputs={"y": ""}, above=notes.above(Job(name="", group="", needs=("far",)))))
        seen.add(key_of(keys.of_needs(job, ["near"], ["far"], notes)))
    assert len(seen) == 1 + counts


def test_a_key_command_that_fails_is_an_error(tmp_path):
    with pytest.raises(StokerError, match=r"`no-such-cc -v` exited with 127.*not found"):
        list(keys.of_machine(Job(name="a", group="a", key_commands=("no-such-cc -v",)), tmp_path))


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


def test_an_input_that_matches_nothing_is_an_error(checkout):
    pipeline = (
        '[jobs.b]\nrun = "mkdir out; touch out/x"\noutputs = "out"\n[jobs.a]\nneeds = "b"\nrun = "true"\ninputs = '
    )
    checkout.write(pipeline + '["test/*.{sh,py}"]', {"tests/a.sh": ""})
    assert "the input 'test/*.{sh,py}' of the job 'a' matches no file" in checkout.ci("plan", status=2).stderr
    checkout.write(pipeline + '["tests/*.{sh,py}", "out/y"]')
    assert "the input 'out/y'" in checkout.jobs(status=1)["a"]["cause"]


def test_where_git_refuses_the_checkout_a_tracked_file_counts_though_it_is_ignored(checkout):
    checkout.write('[jobs.a]\nrun = "x"', {".gitignore": "*.gen", "a.gen": "1", ".git/config": "[damaged"})
    before = listing(checkout)
    checkout.write(files={"a.gen": "2"})
    assert listing(checkout) != before
