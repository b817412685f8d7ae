"""Short commands are mostly imports, so what they import is kept in check. benchmarks/ has their times."""

import subprocess
import sys

import pytest

from stoker.recipe.collection.index import default_collection
from tests.recipe.samples import write

TENSORFLOW = "TensorFlow-2.18.1-foss-2024a.eb"
HEAVY = {"shutil", "subprocess", "threading", "json", "tomllib", "rich", "httpx", "stoker.builders"}
SCRIPT = """
import sys
from stoker.cli.main import program
from stoker.recipe.collection import cache
cache.SETTLE_SECONDS = 0
status = program()
print(*sys.modules, file=sys.stderr)
sys.exit(status)
"""


@pytest.mark.parametrize("words", [["search", "zipper"], ["plan", "Zipper-1.eb"], ["plan", TENSORFLOW]])
def test_a_short_command_imports_nothing_heavy_once_the_index_is_warm(tmp_path, words):
    write(tmp_path / "recipes/Zipper-1.eb", name="Zipper", version="1")
    command = [
        sys.executable,
        "-c",
        SCRIPT,
        *words,
        f"--recipes={tmp_path}/recipes:{default_collection() if TENSORFLOW in words else ''}",
    ]
    _, warm = (subprocess.run(command, capture_output=True, text=True, check=True) for _ in range(2))
    assert words[1].partition("-")[0].lower() in warm.stdout.lower()
    assert not HEAVY & set(warm.stderr.split())


def test_help_fills_the_terminal(stoker, monkeypatch):
    monkeypatch.setenv("COLUMNS", "140")
    options = stoker("build", "--help-all").stdout.partition("examples:")[0]
    assert 120 < max(map(len, options.splitlines())) <= 140
