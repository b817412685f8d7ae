"""Find a file that a recipe names on PyPI in the indexes and link pages that pip is configured with."""

import re
from collections.abc import Iterator

from stoker.sources.layout import local_folder
from stoker.sources.pypi.simple import IndexFile, SimpleIndex, filename_in, normalised
from stoker.system.http.retry import TransferError

_PYPI = re.compile(r"https?://(pypi\.python\.org|pypi\.org|pypi\.io|files\.pythonhosted\.org)/+packages/")


def is_on_pypi(url: str) -> bool:
    return bool(_PYPI.match(url))


def find_on_index(url: str, index: SimpleIndex, failures: list[str]) -> Iterator[IndexFile]:
    """From local places first. Adds to `failures` where it is not."""
    filename = filename_in(url)
    pages = dict.fromkeys(page for project in _projects(url) for page in index.pages(project))
    for page in sorted(pages, key=lambda page: local_folder(page) is None):
        try:
            files = index.files(page)
        except TransferError as error:
            failures.append(f"{page}: {error}")
            continue
        # Old uploads spell their names freely, and a mirror or a recipe may have tidied them.
        matches = [file for file in files if normalised(file.filename) == normalised(filename)]
        if not matches:
            failures.append(f"{page}: does not list it")
        yield from sorted(matches, key=lambda file: file.filename != filename)


def _projects(url: str) -> list[str]:
    in_url = re.search(r"/packages/source/[^/]+/([^/]+)/", url)
    in_name = re.match(r"(.+?)[-_]v?\d+[.-]", filename_in(url))
    return [match[1] for match in (in_url, in_name) if match] or [filename_in(url).partition(".")[0]]
