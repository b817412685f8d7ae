"""Make docs/commands.md from the commands' own help.

python tools/command_reference.py > docs/commands.md
"""

import argparse
from collections.abc import Iterator

from stoker.cli.dispatch import command_names, command_parser
from stoker.config.table import GROUPS

SETTINGS = {f"--{option.name}" for group in GROUPS.values() for option in group}
HEAD = """# Commands

`tools/command_reference.py` writes this page. It leaves out the options that commands share, which are
[settings](configuration.md#all-settings); `stoker COMMAND --help-all` shows those too.
The exit status is 0 for success, 1 if the
work failed, and 2 for bad input.
"""


def argument_rows(parser: argparse.ArgumentParser, start: str = "") -> Iterator[str]:
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for choice in action._choices_actions:
                yield f"| `{start}{choice.dest}` | {choice.help} |"
                yield from argument_rows(action.choices[choice.dest], f"{start}{choice.dest} ")
        elif action.help != argparse.SUPPRESS and not {*SETTINGS, "--help", "--help-all"} & {*action.option_strings}:
            value = "" if action.nargs == 0 else str(action.metavar or action.dest.upper())
            written = " ".join(filter(None, (*[name for name in action.option_strings if name[1] == "-"][:1], value)))
            cells = (f"`{start}{written}`", (action.help or "").replace("%%", "%"))
            yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def page() -> str:
    sections = [HEAD]
    for name in command_names():
        parser = command_parser(name)
        sections.append(f"## {name}\n\n{parser.description}\n")
        if examples := (parser.epilog or "").partition("examples:\n")[2]:
            sections.append("".join(f"    {line.strip()}\n" for line in examples.partition("\n\n")[0].splitlines()))
        if rows := list(argument_rows(parser)):
            sections.append("\n".join(["| argument | meaning |", "| --- | --- |", *rows, ""]))
    return "\n".join(sections)


if __name__ == "__main__":
    print(page(), end="")
