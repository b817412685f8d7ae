"""CPU time of planning chains of packages, to show that it grows linearly. Run: python benchmarks/planning.py"""

import tempfile
import time
from pathlib import Path

from stoker.api.planning import plan_recipes
from stoker.recipe.collection.index import RecipeIndex
from stoker.settings import settings_under

RECIPE = """easyblock = 'Bundle'
name = 'p{number}'
version = '1'
homepage = description = 'x'
toolchain = SYSTEM
dependencies = {needs}
"""


def seconds_to_plan(size: int, folder: Path) -> float:
    """Each package needs the three before it. No index is kept, so the time includes reading each recipe."""
    for number in range(size):
        needs = [(f"p{other}", "1") for other in range(max(0, number - 3), number)]
        (folder / f"p{number}-1.eb").write_text(RECIPE.format(number=number, needs=needs))
    settings = settings_under(folder / "prefix", recipes=(folder,))
    index = RecipeIndex(settings.recipes, None)
    top = index.load(f"p{size - 1}/1")
    start = time.process_time()
    assert len(plan_recipes([top], index, settings).steps) == size
    return time.process_time() - start


if __name__ == "__main__":
    for size in (500, 1000, 2500, 5000):
        with tempfile.TemporaryDirectory() as folder:
            seconds = seconds_to_plan(size, Path(folder))
        print(f"{size:5} packages: {seconds:.2f} s, {1e6 * seconds / size:.0f} µs each")
