"""What a Python package and a bundle of them have in common: parameters, interpreter and environment."""

from typing import Any

from stoker.actions import Actions, Asking, SetEnv
from stoker.builders.base import Builder, SanityPaths
from stoker.builders.helpers import exists
from stoker.builders.python.checks import PIP_ENVIRONMENT
from stoker.builders.python.interpreter import interpreter_for, known_interpreter
from stoker.builders.shapes import TEXT, TEXTS, list_of, text, texts
from stoker.modules.model import AddPath, Change
from stoker.recipe.model import Part, Recipe
from stoker.recipe.templates import dependency_templates

_NUMBER = (lambda value: str(value).isdecimal(), "a whole number")
_OPTIONS = "a dict whose 'modulename' is a name, a list of names or False"


class UsesPython(Builder):
    parameters = {
        "buildcmd": None,
        "check_ldshared": None,
        "click_autocomplete_bins": None,
        "download_dep_fail": None,
        "dummy_package": None,
        "fix_python_shebang_for": ["bin/*"],
        "install_src": None,
        "install_target": "install",
        "max_py_majver": None,
        "max_py_minver": None,
        "options": {},
        "pip_ignore_installed": True,
        "pip_no_build_isolation": True,
        "pip_no_index": None,
        "pip_verbose": None,
        "req_py_majver": None,
        "req_py_minver": None,
        "runtest": True,
        "sanity_check_pip_list": None,
        "sanity_pip_check": True,
        "testinstall": False,
        "ulimit": None,
        "unpack_sources": None,
        "unversioned_packages": (),
        "use_pip": True,
        "use_pip_editable": False,
        "use_pip_extras": None,
        "use_pip_for_deps": False,
        "use_pip_requirement": False,
        "zipped_egg": False,
    }
    shapes = {
        **dict.fromkeys(("buildcmd", "install_src", "install_target", "use_pip_extras"), TEXT),
        **dict.fromkeys(("req_py_majver", "req_py_minver", "max_py_majver", "max_py_minver"), _NUMBER),
        "click_autocomplete_bins": TEXTS,
        "modulename": TEXTS,
        "options": (lambda value: isinstance(value, dict) and texts(value.get("modulename") or ""), _OPTIONS),
        "unversioned_packages": (list_of(text), "a list of names"),
    }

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
