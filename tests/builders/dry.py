"""Small recipes, and their dry runs."""

from stoker.recipe.reading.reader import parse_recipe
from stoker.testing import DryBuild


def recipe_of(easyblock, **parameters):
    values = {"name": "demo", "version": "1.0", "homepage": "https://example.org", "description": "A demo"}
    values |= {"easyblock": easyblock, "toolchain": {"name": "system", "version": "system"}}
    if easyblock not in ("Bundle", "Toolchain", "ModuleRC"):
        values["sources"] = ["demo-1.0.tar.gz"]
    text = "".join(f"{name} = {value!r}\n" for name, value in (values | parameters).items())
    return parse_recipe(text, "/recipes/demo-1.0.eb")


def trace(easyblock, *, given=None, **parameters):
    return DryBuild(recipe_of(easyblock, **parameters), **(given or {})).run()
