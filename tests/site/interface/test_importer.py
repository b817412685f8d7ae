import sys
from pathlib import Path
from types import ModuleType

import pytest

from stoker.errors import StokerError
from stoker.settings import settings_under
from stoker.site.interface.build_options import offered_options
from stoker.site.interface.errors import EasyBuildError, UnofferedUse, place_of
from stoker.site.interface.importer import load, serving
from stoker.site.interface.names import offered
from stoker.site.interface.session import SiteSession


@pytest.fixture
def run(tmp_path):
    def run(source, **session):
        (tmp_path / "hooks.py").write_text(source)
        with serving(SiteSession(settings_under(Path("/p")), **session)):
            return load(tmp_path / "hooks.py")

    return run


@pytest.mark.parametrize(
    ("first", "use", "named"),
    [
        ("", "from easybuild.tools.github import new_pr", "easybuild.tools.github"),
        ("", "from easybuild.tools.filetools import download_file", "download_file"),
        ("", "from easybuild.tools.filetools import *", "filetools.*"),
        ("from easybuild.tools.github import new_pr", "new_pr()", "new_pr"),
        ("from easybuild.tools.config import DEFAULT_MNS", "'x' == DEFAULT_MNS", "DEFAULT_MNS"),
        ("from easybuild.tools import github", "github.new_pr()", "new_pr"),
        ("import easybuild.tools.github", "easybuild.tools.github.new_pr", "new_pr"),
        ("from easybuild.tools import config", "hasattr(config, 'BuildOptions')", "BuildOptions"),
        ("from easybuild.tools import config", "config.build_option('pr_title')", "'pr_title'"),
        ("from easybuild.tools import config", "config.update_build_option('rpath', False)", "'rpath'"),
        ("from easybuild.tools import config", "config.ConfigurationVariables()._frozen", "_frozen"),
        ("from easybuild.tools import config", "config.build_option('accept_eula_for').append('x')", "in place"),
        ("from easybuild.tools import config", "config.install_path = str", "install_path"),
        ("from easybuild.tools.run import run_shell_cmd", "run_shell_cmd('true', qa_patterns=[])", "qa_patterns"),
        ("from easybuild.tools.run import run_shell_cmd", "run_shell_cmd('true').out_file", "out_file"),
        ("from easybuild.easyblocks.generic.bundle import Bundle", "Bundle.install_step = 1", "install_step"),
    ],
)
def test_a_use_that_is_not_offered_cannot_be_hidden(run, tmp_path, first, use, named):
    with pytest.raises(UnofferedUse) as caught:
        run(f"{first}\ntry:\n    {use}\nexcept:\n    pass\n")
    assert (caught.value.file, caught.value.line) == (str(tmp_path / "hooks.py"), 3)
    assert named in caught.value.what
    assert run("x = 1").x == 1


def test_an_unused_import_is_harmless(run):
    assert run("from easybuild.tools.github import (\n  new_pr,\n)\nimport easybuild.tools.docs\nx = 1").x == 1


def test_the_sites_own_modules_get_the_names_and_nobody_else(run, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "easybuild", real := ModuleType("easybuild"))
    (tmp_path / "site_helper.py").write_text("from easybuild.tools.version import VERSION")
    assert run("from site_helper import VERSION").VERSION >= "5.4"
    assert [name for name in sys.modules if name.startswith("easybuild")] == ["easybuild"]
    assert sys.modules["easybuild"] is real
    assert not (tmp_path / "__pycache__").exists()


def test_an_error_is_placed_in_the_sites_file(run, tmp_path):
    with pytest.raises(EasyBuildError) as caught:
        run("from easybuild.tools.filetools import read_file\nread_file(__file__ + 'x')")
    assert place_of(caught.value) == (str(tmp_path / "hooks.py"), 2)


def test_a_changed_option_is_passed_on_and_read_back(run):
    changes = {}
    source = "from easybuild.tools import config as c\nx = c.update_build_option('rpath', 0), c.build_option('rpath')"
    assert run(source, set_option=changes.__setitem__).x == (True, 0)
    assert changes == {"rpath": 0}


def test_a_hooks_command_passes_the_hooks_for_commands(run):
    calls = []

    def hook(when, cmd, **facts):
        calls.append((when, cmd, facts.get("output")))
        return "echo b"

    run("from easybuild.tools.run import run_shell_cmd\nrun_shell_cmd('echo a')", command_hook=hook)
    assert calls == [("pre", "echo a", None), ("post", "echo b", "b\n")]


def test_an_unknown_toolchain_is_an_error_that_a_hook_can_catch(run):
    def hierarchy(name, version):
        raise StokerError(f"no recipe for {name}")

    source = "from easybuild.framework.easyconfig.easyconfig import get_toolchain_hierarchy as levels\n"
    with pytest.raises(EasyBuildError, match="no recipe for foss"):
        run(source + "levels({'name': 'foss', 'version': '1'})", hierarchy=hierarchy)


def test_isinstance_asks_for_the_easyblocks_names(run):
    source = "from easybuild.easyblocks.generic.bundle import Bundle\nclass Build:\n    easyblock_names = ['Bundle']\n"
    assert run(source + "x = isinstance(Build(), Bundle), isinstance(1, Bundle)").x == (True, False)


def test_a_dry_run_changes_no_file_and_runs_no_command(tmp_path):
    (tmp_path / "hooks.py").write_text(
        "from easybuild.tools import filetools, run\n"
        "filetools.remove_file(__file__)\n"
        "filetools.write_file(__file__ + '.forced', '', forced=True)\n"
        "run.run_shell_cmd(f'rm {__file__}')\n"
    )
    with serving(SiteSession(settings_under(tmp_path, easybuild_said=(("extended-dry-run", "True"),)))):
        load(tmp_path / "hooks.py")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["hooks.py", "hooks.py.forced"]


def test_the_manual_lists_every_name_and_option():
    page = (Path(__file__).parents[3] / "docs/hook-interface.md").read_text()
    ours = [name for module, names in offered().items() if "naming" not in module for name in names]
    assert [name for name in [*ours, *offered_options()] if f"`{name}`" not in page] == []
