"""Legal but unusual things that builds and sites do."""

import json
import os
import shutil
import signal
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

import pytest

from stoker.install.workspace import Scene, Workspace
from stoker.schedule.channel import pack, unpack
from stoker.schedule.events import Outcome
from stoker.schedule.graph import Task
from stoker.schedule.pool import Pool
from stoker.schedule.scheduler import Scheduler
from stoker.settings import settings_under
from stoker.store.prefix import Store
from tests.helpers import wait_until
from tests.store.fixtures import easybuild_lock


def test_a_signal_without_a_name_is_reported(site):
    assert "was killed by signal 35" in site.build(site.script("a", "kill -35 $$"), status=1).output


def test_a_recipe_may_remove_its_install_folder(site, mode):
    site.build(site.script("a"), mode)
    site.build(
        site.script("a", "cd / && rm -r %(installdir)s && mkdir %(installdir)s && cd - && echo new > marker"), mode
    )
    assert (site.installed("a") / "marker").read_text() == "new\n"
    site.build(site.script("a", "cd / && rm -r %(installdir)s", "false"), mode, status=1)
    assert (site.installed("a") / "marker").read_text() == "new\n"


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
def test_a_faulty_link_in_a_file_with_a_latin_1_name_is_reported(site):
    command = r"echo 'int main(){}' | gcc -xc - -o $'caf\xe9' -Wl,-rpath,%(builddir)s"
    done = site.build(site.script("a", command), "--json", "--junit", site.root / "junit.xml", status=1)
    (step,) = json.loads(done.stdout)["steps"]
    assert step["phase"] == "audit"
    assert "caf" in step["cause"]


def test_a_variable_that_is_not_utf_8_reaches_the_build_and_its_shell(site):
    recipe, env = site.script("a", "false"), {**os.environb, b"OWNER": b"Ren\xe9"}
    assert "bug in stoker" not in site.build(recipe, "--keep-env", "OWNER", status=1, env=env).output
    assert site.stoker("shell", recipe, input=r"test $OWNER = $'Ren\xe9'").returncode == 0


def test_packing_keeps_bytes_that_are_not_utf_8():
    scene = Scene("build", None, Path("/caf\udce9"), {"A": "\udce9"})
    assert unpack(pack(scene), Scene) == scene


@pytest.mark.parametrize("option", ["--prefix", "--build-dir", "--log-dir", "--tmpdir"])
def test_a_folder_that_cannot_be_made_is_refused_first(site, option):
    (site.root / "file").touch()
    done = site.build(site.script("a"), option, site.root / "file/below", status=2)
    assert f"{site.root}/file is no folder" in done.stderr
    assert option in done.stderr


def test_an_unknown_group_is_refused_first(site):
    assert "started" not in site.build(site.script("a"), "--group", "no-such-group", status=2).output


def test_a_bug_in_one_download_fails_that_task_alone():
    class Work:
        def prepare(self, task):
            future = Future()
            future.set_exception(KeyError("oops")) if task.name == "a" else future.set_result(None)
            return [future]

        def start(self, task, holding):
            return Outcome("passed")

        def finish(self, task, outcome):
            pass

    outcomes = Scheduler([Task("a"), Task("b")], Work(), Pool(1), lambda event: None).run()
    assert outcomes["b"].ok
    assert "KeyError" in outcomes["a"].cause


def test_options_may_stand_between_recipes(site):
    assert site.states(site.script("a"), "-j", "1", site.script("b")) == {"a/1.0": "passed", "b/1.0": "passed"}


def test_a_misspelt_option_gets_a_suggestion_and_no_page_of_usage(site):
    done = site.build(site.script("a"), "--rebiuld", status=2)
    assert done.stderr.splitlines()[1].startswith("  hint: did you mean '--rebuild'")


