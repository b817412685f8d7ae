"""Warnings, counted in groups."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import repeat

from stoker.diagnose.model import WarningGroup
from stoker.diagnose.text import clean

KEYS = (b"arning: ", b"ARNING: ", b"arning]", b"[WARNING] ", b"[warn] ", b"npm WARN ", b"CMake Warning ")
LONGEST_MESSAGE = 400
KEPT_GROUPS = 500
KEPT_MESSAGES = 20_000
ONE_DIGIT = bytes.maketrans(b"123456789", b"000000000")
OTHERS = "other warnings"
FLAG = re.compile(r"\[(-W[\w+=#,-]+)\]$")
SENTENCE_END = re.compile(r"(?<=.{25})[.:;] ")
PARTICULARS = re.compile(r"""(?<!\w)'[^']{0,200}'|"[^"]{0,200}"|(?<!\S)[^\s/]*/\S+|\d[\w.]*""")


def group_key(message: str) -> str:
    """Warnings are alike if they have the same compiler flag, or differ only in names and numbers."""
    if flag := FLAG.search(message):
        return flag[1]
    return PARTICULARS.sub("*", SENTENCE_END.split(message, 1)[0])


class Warnings:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.examples: dict[str, tuple[str, int]] = {}
        self.keys: dict[bytes, str] = {}

    def add(self, message: str, line: int, count: int = 1) -> str:
        key = group_key(message)
        if key not in self.examples and len(self.examples) >= KEPT_GROUPS:
            key = message = OTHERS
        self.examples.setdefault(key, (message, line))
        self.counts[key] += count
        return key

    def add_block(self, data: bytes, first_line: int, starts: Sequence[int]) -> None:
        """Count the messages that begin at `starts`. Logs repeat them by the million, so each is read once."""
        ends = list(map(data.find, repeat(b"\n"), starts, [start + LONGEST_MESSAGE for start in starts]))
        if -1 in ends:
            ends = [end if end >= 0 else start + LONGEST_MESSAGE for start, end in zip(starts, ends, strict=True)]
        first_of_line = dict(zip(reversed(ends), reversed(starts), strict=True))
        texts = b"\n".join([data[start:end] for end, start in first_of_line.items()])
        forms = texts.translate(ONE_DIGIT).split(b"\n")
        counts = Counter(forms)
        first_of_form = dict(zip(forms, first_of_line.items(), strict=True))
        if len(self.keys) > KEPT_MESSAGES:
            self.keys.clear()
        line, counted = first_line, 0
        for (end, start), form in sorted(zip(first_of_form.values(), first_of_form, strict=True)):
            flag = data.rfind(b" [-W", start, end)
            alike = form if flag < 0 else data[flag:end]
            if key := self.keys.get(alike):
                self.counts[key] += counts[form]
            elif message := clean(data[start:end].partition(b"\r")[0]).strip():
                line, counted = line + data.count(b"\n", counted, start), start
                self.keys[alike] = self.add(message, line, counts[form])

    def groups(self) -> tuple[WarningGroup, ...]:
        return tuple(
            WarningGroup(self.examples[key][0], count, self.examples[key][1])
            for key, count in self.counts.most_common()
        )
