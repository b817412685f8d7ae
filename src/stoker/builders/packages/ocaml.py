"""OCaml, with its package manager opam if that is among the sources."""

import re
from typing import Any

from stoker.builders import Actions, Language, Part, Recipe, SanityPaths, SetEnv, Settings, at_least, matches, quoted


def _opam(part: Part) -> str | None:
    """Its version."""
    found = (re.match(r"opam-(?:full-)?(\d+(?:\.\d+)*)", source.filename) for source in part.sources)
    return next((match[1] for match in found if match), None)


class OCaml(Language):
    parameters = {
        "prefix_opt": "-prefix ",
        "exts_filter": ("eval $(opam config env) && opam list --installed %(ext_name)s.%(ext_version)s", ""),
    }

    @classmethod
    def downloads(cls, recipe: Recipe, part: Part, settings: Settings) -> dict[str, str]:
        return {"opam init": "the index of OCaml's packages"} if _opam(part) else {}

    @classmethod
    def online_commands(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        return ("opam switch",) if _opam(part) else ()

    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        opam = _opam(part)
        return "no support for opam before 2.0" if opam and not at_least(opam, "2") else None

    def default_target(self) -> str:
        return "world.opt"

    def install(self) -> Actions:
        yield from super().install()
        if (opam := _opam(self.part)) is None:
            return
        if not (folders := (yield from matches("opam-*", self.build_dir, "dir", guess=True))):
            raise self.error("the archive of opam holds no folder opam-*", "sources")
        folder, is_recent = folders[0], at_least(opam, "2.2")
        root = self.install_dir / "opam"
        yield SetEnv(
            {
                "PATH": f"{self.install_dir}/bin:{self.env['PATH']}",
                "CAML_LD_LIBRARY_PATH": str(self.install_dir / "lib"),
                "OPAMROOT": str(root),
            }
        )
        prefix = f"--prefix={quoted(self.install_dir)}"
        yield self.run("./configure", prefix, is_recent and "--with-vendored-deps", cwd=folder)
        for target in ("lib-ext", "", "install"):
            yield self.run("make", target, cwd=folder)
        # A recent opam would compile a second OCaml for its first switch.
        yield self.run("opam init --disable-sandboxing", is_recent and "--bare --no-setup", "--root", root, cwd=folder)
        if is_recent:
            yield self.run("opam switch create default ocaml-system --root", root, cwd=folder)

    def search_paths(self) -> dict[str, Any]:
        return {"CAML_LD_LIBRARY_PATH": ["lib"], "OPAMROOT": ["opam"], "PATH": ["opam/default/bin"]}

    def sanity_paths(self) -> SanityPaths:
        programs = [f"bin/{name}" for name in ("ocaml", "ocamlc", "ocamlopt", "ocamlrun")]
        return ([*programs, "bin/opam"], ["opam"]) if _opam(self.part) else (programs, [])

    def sanity_commands(self) -> list[str]:
        listed = {extension.name for extension in self.extensions}
        tools = {"ocamlfind": "ocamlfind list", "dune": "dune --version"}
        return ["ocaml --help", *(command for name, command in tools.items() if name in listed)]
