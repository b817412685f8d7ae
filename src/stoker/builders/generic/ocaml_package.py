"""A package for OCaml, as an extension of OCaml's own recipe. opam fetches it."""

from stoker.actions import Actions
from stoker.builders.helpers import quoted
from stoker.builders.language import LanguagePackage
from stoker.recipe.model import Part, Recipe
from stoker.settings import Settings

_IN_THE_SWITCH = "eval $(opam config env) &&"


class OCamlPackage(LanguagePackage):
    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        """opam keeps its packages in OCaml's install."""
        return None if recipe.name == "OCaml" and part is not recipe.package else "no support outside OCaml's recipe"

    @classmethod
    def downloads(cls, recipe: Recipe, part: Part, settings: Settings) -> dict[str, str]:
        return {"opam install": "the extensions"}

    @classmethod
    def online_commands(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        return ("opam pin",)

    def install(self) -> Actions:
        """The pin keeps a later package from changing this one's version."""
        package = quoted(f"{self.name}.{self.version}")
        yield self.run(_IN_THE_SWITCH, "opam install -yv", package, env={"OPAMJOBS": self.expand("%(parallel)s")})
        yield self.run(_IN_THE_SWITCH, "opam pin -yv add", quoted(self.name), quoted(self.version))
