"""The commands and links of the manual and of `--help` stay true to the product."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from stoker.cli.dispatch import command_names, command_parser, load_command
from stoker.cli.eb.words import parse_words

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)


def commands_in(code):
    lines = re.findall(r"(?m)(?:^\s*|^\$ |\| |[$<]\()stoker (?!--|is |\w+:)(.*)", code.replace("\\\n", " "))
    commands = (re.split(r"  | [|>#<]", line)[0] for line in lines)
    return [shlex.split(command if "(" in command else command.partition(")")[0]) for command in commands]


def code_of(page):
    text = page.read_text()
    return "\n".join([*FENCED.findall(text), *re.findall(r"(?m)^    .*", FENCED.sub("", text))])


def assert_understood(name, *words):
    if name == "eb":
        parse_words(words)
    elif getattr(load_command(name), "TAKES_COMMAND", False) and "--" in words:
        command_parser(name).read(words[: words.index("--")])
    else:
        command_parser(name).read(words)


def test_every_command_in_the_manual_is_understood():
    commands = [words for page in PAGES for words in commands_in(code_of(page))]
    assert {words[0] for words in commands} == set(command_names())
    for words in commands:
        assert_understood(*words)


@pytest.mark.parametrize("name", command_names())
def test_every_command_has_examples_that_are_understood(name):
    examples = commands_in(load_command(name).__doc__.partition("examples:")[2])
    assert name in [words[0] for words in examples]
    for words in examples:
        assert_understood(*words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCED.sub("", page.read_text())):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], file


def test_the_command_reference_is_current():
    page = runpy.run_path(str(ROOT / "tools/command_reference.py"))["page"]()
    assert (ROOT / "docs/commands.md").read_text() == page, "run `make docs`"


def test_help_is_short_and_the_rest_comes_on_request(stoker):
    short, full = (stoker("build", option).stdout for option in ("--help", "--help-all"))
    assert len(short.splitlines()) < 100
    assert "--use-host" in short and "--sticky-bit" not in short and "--sticky-bit" in full


@pytest.mark.parametrize("kinds", ["sh", pytest.param("sh|bash", marks=pytest.mark.slow)], ids=["offline", "with PyPI"])
def test_the_tutorial_works(kinds):
    """The blocks marked `bash` download."""
    script = "".join(re.findall(rf"(?ms)^```(?:{kinds})\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text()))
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", script], cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(text in done.stdout for text in ("as expected", "-fcommon", "mean 5, deviation 2", "'bin/spread'"))
