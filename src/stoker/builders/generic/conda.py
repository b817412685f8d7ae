"""A conda environment, from a list of requirements or from a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stoker.actions import Actions, SetEnv
from stoker.builders.generic.binary import Binary
from stoker.builders.helpers import HEADERS, as_list, quoted
from stoker.builders.parameters import Parameter
from stoker.recipe.model import Part, Recipe
from stoker.settings import Settings

# An environment has its own copies of common libraries, which would hide those that other programs need.
_KEPT_TO_ITSELF = ("CMAKE_LIBRARY_PATH", "CMAKE_PREFIX_PATH", HEADERS, "LD_LIBRARY_PATH", "LIBRARY_PATH")
_WITH_CONDA = ("Anaconda2", "Anaconda3", "Miniconda2", "Miniconda3", "Miniforge3")


def environment_paths(builder: Binary) -> dict[str, Any]:
    programs = {"paths": builder.prepend_to_path or [], "var_type": "PATH_WITH_TOP_FILES"}
    return {"PATH": programs, **dict.fromkeys(_KEPT_TO_ITSELF)}


def _creating(recipe: Recipe, part: Part) -> str:
    names = {dependency.name for dependency in recipe.dependencies}
    others = (name.lower() for name in ("Mamba", "micromamba") if name in names and names.isdisjoint(_WITH_CONDA))
    from_file = part.parameters.get("environment_file") or part.parameters.get("remote_environment")
    return f"{next(others, 'conda')} {'env create' if from_file else 'create'}"


class Conda(Binary):
    ignores = ["install_cmd", "install_cmds", "staged_install"]
    channels = Parameter[list[str]]([])
    environment_file = Parameter[str]("")
    remote_environment = Parameter[str]("")
    requirements = Parameter[str]("")

    @classmethod
    def downloads(cls, recipe: Recipe, part: Part, settings: Settings) -> Mapping[str, str]:
        channels = as_list(part.parameters.get("channels"))
        is_local = channels and all(str(channel).startswith(("/", "file:", "%(")) for channel in channels)
        return {} if is_local else {_creating(recipe, part): "the environment's packages"}

    @classmethod
    def online_commands(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        return (_creating(recipe, part),)

    def install(self) -> Actions:
        """Downloads go to a cache of this build's own: the usual one is in the install of conda itself."""
        cache = str(self.context.scratch_dir / "conda-packages")
        yield SetEnv({"CONDA_PKGS_DIRS": cache, "CONDA_CREATE_DEFAULT_PACKAGES": "setuptools", "CONDA_ALWAYS_YES": "1"})
        if self.environment_file:
            wanted = ["-f", self.environment_file]
        else:
            channels = (f"-c {quoted(channel)}" for channel in self.channels)
            wanted = [self.remote_environment] if self.remote_environment else ["-y", self.requirements, *channels]
        command = _creating(self.recipe, self.part)
        yield self.run(self.before_step("install"), command, "-p", quoted(self.install_dir), wanted)

    def search_paths(self) -> dict[str, Any]:
        return environment_paths(self)

    def module_variables(self) -> Mapping[str, str | Path]:
        return dict.fromkeys(("CONDA_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV"), self.install_dir)
