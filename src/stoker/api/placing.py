"""Wire the naming scheme of a prefix to the recipes."""

from stoker.plan.placement import Placer
from stoker.settings import Settings
from stoker.store.schemes.choice import scheme_of
from stoker.toolchains.hierarchy import Recipes


def placer_for(recipes: Recipes, settings: Settings) -> Placer:
    return Placer(scheme_of(settings).easybuild_name, recipes, settings)
