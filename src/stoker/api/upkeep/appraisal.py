"""The key that one recipe would get on top of what is installed. Unlike a plan, this looks no further down."""

from collections.abc import Callable

from msgspec.structs import replace

from stoker.api.planning import finder_for, prefix_and_host
from stoker.api.upkeep.recipes import RecipesOfInstalls
from stoker.lifecycle.remembered import RememberedSupport
from stoker.lifecycle.site import run_hooks
from stoker.plan.graph import edges_of
from stoker.plan.judge import judge
from stoker.plan.model import Installed, Spec
from stoker.plan.resolve import Resolution
from stoker.plan.resolver import Resolver
from stoker.plan.versions import DependencyFilter
from stoker.recipe.model import Recipe
from stoker.settings import Settings


class Appraiser:
    def __init__(
        self, recipes: RecipesOfInstalls, settings: Settings, installed: Callable[[str], Installed | None]
    ) -> None:
        self.finder = finder_for([], recipes, settings)
        self._recipes = recipes
        self._installed = installed
        self._builders = RememberedSupport(settings, recipes.stamp_of)
        self._here = prefix_and_host(settings, self._builders, lambda module: None)

    def spec_of(self, module: str, recipe: Recipe, settings: Settings, resolver: Resolver) -> Spec:
        recipe = hooks.parsed(recipe) if (hooks := run_hooks(settings)) else recipe
        # Without a key, the install lends the judge its stand-in and its GPUs, and the new ingredients come back.
        itself = replace(self._installed(module) or Installed(), key=None)
        edges = edges_of(recipe, resolver, DependencyFilter(settings.filter_deps))
        resolution = Resolution((recipe.module,), {recipe.module: recipe}, {recipe.module: edges})
        here = replace(self._here, installed=lambda name: itself if name == module else self._installed(name))
        return judge(resolution, here, replace(settings, rebuild=False, hidden=False)).steps[0]

    def save(self) -> None:
        self._builders.save()
        self._recipes.save()
