"""Stand before a command of a job. If that is GoogleTest, CTest or Bazel, run only the tests that are ordered."""

import os
import re
import signal
import sys
from collections.abc import Callable

from .batches import NoShareError, RunnerCall
from .bazel import run_bazel
from .ctest import run_ctest
from .gtest import is_gtest, run_gtest
from .orders import FOLDER, VARIABLE, AgentOrders

# Programs that start the one which they are given.
_WRAPPERS = re.compile(
    r"env|time|timeout|nice|stdbuf|taskset|numactl|setarch|xvfb-run|mpirun|mpiexec\S*|srun|valgrind|qemu-\S+"
    r"|compute-sanitizer|(?:micro)?mamba|conda|pixi|uv"
)


def _runner_of(words: list[str]) -> Callable[[RunnerCall], int] | None:
    for word in words if _WRAPPERS.fullmatch(os.path.basename(words[0])) else words[:1]:
        name = os.path.basename(word)
        if name == "ctest":
            return run_ctest
        if name in ("bazel", "bazelisk", "bazel-real"):
            return run_bazel if "test" in words or "coverage" in words else None
        if is_gtest(word):
            return run_gtest
    return None


def _environment() -> dict[str, str]:
    """As it was given, since Python adds a locale of its own."""
    with open("/proc/self/environ", "rb") as file:
        entries = (os.fsdecode(entry).partition("=") for entry in file.read().split(b"\0"))
    return {name: value for name, equals, value in entries if equals}


def main() -> int:
    """The first argument is "shim" where it stands in for the program on PATH, and else "step"."""
    place, *words = sys.argv[1:]
    env, runner = _environment(), _runner_of(words)
    orders = AgentOrders(env[VARIABLE]) if VARIABLE in env else None
    try:
        if orders and runner:
            orders.withdraw(env)
            return runner(RunnerCall(words, env, orders))
        if orders and orders.done:  # after a crash, nothing but the remaining tests may run
            return 0
        if place == "shim":
            env["PATH"] = ":".join(part for part in env["PATH"].split(":") if part != os.path.join(FOLDER, "bin"))
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execve("/bin/bash", ["bash", "-c", '"$@"', "bash", *words], env)  # it may be a builtin, or lack a #!
    except FileNotFoundError:
        print(f"{words[0]}: command not found", file=sys.stderr)
        return 127
    except NoShareError as error:
        print(f"stoker cannot choose among the tests of {words[0]}: {error}", file=sys.stderr)
        return 125
