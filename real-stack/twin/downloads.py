"""Real sources, from Debian's source packages and PyPI."""

import hashlib
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import httpx

from twin.shell import TwinError, made_once, run

ARCHIVE = os.environ.get("DEBIAN_ARCHIVE", "http://deb.debian.org/debian")
INDEX = os.environ.get("PIP_INDEX_URL", "https://pypi.org/simple")
SUITES = ("bookworm", "trixie", "bullseye", "sid")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_host_packages(names: list[str]) -> None:
    known = subprocess.run(["dpkg-query", "-Wf", "${Package}=${db:Status-Status}\n", *names], capture_output=True)
    if absent := [name for name in names if f"{name}=installed" not in known.stdout.decode().split()]:
        raise TwinError(f"first run: apt-get install --no-install-recommends {' '.join(absent)}")


def fetch(source: dict[str, Any], folder: Path) -> Path:
    """Keep it in `folder/sources`. The checksum, if there is one, says which of a package's archives is meant."""
    target = folder / "sources" / source["file"]
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            offered = _from_pypi(source, Path(scratch)) if "pypi" in source else _from_debian(source, Path(scratch))
            found = [file for file in offered if file.match(source.get("pick", "*.orig.tar.*[!c]"))]
            if "sha256" in source or "pypi" in source:
                found = [file for file in offered if source.get("sha256") in (None, sha256(file))]
            if len(found) != 1:
                listed = "".join(f"\n  {sha256(file)} {file.name}" for file in offered)
                raise TwinError(f"{source['file']} is not among what is offered:{listed}")
            found[0].rename(target)
    return target


def _from_debian(source: dict[str, Any], scratch: Path) -> list[Path]:
    run(*_apt(scratch.parent / "apt"), "source", "--download-only", "--tar-only", source["debian"], cwd=scratch)
    return sorted(scratch.iterdir())


def _from_pypi(source: dict[str, Any], scratch: Path) -> list[Path]:
    page = httpx.get(f"{INDEX.rstrip('/')}/{source['pypi']}/", follow_redirects=True).raise_for_status()
    link = re.search(rf'href="([^"#]*/{re.escape(source["file"])})[#"]', page.text)
    if not link:
        return []
    file = scratch / source["file"]
    file.write_bytes(httpx.get(page.url.join(link[1]), follow_redirects=True, timeout=180).raise_for_status().content)
    return [file]


def _apt(state: Path) -> list[str]:
    """An apt-get with source lists of its own, so that the host's stay as they are."""
    places = {"Etc::SourceList": state / "list", "Etc::SourceParts": os.devnull, "State::Lists": state / "lists"}
    apt = ["apt-get", "-qq", f"-oDir::Cache={state}", *(f"-oDir::{key}={place}" for key, place in places.items())]

    def update(_: Path) -> None:
        (state / "lists/partial").mkdir(parents=True)
        (state / "list").write_text("".join(f"deb-src {ARCHIVE} {suite} main\n" for suite in SUITES))
        subprocess.run([*apt, "update"], check=False)  # a suite that is gone must not stop the others

    made_once(state, update)
    return apt
