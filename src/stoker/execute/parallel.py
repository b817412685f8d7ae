"""Give a command its cores: by jobserver if its tool can join one, else as a fixed share."""

import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from stoker.actions import CORES, MEMORY_MB, Run
from stoker.execute import files
from stoker.schedule.link import SchedulerLink
from stoker.settings import Settings
from stoker.system import machine
from stoker.system.launcher import Command


def with_numbers(text: str, cores: int, settings: Settings) -> str:
    if MEMORY_MB in text:
        megabytes = (settings.memory or machine.usable_memory()) * cores // settings.jobs // 2**20
        text = text.replace(MEMORY_MB, str(megabytes))
    return text.replace(CORES, str(cores))


@contextmanager
def with_cores(command: Command, run: Run, link: SchedulerLink, settings: Settings, scratch: Path) -> Iterator[Command]:
    most = min(run.max_cores or settings.jobs, settings.jobs)
    counts_cores = any(CORES in text or MEMORY_MB in text for text in (command.text, *command.env.values()))
    # Ninja 1.13 can join a jobserver, but looks for tokens only when one of its own jobs ends, and so would miss them.
    if counts_cores or run.pool == "ninja":
        with link.share(most) as cores:
            yield _with_share(command, run, cores, settings, scratch)
    elif run.pool and most > 1:
        with link.jobserver(most, scratch) as jobs:
            pipes = f"{jobs.take},{jobs.give_back}"
            # make before 4.2 knows only the first spelling, and ignores the other.
            flags = f"-j --jobserver-fds={pipes} --jobserver-auth={pipes}"
            env = {**command.env, "MAKEFLAGS": _makeflags(command, flags)}
            yield replace(command, env=env, descriptors=(jobs.take, jobs.give_back))
    else:
        yield command


def _makeflags(command: Command, flags: str) -> str:
    own = command.env.get("MAKEFLAGS", "")
    return f"{flags} {own}" if not own or own.startswith("-") or "=" in own.split()[0] else f"{own} {flags}"


def _with_share(command: Command, run: Run, cores: int, settings: Settings, scratch: Path) -> Command:
    env = {name: with_numbers(value, cores, settings) for name, value in command.env.items()}
    if run.pool == "make":
        env["MAKEFLAGS"] = _makeflags(replace(command, env=env), f"-j{cores}")
    if run.pool == "ninja" and (ninja := shutil.which("ninja", path=env.get("PATH", ""))):
        # Ninja takes the number from no variable, and may lie deep in a recipe's command.
        shim = scratch / "ninja-share" / "ninja"
        files.write(shim, f'#!/bin/sh\nexec {shlex.quote(ninja)} -j {cores} "$@"\n')
        shim.chmod(0o755)
        env |= {"PATH": f"{shim.parent}:{env['PATH']}", "CMAKE_BUILD_PARALLEL_LEVEL": str(cores)}
    return replace(command, text=with_numbers(command.text, cores, settings), env=env)
