"""Lay out a recipe's crates so that Cargo finds them without the network."""

import os
import re
import shlex
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from msgspec import json

from stoker.actions import Actions, Asking, Find, Link, MakeDir, Probe, Read, Unpack, Write
from stoker.builders.base import Builder
from stoker.recipe.model import Part, Source

_LOCKED_TO_GIT = re.compile(r'^source = "git\+([^"?#]+)(?:\?([^"#]*))?#(\w+)"', re.MULTILINE)
_VENDOR = "easybuild_vendor"


def archives(part: Part) -> dict[Source, list[str]]:
    """The files to fetch, each with the crates to take from it. One copy of a repository serves all of its crates."""
    first: dict[object, Source] = {}
    names: dict[Source, list[str]] = {}
    for entry, source in zip(part.parameters.get("crates") or (), part.crates, strict=True):
        names.setdefault(first.setdefault(source.git or source, source), []).append(entry[0])
    return names


def unpack_crates(builder: Builder) -> Asking[dict[str, Path]]:
    """Answers with a folder of crates for each git revision."""
    by_revision = {}
    yield MakeDir(builder.build_dir / _VENDOR)
    for source, names in archives(builder.part).items():
        if source.git:
            by_revision[source.git.commit or ""] = yield from _unpack_repository(builder, source, names)
        else:
            yield Unpack(source, builder.build_dir / _VENDOR)
            checksum = yield from _sha256(builder, source)
            yield _checksum_file(_folder_of(builder, source), checksum)
    return by_revision


def _folder_of(builder: Builder, source: Source) -> Path:
    return builder.build_dir / _VENDOR / source.filename.removesuffix(".tar.gz")


def first_crate(builder: Builder, by_revision: dict[str, Path]) -> Path:
    """It is the package itself, in a recipe with no other source."""
    source, names = next(iter(archives(builder.part).items()))
    return by_revision[source.git.commit or ""] / names[0] if source.git else _folder_of(builder, source)


def _json(value: object) -> str:
    return json.encode(value).decode()


def _checksum_file(crate: Path, of_archive: str | None) -> Write:
    """Cargo compares the archive's checksum with the lock file's. With no list of files, patches may change them."""
    return Write(crate / ".cargo-checksum.json", _json({"files": {}, "package": of_archive}), quiet=True)


def _sha256(builder: Builder, source: Source) -> Asking[str]:
    for group in source.checksums:
        if len(group) == 1 and group[0].algorithm == "sha256":
            return group[0].value
    answer = yield Probe(f"sha256sum < {shlex.quote(str(builder.context.files[source]))}", placeholder="")
    return str(answer or "")[:64]


def _unpack_repository(builder: Builder, source: Source, names: list[str]) -> Asking[Path]:
    """The folder of links lies inside the workspace, so its crates still inherit from it and see their neighbours."""
    top: Path = yield Unpack(source, builder.build_dir / f"{_VENDOR}_git" / source.filename.removesuffix(".tar.xz"))
    manifests = yield from _manifests(top, names)
    places = {}
    for name in names:
        found = [folder for folder, manifest in manifests.items() if manifest.get("package", {}).get("name") == name]
        if not found:
            raise builder.error(f"{source.filename} has no crate {name}", "crates", "check its URL and revision")
        places[name] = found[0]
    first = places[names[0]]
    workspace = next((folder for folder in (first, *first.parents) if "workspace" in manifests.get(folder, {})), top)
    links = workspace / ".vendored"
    yield MakeDir(links)
    for name, folder in places.items():
        yield Link(links / name, os.path.relpath(folder, links))
        yield _checksum_file(folder, None)
    return links


def _manifests(top: Path, names: list[str]) -> Asking[dict[Path, dict[str, Any]]]:
    """By folder, the topmost first. Test data may hold broken ones."""
    import tomllib

    manifests = {}
    files = yield Find("**/Cargo.toml", top, "file", tuple(top / name / "Cargo.toml" for name in names))
    for file in sorted(files, key=lambda file: len(file.parts)):
        text = yield Read(file, f'package.name = "{file.parent.name}"')
        try:
            manifests[file.parent] = tomllib.loads(text or "")
        except tomllib.TOMLDecodeError:
            continue
    return manifests


def write_config(owner: Builder, by_revision: dict[str, Path], project: Path) -> Actions:
    """Cargo knows a git source by its URL and its branch, tag or revision, which only the lock files tell."""
    tables = {"crates-io": {"replace-with": "vendored"}, "vendored": {"directory": str(owner.build_dir / _VENDOR)}}
    for lock in (yield Find("**/Cargo.lock", project, "file")) if by_revision else ():
        for url, query, commit in _LOCKED_TO_GIT.findall((yield Read(lock)) or ""):
            for revision in filter(commit.startswith, by_revision):
                tables[revision] = {"directory": str(by_revision[revision])}
                name = f"{url.rstrip('/').removesuffix('.git')}?{query}"
                tables[name] = {"git": url, **dict(parse_qsl(query)), "replace-with": revision}
    lines = []
    for name, table in tables.items():
        lines += [f"[source.{_json(name)}]", *(f"{key} = {_json(value)}" for key, value in table.items())]
    yield Write(owner.build_dir / ".cargo/config.toml", "\n".join(lines) + "\n")
