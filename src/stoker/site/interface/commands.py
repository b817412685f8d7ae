"""Running shell commands."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from typing import Any, NamedTuple

from stoker.site.interface.errors import EasyBuildError, not_offered
from stoker.site.interface.rehearsal import is_rehearsal
from stoker.site.interface.session import current


class RunShellCmdResult(NamedTuple):
    cmd: str
    exit_code: int
    output: str
    stderr: str | None
    work_dir: str

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("_") else not_offered(f"{name} of a command's result")


class RunShellCmdError(Exception):
    def __init__(self, result: RunShellCmdResult) -> None:
        self.cmd, self.exit_code, self.output, self.stderr, self.work_dir = result
        self.cmd_name = os.path.basename(self.cmd.split(" ")[0])
        ending = "\n".join((self.output + (self.stderr or "")).splitlines()[-10:])
        super().__init__(f"`{self.cmd}` failed with status {self.exit_code}\n{ending}".rstrip())


def run_shell_cmd(
    cmd: str,
    fail_on_error: bool = True,
    split_stderr: bool = False,
    stdin: str | bytes | None = None,
    env: Mapping[str, str] | None = None,
    hidden: bool = False,
    in_dry_run: bool = False,
    verbose_dry_run: bool = False,
    work_dir: str | None = None,
    *,
    output_file: bool = True,
    stream_output: bool | None = None,
    with_hooks: bool = True,
    log_output_on_success: bool = True,
) -> RunShellCmdResult:
    if not isinstance(cmd, str):
        raise not_offered("shell command as a list")
    session, folder, cmd = current(), work_dir or os.getcwd(), cmd.strip()
    if is_rehearsal() and not in_dry_run:
        session.say(f"not run in a dry run: {cmd}\n", False)
        return RunShellCmdResult(cmd, 0, "", None, folder)
    if with_hooks and isinstance(other := session.command_hook("pre", cmd, work_dir=folder, interactive=False), str):
        cmd = other
    session.log(f"$ {cmd}")
    done = subprocess.run(
        ["bash", "-c", cmd],
        executable=shutil.which("bash") or "/bin/bash",
        input=stdin.encode() if isinstance(stdin, str) else stdin or b"",
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE if split_stderr else subprocess.STDOUT,
        env=os.environ if env is None else env,
        cwd=folder,
    )
    stderr = done.stderr.decode(errors="ignore") if split_stderr else None
    result = RunShellCmdResult(cmd, done.returncode, done.stdout.decode(errors="ignore"), stderr, folder)
    if log_output_on_success or result.exit_code:
        session.log(result.output + (stderr or ""))
    if with_hooks:
        facts = {name: value for name, value in result._asdict().items() if name != "cmd"}
        session.command_hook("post", cmd, interactive=False, **facts)
    if fail_on_error and result.exit_code:
        raise RunShellCmdError(result)
    return result


def run_cmd(
    cmd: str,
    log_ok: bool = True,
    log_all: bool = False,
    simple: bool = False,
    inp: str | None = None,
    regexp: bool = True,
    log_output: bool = False,
    path: str | None = None,
    force_in_dry_run: bool = False,
    verbose: bool = True,
    *,
    trace: bool = True,
    stream_output: bool | None = None,
    with_hooks: bool = True,
) -> bool | tuple[str, int]:
    result = run_shell_cmd(
        cmd, fail_on_error=False, stdin=inp, in_dry_run=force_in_dry_run, work_dir=path, with_hooks=with_hooks
    )
    if result.exit_code and (log_ok or log_all):
        raise EasyBuildError(str(RunShellCmdError(result)))
    return result.exit_code == 0 if simple else (result.output, result.exit_code)
