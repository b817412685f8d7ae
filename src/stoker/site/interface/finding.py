"""Questions about files, which change none."""

import glob
import hashlib
import os
from collections.abc import Iterable

from stoker.site.interface.errors import EasyBuildError, failing_to, not_offered
from stoker.site.interface.files import AnyPath


def which(
    cmd: str, retain_all: bool = False, check_perms: bool = True, log_ok: bool = True, on_error: str = "warn"
) -> str | list[str] | None:
    paths = (os.path.join(folder, cmd) for folder in os.environ.get("PATH", "").split(os.pathsep))
    found = [path for path in paths if os.path.isfile(path) and (not check_perms or os.access(path, os.R_OK | os.X_OK))]
    if not found and on_error == "error":
        raise EasyBuildError(f"Could not find command '{cmd}' in $PATH")
    return found if retain_all else next(iter(found), None)


def get_cwd() -> str:
    with failing_to("find the current directory"):
        return os.getcwd()


def change_dir(path: AnyPath) -> str | None:
    try:
        before = os.getcwd()
    except FileNotFoundError:
        before = None
    with failing_to(f"change to {path}"):
        os.chdir(path)
    return before


def resolve_path(path: AnyPath) -> str:
    return os.path.realpath(path)


def is_readable(path: AnyPath) -> bool:
    return os.access(path, os.R_OK)


def dir_contains_files(path: AnyPath, recursive: bool = True) -> bool:
    if recursive:
        return any(files for _, _, files in os.walk(path))
    return any(entry.is_file() for entry in list(os.scandir(path)))


def find_glob_pattern(glob_pattern: str, fail_on_no_match: bool = True) -> str | None:
    found = glob.glob(glob_pattern)
    if len(found) > 1 or (fail_on_no_match and not found):
        raise EasyBuildError(f"Was expecting exactly one match for '{glob_pattern}', found {len(found)}: {found}")
    return next(iter(found), None)


def expand_glob_paths(glob_paths: Iterable[str]) -> list[str]:
    found: list[str] = []
    for pattern in glob_paths:
        if not (files := [path for path in glob.glob(os.path.expanduser(pattern)) if os.path.isfile(path)]):
            raise EasyBuildError(f"No files found using glob pattern '{pattern}'")
        found += files
    return list(dict.fromkeys(found))


def compute_checksum(path: AnyPath, checksum_type: str = "sha256") -> str | int:
    if checksum_type not in ("md5", "sha1", "sha256", "sha512", "size"):
        raise not_offered(f"checksum type {checksum_type!r}")
    with failing_to(f"read {path}"), open(path, "rb") as file:
        return (
            os.path.getsize(path) if checksum_type == "size" else hashlib.file_digest(file, checksum_type).hexdigest()
        )
