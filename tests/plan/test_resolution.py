"""`resolve` gives data that holds on any machine, and `judge` needs nothing else of the recipes."""

import shutil

import msgspec
import pytest

from stoker.errors import InputError
from stoker.plan.catalog import RecipeFinder
from stoker.plan.judge import PrefixAndHost, judge
from stoker.plan.model import Installed
from stoker.plan.resolve import Resolution, resolve
from stoker.recipe.collection.index import RecipeIndex
from stoker.settings import settings_under
from tests.plan.test_host import program


def resolved(shelf, recipe):
    index = RecipeIndex([shelf.folder], None)
    return resolve(RecipeFinder([index.load(recipe)], index, [shelf.folder]))


def test_a_resolution_is_written_the_same_twice_and_is_judged_without_its_recipes(shelf):
    shelf.add("GCCcore")
    shelf.add("lib", toolchain="GCCcore/1", modextravars={"A": "%(name)s"})
    app = shelf.add("app", toolchain="GCCcore/1", needs=["lib"], sanity_check_commands=[("app", "--help")])
    expected = [(spec.module, spec.key) for spec in shelf.plan(app).steps]
    text = msgspec.json.encode(resolved(shelf, app))
    assert text == msgspec.json.encode(resolved(shelf, app))
    shutil.rmtree(shelf.folder)
    here = PrefixAndHost(shelf.installs.get, lambda recipe, host: shelf.support)
    plan = judge(msgspec.json.decode(text, type=Resolution), here, settings_under(shelf.root / "elsewhere"))
    assert [(spec.module, spec.key) for spec in plan.steps] == expected


def test_which_install_serves_a_dependency_without_a_recipe_is_left_to_the_judge(shelf):
    shelf.add("GCCcore")
    shelf.add("GCC", needs=["GCCcore"])
    app = shelf.add("app", toolchain="GCC/1", needs=["lib"])
    assert resolved(shelf, app).edges["app/1-GCC-1"][-1].candidates == ("lib/1-GCC-1", "lib/1-GCCcore-1")
    shelf.installs["lib/1-GCCcore-1"] = Installed()
    assert shelf.plan(app).steps[-1].needs[-1].module == "lib/1-GCCcore-1"


@pytest.mark.parametrize(("below", "fault"), [({"body": "name = ("}, "low-1.eb"), ({"needs": ["tool"]}, "a cycle")])
def test_a_fault_below_what_the_host_stands_in_for_stops_nothing(shelf, monkeypatch, below, fault):
    monkeypatch.setenv("PATH", str(program(shelf.root, "tool", "echo 1.0").parent))
    shelf.add("low", **below)
    shelf.add("tool", needs=["low"])
    app = shelf.add("app", needs=["tool"])
    assert shelf.states(app, use_host=("tool",)) == {"tool/1": "host", "app/1": "build"}
    with pytest.raises(InputError, match=fault):
        shelf.plan(app)


def test_source_deps_are_built_first_but_are_no_part_of_the_build(shelf):
    shelf.add("fetcher")
    app = shelf.add("app", source_deps=[("fetcher", "1")])
    spec = shelf.plan(app).steps[-1]
    assert (spec.needs, [need.module for need in spec.source_needs]) == ((), ["fetcher/1"])
    assert shelf.build(app) == ["fetcher/1", "app/1"]
    assert shelf.build(shelf.add("fetcher", modextravars={"A": "1"}), app) == ["fetcher/1"]
    del shelf.installs["fetcher/1"]
    assert shelf.build(app) == []


def test_a_tool_for_fetching_that_has_no_recipe_stops_no_plan(site):
    done = site.stoker("plan", site.script("app", source_deps=[("git-lfs", "0.1")]))
    assert done.returncode == 0, done.output
