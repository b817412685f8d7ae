"""The builders that stoker and the site have, and what each takes."""

from inspect import getmodule
from typing import Any

from msgspec import Struct

from stoker.builders.base import Builder
from stoker.errors import InputError, did_you_mean
from stoker.lifecycle.entry_points import site_builders
from stoker.lifecycle.lookup import builder_class
from stoker.recipe.easyblocks import class_name, easyblock_names, lineage
from stoker.recipe.parameters import COMMON


class ParameterFacts(Struct, frozen=True):
    name: str
    type: str
    default: Any
    ignored: bool


class BuilderFacts(Struct, frozen=True):
    name: str
    base: str
    summary: str
    parameters: list[ParameterFacts]


def all_builders() -> list[BuilderFacts]:
    """The generic ones first."""
    names = sorted({*easyblock_names(), *site_builders()}, key=lambda name: (name.startswith("EB_"), name.lower()))
    return [_facts(name, kind) for name in names if (kind := builder_class(name))]


def describe_builder(word: str) -> BuilderFacts:
    known = {name.lower(): name for name in (*easyblock_names(), *site_builders())}
    name = known.get(word.lower()) or known.get(class_name(word).lower())
    if name is None:
        hint = (
            did_you_mean(word, (name.removeprefix("EB_") for name in known.values())) or "`stoker builders` lists them"
        )
        raise InputError(f"there is no builder {word!r:.80}", hint=hint)
    if (kind := builder_class(name)) is None:
        raise InputError(f"stoker has no builder {name}; recipes that use it go to eb", hint=f"see `eb -a -e {name}`")
    return _facts(name, kind)


def _facts(name: str, kind: type[Builder]) -> BuilderFacts:
    own = [vars(base) for base in reversed(kind.__mro__)]
    defaults = {name: value for base in own for name, value in base.get("parameters", {}).items()}
    shapes = {name: shape[1] for base in own for name, shape in base.get("shapes", {}).items()}
    ignored = {name for base in own for name in base.get("ignores", ())}
    parameters = [
        ParameterFacts(name, shapes.get(name, ""), default, name in ignored)
        for name, default in sorted(defaults.items())
        if name not in COMMON or default != COMMON[name]
    ]
    base = next((each for each in lineage(name)[1:] if builder_class(each)), "")
    return BuilderFacts(
        name, base, (getmodule(kind).__doc__ or kind.__doc__ or "").strip().partition("\n")[0], parameters
    )
