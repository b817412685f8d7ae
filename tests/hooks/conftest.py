from textwrap import dedent

import pytest

from tests.cli.eb.conftest import eb, stoker_eb

__all__ = ["eb", "stoker_eb"]

HEAD = """import os
from easybuild.tools.build_log import EasyBuildError, print_msg
def note(*words):
    with open({!r}, 'a') as file: print(*words, file=file)
"""


class SiteHooks:
    """Called with a file's text, it gives the option for it. The hooks may `note` words; they begin on line 5."""

    def __init__(self, site):
        self.file = site.root / "hooks.py"
        self._notes = site.root / "notes"

    def __call__(self, text):
        self.file.write_text(HEAD.format(str(self._notes)) + dedent(text).lstrip("\n"))
        return f"--hooks={self.file}"

    def notes(self):
        """Those since the last look."""
        lines = self._notes.read_text().splitlines() if self._notes.exists() else []
        self._notes.unlink(missing_ok=True)
        return lines


@pytest.fixture
def hooks(site):
    return SiteHooks(site)
