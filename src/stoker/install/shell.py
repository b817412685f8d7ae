"""A shell in the folder and the environment where a build stopped."""

import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from stoker.execute.environment import inherited
from stoker.execute.parallel import with_numbers
from stoker.install.protection import Protection
from stoker.install.workspace import Scene, Workspace
from stoker.settings import Settings
from stoker.store.commit.locks import locked
from stoker.store.commit.transaction import Transaction
from stoker.store.prefix import Store
from stoker.system import namespaces
from stoker.system.namespaces import Isolation
from stoker.system.sandbox import confine


def open_shell(
    module: str, scene: Scene, settings: Settings, command: Sequence[str], say: Callable[[str], None]
) -> int:
    """The partial install is at its final path meanwhile, so `make install` cannot harm the real one."""
    store, workspace = Store(settings), Workspace(settings, module)
    with ExitStack() as stack:
        stack.enter_context(_ending_in_order())
        stack.enter_context(locked(store, module, lambda owner: say(f"waiting for {owner}")))
        isolation = namespaces.available(workspace.root) if settings.namespaces else Isolation()
        staged = isolation.mount
        if not staged and store.installed(module):
            say(f"without a mount namespace, the installed {module} is set aside until this shell ends")
        transaction = Transaction(store, module, staged, lambda owner: say(f"waiting for {owner}"))
        files_dir = transaction.begin(workspace.partial_install)
        stack.callback(transaction.roll_back, workspace.partial_install)
        env = {name: with_numbers(value, settings.jobs, settings) for name, value in scene.env.items()}
        env |= inherited(["TERM", "DISPLAY"]) | {
            "TMPDIR": str(stack.enter_context(workspace.temporary_dir())),
            "PS1": f"({module.partition('/')[0]}) \\W \\$ ",
        }

        def run() -> bytes:
            if staged:
                roots = (Path(value) for name, value in env.items() if name.startswith("EBROOT"))
                Protection(workspace, roots).begin(isolation)
            cwd = scene.cwd if os.path.isdir(scene.cwd) else workspace.build_dir
            words = ["/bin/bash", "--norc", *(["-c", '"$@"', "bash", *command] if command else [])]
            return b"%d" % subprocess.run(words, cwd=cwd, env=env).returncode

        status = int(confine(run, Isolation(mount=staged), (files_dir, store.install_dir(module)) if staged else None))
    return status if status >= 0 else 128 - status


@contextmanager
def _ending_in_order() -> Iterator[None]:
    """A lost connection must not cost the partial install, nor leave the real one set aside."""

    def leave(number: int, _frame: object) -> None:
        for each in before:
            signal.signal(each, signal.SIG_IGN)
        raise SystemExit(128 + number)

    before = {number: signal.getsignal(number) for number in (signal.SIGHUP, signal.SIGTERM)}
    for number, handler in before.items():
        signal.signal(number, handler if handler == signal.SIG_IGN else leave)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
