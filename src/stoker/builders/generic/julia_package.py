"""A package for Julia: by itself, or as an extension."""

from stoker.actions import Actions, Copy, RunTogether
from stoker.builders.base import SanityPaths
from stoker.builders.julia.uses_julia import BUILD, UsesJulia
from stoker.builders.language import LanguagePackage
from stoker.recipe.model import Part, Recipe
from stoker.settings import Settings


class JuliaPackage(UsesJulia, LanguagePackage):
    @classmethod
    def downloads(cls, recipe: Recipe, part: Part, settings: Settings) -> dict[str, str]:
        if (recipe.package.parameters | part.parameters).get("download_pkg_deps"):
            return {BUILD: "the packages that the recipe does not list"}
        return {BUILD: "the compiled libraries of JLL packages"} if part.name.endswith("_jll") else {}

    @classmethod
    def online_commands(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        """Even in its offline mode, Julia fetches its registry and the artifacts of a package."""
        return (BUILD,)

    def install(self) -> Actions:
        yield from self.enter_depot()
        if not (self.parent and isinstance(self.parent, UsesJulia)):
            yield from self.adopt_dependencies()
        yield Copy(self.start_dir, folder := self.install_dir / "packages" / self.name)
        yield self.run_step("install", self.develop(folder))

    def sanity_paths(self) -> SanityPaths:
        return [], [f"packages/{self.name}"]

    def sanity(self) -> Actions:
        yield from super().sanity()
        if not self.is_extension and (checks := self.load_checks()):
            yield RunTogether(tuple(checks))
