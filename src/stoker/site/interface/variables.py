"""Environment variables, and what those of loaded modules tell."""

import glob
import os
from collections.abc import Iterable, Mapping

from stoker.modules.model import variable_suffix
from stoker.site.interface.errors import EasyBuildError
from stoker.site.interface.session import current


def setvar(key: str, value: str, verbose: bool = True, log_changes: bool = True) -> None:
    os.environ[key] = value
    current().log(f"Environment variable {key} is set")


def unset_env_vars(keys: Iterable[str], verbose: bool = True) -> dict[str, str]:
    return {key: os.environ.pop(key) for key in list(keys) if key in os.environ}


def restore_env_vars(env_keys: Mapping[str, str | None]) -> None:
    os.environ.update({key: value for key, value in env_keys.items() if value is not None})


def read_environment(env_vars: Mapping[str, str], strict: bool = False) -> dict[str, str]:
    if strict and (missing := [name for name in env_vars.values() if name not in os.environ]):
        raise EasyBuildError(f"Not found in the environment: {', '.join(missing)}")
    return {key: os.environ[name] for key, name in env_vars.items() if name in os.environ}


def convert_name(name: str, upper: bool = False) -> str:
    return variable_suffix(name) if upper else name.replace("+", "plus").replace("-", "min").replace(".", "")


def get_software_root_env_var_name(name: str) -> str:
    return f"EBROOT{variable_suffix(name)}"


def get_software_version_env_var_name(name: str) -> str:
    return f"EBVERSION{variable_suffix(name)}"


def get_software_root(name: str, with_env_var: bool = False) -> str | tuple[str | None, str] | None:
    variable = get_software_root_env_var_name(name)
    return (os.environ.get(variable), variable) if with_env_var else os.environ.get(variable)


def get_software_version(name: str) -> str | None:
    return os.environ.get(get_software_version_env_var_name(name))


def get_software_libdir(
    name: str, only_one: bool = True, fs: Iterable[str] | None = None, full_path: bool = False
) -> str | list[str] | None:
    if not (root := os.environ.get(get_software_root_env_var_name(name))):
        return None
    found = [folder for folder in ("lib", "lib64") if os.path.exists(f"{root}/{folder}")]
    if len(found) == 2 and os.path.samefile(f"{root}/lib", f"{root}/lib64"):
        found = ["lib"]
    if fs:
        found = [folder for folder in found if any(os.path.exists(f"{root}/{folder}/{file}") for file in fs)]
    if only_one and len(found) == 2:
        found = [folder for folder in found if any(glob.glob(p, root_dir=f"{root}/{folder}") for p in ("*.a", "*.so"))]
        if len(found) != 1:
            raise EasyBuildError(f"Multiple library subdirectories found for {name} in {root}: lib, lib64")
    found = [os.path.join(root, folder) for folder in found] if full_path else found
    return None if not found else found[0] if only_one else found
