"""No public recipe that stoker calls native may trip up its builder."""

import re
from pathlib import Path

import pytest

from stoker.builders.context import Loaded
from stoker.lifecycle.registry import support_for
from stoker.modules.render import render
from stoker.recipe.collection.index import default_collection
from stoker.recipe.reading.reader import read_recipe
from stoker.settings import settings_under
from tests.builders.dry import DryBuild

TOOLCHAIN = [
    Loaded(name, "13.2.0", Path("/", name), f"{name}/13.2.0")
    for name in ("GCCcore", "GCC", "OpenMPI", "FlexiBLAS", "FFTW", "FFTW.MPI", "ScaLAPACK")
]


@pytest.mark.parametrize("stride", [60, pytest.param(1, marks=pytest.mark.slow)])
def test_dry_run(stride):
    recipes = map(read_recipe, sorted(default_collection().glob("?/*/*.eb"))[::stride])
    native = [recipe for recipe in recipes if support_for(recipe, None, settings_under(Path("/"))).kind == "native"]
    assert len(native) > 7000 / stride
    for recipe in native:
        done = DryBuild(recipe, also_loaded=TOOLCHAIN, optarch="GENERIC", cuda_compute_capabilities=("8.0",)).run()
        module = "" if done.build.module.alias_of else render(done.build.module, "Lua")
        assert not re.findall(r"%\(\w+\)s", "\n".join([module, *done.commands()])), recipe.path
