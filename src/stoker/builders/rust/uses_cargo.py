"""What every build with Rust code in it has in common: its crates, and Cargo's environment."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from stoker.actions import Actions, Find, Run, SetEnv
from stoker.builders.base import Builder
from stoker.builders.generic.bundle import Bundle
from stoker.builders.parameters import Parameter
from stoker.builders.rust import crates
from stoker.plan.network import may_download
from stoker.recipe.model import Part, Recipe, Source
from stoker.settings import Settings


class UsesCargo(Builder):
    parameters = {"crates": ()}  # the reader's
    enable_tests = Parameter[bool](True)
    lto = Parameter[Literal["fat", "thin", "off"] | None](None)
    offline = Parameter[bool](True)

    git_crates: dict[str, Path]

    @classmethod
    def extra_sources(cls, recipe: Recipe, part: Part) -> tuple[Source, ...]:
        needed = crates.archives(part) if (recipe.package.parameters | part.parameters).get("offline", True) else ()
        return (*super().extra_sources(recipe, part), *needed)

    @classmethod
    def downloads(cls, recipe: Recipe, part: Part, settings: Settings) -> Mapping[str, str]:
        own = {} if (recipe.package.parameters | part.parameters).get("offline", True) else {"cargo": "the crates"}
        return {**super().downloads(recipe, part, settings), **own}

    def run(self, *command: object, **details: Any) -> Run:
        """With `offline = False`, Cargo downloads the crates itself, and any command may start it."""
        online = not self.offline and may_download(self.recipe.name, self.settings)
        return super().run(*command, **({"network": True} if online else {}) | details)

    def unpack(self) -> Actions:
        yield from super().unpack()
        self.git_crates = (yield from crates.unpack_crates(self)) if self.offline else {}
        if self.part.crates and self.offline and not (self.part.sources or isinstance(self, Bundle)):
            self.start_dir = self.work_dir = crates.first_crate(self, self.git_crates)
            self.source_dirs = [self.start_dir]

    def prepare(self) -> Actions:
        yield from super().prepare()
        options = self.recipe.package.parameters.get("toolchainopts") or {}
        flags = self.toolchain.compiler.target_flags(options, self.settings.optarch, self.arch)
        cpu = re.search(r"-m(?:arch|cpu)=([\w.-]+)", flags)
        yield SetEnv(
            {
                "CARGO_HOME": str(self.build_dir / ".cargo"),
                "CARGO_NET_OFFLINE": "true" if self.offline else None,
                "RUSTC": "rustc",
                "RUSTDOC": "rustdoc",
                "RUSTFMT": "rustfmt",
                "RUSTFLAGS": f"-C target-cpu={cpu[1]}" if cpu else None,
                "RUST_BACKTRACE": "1",
                **({f"CARGO_PROFILE_{self.profile().upper()}_LTO": self.lto} if self.lto else {}),
            }
        )
        if self.offline:
            yield from self.offer_crates_to(self)

    def profile(self) -> str:
        return "dev" if self.toolchain_option("debug") else "release"

    def offer_crates_to(self, part: Builder) -> Actions:
        """The part is this one, or one of its extensions."""
        yield from crates.write_config(
            self, self.git_crates, part.source_dirs[0] if part.source_dirs else self.build_dir
        )

    def share_cores(self) -> Actions:
        """The pool doesn't reach a Cargo that pip or Meson starts, so a package with Rust code gets a share."""
        if self.source_dirs and (yield Find("**/Cargo.toml", self.source_dirs[0], "file")):
            yield SetEnv({"CARGO_BUILD_JOBS": self.expand("%(parallel)s")})
