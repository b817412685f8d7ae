"""The edits that follow from a failure, without a build."""

import pytest
from msgspec.structs import replace

from stoker.authoring.fix import extensions, flags, layout, tidying
from stoker.authoring.fix.machine import is_the_machines
from stoker.authoring.fix.model import Remedy, Setback
from stoker.authoring.fix.probes import last_probe
from stoker.authoring.fix.search import Mender, SearchInterrupt
from stoker.authoring.fix.writing import in_turn, setting, without
from stoker.diagnose.edits import AddFlags
from stoker.diagnose.model import Finding, Line
from stoker.recipe.reading.reader import parse_recipe

HEAD = "name = 'a'\nversion = '1'\nhomepage = 'h'\ndescription = 'd'\ntoolchain = {'name': 'GCC', 'version': '12'}\n"


def finding(kind="unknown", subject="", line=""):
    return Finding(kind=kind, subject=subject, summary="", advice="", evidence=(Line(1, line),))


def failed(folder, body, files, stage="build", **more):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return Setback(parse_recipe(HEAD + body, "a.eb"), stage, "", (finding(),), folder, **more)


def results(remedies, setback, body):
    texts = {each.what: each.change(HEAD + body, setback.recipe) for each in remedies}
    return {what: parse_recipe(text, "a.eb").package.parameters for what, text in texts.items()}


@pytest.mark.parametrize(
    ("output", "lacked"),
    [
        ("checking for gawk... no\nchecking for f in -lfrob... no\nconfigure: error: sorry", "library frob"),
        ("checking for frob/f.h... no\nconfigure: error: sorry", "header frob/f.h"),
        ("checking for gawk... no\nchecking for a... yes\nchecking for b... yes\nconfigure: error: sorry", None),
        ("--   Package 'frob', required by 'virtual:world', not found\nCMake Error at x", "package frob"),
        ("--   No package 'frob' found\nCMake Error at x", "package frob"),
        ('  Could not find a configuration file for package "Frob" that is compatible', "package Frob"),
        ('FROB_LIBRARY (ADVANCED)\n    linked by target "app"\n    CMAKE_INSTALL_LIBDIR', "package FROB"),
    ],
)
def test_what_configure_last_looked_for(output, lacked):
    found = last_probe(finding(), output)
    assert (found and f"{found.subject_type} {found.subject}") == lacked


def test_a_standard_replaces_the_one_before(tmp_path):
    body = "easyblock = 'CMakeMake'\ntoolchainopts = {'extra_cxxflags': '-std=gnu++98 -w'}\n"
    setback = failed(tmp_path, body, {"a.cpp": ""})
    found = results(flags.with_flags(AddFlags("-std=gnu++14", ("c++",)), setback, ""), setback, body)
    assert found["compile with -std=gnu++14"]["toolchainopts"] == {"extra_cxxflags": "-w -std=gnu++14"}


def test_overruled_flags_keep_their_macros_and_name_only_the_languages_in_use(tmp_path):
    body = "easyblock = 'ConfigureMake'\n"
    makefile = "CFLAGS = -O9 -DBIG \\\n  -I$(TOP)\nifdef DEBUG\nCFLAGS += -DSLOW\nendif\n"
    setback = failed(tmp_path, body, {"a.c": "", "Makefile": makefile})
    found = results(flags.with_flags(AddFlags("-fPIC"), setback, ""), setback, body)
    assert found["overrule the makefile's flags with -fPIC"]["buildopts"] == r'CFLAGS="$CFLAGS -DBIG -I\$(TOP) -fPIC"'


def test_narrowing_needs_no_other_standard(tmp_path):
    error = finding("toolchain-too-new", line="a.cpp:1:11: error: narrowing conversion of '200' [-Wnarrowing]")
    setback = failed(tmp_path, "easyblock = 'CMakeMake'", {})
    assert list(flags.named_by(error, setback)) == [AddFlags("-Wno-narrowing", ("c++",))]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_extension_moves_with_its_comments(tmp_path, newline):
    first, second = "    # of one\n    ('one', '1'),  # beside one\n", "    # of two\n    ('two', '1'),  # beside two\n"
    body = "easyblock = 'PythonBundle'\nexts_list = [\n%s]\n"
    setback = failed(tmp_path, body % (first + second), {}, "extensions one 1")
    (remedy,) = extensions.reordering(finding(subject="two"), setback)
    before, after = ((HEAD + body % each).replace("\n", newline) for each in (first + second, second + first))
    assert remedy.change(before, setback.recipe) == after


