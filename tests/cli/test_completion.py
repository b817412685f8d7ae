import os
import pty
import select
import shutil
import subprocess
import sys

import pytest

from tests.cli.eb.conftest import Eb
from tests.helpers import STOKER, wait_until

SET_UP = {
    "bash": (["--norc", "-i"], "source <(stoker completion bash)"),
    "zsh": (["-f", "-i"], "autoload compinit; compinit -u -D; source <(stoker completion zsh)"),
}
TYPED = {
    "build --module-syn\tT\tmine\t": "build --module-syntax Tcl mine-1.0.eb",
    "build --module-syntax=L\t--hooks not\t": "build --module-syntax=Lua --hooks notes.txt",
}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("stoker doc", {"doctor"}),
        ("stoker cache pus", {"push"}),
        ("stoker cache push --sign", {"--signing-key"}),
        ("stoker eb --sanity", {"--sanity-check-only"}),
        ("stoker eb --disable-rp", {"--disable-rpath"}),
        ("stoker eb --module-syntax ", {"Lua", "Tcl"}),
        ("stoker plan zlib-1.3.1.", {"zlib-1.3.1.eb"}),
        ("stoker plan --recipes {site.recipes} m", {"mine-1.0.eb"}),
        ("stoker why --prefix={site.prefix} ", {"mine/1.0"}),
        ("stoker nonsense 'open", set()),
    ],
)
def test_candidates(site, stoker, monkeypatch, line, expected):
    monkeypatch.chdir(site.root)
    site.script("mine")
    Eb(site, None).pretend_installed("mine")
    assert set(stoker("completion", "bash", "--line", line.format(site=site)).stdout.split()) == expected


@pytest.fixture
def env(site):
    """`stoker` completes for real, and otherwise notes its arguments."""
    site.script("mine")
    (site.root / "notes.txt").touch()
    (program := site.root / "bin/stoker").parent.mkdir()
    completes = '[ "$1" = completion -o -n "$_ARGCOMPLETE" ]'
    program.write_text(f'#!/bin/sh\n{completes} && exec {" ".join(STOKER)} "$@"\necho "$@" >> {site.root}/ran\n')
    program.chmod(0o755)
    return {
        **os.environ,
        "PATH": f"{program.parent}:/usr/bin:/bin",
        "STOKER_RECIPES": str(site.recipes),
        "TERM": "vt100",
    }


@pytest.mark.parametrize("shell", SET_UP)
def test_tab_in_a_real_shell(site, env, shell):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    options, set_up = SET_UP[shell]
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    session = "import os, sys; os.login_tty(0); os.execvp(sys.argv[1], sys.argv[1:])"
    process = subprocess.Popen([sys.executable, "-c", session, shell, *options], cwd=site.root, env=env, **streams)

    def ran():
        while select.select([keyboard], [], [], 0)[0]:
            os.read(keyboard, 4096)
        return (site.root / "ran").read_text().splitlines() if (site.root / "ran").exists() else []

    try:
        os.write(keyboard, f"{set_up}; stoker ready\n".encode())
        for count, keys in enumerate(TYPED, 1):
            wait_until(lambda count=count: len(ran()) == count)
            os.write(keyboard, f"stoker {keys}\n".encode())
        wait_until(lambda: len(ran()) > len(TYPED))
        assert ran() == ["ready", *TYPED.values()]
    finally:
        process.kill()
        process.wait()
        os.close(keyboard)
        os.close(terminal)


@pytest.mark.skipif(not shutil.which("fish"), reason="needs fish")
def test_fish(site, env):
    lines = ("build mine", "build --module-syntax=L", "build --hooks not")
    script = "stoker completion fish | source; " + "; ".join(f"complete -C 'stoker {line}'" for line in lines)
    done = subprocess.run(["fish", "--no-config", "-c", script], env=env, cwd=site.root, capture_output=True, text=True)
    assert [line.split("\t")[0] for line in done.stdout.splitlines()] == [
        "mine-1.0.eb",
        "--module-syntax=Lua",
        "notes.txt",
    ]
