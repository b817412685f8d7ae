"""What git knows about the project."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from stoker.ci.patterns import BYPRODUCTS, on_disk
from stoker.errors import InputError

_BYPRODUCT = re.compile(f"/(?:{'|'.join(map(re.escape, BYPRODUCTS))})/")


def _ask(root: Path, *words: str) -> str | None:
    if not shutil.which("git"):
        return None
    done = subprocess.run(["git", *words], cwd=root, capture_output=True, stdin=subprocess.DEVNULL)
    return None if done.returncode else os.fsdecode(done.stdout)


def _paths(listing: str | None) -> list[str]:
    return [path.rstrip("/") for path in (listing or "").split("\0") if path]


def visible_files(root: Path) -> list[str]:
    """All that git does not ignore, with submodules. Outside a checkout, .gitignore files count all the same."""
    words = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    listing = _ask(root, *words)
    if not listing:  # no checkout, or one that ignores this whole folder
        with tempfile.TemporaryDirectory() as scratch:
            _ask(root, "init", "--quiet", "--bare", scratch)
            listing = _ask(root, f"--git-dir={scratch}", "--work-tree=.", *words)
    if listing is None:
        return on_disk(root, ["**"])
    paths = [path for path in _paths(listing) if not _BYPRODUCT.search(f"/{path}/")]
    return sorted(_existing(root, paths))


def _existing(root: Path, paths: list[str]) -> set[str]:
    """git also lists deleted files, and a submodule as one path. A look at each folder is cheaper than at each file."""
    names_in: dict[str, set[str]] = {}
    files = set()
    for path in paths:
        folder, _, name = path.rpartition("/")
        if folder not in names_in:
            names_in[folder] = _names_of_files(root / folder)
        if name in names_in[folder]:
            files.add(path)
        elif os.path.lexists(root / path / ".git"):
            files.update(f"{path}/{inner}" for inner in visible_files(root / path))
    return files


def _names_of_files(folder: Path) -> set[str]:
    try:
        return {entry.name for entry in os.scandir(folder) if entry.is_symlink() or entry.is_file()}
    except (FileNotFoundError, NotADirectoryError):
        return set()


def tracked_files(root: Path) -> set[str]:
    return set(_paths(_ask(root, "ls-files", "-z", "--recurse-submodules")))


def _is_ignored(root: Path) -> bool:
    """By a repository around it, whose commits then say nothing about the project."""
    return _ask(root, "check-ignore", "--quiet", str(root)) is not None and not (root / ".git").exists()


def head(root: Path) -> tuple[str, list[str]]:
    """The commit, or "" if there is none, and the files and submodules that differ from it."""
    commit = None if _is_ignored(root) else _ask(root, "rev-parse", "--short=12", "HEAD")
    return (commit.strip(), _differing(root, "HEAD")) if commit else ("", [])


def _differing(root: Path, commit: str) -> list[str]:
    edited = _ask(
        root, "diff", "-z", "--name-only", "--relative", "--no-renames", "--ignore-submodules=none", commit, "--"
    )
    return _paths(edited) + _paths(_ask(root, "ls-files", "-z", "--others", "--exclude-standard"))


def changed_since(root: Path, base: str | None) -> set[str] | None:
    """The files that changed since the branch left `base`. With none given or to be found, None: all count."""
    if _is_ignored(root):
        return None
    candidates = [base, f"origin/{base}"] if base else ["origin/HEAD", "origin/main", "origin/master"]
    for candidate in candidates:
        if fork := _ask(root, "merge-base", "--end-of-options", candidate, "HEAD"):
            return set(_differing(root, fork.strip()))
    if base:
        hint = "fetch it; a shallow clone needs `git fetch --unshallow`"
        raise InputError(f"git finds no common ancestor of HEAD and the base {base!r}", hint=hint)
    return None
