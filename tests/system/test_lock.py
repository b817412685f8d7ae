import errno
import fcntl
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from stoker.system import lock
from stoker.system.lock import BusyError, NoLocksError, hold, is_held, refuse_to_wait
from stoker.system.lock_holder import Holder, Reach, reach_with

WORKING = (Reach.DISK, Reach.CLUSTER, Reach.NODE)
HOLDER = """
import sys
from pathlib import Path
from stoker.system.lock import hold
with hold(Path(sys.argv[1])):
    input("held\\n")
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.lock"


@pytest.fixture(params=WORKING)
def reach(request, monkeypatch):
    monkeypatch.setattr(lock, "reach_of", lambda _: request.param)
    return request.param


def leave(path, holder, age=0):
    """A lock file whose record lock this kernel knows nothing of."""
    with path.open("wb") as file:
        if holder:
            holder.sign(file.fileno())
    os.utime(path, (path.stat().st_mtime - age,) * 2)


def test_a_lock_holds_without_flock_and_dies_with_its_holder(path, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", lambda *_: None)
    command = [sys.executable, "-c", HOLDER, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"held\n"
        with pytest.raises(BusyError, match=f"process {process.pid} of "), hold(path, refuse_to_wait):
            pass
        process.kill()
    assert path.exists()
    assert not is_held(path)
    assert not path.exists()


def test_one_holder_at_a_time(path, reach):
    def count(_):
        with hold(path):
            path.with_name("inside").mkdir()
            os.sched_yield()
            path.with_name("inside").rmdir()
        return 1

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(count, range(60))) == 60
    assert os.listdir(path.parent) == []


def test_one_holder_at_a_time_where_every_record_lock_is_granted(path, monkeypatch):
    for function in ("fcntl", "flock"):
        monkeypatch.setattr(fcntl, function, lambda *_: None)
    test_one_holder_at_a_time(path, Reach.NOWHERE)
    with hold(path):
        assert is_held(path)


@pytest.mark.parametrize("theirs", WORKING)
def test_another_machines_lock_is_taken_over_only_if_both_mounts_share_locks(path, reach, theirs):
    leave(path, Holder(7, "ann", "elsewhere", "another-boot", theirs), age=10**6)
    assert is_held(path) == (Reach.NODE in (reach, theirs))


def test_the_wait_for_a_machine_out_of_sight_says_how_to_end_it(path):
    leave(path, Holder(7, "ann", "elsewhere", "another-boot", Reach.NODE))
    told = []
    with hold(path, lambda holder: (told.append(holder), path.unlink())):
        assert "process 7 of ann on elsewhere" in told[0]
        assert f"remove {path}" in told[0]


@pytest.mark.parametrize("change", [{"boot": "before-the-power-cut"}, {"host": "another-container"}])
def test_this_machines_dead_lock_is_taken_over_on_any_mount(path, reach, change):
    leave(path, Holder.this_process(reach)._replace(**change))
    assert not is_held(path)


def test_a_brief_lock_of_another_machine_expires(path):
    leave(path, Holder(7, "ann", "elsewhere", "another-boot", Reach.NODE), age=3600)
    with hold(path, refuse_to_wait, brief=True):
        assert str(os.getpid()) in path.read_text()


def test_an_unsigned_file_is_left_to_its_maker_for_a_while(path, reach):
    leave(path, None)
    assert is_held(path) == (reach is Reach.NODE)
    leave(path, None, age=3600)
    assert not is_held(path)


def test_the_flock_of_an_earlier_release_is_respected_both_ways(path, monkeypatch):
    monkeypatch.setattr(lock, "reach_of", lambda _: Reach.DISK)
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert is_held(path)
    with hold(path), path.open() as file, pytest.raises(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def failing(monkeypatch, *numbers):
    real, pending = fcntl.fcntl, list(numbers)

    def call(*arguments):
        if pending:
            raise OSError(pending.pop(), "refused")
        return real(*arguments)

    monkeypatch.setattr(fcntl, "fcntl", call)


def test_a_stale_handle_is_tried_again(path, monkeypatch):
    failing(monkeypatch, *[errno.ESTALE] * 3)
    with hold(path, refuse_to_wait):
        assert is_held(path)


def test_a_file_system_without_locks_is_named(path, monkeypatch):
    failing(monkeypatch, errno.ENOSYS)
    with pytest.raises(NoLocksError, match="no file locks"), hold(path):
        pass
    assert not path.exists()


def test_whoever_may_write_to_the_folder_may_lock(path):
    path.parent.chmod(0o775)
    with hold(path):
        assert path.stat().st_mode & 0o060 == 0o060


@pytest.mark.parametrize(
    ("file_system", "options", "expected"),
    [
        ("ext4", "rw", Reach.DISK),
        ("gpfs", "rw", Reach.CLUSTER),
        ("lustre", "rw,flock,lazystatfs", Reach.CLUSTER),
        ("lustre", "rw,localflock", Reach.NODE),
        ("nfs4", "rw,vers=4.2,local_lock=none", Reach.CLUSTER),
        ("nfs", "rw,local_lock=flock", Reach.CLUSTER),
        ("nfs", "rw,nolock,local_lock=all", Reach.NODE),
        ("beegfs", "rw", Reach.NODE),
    ],
)
def test_how_far_a_mounts_locks_reach(file_system, options, expected):
    assert reach_with(file_system, options.split(",")) is expected
