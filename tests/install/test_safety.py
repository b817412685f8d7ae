"""No failure, signal or second process costs an install."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from stoker.system.processes import BUILD_MARK
from tests.helpers import wait_until


def value_through_module(site, name):
    root = re.search(r'local root = "(.*)"', site.module_file(name).read_text())[1]
    return Path(root, "value").read_text()


def build_processes(site, name):
    mark = f"{BUILD_MARK}={site.installed(name)}\0".encode()
    found = []
    for file in Path("/proc").glob("[0-9]*/environ"):
        try:
            if mark in file.read_bytes():
                found.append(int(file.parent.name))
        except OSError:
            continue
    return found


def parent_of(process):
    return int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])


def stalling(site, name, value, **parameters):
    """A build that stays in its install step, with a daemon of its own, until the file `go` exists."""
    daemon = "(setsid sh -c 'for _ in $(seq 2400); do sleep 0.05; date > daemon; done' > /dev/null 2>&1 &)"
    wait = f"touch {site.root}/stalled && timeout 120 sh -c 'until [ -e {site.root}/go ]; do sleep .05; done'"
    return site.script(name, f"echo {value} > value", f"echo x >> {site.root}/builds", daemon, wait, **parameters)


def start_stalled(site, *words, **options):
    build = site.start(*words, **options)
    wait_until(lambda: (site.root / "stalled").exists() or build.poll() is not None)
    assert build.poll() is None, build.stdout.read()
    return build


def test_a_failed_first_build_leaves_nothing(site, mode):
    site.build(site.script("a", "false"), mode, status=1)
    assert not (site.prefix / "software/a").exists()
    assert not site.module_file("a").exists()


def test_a_failed_rebuild_leaves_the_earlier_install(site, mode):
    site.build(site.script("a", "echo old > value"), mode)
    site.build(site.script("a", "echo new > value", "false"), mode, status=1)
    assert (site.installed("a") / "value").read_text() == value_through_module(site, "a") == "old\n"
    assert site.stoker("verify").returncode == 0


def test_the_earlier_install_stays_usable_during_a_rebuild(site, mode):
    site.build(site.script("a", "echo old > value"), mode)
    build = start_stalled(site, stalling(site, "a", "new"), mode)
    assert value_through_module(site, "a") == "old\n"
    if mode == "--namespaces":
        assert (site.installed("a") / "value").read_text() == "old\n"
    (site.root / "go").touch()
    assert build.wait() == 0, build.stdout.read()
    assert (site.installed("a") / "value").read_text() == value_through_module(site, "a") == "new\n"
    assert not build_processes(site, "a")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_a_signal_ends_every_child_and_the_next_run_goes_on(site, mode, number):
    site.script("base")
    site.build(site.script("a", "echo old > value"), mode)
    recipe = stalling(site, "a", "new", needs=["base"])
    build = start_stalled(site, recipe, mode, start_new_session=True)
    os.killpg(build.pid, number)
    assert build.wait(30) == (-number if number == signal.SIGKILL else 128 + number)
    assert value_through_module(site, "a") == "old\n"
    if number == signal.SIGKILL:
        wait_until(lambda: not build_processes(site, "a"), 30)
    assert not build_processes(site, "a")
    (site.root / "go").touch()
    assert site.states(recipe, mode) == {"base/1.0": "installed", "a/1.0": "passed"}


def test_orphans_are_ended_even_if_all_of_stoker_was_killed_at_once(site):
    site.build(site.script("a", "echo old > value"))
    build = start_stalled(site, stalling(site, "a", "new"), "--no-namespaces")
    stokers, process = [], min(build_processes(site, "a"))
    while process != os.getpid():
        if b"stoker" in Path(f"/proc/{process}/cmdline").read_bytes() and process not in build_processes(site, "a"):
            stokers.append(process)
        process = parent_of(process)
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in stokers:
            os.kill(process, number)
    build.wait()
    assert build_processes(site, "a")
    assert value_through_module(site, "a") == "old\n"
    site.build(site.script("a", "echo newer > value"), "--no-namespaces")
    assert not build_processes(site, "a")
    assert not (site.installed("a") / "daemon").exists()


def test_two_runs_share_the_work(site, mode):
    recipe = stalling(site, "a", "new")
    first = start_stalled(site, recipe, mode)
    second = site.start(site.script("top", needs=["a"]), site.script("other"), mode, "-j", 1)
    next(line for line in second.stdout if "another stoker" in line)
    wait_until(site.module_file("other").exists)  # waiting holds no core
    (site.root / "go").touch()
    assert (first.wait(), second.wait()) == (0, 0)
    assert "reused    a/1.0" in second.stdout.read()
    assert (site.root / "builds").read_text() == "x\n"
    assert site.module_file("top").exists()


def test_a_full_disk_leaves_the_earlier_install(site, mode, namespaces):
    old, new = (site.root / "old.eb", site.root / "new.eb")
    shutil.move(site.recipes / site.script("a", "echo old > value"), old)
    shutil.move(site.recipes / site.script("a", "echo new > value", "cat /dev/zero > big"), new)
    site.prefix.mkdir()
    build = subprocess.list2cmdline(site.command("build", mode))
    script = f"""mount -t tmpfs -o size=8m none {site.prefix} && {build} {old} && ! {build} {new} &&
        cat {site.installed("a")}/value && {subprocess.list2cmdline(site.command("verify"))} &&
        {build} {old} --rebuild"""
    done = subprocess.run(["unshare", "-Urm", "sh", "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "No space left on device" in done.stdout
    assert "\nold\n" in done.stdout


def test_an_ordinary_user_gets_the_same_guarantees(site, mode, namespaces):
    def build(recipe, *words):
        # This is user 1234 without any capability, who owns what the caller owns.
        as_user = ["unshare", "--map-user=1234", "--map-group=1234"]
        command = site.command("build", recipe, mode, "--read-only-installdir", *words)
        return subprocess.run([*as_user, *command], capture_output=True, text=True)

    first = build(site.script("a", "id -u > value", "mkdir -m 555 locked"))
    assert first.returncode == 0, first.stdout + first.stderr
    assert build(site.script("a", "echo new > value", "false")).returncode == 1
    assert value_through_module(site, "a") == "1234\n"
    assert build(site.script("a", "echo new > value")).returncode == 0
    assert value_through_module(site, "a") == "new\n"


@pytest.mark.parametrize(("block", "ending"), [("undisturbed", "stopped"), ("last_step", "done")])
def test_a_stop_during_a_commit_comes_too_late(block, ending):
    script = f"""
import os, signal
from stoker.system import sandbox
sandbox.stop_when_told(os.getppid())
try:
    with sandbox.{block}():
        os.kill(os.getpid(), signal.SIGTERM)
        print("committed")
    print("done")
except sandbox.Stopped:
    print("stopped")
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["committed", ending]
