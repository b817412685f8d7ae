"""A kill or a full disk at every step of every kind of change leaves each module whole or absent."""

import itertools
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from stoker.modules.model import SetVariable
from stoker.modules.parse import read_module_file
from stoker.store.commit import recovery
from stoker.store.commit.leftovers import discard, leftovers
from stoker.store.commit.locks import locked, recover_abandoned
from stoker.store.commit.rollback import bring_back
from stoker.store.commit.uninstall import remove_install
from stoker.store.inventory import differences
from stoker.store.query.old_installs import old_installs, predecessors
from stoker.system import files
from stoker.system.lock import refuse_to_wait
from tests.store.commit.faults import FAILED, FINISHED, KILLED, SURVIVED, in_child, with_fault
from tests.store.fixtures import install, install_as_easybuild, store_at, tree, write_files

MODULE = "pkg/1"


def edition_in_use(store):
    """What a user gets from the module file, or None. It fails if that is anything but one whole install."""
    file = store.module_file(MODULE)
    if file is None:
        return None
    module = read_module_file(file, MODULE)
    root = Path(module.root)
    edition = (root / "edition").read_text()
    assert (root / "bin/tool").read_text().split()[-1] == edition
    if edition != "eb":
        assert SetVariable("EDITION", edition) in module.changes
        assert differences(root) == []
    return edition


def broken_build(folder):
    write_files(folder, {"bin/tool": "half"})
    raise RuntimeError


def failing_rebuild(store, staged):
    with pytest.raises(RuntimeError):
        install(store, MODULE, "new", staged=staged, fill=broken_build)


def remove(store, staged):
    with locked(store, MODULE, refuse_to_wait):
        remove_install(store, MODULE)


def build(store, staged):
    install(store, MODULE, "new", staged=staged)


def roll_back(store, staged):
    with locked(store, MODULE, refuse_to_wait):
        bring_back(store, MODULE, predecessors(store.place(MODULE))[0])


def slow(*case):
    return pytest.param(*case, marks=pytest.mark.slow)


CASES = [
    # What is there, what is done, how, and what may be there in the end.
    slow(None, build, "exchange", {None, "new"}),
    slow(None, build, "in place", {None, "new"}),
    ("old", build, "exchange", {"old", "new"}),
    slow("old", build, "two renames", {"old", "new"}),
    ("old", build, "in place", {"old", "new"}),
    slow("eb", build, "in place", {"eb", "new"}),
    slow(None, failing_rebuild, "exchange", {None}),
    slow("old", failing_rebuild, "exchange", {"old"}),
    slow("old", failing_rebuild, "in place", {"old"}),
    ("old", remove, "exchange", {"old", None}),
    ("old new", roll_back, "exchange", {"old", "new"}),
    slow("old new", roll_back, "two renames", {"old", "new"}),
    slow("eb new", roll_back, "two renames", {"eb", "new"}),
]


@pytest.mark.parametrize("fault", ["kill", pytest.param("full disk", marks=pytest.mark.slow)])
@pytest.mark.parametrize(("before", "change", "way", "endings"), CASES)
def test_every_step_can_fail(open_folder, monkeypatch, fault, before, change, way, endings):
    """As an ordinary user, with read-only installs. The recovery is killed too, before it gets to finish."""
    if way == "two renames":
        monkeypatch.setattr(files, "exchange", lambda *_: False)
    monkeypatch.setattr(recovery, "end_orphans", lambda _: None)  # there are none, and looking takes long
    install(store_at(open_folder / "imports"), MODULE)
    install(store_at(open_folder / "imports"), MODULE)
    seen = set()
    for step in itertools.count(1):
        store = store_at(open_folder / str(step), read_only_installdir=True)
        assert in_child(partial(prepare, store, before), as_nobody=True) == FINISHED
        status = with_fault(partial(change, store, way != "in place"), step, fault, as_nobody=True)
        assert status in (FINISHED, *((KILLED,) if fault == "kill" else (FAILED, SURVIVED))), step
        check_interrupted(store, endings, never_absent=way == "exchange" and None not in endings)
        assert with_fault(partial(recover_abandoned, store), step % 23 + 1, "kill", as_nobody=True) <= FINISHED
        check_interrupted(store, endings, never_absent=way == "exchange" and None not in endings)
        if change is roll_back:  # neither tree is lost, and the other can still be brought back
            assert in_child(lambda store=store: recover_abandoned(store) and None, as_nobody=True) == FINISHED
            others = {(old.tree / "edition").read_text() for old in old_installs(store.place(MODULE)).values()}
            assert {edition_in_use(store), *others} == endings, step
        assert in_child(partial(recover_and_prune, store), as_nobody=True) == FINISHED, step
        seen.add(check_recovered(store, tidy=fault == "kill", has_class=before != "eb"))
        if status == FINISHED:
            break
    assert seen == endings
    assert step > 15


