"""Run a runner twice, for the recent failures and for the rest, since none takes an order of tests."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from xml.etree import ElementTree

from .orders import AgentOrders

_COUNTS = ("tests", "failures", "errors", "disabled", "skipped")


class NoShareError(Exception):
    """The runner cannot be held to a part of its tests."""


class RunnerCall:
    def __init__(self, words: list[str], env: dict[str, str], orders: AgentOrders) -> None:
        self.words, self.env, self.orders = words, env, orders

    def run(self, words: Sequence[str]) -> int:
        """The exit status, as a shell gives it."""
        status = subprocess.run(words, env=self.env, close_fds=False).returncode
        return status if status >= 0 else 128 - status

    def ask(self, words: Sequence[str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            words, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )

    def listing(self, words: Sequence[str]) -> str:
        answer = self.ask(words)
        if answer.returncode:
            print(answer.stdout, answer.stderr, sep="", end="", file=sys.stderr)
            raise NoShareError(f"listing its tests ended with status {answer.returncode}")
        return answer.stdout

    def batches(self, chosen: Sequence[str], leaders: Mapping[str, str] | None = None) -> list[list[str]]:
        lead = leaders or {}
        urgent = {lead.get(name, name) for name in chosen if name in self.orders.first}
        both = ([name for name in chosen if (lead.get(name, name) in urgent) == is_urgent] for is_urgent in (1, 0))
        return list(filter(None, both))

    def run_each(self, batches: Sequence[list[str]], words_for: Callable[[list[str]], list[str]], xml: str) -> int:
        """`xml` is the report that each run overwrites, if any; in the end it holds them all."""
        if len(batches) < 2 or not xml:
            return max((self.run(words_for(batch)) for batch in batches), default=0)
        status, reports = 0, []
        for batch in batches:
            with suppress(FileNotFoundError):
                os.unlink(xml)
            status = max(status, self.run(words_for(batch)))
            with suppress(OSError, ElementTree.ParseError):
                reports.append(ElementTree.parse(xml))
        if reports:
            _joined(reports).write(xml, encoding="utf-8", xml_declaration=True)
        return status


def _joined(
    reports: "Sequence[ElementTree.ElementTree[ElementTree.Element]]",
) -> "ElementTree.ElementTree[ElementTree.Element]":
    whole = reports[0].getroot()
    for report in reports[1:]:
        part = report.getroot()
        whole.extend(part)
        for key in set(_COUNTS).intersection(whole.attrib):
            whole.set(key, str(int(whole.attrib[key]) + int(part.get(key, "0"))))
    return reports[0]


def value_of(words: Sequence[str], option: str) -> str:
    """The last, written as `--option value` or `--option=value`."""
    value = ""
    for previous, word in zip(["", *words], words, strict=False):
        if previous == option or word.startswith(f"{option}="):
            value = word.removeprefix(f"{option}=")
    return value
