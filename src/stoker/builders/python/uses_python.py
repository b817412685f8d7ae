"""What a Python package and a bundle of them have in common: parameters, interpreter and environment."""

from typing import Any

from stoker.actions import Actions, Asking, SetEnv
from stoker.builders.base import Builder, SanityPaths
from stoker.builders.helpers import exists
from stoker.builders.parameters import Parameter
from stoker.builders.python.checks import PIP_ENVIRONMENT
from stoker.builders.python.interpreter import interpreter_for, known_interpreter
from stoker.modules.model import AddPath, Change
from stoker.recipe.model import Part, Recipe
from stoker.recipe.templates import dependency_templates

OF_PIP = [
    *("install_src", "install_target", "pip_ignore_installed", "pip_no_build_isolation", "pip_no_index"),
    *("pip_verbose", "use_pip_editable", "use_pip_extras", "zipped_egg"),
]
"""What a builder `ignores` if it doesn't install as PythonPackage does."""


class UsesPython(Builder):
    parameters = {"fix_python_shebang_for": ["bin/*"], "options": {}, "runtest": True}

    buildcmd = Parameter[str]("")
    check_ldshared = Parameter[bool | None](None)
    click_autocomplete_bins = Parameter[list[str]]([])
    download_dep_fail = Parameter[bool | None](None)
    dummy_package = Parameter[bool](False)
    install_src = Parameter[str]("")
    install_target = Parameter[str]("install")
    max_py_majver = Parameter[int | None](None)
    max_py_minver = Parameter[int | None](None)
    pip_ignore_installed = Parameter[bool](True)
    pip_no_build_isolation = Parameter[bool](True)
    pip_no_index = Parameter[bool | None](None)
    pip_verbose = Parameter[bool](False)
    req_py_majver = Parameter[int](0)
    req_py_minver = Parameter[int](0)
    sanity_check_pip_list = Parameter[bool | None](None)
    sanity_pip_check = Parameter[bool](True)
    testinstall = Parameter[bool](False)
    ulimit = Parameter[int | str | None](None)
    unpack_sources = Parameter[bool | None](None)
    unversioned_packages = Parameter[list[str]]([])
    use_pip = Parameter[bool](True)
    use_pip_editable = Parameter[bool](False)
    use_pip_extras = Parameter[str]("")
    use_pip_for_deps = Parameter[bool](False)
    use_pip_requirement = Parameter[bool](False)
    zipped_egg = Parameter[bool](False)

    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        if "prepare" in part.parameters.get("skipsteps", ()):
            return "no support for skipping the step prepare of a Python package"
        return super().unsupported(recipe, part)

    def templates(self) -> dict[str, str]:
        python = known_interpreter(self)
        if python is None:
            return {**super().templates(), "python": "python"}
        of_system = dependency_templates([("Python", ".".join(map(str, python.version)))])
        return {**of_system, **super().templates(), "python": python.command}

    def prepare(self) -> Actions:
        yield from super().prepare()
        yield from interpreter_for(self)
        yield SetEnv({**PIP_ENVIRONMENT, "XDG_CACHE_HOME": str(self.context.scratch_dir / "cache")})

    def search_paths(self) -> dict[str, Any]:
        """lib/ holds site-packages; that alone gives the linker no reason to look there."""
        return {**super().search_paths(), "LIBRARY_PATH": {"paths": [], "var_type": "PATH_WITH_TOP_FILES"}}

    def module_changes(self) -> Asking[list[Change]]:
        """Some systems' Python keeps compiled packages apart, in lib64."""
        changes = yield from super().module_changes()
        python = yield from interpreter_for(self)
        for folder in (self.install_dir / folder for folder in python.site_dirs if not folder.startswith("lib/")):
            if (yield from exists(folder, "filled-dir")):
                changes.append(AddPath("PYTHONPATH", str(folder)))
        return changes

    def sanity_paths(self) -> SanityPaths | None:
        return [], []
