"""numexpr."""

from stoker.builders import Part, PythonPackage, Recipe


class Numexpr(PythonPackage):
    """A plain Python package, except with Intel's MKL."""

    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        uses_mkl = any(dependency.name == "imkl" for dependency in recipe.dependencies)
        return "no support for numexpr with imkl" if uses_mkl else None
