import json
import signal
import subprocess

import pytest

from stoker.modules.model import AddPath, Module, SetVariable
from tests.modules.tools import install, needs_lmod

TEXT = 'it\'s "$HOME" `x` [y] \\ é\nsecond line'


@pytest.fixture
def prefix(tmp_path):
    def add(name, syntax="Lua", **fields):
        root = tmp_path / "software" / name
        (root / "bin").mkdir(parents=True)
        package = name.partition("/")[0]
        (root / "bin" / package).write_text(f'#!/bin/sh\necho {name} "$@"\n')
        (root / "bin" / package).chmod(0o755)
        module = Module(
            name=name, root=str(root), conflict=package, changes=(AddPath("PATH", f"{root}/bin"),), **fields
        )
        install(tmp_path / "modules/all", module, syntax)

    add("lib/1.0")
    add("lib/2.0-GCC-12", "Tcl")
    add("my-app/1.0", loads=("lib/old",), aliases={"go": "my-app --fast"})
    (tmp_path / "modules/all/lib/.modulerc.lua").write_text('module_version("lib/1.0", "old")\n')
    return tmp_path


@pytest.mark.parametrize("name", ["my-app/1.0", "my-app", "my-app-1.0.eb", "my-app/1"])
def test_ways_to_name_a_module(stoker, prefix, name):
    done = stoker("run", "--prefix", prefix, name, "--", "sh", "-c", "my-app && lib")
    assert (done.stdout, done.stderr) == ("my-app/1.0\nlib/1.0\n", "")


def test_a_name_with_several_versions_needs_a_default(stoker, prefix):
    done = stoker("run", "--prefix", prefix, "lib", "--", "lib")
    assert done.returncode == 2
    assert "lib could mean lib/1.0 or lib/2.0-GCC-12" in done.stderr
    (prefix / "modules/all/lib/default").symlink_to("2.0-GCC-12")
    done = stoker("run", "lib", "--prefix", prefix, "--", "lib", "--prefix", "--", "-h")
    assert done.stdout == "lib/2.0-GCC-12 --prefix -- -h\n"


@pytest.mark.parametrize(
    ("command", "status"),
    [(["sh", "-c", "exit 7"], 7), (["no-such"], 127), (["/"], 126), (["sh", "-c", "kill -PIPE $$"], -signal.SIGPIPE)],
)
def test_the_exit_status_is_the_commands(stoker, prefix, command, status):
    assert stoker("run", "--prefix", prefix, "my-app", "--", *command).returncode == status


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["my-ap", "--", "true"], "did you mean 'my-app'?"),
        (["../..", "--", "true"], "is not installed"),
        (["my-app"], "no command to run"),
        (["my-app", "lib/2.0", "--", "true"], "lib/1.0 and lib/2.0-GCC-12 can't be loaded together"),
    ],
)
def test_mistakes_are_explained(stoker, prefix, words, message):
    done = stoker("run", "--prefix", prefix, *words)
    assert done.returncode == 2
    assert message in done.stderr


def test_env_as_json(stoker, prefix):
    answer = json.loads(stoker("env", "--prefix", prefix, "--json", "my-app").stdout)
    assert answer["modules"] == ["lib/1.0", "my-app/1.0"]
    assert answer["variables"]["PATH"].startswith(f"{prefix}/software/my-app/1.0/bin:{prefix}/software/lib/1.0/bin:/")
    assert answer["aliases"] == {"go": "my-app --fast"}


@pytest.mark.parametrize("syntax", ["Lua", "Tcl"])
def test_a_recipes_text_reaches_the_shell(site, syntax):
    variables = {"ODD": {"value": TEXT, "resolve_env_vars": False}}
    site.build(site.script("odd", description=TEXT, modextravars=variables), "--module-syntax", syntax)
    code = site.stoker("env", "odd").stdout
    assert subprocess.check_output(["sh", "-c", 'eval "$0"; printf %s "$ODD"', code], text=True) == TEXT


@needs_lmod
def test_an_external_dependency_comes_from_the_module_path(stoker, prefix, monkeypatch):
    install(prefix / "site", Module(name="cray/1", root="/c", changes=(SetVariable("CRAY", "yes"),)))
    install(prefix / "modules/all", Module(name="top/1", root="/t", loads=("cray/1",)))
    monkeypatch.setenv("MODULEPATH", str(prefix / "site"))
    assert stoker("run", "--prefix", prefix, "top", "--", "printenv", "CRAY").stdout == "yes\n"


def test_modules_upstream_are_loaded_and_can_be_named(stoker, prefix):
    install(prefix / "mine/modules/all", Module(name="top/1", root="/t", loads=("my-app/1.0",)))
    options = ("--prefix", prefix / "mine", "--upstream", prefix / "modules/all")
    assert stoker("run", *options, "top", "--", "lib").stdout == "lib/1.0\n"
    assert json.loads(stoker("env", *options, "--json", "lib/2").stdout)["modules"] == ["lib/2.0-GCC-12"]


@pytest.mark.parametrize("syntax", ["Lua", "Tcl"])
def test_footers_and_resolved_variables_reach_checks_dependents_and_commands(site, monkeypatch, syntax):
    footers = {
        "modluafooter": 'setenv("MODE", "Lua:" .. root) unsetenv("STALE")',
        "modtclfooter": 'setenv MODE "Tcl:$root"; unsetenv STALE',
    }
    mode = f"{syntax}:{site.installed('base')}"
    test = f'test "$MODE" = {mode} && test "$SCRATCH" = "/s/$USER"'
    site.script("base", modextravars={"SCRATCH": "/s/$USER"}, sanity_check_commands=[test], **footers)
    site.build(site.script("top", test, needs=["base"]), "--module-syntax", syntax)
    monkeypatch.setenv("USER", "other")
    monkeypatch.setenv("STALE", "x")
    show = 'echo "$MODE $SCRATCH ${STALE-gone}"'
    assert site.stoker("run", "top", "--", "sh", "-c", show).stdout == f"{mode} /s/other gone\n"
    code = site.stoker("env", "top").stdout
    assert subprocess.check_output(["sh", "-c", f'eval "$0"; {show}', code], text=True) == f"{mode} /s/other gone\n"


def test_a_version_without_conflict_takes_the_place_of_another(site):
    site.build(*(site.script("a", version=version, moduleloadnoconflict=True) for version in ("1", "2")))
    assert json.loads(site.stoker("env", "--json", "a/1", "a/2").stdout)["modules"] == ["a/2"]


def test_text_arrives_in_a_locale_that_knows_only_ascii(stoker, prefix, monkeypatch):
    install(prefix / "modules/all", Module(name="odd/1", root="/o", changes=(SetVariable("ODD", "é"),)))
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    assert stoker("run", "--prefix", prefix, "odd", "--", "printenv", "ODD").stdout == "é\n"
    assert stoker("env", "--prefix", prefix, "odd").stdout == "export ODD='é';\n"
