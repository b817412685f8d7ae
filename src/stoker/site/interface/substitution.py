"""Editing files with regular expressions."""

import re
from collections.abc import Iterable, Sequence

from stoker.site.interface.configuration import option_now
from stoker.site.interface.errors import EasyBuildError
from stoker.site.interface.files import AnyPath, as_list, back_up_file, copy_file, read_file, write_file
from stoker.site.interface.session import current


def apply_regex_substitutions(
    paths: AnyPath | Iterable[AnyPath],
    regex_subs: Sequence[tuple[str, str]],
    backup: str | bool | None = ".orig.eb",
    on_missing_match: str | None = None,
    match_all: bool = False,
    single_line: bool = True,
) -> None:
    complaints = []
    for path in as_list(paths):
        text = _text_of(path)
        if backup:
            copy_file(path, f"{path}{backup}")
        pieces = text.split("\n") if single_line else [text]
        unmatched = []
        for pattern, replacement in regex_subs:
            regex = re.compile(pattern, re.MULTILINE) if isinstance(pattern, str) and not single_line else pattern
            results = [re.subn(regex, replacement, piece) for piece in pieces]
            pieces = [piece for piece, _ in results]
            if not any(count for _, count in results):
                unmatched.append(pattern)
        write_file(path, "\n".join(pieces))
        if len(unmatched) == len(regex_subs) or (match_all and unmatched):
            complaints.append(f"Nothing found to replace {unmatched} in {path}")
    if complaints and (on_missing_match or option_now("strict")) == "error":
        raise EasyBuildError("\n".join(complaints))
    for complaint in complaints:
        current().log(complaint)


def _text_of(path: str) -> str:
    try:
        return str(read_file(path))
    except UnicodeDecodeError:  # EasyBuild replaces such bytes, and keeps a copy
        back_up_file(path)
        return str(read_file(path, mode="rb").decode(errors="replace"))
