"""Let bash evaluate what a module hands to the shell, and see what that changes."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence

from msgspec import Struct

from stoker.errors import StokerError
from stoker.modules.shells import environment_for_system, for_system

TIMEOUT = 120

_END = "="  # no variable is listed so
_SCRIPT = f"""
IFS= read -rd '' __code
/usr/bin/env -0; printf '{_END}\\0'
eval "$__code" > /dev/null 2>&1
/usr/bin/env -0; printf '{_END}\\0'
for __name in "${{!BASH_ALIASES[@]}}"; do printf '%s=%s\\0' "$__name" "${{BASH_ALIASES[$__name]}}"; done
"""
_OF_THE_SHELL = ("_", "SHLVL", "PWD", "OLDPWD")


class ShellEffect(Struct, frozen=True):
    variables: dict[str, str | None]  # those that changed; None for one that is gone
    aliases: dict[str, str]


def evaluate(code: str, env: Mapping[str, str], module: str) -> ShellEffect:
    """As in a user's shell, a command that fails stops nothing."""
    done = run([shutil.which("bash") or "/bin/bash", "--norc", "-c", _SCRIPT], env, module, for_system(code))
    lists = (b"\0" + done.stdout).split(f"\0{_END}".encode())
    if len(lists) != 3:
        raise StokerError(f"loading the module {module} ends the shell")
    before, after, aliases = map(_pairs, lists)
    names = (name for name in {**before, **after} if name.isidentifier() and name not in _OF_THE_SHELL)
    return ShellEffect({name: after.get(name) for name in names if before.get(name) != after.get(name)}, aliases)


def run(
    command: Sequence[str], env: Mapping[str, str], module: str, typed: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    variables = environment_for_system(env)
    try:
        return subprocess.run(command, env=variables, input=typed, capture_output=True, timeout=TIMEOUT, check=False)
    except subprocess.TimeoutExpired:
        raise StokerError(f"loading the module {module} took more than {TIMEOUT} s") from None


def _pairs(listing: bytes) -> dict[str, str]:
    pairs = (os.fsdecode(item).partition("=") for item in listing.split(b"\0") if item)
    return {name: value for name, _, value in pairs}