@pytest.mark.parametrize("named", ["-f unix/Makefile", "-C unix"])
@pytest.mark.parametrize(
    ("stage", "given", "other", "more"),
    [("install", "buildopts", "installopts", " prefix=%(installdir)s"), ("build", "installopts", "buildopts", "")],
)
def test_build_and_install_use_the_same_makefile(tmp_path, named, stage, given, other, more):
    body = f"easyblock = 'ConfigureMake'\nskipsteps = ['configure']\n{given} = '{named} all'\n"
    output = "No rule to make target 'install'" if stage == "install" else "no makefile found"
    setback = failed(tmp_path, body, {"unix/Makefile": "prefix = /usr\n", "README": ""}, stage, output=output)
    (first,) = results([next(layout.rearranging(setback))[0]], setback, body).values()
    assert first[other] == named + more


def test_the_makefile_for_this_system_comes_first(tmp_path):
    files = {f"{folder}/Makefile": "" for folder in ("atari", "qdos", "unix", "win32")}
    setback = failed(tmp_path, "easyblock = 'MakeCp'\n", files, output="no makefile found")
    ways = [remedy.what for remedy, _ in layout.rearranging(setback)]
    assert [way for way in ways if "start" in way] == ["start in unix"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_edit_that_is_undone_leaves_the_same_text(newline):
    """That is how the search knows that it has been there."""
    text = f"{HEAD}\neasyblock = 'MakeCp'\n".replace("\n", newline)
    assert in_turn(setting("start_dir", "src"), without("start_dir"))(text, parse_recipe(text, "a.eb")) == text


@pytest.mark.parametrize(
    ("rule", "subject", "expected"),
    [
        ("no-permission", "/home/me/.cache", True),
        ("no-permission", "/usr/local/bin", False),
        ("no-permission", "/apps/Perl/5/lib", False),
        ("managed-python", "pip", False),
    ],
)
def test_whose_fault_a_refusal_is(rule, subject, expected):
    refusal = Finding(kind="site-limit", subject=subject, summary="", advice="", evidence=(), rule=rule)
    recipe = parse_recipe(f"{HEAD}easyblock = 'MakeCp'", "a.eb")
    assert is_the_machines(Setback(recipe, "install", "", (refusal,), env={"EBROOTPERL": "/apps/Perl/5"})) == expected


def test_a_makefile_that_wants_an_old_automake_is_stale(tmp_path):
    output = "make: aclocal-1.11: No such file or directory"
    assert tidying.is_stale(failed(tmp_path, "easyblock = 'ConfigureMake'", {}, output=output))


def test_an_interrupt_keeps_what_was_found():
    text = f"{HEAD}easyblock = 'MakeCp'\n"
    recipe = parse_recipe(text, "a.eb")
    stages = ["build", "configure"]

    def build(*_):
        if not stages:
            raise KeyboardInterrupt
        return Setback(recipe, stages.pop(), "failed")

    def propose(setback):
        return [Remedy("edit", setting(f"{setback.phase.removesuffix('ure')}opts", "x"))]

    with pytest.raises(SearchInterrupt) as raised:
        Mender(recipe, build, propose, print).mend(text, 5, 60)
    mending = raised.value.mending
    assert mending.is_interrupted and mending.setback.phase == "build"
    assert "configopts" in mending.text and "buildopts" not in mending.text


def test_a_package_that_only_uses_a_module_comes_after_the_index():
    lacking = replace(finding("missing-dependency", "yaml.loader"), subject_type="module")
    packages = ["PyYAML", "Python-bundle-PyPI", "IPython", "Python"]
    assert [name for name in packages if extensions.is_incidental(name, lacking)] == ["IPython", "Python"]


def test_an_import_that_fails_with_another_python_is_the_same_failure():
    recipe = parse_recipe(f"{HEAD}easyblock = 'PythonBundle'", "a.eb")
    lacking = (finding("missing-dependency", "b", "No module named 'b'"),)
    one, other = (
        Setback(recipe, "sanity", f"`/apps/Python/{each}...` exited with 1", lacking) for each in ("3", "3-bare")
    )
    assert one.signature == other.signature


@pytest.mark.parametrize(
    ("body", "files", "ways"),
    [
        ("", {"configure.in": ""}, ["build with ConfigureMake and make configure with autoreconf"]),
        ("sources = ['a-1-py3-none-any.whl']", {"README": ""}, ["build with PythonPackage"]),
        ("", {"CMakeLists.txt": "", "configure": ""}, []),
    ],
)
def test_the_wrong_builder_shows_in_the_sources_whatever_the_log_says(tmp_path, body, files, ways):
    setback = failed(tmp_path, f"easyblock = 'CMakeMake'\n{body}", files, "configure", output="sed: can't read it")
    assert [remedy.what for remedy, _ in layout.rearranging(setback)] == ways
