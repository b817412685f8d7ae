"""Every command, with a closed pipe and with NO_COLOR."""

import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest

from stoker.cli.dispatch import command_names
from tests.helpers import STOKER, Site

pytestmark = pytest.mark.slow

COLOUR = re.compile(rb"\x1b\[(?:[0-9;]*;)?(?:[349][0-8]|10[0-7])(?:;[0-9;]*)?m")
# A command that needs a server, or has no row yet, prints its help.
WORDS = {
    "build": "bad-1.0.eb",
    "cache": "push --cache cache",
    "check": "bad-1.0.eb",
    "checksums": "one-1.0.eb",
    "ci": "run",
    "completion": "bash",
    "config": "",
    "doctor": "",
    "eb": "bad-1.0.eb --allow-use-as-root-and-accept-consequences",
    "env": "one",
    "explain": "build.log",
    "fetch": "one-1.0.eb",
    "list": "",
    "plan": "bad-1.0.eb",
    "prune": "",
    "remove": "one/1.0 --dry-run",
    "run": "one -- true",
    "sbom": "",
    "search": "one",
    "shell": "bad-1.0.eb -- true",
    "show": "one-1.0.eb",
    "tests": "read junit.xml",
    "verify": "",
    "why": "one",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    site.build(site.script("one"))
    site.script("bad", "cat absent")
    (site.root / "build.log").write_text("a.c:1:10: fatal error: zlib.h: No such file or directory\n")
    (site.root / "junit.xml").write_text('<testsuite><testcase name="a"><failure/></testcase></testsuite>')
    (site.root / "stoker.toml").write_text('[jobs.a]\nrun = "false"\ninputs = ["build.log"]\n')
    return site


def start(site, name, env=None, **streams):
    env = {**os.environ, "STOKER_PREFIX": str(site.prefix), "STOKER_RECIPES": str(site.recipes), **(env or {})}
    words = [*STOKER, name, *WORDS.get(name, "--help").split()]
    return subprocess.Popen(words, cwd=site.root, env=env, stdin=subprocess.DEVNULL, **streams)


def on_a_terminal(site, name, no_color):
    screen, terminal = pty.openpty()
    env = {"TERM": "xterm-256color", "NO_COLOR": no_color}
    with start(site, name, env, stdout=terminal, stderr=terminal), open(screen, "rb", buffering=0) as reader:
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while data := reader.read(65536):
                shown += data
    return shown


@pytest.mark.parametrize("name", command_names())
def test_a_closed_pipe_is_quiet(site, name):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(site, name, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    complaint = process.communicate()[1]
    assert not re.search(b"Traceback|Broken ?[pP]ipe|usage:", complaint), complaint
    assert process.returncode in (0, 1, 141)


@pytest.mark.parametrize("name", command_names())
def test_no_color(site, name):
    assert not COLOUR.search(on_a_terminal(site, name, "1"))


def test_there_is_colour_otherwise(site):
    assert COLOUR.search(on_a_terminal(site, "doctor", ""))
