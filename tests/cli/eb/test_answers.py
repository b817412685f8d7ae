"""The options that answer a question, and --stop."""

import re

import pytest

from stoker.api.eb.reference import ANSWERS
from stoker.config.easybuild.table import eb_options
from tests.cli.eb.conftest import REAL_EB, Eb, made, needs_real_eb


def after_the_count(done):
    return [line for line in done.lines if not line.startswith("==") and line]


def test_software_is_listed(eb, site):
    site.script("b", version="10")
    site.script("b", version="2", versionsuffix="-s")
    site.script("A")
    site.script("c")
    eb.pretend_installed("c")
    assert after_the_count(eb("--list-software")) == ["* A", "* b", "* c"]
    assert after_the_count(eb("--list-installed-software")) == ["* c"]
    assert after_the_count(eb("--list-software=detailed"))[4:9] == [
        *("* b", "b test", "homepage: https://example.org"),
        *("  * b v2 (versionsuffix: '-s'): system", "  * b v10: system"),
    ]


def test_every_question_has_an_answer(stoker_eb):
    asked = {
        name for name, option in eb_options().items() if option.use == "command" and name[:5] in ("avail", "list-")
    }
    assert asked - ANSWERS.keys() == {"list-software", "list-installed-software"}
    for name in ANSWERS:
        assert stoker_eb(f"--{name}" + "=foss" * name.endswith("-opts")).lines, name
    assert "did you mean" in stoker_eb("-a", "-e", "CMakeMak", status=1).stderr


@pytest.mark.slow
@needs_real_eb
@pytest.mark.parametrize(
    ("words", "pattern"),
    [
        ("--avail-hooks", r"\w+_hook"),
        ("--avail-module-naming-schemes", r"\t(\w+)"),
        ("--avail-toolchain-opts=foss", r"(?m)^    ([\w-]+)"),
        ("--list-toolchains", r"\t([\w-]+):"),
        ("--list-easyblocks", r"-- (\w+)"),
        ("-a -e CMakeMake", r"(?m)^([a-z0-9_]+)\*? "),
    ],
)
def test_the_names_are_those_of_easybuild(site, words, pattern):
    ours, theirs = (set(re.findall(pattern, Eb(site, command)(*words.split()).stdout)) for command in (None, REAL_EB))
    assert ours == theirs


def test_recipes_are_shown_copied_and_filtered(eb, site):
    one, two = site.script("one"), site.script("two")
    assert (site.recipes / one).read_text() in eb(one, "--show-ec").stdout
    eb("--copy-ec", one, "other.eb")
    eb("--copy-ec", one, two, "folder")
    assert (site.root / "other.eb").read_text() == (site.root / "folder" / one).read_text()
    assert re.findall("module: (.*)/", eb(one, two, "-D", "--filter-ecs=o*").stdout) == ["two"]


def test_conflicts(eb, site):
    site.script("low")
    site.script("low", version="2")
    mid, new = site.script("mid", needs=["low"]), site.script("new", dependencies=[("low", "2")])
    assert "No conflicts detected!" in eb(mid, "--check-conflicts").lines
    assert "low" in eb(site.script("top", needs=["mid", "new"]), "--check-conflicts", status=1).stderr
    assert "low" in eb(mid, new, "--check-conflicts", status=1).stderr


def test_variables_that_lack_local(eb, site):
    strict = ("-D", "--local-var-naming-check=error")
    eb(site.recipe("good", "local_a = [item for item in 'ab']\nfor x in local_a: _b = x"), *strict)
    assert "flavour" in eb(site.recipe("bad", "flavour = 'x'\nusage = flavour"), *strict, status=1).stderr


@pytest.mark.parametrize(("step", "done"), [("patch", []), ("build", ["built"])])
def test_a_build_stops_after_a_step(eb, site, step, done):
    eb(made(site, "one", prebuildopts="touch built && "), "--stop", step)
    (source,) = (site.prefix / "build").rglob("Makefile")
    assert [file.name for file in source.parent.glob("built")] == done
    assert not site.module_file("one").exists()
    assert not (site.installed("one") / "bin").exists()


def test_a_stopped_build_is_resumed(site, stoker_eb):
    one = made(site, "one", prebuildopts="echo x >> built && ", preinstallopts="cp built %(installdir)s && ")
    site.build(one, "--stop=build", "--skip-tests")
    assert not site.installed("one").exists()
    site.build(one, "--resume", "--skip-tests")
    assert (site.installed("one") / "built").read_text() == "x\n"


def test_only_what_a_stopped_build_lacked_counts_as_installed(site):
    site.script("low")
    one, archive = made(site, "one", dependencies=[("low", "1.0")]), site.root / "archive"
    said = site.build(one, "--stop=build", "--recipe-archive", archive).output
    assert "1 built, 1 stopped in" in said
    assert "stopped   one/1.0" in said
    assert [folder.name for folder in archive.iterdir()] == ["low"]


def test_the_names_of_files_are_verified(eb, site):
    one = site.script("one")
    eb(one, "-D", "--verify-easyconfig-filenames")
    (site.recipes / one).rename(site.root / "mine.eb")
    assert "one-1.0.eb" in eb("mine.eb", "-D", "--verify-easyconfig-filenames", status=1).stderr


def test_the_full_configuration(eb):
    shown = eb.shown("--show-full-config", "--sticky-bit")
    assert [shown[name] for name in ("sticky-bit", "default-opt-level")] == [("C", "True"), ("D", "defaultopt")]


def test_the_last_log(stoker_eb, site):
    assert stoker_eb("--last-log").lines == ["(none)"]
    stoker_eb(site.script("one", "false"), status=1)
    assert stoker_eb("--last-log").lines == [str(site.prefix / "logs/one/1.0.log")]
    assert "leaves none" in stoker_eb("one-1.0.eb", "-D", "--filter-ecs=*", status=1).stderr