def test_an_install_records_the_dependency_that_it_really_found(site):
    site.script("b")
    recipe, lock = site.script("a", needs=["b"]), easybuild_lock(Store(settings_under(site.prefix)), "b/1.0")
    lock.mkdir(parents=True)
    build = site.start(recipe)
    assert any("for EasyBuild" in line for line in build.stdout)
    for file in (site.installed("b") / "marker", site.module_file("b")):
        file.parent.mkdir(parents=True)
        file.write_text("-- Built with EasyBuild version 5.4.1\n")
    lock.rmdir()
    assert "1 built, 1 reused" in build.communicate()[0]
    assert site.states(recipe) == {"b/1.0": "installed", "a/1.0": "installed"}


def test_a_copied_prefix_is_stale_and_a_link_to_it_is_not(site):
    recipe, original = site.script("a"), site.prefix
    site.build(recipe)
    site.prefix = site.root / "link"
    site.prefix.symlink_to(original)
    assert site.states(recipe) == {"a/1.0": "installed"}
    site.prefix = shutil.copytree(original, site.root / "copy", symlinks=True)
    assert f"built in {original}" in site.stoker("verify").output
    assert f"built in {original}" in site.build(recipe).output
    assert str(site.installed("a")) in site.module_file("a").read_text()


def test_a_version_that_shells_would_split_is_refused_first(site):
    assert "shells take as syntax" in site.build(site.script("a", version="1;0"), status=2).stderr


def test_an_absent_external_module_is_refused_first(site):
    site.script("b")
    recipe = site.recipe("a", "dependencies = [('b', '1.0'), ('absent/1', EXTERNAL_MODULE)]")
    assert "absent/1" in site.build(recipe, status=2).stderr
    assert not site.installed("b").exists()


def test_a_daemon_may_start_it_with_closed_streams_and_ignored_signals(site):
    site.wrapper = ["bash", "-c", 'trap "" CHLD HUP QUIT; exec "$@" <&- >&- 2>&-', "bash"]
    site.build(site.script("a", "grep SigIgn /proc/self/status > ignored"))
    assert int((site.installed("a") / "ignored").read_text().split()[1], 16) & 0xFFFFF == 0
    site.build(site.script("b", "false"), status=1)


def test_ctrl_z_pauses_the_commands(site, mode):
    gate = site.root / "gate"
    os.mkfifo(gate)
    build = site.start(site.script("a", f"exec cat {gate}"), mode, process_group=0)

    def state_of_cat():
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (folder / "cmdline").read_bytes() == f"cat\0{gate}\0".encode():
                    return (folder / "stat").read_text().split()[2]
        return None

    with gate.open("w"):
        build.send_signal(signal.SIGTSTP)
        os.waitpid(build.pid, os.WUNTRACED)
        wait_until(lambda: state_of_cat() == "T")
        build.send_signal(signal.SIGCONT)
    assert "1 built" in build.communicate()[0]


def test_an_install_by_eb_whose_module_is_elsewhere_is_replaced_only_when_named(site):
    below, recipe = site.script("b"), site.script("a", needs=["b"])
    record = site.installed("b") / "easybuild" / below
    record.parent.mkdir(parents=True)
    record.write_text("by eb")
    assert "which `eb` made" in site.build(recipe, status=2).stderr
    assert record.read_text() == "by eb"
    site.build(recipe, below)


def test_what_a_failed_eb_left_is_built_over(site):
    site.script("b")
    (site.installed("b") / "lib").mkdir(parents=True)
    site.build(site.script("a", needs=["b"]))


def test_colleagues_have_build_folders_of_their_own(tmp_path, monkeypatch):
    mine = Workspace(settings_under(tmp_path), "a/1.0").root
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert Workspace(settings_under(tmp_path), "a/1.0").root != mine


def test_downloads_go_to_the_prefix_if_the_sources_cannot_be_written_to(site):
    paths = {"files": ["one"], "dirs": []}
    urls = [site.sources.as_uri()]
    recipe = site.recipe(
        "a", easyblock="Tarball", files={"one": "", "two": ""}, source_urls=urls, sanity_check_paths=paths
    )
    site.sources = site.recipes / recipe / "no-folder"  # unlike a mode, this stops root too
    site.build(recipe)
    assert (site.prefix / "sources/a/a/a-1.0.tar.gz").exists()
