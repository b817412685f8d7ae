"""Which GPUs a CUDA package is built for."""

import re
from collections.abc import Iterable
from functools import cache

from stoker.errors import InputError
from stoker.plan.host import output_of
from stoker.plan.ingredients import Ingredient, Ingredients, Kind, value_of
from stoker.plan.model import Installed
from stoker.recipe.model import Recipe
from stoker.settings import Settings
from stoker.versions import version_key

_OPTION = "cuda-compute-capabilities"
_CAPABILITY = r"[0-9]{1,2}\.[0-9][af]?"


def uses_cuda(recipe: Recipe) -> bool:
    return any(dependency.name in ("CUDA", "CUDAcore") for dependency in recipe.dependencies)


def capabilities_for(recipe: Recipe, settings: Settings, install: Installed | None) -> tuple[str, ...]:
    """The setting, else the recipe's own, else those of the install, else this machine's.

    An install keeps its own, so that a login node without GPUs does not find it stale.
    """
    if not uses_cuda(recipe):
        return ()
    for value in settings.cuda_compute_capabilities:
        if not re.fullmatch(_CAPABILITY, value):
            raise InputError(f"--{_OPTION}: {value!r} is no compute capability", hint="write them as in 8.0,9.0a")
    if chosen := settings.cuda_compute_capabilities or recipe.package.parameters.get("cuda_compute_capabilities"):
        return _ordered(chosen.split(",") if isinstance(chosen, str) else chosen)
    if install and not settings.rebuild:
        return _ordered((value_of(install.ingredients, Kind.OPTION, _OPTION) or "").split(","))
    return detect_capabilities()


def ingredients(capabilities: tuple[str, ...]) -> Ingredients:
    return (Ingredient(Kind.OPTION, _OPTION, ",".join(capabilities)),) if capabilities else ()


@cache
def detect_capabilities() -> tuple[str, ...]:
    answer = output_of("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
    return _ordered(word for word in answer.split() if re.fullmatch(_CAPABILITY, word))


def _ordered(capabilities: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(filter(None, capabilities)), key=version_key))
