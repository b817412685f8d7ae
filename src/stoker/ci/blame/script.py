"""Which steps of a test job's script are done once for a work tree, and which before each run of its tests."""

import re

from stoker.results.shell import RunnerCommand, Step, parse_command


def once_and_each_time(script: str) -> tuple[str, str]:
    """Only steps that are known to make files are done once. Any other may start a server, or install elsewhere."""
    if (parsed := parse_command(script)) is None:
        return "", script
    steps = (*parsed.before, parsed.main)
    count = next((n for n, step in enumerate(parsed.before) if not _only_makes_files(step)), len(parsed.before))
    rest = RunnerCommand(parsed.text, steps[:count], steps[count], ()).without_preparation()
    return (_up_to(parsed.text, steps[count]), rest) if rest else ("", script)


def after_its_earlier_steps(command: str, script: str) -> str:
    """`command` stands for the script's tests, and repeats only those steps that change the shell."""
    parsed = parse_command(script)
    if parsed is None or all(step.changes_shell for step in parsed.before):
        return command
    return f"(\n{_up_to(parsed.text, parsed.main)}\n)\n{command}"


def _only_makes_files(step: Step) -> bool:
    installs = step.program == "pip" or not {"install", "--install"}.isdisjoint(step.words)
    return not (step.may_run_tests or installs or step.then == "||")


def _up_to(text: str, step: Step) -> str:
    return re.sub(r"(?:&&|[;\s])+$", "", text[: step.start])
