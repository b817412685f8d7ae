"""Unpack, and copy as it is."""

from stoker.actions import Actions, Copy
from stoker.builders.base import Builder
from stoker.builders.parameters import Parameter
from stoker.recipe.model import Part, Recipe


class Tarball(Builder):
    """It always merges into the install: a package's is empty anyway, and a part must not wipe out the others."""

    parameters = {"options": {}}  # `load_names` reads it
    install_type = Parameter[str]("")
    preinstall_cmd = Parameter[str]("")

    prebuilt = True

    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        kind = part.parameters.get("install_type")
        return None if kind in (None, "merge", "subdir") else f"no support for install_type {kind!r}"

    def install(self) -> Actions:
        steps = (self.before_step("install"), self.preinstall_cmd)
        if command := " && ".join(filter(None, (step.strip().removesuffix("&&").strip() for step in steps))):
            yield self.run(command)
        target = self.install_dir / (self.name.lower() if self.install_type == "subdir" else "")
        if self.start_dir != target:
            yield Copy(self.start_dir, target, bool(self.option("keepsymlinks")))
