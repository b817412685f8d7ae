"""A package for R: by itself, as an extension or as a component."""

from pathlib import Path
from typing import Any

from stoker.actions import Actions, Asking, MakeDir, Probe, Remove, RunTogether, SetEnv
from stoker.builders.base import SanityPaths
from stoker.builders.helpers import matches, quoted
from stoker.builders.language import Language, LanguagePackage
from stoker.builders.options import CONFIGURE, Options
from stoker.builders.parameters import Parameter
from stoker.recipe.model import Part, Recipe
from stoker.settings import Settings

R_FILTER = ("R -q --no-save", "library(%(ext_name)s)")

_COME_WITH_R = {
    *("base", "compiler", "datasets", "graphics", "grDevices", "grid", "methods", "parallel", "splines", "stats"),
    *("stats4", "tcltk", "tools", "utils"),
}
_RENEW_GUESS = (
    'sh "$0" >/dev/null 2>&1 || cp /usr/share/misc/config.guess "$0" || echo "echo $(cc -dumpmachine)" > "$0"'
)
_FETCHES_ARROW = "LIBARROW_BINARY=true"


class RPackage(LanguagePackage):
    parameters = {"exts_filter": R_FILTER, "unpack_sources": False}
    ignores = ["unpack_sources"]  # they are always unpacked
    exts_subdir = Parameter[str]("")

    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        if not (part.sources or part.parameters.get("nosource") or part.name in _COME_WITH_R):
            return "no support for an R package without a source"
        return super().unsupported(recipe, part)

    @classmethod
    def online_commands(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        """With that variable, arrow downloads its library if it finds none that fits."""
        return (_FETCHES_ARROW,) if _FETCHES_ARROW in str(part.parameters.get("preinstallopts")) else ()

    def prepare(self) -> Actions:
        """A user's own library and caches stay out."""
        yield from super().prepare()
        values: dict[str, str | None] = {"R_LIBS_USER": str(self.build_dir / "r_libs")}
        for kind in ("CACHE", "CONFIG", "DATA"):
            folder = str(self.build_dir / "R_home" / kind.lower())
            values |= {f"R_USER_{kind}_DIR": folder, f"XDG_{kind}_HOME": folder}
        yield SetEnv(values)

    def configure(self) -> Actions:
        """Many packages come with a config.guess that is older than this kind of machine."""
        if self.arch != "x86_64" and self.part.sources:
            yield self.run(
                f"find {quoted(self.start_dir)} -name config.guess -exec sh -c {quoted(_RENEW_GUESS)} {{}} ';'"
            )

    def configure_options(self) -> Options:
        """For the package's configure script."""
        return {}

    def install(self) -> Actions:
        library = yield from self._library()
        yield MakeDir(library)
        for lock in (yield from matches(f"00LOCK-{self.name}", library)):  # of an attempt that was killed
            yield Remove(lock)
        arguments = " ".join(CONFIGURE.format(self.configure_options()))
        yield self.run_step(
            "install",
            "R CMD INSTALL",
            quoted(self.start_dir),
            arguments and quoted(f"--configure-args={arguments}"),
            f"--library={quoted(library)} --no-clean-on-error",
        )

    def _library(self) -> Asking[Path]:
        if not (self.is_extension and isinstance(self.parent, Language) and self.parent.name == "R"):
            return self.install_dir / self.exts_subdir
        if not (home := (yield Probe("R RHOME", placeholder=str(self.install_dir / "lib64/R")))):
            raise self.error("the R that was just installed does not run")
        return Path(home, "library")

    def search_paths(self) -> dict[str, Any]:
        return {"R_LIBS_SITE": [self.exts_subdir]}

    def sanity_paths(self) -> SanityPaths | None:
        return [], []

    def sanity(self) -> Actions:
        yield from super().sanity()
        if not self.is_extension and (checks := self.load_checks()):
            yield RunTogether(tuple(checks))
