import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from stoker.api.prefix_upkeep import prune, remove
from stoker.store.commit.locks import locked, recover_abandoned
from stoker.store.commit.transaction import Transaction
from stoker.store.commit.usage import using
from stoker.store.layout import state_dir
from stoker.system.lock import BusyError, refuse_to_wait
from stoker.system.lock_holder import Holder, Reach
from tests.store.fixtures import easybuild_lock, install, store_at, tree, write_files

HOLDER = """
import subprocess, sys
from pathlib import Path
from stoker.settings import settings_under
from stoker.store.commit.locks import locked
from stoker.store.prefix import Store
with locked(Store(settings_under(Path(sys.argv[1]))), "my-pkg/1", print):
    subprocess.run(["sh", "-c", "echo held; read line"], close_fds=False)
"""


@pytest.fixture
def holder(store):
    """Another process with the lock. Its child lives on until the test ends."""
    command = [sys.executable, "-c", HOLDER, store.settings.prefix]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"held\n"
        yield process


def test_a_lock_dies_with_its_owner_though_its_child_lives(store, holder):
    owners = []

    def kill(owner):
        owners.append(owner)
        holder.send_signal(signal.SIGKILL)

    with locked(store, "my-pkg/1", kill):
        assert easybuild_lock(store, "my-pkg/1").is_dir()
    [owner] = owners
    assert owner.startswith(f"another stoker (process {holder.pid} of ")
    assert tree(store.settings.prefix) == []


def test_only_a_dead_owners_lock_folder_is_cleared_away(store, holder):
    recover_abandoned(store)
    assert easybuild_lock(store, "my-pkg/1").is_dir()
    holder.kill()
    holder.wait()
    recover_abandoned(store)
    assert tree(store.settings.prefix) == []


@pytest.mark.parametrize("module", ["my-pkg/.1", "my_pkg/1"])
def test_modules_with_one_lock_folder_have_one_lock(store, holder, module):
    with pytest.raises(BusyError), locked(store, module, refuse_to_wait):
        pass


@pytest.mark.parametrize("mode", [0o755, 0o3775])
def test_easybuilds_lock_folder_is_waited_for(store, mode):
    mangled = str(store.settings.software_dir).replace("/", "_")
    folder = store.settings.software_dir / ".locks" / f"{mangled}_my-pkg_1.2-GCC-12.lock"
    folder.mkdir(parents=True)
    folder.chmod(mode)
    with (
        pytest.raises(BusyError, match=f"EasyBuild.*remove {folder}"),
        locked(store, "my-pkg/1.2-GCC-12", refuse_to_wait),
    ):
        pass
    recover_abandoned(store)
    assert os.listdir(folder.parent) == [folder.name]
    with locked(store, "my-pkg/1.2-GCC-12", lambda _: folder.rmdir()):
        assert folder.is_dir()
    assert not folder.exists()


def test_easybuilds_lock_is_seen_however_the_prefix_is_spelt(tmp_path):
    (tmp_path / "real").mkdir()
    for name in ("ours", "theirs"):
        (tmp_path / name).symlink_to("real")
    real, ours, theirs = (store_at(tmp_path / name) for name in ("real", "ours", "theirs"))
    with locked(ours, "pkg/1", refuse_to_wait):
        assert easybuild_lock(real, "pkg/1").is_dir()
    for spelt in (real, theirs):
        easybuild_lock(spelt, "pkg/1").mkdir()
        with pytest.raises(BusyError, match="EasyBuild"), locked(ours, "pkg/1", refuse_to_wait):
            pass
        easybuild_lock(spelt, "pkg/1").rmdir()
    easybuild_lock(real, "other-pkg/1").mkdir()
    with locked(ours, "pkg/1", refuse_to_wait):
        pass
    assert os.listdir(tmp_path / "real/software/.locks") == [easybuild_lock(real, "other-pkg/1").name]


def test_remove_waits_for_a_build_that_uses_the_module_and_then_refuses(store):
    install(store, "base/1")
    command = [sys.executable, "-m", "stoker", "remove", "base/1", "--prefix", store.settings.prefix]
    with using(store, ["base/1", "cray-mpich"], refuse_to_wait):
        removal = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        assert re.fullmatch(
            r"base/1: waiting for another stoker .*, which builds with base/1\n", removal.stderr.readline()
        )
        install(store, "top/1", needs=["base/1"])
    assert "top/1 loads base/1" in removal.communicate()[1]
    assert store.installed("base/1")


def test_a_rebuild_in_place_and_the_builds_that_use_it_take_turns(store):
    install(store, "base/1")
    install(store, "lib/1", needs=["base/1"])
    with using(store, ["lib/1"], refuse_to_wait), using(store, ["base/1"], refuse_to_wait):
        install(store, "base/1", staged=True)
        with pytest.raises(BusyError, match="which builds with base/1"):
            Transaction(store, "base/1", False, refuse_to_wait).begin()
    rebuild = Transaction(store, "base/1", False, refuse_to_wait)
    rebuild.begin()
    with using(store, ["lib/1"], lambda _: rebuild.roll_back()):
        assert store.module("base/1").root == str(store.install_dir("base/1"))


def test_one_holder_at_a_time(store, tmp_path):
    def count(_):
        with locked(store, "pkg/1", lambda _: None):
            (tmp_path / "inside").mkdir()
            os.sched_yield()
            (tmp_path / "inside").rmdir()
        return 1

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(count, range(200))) == 200


def test_a_build_on_a_machine_whose_locks_we_cannot_see_is_left_alone(store):
    install(store, "base/1")
    write_files(Transaction(store, "pkg/1", staged=False).begin(), {"early": ""})
    easybuild_lock(store, "pkg/1").mkdir(0o1555)
    for name, note in {"pkg_1.lock": "", "0.uses": "base/1\n"}.items():
        with (state_dir(store.settings) / name).open("w") as file:
            Holder(7, "ann", "node7", "another-boot", Reach.NODE).sign(file.fileno(), note)
    before = tree(store.settings.prefix)
    assert prune(store.settings, 0).recovered == []
    for module in ("pkg/1", "base/1"):
        with pytest.raises(BusyError, match="on node7"):
            list(remove(store.settings, [module], lambda _, holder: refuse_to_wait(holder)))
    assert tree(store.settings.prefix) == before
