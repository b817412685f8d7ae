"""Kill a build of several packages at seeded random moments. KILL_ROUNDS sets how often."""

import os
import random
import re
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.install.conftest import namespaces_work

ROUNDS = int(os.environ.get("KILL_ROUNDS", "50"))
GRAPH = {"base": [], "left": ["base"], "right": ["base"]}
FILES = [f"file{number}" for number in range(8)]


def write_recipes(site, generation):
    fill = f"for file in {' '.join(FILES)}; do echo {generation} > $file; done"
    variables = {"GENERATION": str(generation)}
    return [site.script(name, fill, needs=needs, modextravars=variables) for name, needs in GRAPH.items()]


def generation_of(site, name):
    """None if the module is absent. Fails unless the module and all its files are of one generation."""
    while True:
        try:
            module = site.module_file(name).read_text()
        except FileNotFoundError:
            return None
        root = Path(re.search(r'local root = "(.*)"', module)[1])
        generation = re.search(r'"GENERATION", "(\d+)"', module)[1]
        contents = {(root / file).read_text().strip() if (root / file).exists() else None for file in FILES}
        with suppress(FileNotFoundError):
            if site.module_file(name).read_text() == module:  # or else a surviving worker was still clearing up
                assert contents == {generation}
                return int(generation)


def family(process):
    members = [process]
    for member in members:
        with suppress(OSError):
            for thread in Path(f"/proc/{member}/task").iterdir():
                members += map(int, (thread / "children").read_text().split())
    return members


def kill(build, chance):
    """The main process alone, all processes at once as at the end of a batch job, or any one of them."""
    members = family(build.pid)
    victims = chance.choice([members[:1], members, [chance.choice(members)]])
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in victims:
            with suppress(ProcessLookupError):
                os.kill(process, number)
    build.communicate()  # workers hold its output open until they have cleared up


def test_every_module_is_whole_or_absent_and_the_next_run_completes(site):
    chance = random.Random(20240229)
    modes = ["--no-namespaces", *(["--namespaces"] if namespaces_work() else [])]
    started = time.monotonic()
    site.build(*write_recipes(site, 0), "-j", 2)
    whole_run = time.monotonic() - started
    interrupted = 0
    for generation in range(1, ROUNDS + 1):
        first_build = chance.random() < 0.25
        if first_build:
            site.prefix = site.root / f"prefix{generation}"
        words = [*write_recipes(site, generation), "-j", 2, chance.choice(modes)]
        build = site.start(*words)
        time.sleep(chance.uniform(0.15, 1) * whole_run)
        if build.poll() is None:
            kill(build, chance)
        build.wait()
        found = [generation_of(site, name) for name in GRAPH]
        assert set(found) <= {generation, None, *([] if first_build else [generation - 1])}
        if not first_build and words[-1] == "--namespaces":
            assert None not in found
        interrupted += found != [generation] * len(GRAPH)

        started = time.monotonic()
        site.build(*words)
        if generation not in found:
            whole_run = time.monotonic() - started
        assert [generation_of(site, name) for name in GRAPH] == [generation] * len(GRAPH)
        assert all((site.installed(name) / "marker").exists() for name in GRAPH)
    print(f"{interrupted} of {ROUNDS} kills left work undone")
    assert interrupted > ROUNDS // 5
    assert site.stoker("verify").returncode == 0


@pytest.mark.slow
def test_the_chores_can_be_killed_too(site):
    chance, lock = random.Random(20240301), site.root / "stack.lock"
    started = time.monotonic()
    site.build(*write_recipes(site, 0)[1:], "-j", 2)
    longest = {"build": time.monotonic() - started}
    interrupted = 0

    def killed_and_run_again(*words, is_done=lambda: False):
        nonlocal interrupted
        process = subprocess.Popen(site.command(*words), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        time.sleep(chance.uniform(0.5, 1) * longest.get(words[0], 0.3))
        if process.poll() is None:
            interrupted += 1
            kill(process, chance)
        else:
            process.communicate()
        for name in GRAPH:
            generation_of(site, name)
        started = time.monotonic()
        assert site.stoker("prune").returncode == 0
        longest.setdefault(words[0], 1.5 * (time.monotonic() - started))
        if not is_done():
            assert (done := site.stoker(*words)).returncode == 0, done.output
        assert (done := site.stoker("verify")).returncode == 0, done.output
        return [generation_of(site, name) for name in GRAPH]

    for generation in range(1, ROUNDS // 8 + 1):
        recipes = write_recipes(site, generation)
        assert (
            killed_and_run_again("build", *chance.choice([["--stale"], [recipes[0], "--dependents"]]))
            == [generation] * 3
        )
        undone = lambda: generation_of(site, "base") == generation - 1  # noqa: B023, E731
        assert killed_and_run_again("rollback", "base", "--dependents", is_done=undone) == [generation - 1] * 3
        killed_and_run_again("default", "left", *["--unset"] * (generation % 2))
        killed_and_run_again("lock", *recipes[1:], "--output", lock)
        is_gone = lambda: not any(site.module_file(name).exists() for name in ("left", "right"))  # noqa: E731
        killed_and_run_again("remove", "[lr]*", is_done=is_gone)
        killed_and_run_again("mark", "--dependency", "base")
        assert killed_and_run_again("gc") == [None] * 3
        assert killed_and_run_again("build", "--lock", lock) == [generation] * 3
    assert interrupted > ROUNDS // 8
