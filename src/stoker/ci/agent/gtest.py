"""Run a part of a GoogleTest program's tests."""

import mmap
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress

from .batches import RunnerCall, value_of
from .orders import GTEST_SHARDS

LONGEST_ARGUMENT = 100_000  # Linux takes 128 KiB
_MARKS = (b"Running %s from %s.", b"libgtest.so", b"libgtest_main.so", b"libgmock_main.so")


def is_gtest(program: str) -> bool:
    """It holds the library, or names it."""
    with (
        suppress(OSError, ValueError),
        open(shutil.which(program) or "", "rb") as file,
        mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content,
    ):
        return content[:4] == b"\x7fELF" and any(content.find(mark) > 0 for mark in _MARKS)
    return False


def _listed(text: str) -> Iterator[str]:
    suite = ""
    for line in text.split("\n"):
        name = line.partition("  # ")[0]
        if re.fullmatch(r"\S+\.", name):
            suite = name
        elif suite and re.fullmatch(r"  \S.*", name):
            yield suite + name[2:]


def _of_own_shard(names: list[str], env: dict[str, str]) -> list[str]:
    """A job may set GoogleTest's own variables. They do not bear on the list, and would split a part again."""
    total, index = (env.pop(name, "") for name in GTEST_SHARDS)
    if not (total.isdigit() and index.isdigit() and int(total)):
        return names
    return [name for name in names if not re.search(r"(?:^|[./])DISABLED_", name)][int(index) :: int(total)]


def run_gtest(call: RunnerCall) -> int:
    listing = call.listing([*call.words, "--gtest_list_tests", "--gtest_output="])
    names = _of_own_shard(list(dict.fromkeys(_listed(listing))), call.env)
    chosen = call.orders.share("gtest", names)
    if not names:
        return call.run(call.words)

    def words_for(batch: list[str]) -> list[str]:
        option = "--gtest_filter=" + ":".join(re.sub(r"[-:*]", "?", name) for name in batch)
        if len(option) < LONGEST_ARGUMENT:
            return [*call.words, option]
        with open(f"{call.orders.file}.flags", "w") as file:
            file.write(option + "\n")
        return [*call.words, f"--gtest_flagfile={file.name}"]

    kind, _, path = (value_of(call.words, "--gtest_output") or call.env.get("GTEST_OUTPUT", "")).partition(":")
    is_folder = path.endswith(os.sep)  # there, each run takes a name of its own
    if kind == "json" and not is_folder and chosen:
        return call.run(words_for(chosen))
    xml = "" if is_folder or not kind else path or "test_detail.xml"
    return call.run_each(call.batches(chosen), words_for, xml)
