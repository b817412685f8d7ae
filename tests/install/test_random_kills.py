"""Kill a build of several packages at seeded random moments. KILL_ROUNDS sets how often."""

import os
import random
import re
import signal
import time
from contextlib import suppress
from pathlib import Path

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
