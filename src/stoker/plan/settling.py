"""A plan's keys are forecasts. A key is settled when its files are fetched and its dependencies are installed."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from stoker.plan.circumstances import CIRCUMSTANCES, circumstances
from stoker.plan.ingredients import UNKNOWN, Ingredient, Kind, key_of
from stoker.plan.keys import Identify, file_ingredients, need_subject, patches_of, unpinned_sources
from stoker.plan.model import Spec
from stoker.recipe.model import Source
from stoker.settings import Settings


def files_in_doubt(spec: Spec) -> list[Source]:
    """Those that must be fetched to know the key: what is not there yet, and a git tag, which may have moved."""
    if spec.host:
        return []
    unknown = {each.subject for each in spec.ingredients if each.value == UNKNOWN}
    sources = [
        source
        for source in unpinned_sources(spec.recipe)
        if (Kind.CONTENTS, source.filename) in unknown or (source.git and not source.git.commit)
    ]
    return sources + [patch.file for patch in patches_of(spec.recipe) if (Kind.PATCH, patch.file.filename) in unknown]


def settled(spec: Spec, settings: Settings, identify: Identify, key_of_module: Callable[[str], str | None]) -> Spec:
    """With the key that a build on this machine gets now. Where a function answers None, the forecast stays."""
    if spec.host:
        return spec
    found = [each for each in file_ingredients(spec.recipe, identify) if each.value != UNKNOWN]
    for need in spec.needs:
        if not need.external and (key := key_of_module(need.module)):
            found.append(Ingredient(*need_subject(need), key))
    found += circumstances(spec.recipe, spec.support, settings)
    lasting = (each for each in spec.ingredients if each.kind not in CIRCUMSTANCES)
    return _with_ingredients(spec, [*lasting, *found])


def _with_ingredients(spec: Spec, ingredients: Iterable[Ingredient]) -> Spec:
    """Of two with one subject, the later holds."""
    latest = tuple({each.subject: each for each in ingredients}.values())
    return spec if set(latest) == set(spec.ingredients) else replace(spec, key=key_of(latest), ingredients=latest)