def prepare(store, editions):
    for edition in (editions or "").split():
        if edition == "eb":
            install_as_easybuild(store, MODULE)
        else:
            install(store, MODULE, edition)


def check_interrupted(store, endings, never_absent):
    edition, installed = edition_in_use(store), store.installed(MODULE)
    assert edition in endings or (edition is None and not never_absent)
    if installed:
        assert (installed.key or "eb") == edition
        assert (store.install_dir(MODULE) / "edition").read_text() == edition


def recover_and_prune(store):
    recover_abandoned(store)
    for leftover in list(leftovers(store)):
        discard(store, leftover)


def check_recovered(store, tidy, has_class=True):
    edition, installed = edition_in_use(store), store.installed(MODULE)
    assert (installed and (installed.key or "eb")) == edition
    left = [path for path in tree(store.settings.prefix) if not path.startswith("software/pkg/1/")]
    expected = ["modules/all/pkg", "modules/all/pkg/1.lua", "software/pkg", "software/pkg/1"] if edition else []
    expected += ["modules/lib/pkg", "modules/lib/pkg/1.lua"] if edition and (has_class or edition == "new") else []
    # Not even removing an empty folder is spared by the injected errors, so they may leave one.
    assert sorted(path for path in left if tidy or path in expected) == sorted(expected)
    assert not (edition and store.module_file(MODULE).is_symlink())
    return edition


ON_A_SMALL_DISK = """
import errno, os, sys
from pathlib import Path
from tests.store.fixtures import install, store_at
from tests.store.commit.test_faults import MODULE, check_recovered, recover_and_prune, remove

disk, results = Path(sys.argv[1]), set()

def fill_disk(spare_pages):
    room = os.statvfs(disk)
    (disk / "ballast").write_bytes(bytes((room.f_bavail - spare_pages) * room.f_bsize))

for staged in (True, False):
    for spare in range(12):
        store = store_at(disk / "prefix")
        install(store, MODULE, "old")
        fill_disk(spare)
        try:
            install(store, MODULE, "new", staged=staged)
            expected = "new"
        except OSError as error:
            assert error.errno == errno.ENOSPC
            expected = "old"
        assert store.installed(MODULE).key == expected
        recover_and_prune(store)
        assert check_recovered(store, tidy=True) == expected
        results.add((staged, expected))
        (disk / "ballast").unlink()
        fill_disk(0)
        remove(store, staged)
        assert check_recovered(store, tidy=True) is None
        (disk / "ballast").unlink()
assert len(results) == 4, results
"""


def run_with_mounts(folder, mounts, script):
    """Run a script in a mount namespace, on a small tmpfs."""
    unshare = ["unshare", "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    setup = [*unshare, "sh", "-ec", f'mount -t tmpfs -o size=1m tmpfs "$0"; {mounts}\nexec "$@"', folder]
    if subprocess.run(["env", *setup, "true"], capture_output=True).returncode:
        pytest.skip("can't make these mounts here")
    command = [*setup, sys.executable, "-c", script, folder]
    done = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_disk_that_is_really_full(tmp_path):
    """With 0 to 11 pages free, a rebuild ends as the old install or the new; with none, removal still works."""
    run_with_mounts(tmp_path, "", ON_A_SMALL_DISK)


OVERLAY = 'mount -t overlay -o "lowerdir=$0/low,upperdir=$0/up,workdir=$0/work,userxattr" overlay "$0/prefix"'
IN_AN_IMAGE = f"""
import subprocess, sys
from pathlib import Path
import pytest
from stoker.errors import StokerError
from tests.store.fixtures import install, store_at
from tests.store.commit.test_faults import MODULE, build, check_recovered, failing_rebuild, recover_and_prune, remove

top = Path(sys.argv[1])
store = store_at(top / "prefix")

def shell(command):
    subprocess.run(["sh", "-ec", command, top], cwd=top, check=True)

shell("umount prefix")
for change, staged, expected in [(build, True, "new"), (build, False, "new"), (failing_rebuild, False, "old"),
                                 (remove, True, None)]:
    shell("rm -rf prefix low up work")
    install(store, MODULE, "old")
    shell({"mv prefix low; mkdir prefix up work; " + OVERLAY!r})
    change(store, staged)
    recover_and_prune(store)
    assert check_recovered(store, tidy=True) == expected
    shell("umount prefix")

install(store, MODULE, "old")
shell("mount --bind prefix/software/pkg/1 prefix/software/pkg/1")
with pytest.raises(StokerError, match="can't be moved out of its place"):
    build(store, True)
assert not store.place(MODULE).journal.exists()
assert check_recovered(store, tidy=True) == "old"
"""


def test_installs_that_cant_be_renamed(tmp_path):
    """One in a lower layer of a container's image is replaced all the same. One that is a mount point is kept."""
    run_with_mounts(tmp_path, f'(cd "$0"; mkdir low up work prefix); {OVERLAY}', IN_AN_IMAGE)
