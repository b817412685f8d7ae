"""Reading, writing, copying and removing files."""

import os
import shutil
import stat
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from stoker.site.interface.configuration import option_now
from stoker.site.interface.errors import EasyBuildError, failing_to, not_offered
from stoker.system.files import remove_tree

AnyPath = str | os.PathLike[str]


def as_list(paths: AnyPath | Iterable[AnyPath]) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def read_file(path: AnyPath, log_error: bool = True, mode: str = "r") -> Any:
    try:
        with failing_to(f"read {path}"), open(path, mode, encoding=None if "b" in mode else "utf-8") as file:
            return file.read()
    except EasyBuildError:
        if log_error:
            raise
    return None


def write_file(
    path: AnyPath,
    data: str | bytes,
    append: bool = False,
    forced: bool = False,
    backup: bool = False,
    always_overwrite: bool = True,
    verbose: bool = False,
) -> None:
    if os.path.exists(path):
        if not (append or always_overwrite or option_now("force")):
            raise EasyBuildError(f"File exists, not overwriting it without --force: {path}")
        if backup:
            back_up_file(path)
    content = data.encode() if isinstance(data, str) else data
    _make_parent(path)
    with failing_to(f"write to {path}"), open(path, "ab" if append else "wb") as file:
        file.write(content)


def back_up_file(src_file: AnyPath, backup_extension: str = "bak", hidden: bool = False) -> str:
    folder, name = os.path.split(src_file)
    stem = os.path.join(folder, ("." if hidden else "") + name + (f".{backup_extension}" if backup_extension else ""))
    while os.path.lexists(backup := f"{stem}_{time.strftime('%Y%m%d%H%M%S')}_{os.getpid()}"):
        time.sleep(0.2)
    copy_file(src_file, backup)
    return backup


def mkdir(path: AnyPath, parents: bool = False, set_gid: bool | None = None, sticky: bool | None = None) -> None:
    if os.path.exists(path := os.path.abspath(path)):
        return
    if parents:
        mkdir(os.path.dirname(path), True, set_gid, sticky)
    bits = stat.S_ISGID if (option_now("set_gid_bit") if set_gid is None else set_gid) else 0
    bits |= stat.S_ISVTX if (option_now("sticky_bit") if sticky is None else sticky) else 0
    with failing_to(f"create directory {path}"):
        try:
            os.mkdir(path)
        except FileExistsError:  # another build's hook was faster
            if not os.path.isdir(path):
                raise
        if bits:
            os.chmod(path, os.stat(path).st_mode | bits)


def _make_parent(path: AnyPath) -> None:
    mkdir(os.path.dirname(path), parents=True)


def copy_file(path: AnyPath, target_path: AnyPath, force_in_dry_run: bool = False) -> None:
    if not os.path.lexists(path):
        raise EasyBuildError(f"Could not copy '{path}': it does not exist")
    _make_parent(target_path)
    if os.path.isdir(target_path):
        target_path = os.path.join(target_path, os.path.basename(path))
    with failing_to(f"copy file {path} to {target_path}"):
        if not os.path.exists(path):
            os.symlink(os.readlink(path), target_path)
        elif not os.path.exists(target_path):
            shutil.copy2(path, target_path)
        elif not os.path.samefile(path, target_path):
            is_ours = os.stat(target_path).st_uid == os.getuid()
            (shutil.copy2 if is_ours else shutil.copyfile)(path, target_path)


def copy_files(
    paths: Iterable[AnyPath],
    target_path: AnyPath,
    force_in_dry_run: bool = False,
    target_single_file: bool = False,
    allow_empty: bool = True,
) -> None:
    files = as_list(paths)
    if not files and not allow_empty:
        raise EasyBuildError("One or more files to copy should be specified")
    if files and not (target_single_file and len(files) == 1):
        mkdir(target_path, parents=True)
        if not os.path.isdir(target_path):
            raise EasyBuildError(f"{target_path} exists but is not a directory")
    for file in files:
        copy_file(file, target_path)


def copy_dir(
    path: AnyPath,
    target_path: AnyPath,
    force_in_dry_run: bool = False,
    dirs_exist_ok: bool = False,
    *,
    symlinks: bool = False,
    ignore: Any = None,
) -> None:
    with failing_to(f"copy directory {path} to {target_path}"):
        shutil.copytree(path, target_path, symlinks=symlinks, ignore=ignore, dirs_exist_ok=dirs_exist_ok)


def copy(paths: AnyPath | Iterable[AnyPath], target_path: AnyPath, force_in_dry_run: bool = False, **how: Any) -> None:
    if unknown := how.keys() - {"dirs_exist_ok", "symlinks", "ignore"}:
        raise not_offered(f"copy() with {min(unknown)}")
    for path in as_list(paths):
        mkdir(target_path, parents=True)
        target = os.path.join(target_path, os.path.basename(path))
        if os.path.isdir(path):
            copy_dir(path, target, **how)
        else:
            copy_file(path, target)


def move_file(path: AnyPath, target_path: AnyPath, force_in_dry_run: bool = False) -> None:
    remove_file(target_path)
    _make_parent(target_path)
    with failing_to(f"move {path} to {target_path}"):
        shutil.move(path, target_path)


def remove_file(path: AnyPath) -> None:
    with failing_to(f"remove file {path}"):
        if os.path.lexists(path):
            os.remove(path)


def remove_dir(path: AnyPath) -> None:
    if not os.path.exists(path):
        return
    if os.path.islink(path) or not os.path.isdir(path):
        raise EasyBuildError(f"Failed to remove directory {path}: it is not a directory")
    with failing_to(f"remove directory {path}"):
        remove_tree(Path(path))


def remove(paths: AnyPath | Iterable[AnyPath]) -> None:
    for path in as_list(paths):
        if not os.path.lexists(path):
            raise EasyBuildError(f"Specified path to remove is not an existing file or directory: {path}")
        (remove_dir if os.path.isdir(path) and not os.path.islink(path) else remove_file)(path)


def symlink(source_path: AnyPath, symlink_path: AnyPath, use_abspath_source: bool = True) -> None:
    if os.path.islink(symlink_path) and os.path.exists(symlink_path):
        leads_to = os.path.abspath(os.readlink(symlink_path))
        if leads_to == os.path.abspath(source_path):
            return
    with failing_to(f"symlink {source_path} to {symlink_path}"):
        os.symlink(os.path.abspath(source_path) if use_abspath_source else source_path, symlink_path)


def adjust_permissions(
    provided_path: AnyPath,
    permission_bits: int,
    add: bool = True,
    onlyfiles: bool = False,
    onlydirs: bool = False,
    recursive: bool = True,
    group_id: int | None = None,
    relative: bool = True,
    ignore_errors: bool = False,
) -> None:
    paths = [os.fspath(provided_path)]
    for folder, folders, files in os.walk(provided_path) if recursive else ():
        paths += [
            os.path.join(folder, name) for name in (files if onlyfiles else folders if onlydirs else folders + files)
        ]
    failures = []
    for path in paths:
        try:
            if not stat.S_ISLNK(mode := os.lstat(path).st_mode):
                changed = mode | permission_bits if add else mode & ~permission_bits
                if (wanted := stat.S_IMODE(changed if relative else permission_bits)) != stat.S_IMODE(mode):
                    os.chmod(path, wanted)
            if group_id and os.lstat(path).st_gid != group_id:
                os.lchown(path, -1, group_id)
        except OSError as error:
            failures.append(error)
    if len(failures) > (len(paths) / 2 if ignore_errors else 0):
        raise EasyBuildError(f"Failed to change the permissions of {len(failures)} paths: {failures[0]}")
