"""What the test report that `eb` leaves in an install says of the run that built it."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from stoker.store.layout import RECORDS
from stoker.system.files import names_in
from stoker.system.text import decode

_MOST_BYTES = 1 << 20
_OPTION = re.compile(r"^--(disable-)?([a-z0-9-]+)(?:=(.*?))?\r?$", re.MULTILINE)
_FACT = re.compile(r"^ \* _([a-z ]+):_ (.*?)\r?$", re.MULTILINE)


class EasyBuildRun(Struct, frozen=True):
    options: dict[str, str | bool]  # by EasyBuild's names; those without a value are left out
    facts: dict[str, str]  # of the machine, such as "cpu model"


def easybuild_runs(install_dir: Path) -> list[EasyBuildRun]:
    """The first built it. Later ones have written a new module, or added extensions."""
    records = install_dir / RECORDS
    runs = []
    for name in names_in(records):
        if name.startswith("easybuild-") and name.endswith("_test_report.md"):
            with suppress(OSError), open(records / name, "rb") as file:
                runs.append(read_report(decode(file.read(_MOST_BYTES))))
    return [run for run in runs if run.options]


def read_report(text: str) -> EasyBuildRun:
    configuration = text.partition("full configuration")[2].partition("\n####")[0]
    options: dict[str, str | bool] = {}
    for found in _OPTION.finditer(configuration):
        options[found[2]] = not found[1] if found[3] is None else _unquoted(found[3])
    return EasyBuildRun(options, dict(_FACT.findall(text.partition("#### System info")[2].partition("\n####")[0])))


def _unquoted(value: str) -> str:
    with suppress(ValueError):
        return " ".join(shlex.split(value))
    return value
