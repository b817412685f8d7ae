"""A package for Octave, as an extension of Octave's own recipe."""

from stoker.actions import Actions
from stoker.builders.helpers import quoted
from stoker.builders.language import LanguagePackage
from stoker.recipe.model import Part, Recipe


class OctavePackage(LanguagePackage):
    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        """Octave keeps the list of its packages in its own install."""
        return None if recipe.name == "Octave" and part is not recipe.package else "no support outside Octave's recipe"

    def unpack(self) -> Actions:
        if self.part.patches:
            yield from super().unpack()

    def install(self) -> Actions:
        archive = self.context.files[self.part.sources[0]] if self.part.sources else self.start_dir
        if self.part.patches:
            archive = self.build_dir / f"{self.name}-{self.version}-patched.tar.gz"
            yield self.run("tar czf", quoted(archive), quoted(self.start_dir.name), cwd=self.start_dir.parent)
        packages = self.install_dir / "share/octave/packages"
        file = str(archive).replace("'", "''")
        script = f"pkg prefix {packages} {packages}-arch-dep; pkg install -global '{file}'"
        yield self.run("octave --eval", quoted(script))
