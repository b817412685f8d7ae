"""Several packages for Julia in one install."""

from stoker.actions import Actions
from stoker.builders.generic.bundle import Bundle
from stoker.builders.julia.uses_julia import BUILD, UsesJulia
from stoker.recipe.model import Part, Recipe
from stoker.settings import Settings


class JuliaBundle(UsesJulia, Bundle):
    """Its parameters are defaults for its extensions."""

    @classmethod
    def online_commands(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        return (BUILD,)

    def install(self) -> Actions:
        yield from self.enter_depot()
        yield from self.adopt_dependencies()
