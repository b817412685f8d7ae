"""A package that is made of others."""

from collections.abc import Mapping
from pathlib import Path

from stoker.builders.base import Builder, SanityPaths
from stoker.builders.parameters import Parameter
from stoker.modules.model import variable_suffix


class Bundle(Builder):
    """Builds nothing itself: its module loads its dependencies, and `lifecycle` installs its components."""

    parameters = {"components": (), "default_component_specs": {}, "default_easyblock": None}  # the reader's
    altroot = Parameter[str]("")
    altversion = Parameter[str]("")
    sanity_check_all_components = Parameter[bool](False)
    sanity_check_components = Parameter[list[str]]([])

    def module_variables(self) -> Mapping[str, str | Path]:
        """Where the dependency was filtered out, the bundle keeps its own root and version."""
        variables, suffix = dict(super().module_variables()), variable_suffix(self.name)
        if other := self.dependency(self.altroot):
            variables[f"EBROOT{suffix}"] = other.root
        if other := self.dependency(self.altversion):
            variables[f"EBVERSION{suffix}"] = other.version
        return variables

    def sanity_paths(self) -> SanityPaths | None:
        return [], []
