"""No public recipe may trip up its builder."""

import re
from pathlib import Path

import pytest

from stoker.builders.context import Loaded
from stoker.lifecycle.registry import support_for
from stoker.modules.render import render
from stoker.plan.graph import edges_of
from stoker.plan.resolver import Resolver
from stoker.plan.versions import DependencyFilter
from stoker.recipe.collection.index import RecipeIndex, default_collection
from stoker.settings import settings_under
from tests.builders.dry import DryBuild

OPTIONS = {"optarch": "GENERIC", "cuda_compute_capabilities": ("8.0",), "amdgcn_capabilities": ("gfx90a",)}
BROKEN = r"VASP-6.5.0-NVHPC-25.1.eb: .*cudaver"  # it has no CUDA, and `eb -x` can't fill that template either


class PublicRecipes:
    def __init__(self):
        self.index = RecipeIndex([default_collection()], None)
        self.resolver, self.closures = Resolver(self.index), {}

    def edges(self, recipe):
        edges = edges_of(recipe, self.resolver, DependencyFilter(()))
        return [edge for edge in edges if not (edge.for_sources or edge.dependency.external_module)]

    def loaded_by(self, module):
        if module not in self.closures:
            recipe = self.index.find(module)
            below = (self.loaded_by(edge.module) for edge in self.edges(recipe) if not edge.build_only)
            own = {recipe.name: Loaded(recipe.name, recipe.version, Path("/", recipe.name), module)}
            self.closures[module] = {name: each for loaded in below for name, each in loaded.items()} | own
        return self.closures[module]

    def dry_run(self, file):
        recipe = self.index.load(file)
        assert support_for(recipe, None, settings_under(Path("/"))).kind == "native"
        edges = self.edges(recipe)
        loaded = {name: each for edge in edges for name, each in self.loaded_by(edge.module).items()}
        indirect = [loaded[name] for name in sorted(loaded.keys() - {each.name for each in recipe.dependencies})]
        done = DryBuild(recipe, also_loaded=indirect, **OPTIONS).run()
        module = "" if done.build.module.alias_of else render(done.build.module, "Lua")
        assert not re.findall(r"%\(\w+\)s", "\n".join([module, *done.commands()]))


@pytest.mark.parametrize("stride", [60, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.thorough
def test_each_is_native_and_dry_runs_to_its_end(stride):
    public, faults = PublicRecipes(), []
    files = sorted(default_collection().glob("?/*/*.eb"))[::stride]
    for file in files:
        try:
            public.dry_run(file)
        except Exception as error:
            faults.append(f"{file.name}: {error!r:.300}")
    assert len(files) > 11000 / stride
    assert [fault for fault in faults if not re.match(BROKEN, fault)] == []
