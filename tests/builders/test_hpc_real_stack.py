"""The real stack takes too long for CI, but its tables must keep fitting the public recipes and the builders."""

import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from stoker.lifecycle.registry import support_for
from stoker.recipe.reading.reader import read_recipe
from stoker.settings import settings_under

FOLDER = Path(__file__).parents[2] / "real-stack"
ROWS = {
    f"{table.stem}:{label}": row
    for table in sorted(FOLDER.glob("*.toml"))
    for label, row in tomllib.loads(table.read_text())["rows"].items()
    if "recipe" in row
}


@pytest.fixture(scope="module")
def driver():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(FOLDER)
        return runpy.run_path(str(FOLDER / "build"))


@pytest.mark.parametrize("row", ROWS.values(), ids=ROWS)
@pytest.mark.thorough
def test_each_row_gives_a_recipe_that_stoker_builds_itself(driver, row, tmp_path):
    recipe = read_recipe(driver["derive_recipe"](row, tmp_path))
    assert support_for(recipe, None, settings_under(tmp_path)).kind == "native"
    if listed := [source["file"] for source in row.get("sources", ()) if source.get("listed", True)]:
        assert [source.filename for source in recipe.package.sources] == listed


@pytest.mark.parametrize(("choice", "message"), [("nothing", "there is no table nothing"), ("hpc:x", "has no row x")])
def test_an_unknown_choice_is_named(choice, message, tmp_path):
    done = subprocess.run([sys.executable, FOLDER / "build", tmp_path, choice], capture_output=True, text=True)
    assert done.returncode == 1
    assert message in done.stderr
