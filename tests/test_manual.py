"""The commands and links of the manual and of `--help` stay true to the product."""

import re
import shlex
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
