"""Molpro, from its makers' installer."""

from typing import Any

from stoker.builders import Actions, Binary, Link, MakeDir, Parameter, Part, Recipe, SanityPaths, quoted


class Molpro(Binary):
    ignores = ["install_cmd", "install_cmds", "prepend_to_path", "staged_install"]
    precompiled_binaries = Parameter[bool](False)

    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        return None if part.parameters.get("precompiled_binaries") else "no support for compiling Molpro"

    def install(self) -> Actions:
        assert self.precompiled_binaries  # the plan gives the others to eb
        env = {}
        if token := self.option("license_file"):  # the installer looks for it in the home folder alone
            yield MakeDir((home := self.context.scratch_dir / "home") / ".molpro")
            yield Link(home / ".molpro/token", str(token))
            env["HOME"] = str(home)
        replies = (
            (r"Enter installation directory for executable files \[.*\]", str(self.install_dir / "bin")),
            (r"Enter installation directory for library files \[.*\]", str(self.install_dir / "lib")),
            (r"directory .* does not exist, try to create \[Y\]/n", ""),
        )
        for source in self.part.sources:
            installer = quoted(self.build_dir / source.filename)
            yield self.run_step(
                "install", installer, "-batch -prefix", quoted(self.install_dir), env=env, replies=replies
            )

    def search_paths(self) -> dict[str, Any]:
        """Some releases put all into a folder that is named for them."""
        return {"PATH": ["*/bin", "*/utilities"]}

    def sanity_paths(self) -> SanityPaths:
        return ["bin/molpro", "bin/molpro.exe"], ["utilities"]
