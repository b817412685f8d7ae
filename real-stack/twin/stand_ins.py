"""The dependencies of a row, as modules that lead to the host's software."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stoker.recipe.model import Recipe
from stoker.recipe.reading.reader import read_recipe
from twin.downloads import require_host_packages
from twin.imitation import Recorder
from twin.shell import TwinError, digest, made_once, run

DEBIAN_PLACES = re.compile(
    r"/(?:usr/)?(s?bin|include|lib|libexec|share(?!/(?:doc|man|lintian)/))/(?:\w+-linux-gnu/)?(.+)"
)
SEARCH_PATHS = {
    "PATH": ["bin"],
    "CPATH": ["include"],
    "LIBRARY_PATH": ["lib"],
    "LD_LIBRARY_PATH": ["lib"],
    "PKG_CONFIG_PATH": ["lib/pkgconfig", "share/pkgconfig"],
    "CMAKE_PREFIX_PATH": ["."],
    "PYTHONPATH": ["lib/python*/site-packages"],
    "ACLOCAL_PATH": ["share/aclocal"],
}


@dataclass
class StandIn:
    module: str
    recipe: Recipe
    loads: list[str]


def needed_modules(steps: list[dict[str, Any]]) -> list[StandIn]:
    """What the requested recipe loads, directly or not, by the steps of its plan."""
    by_module = {step["module"]: step for step in steps}
    pending = [module for step in steps if step["requested"] for module in step["needs"]]
    found: dict[str, StandIn] = {}
    while pending:
        module = pending.pop()
        if module not in found:
            recipe = read_recipe(by_module[module]["path"])
            kept = {recipe.toolchain.name} | {need.name for need in recipe.dependencies if not need.build_only}
            found[module] = StandIn(module, recipe, [m for m in by_module[module]["needs"] if m.split("/")[0] in kept])
            pending += found[module].loads
    return list(found.values())


def root_for(stand_in: StandIn, entry: dict[str, Any], folder: Path, recorder: Recorder) -> Path:
    if "row" in entry:
        installs = list((folder / entry["row"].replace(":", "/") / "work/software").glob("*/*"))
        if not installs:
            raise TwinError(f"first build the row {entry['row']}")
        return installs[0]
    require_host_packages(entry.get("debian", []))
    short = ".".join(stand_in.recipe.version.split(".")[:2])
    conda = [spec.format(version=stand_in.recipe.version, short=short) for spec in entry.get("conda", [])]
    sees_version = "$VERSION" in entry.get("script", "")
    records = any(text.startswith("#record") for text in entry.get("files", {}).values())
    key = digest(entry, conda, sees_version and stand_in.recipe.version, records and recorder.records)

    def fill(root: Path) -> None:
        if conda:
            root.rmdir()
            run("micromamba", "create", "--yes", "--prefix", root, "--channel", "conda-forge", *conda)
        if "debian" in entry:
            _link_debian(entry["debian"], root)
        if not entry.keys() & {"conda", "debian"}:
            recorder.write_files(dict.fromkeys(("bin/", "include/", "lib/"), ""), root)
        recorder.write_files(entry.get("files", {}), root)
        if (root / "lib").exists() and not (root / "lib64").exists():
            (root / "lib64").symlink_to("lib")
        run("bash", "-ec", entry.get("script", ""), cwd=root, env=os.environ | {"VERSION": stand_in.recipe.version})

    return made_once(folder / "host" / f"{stand_in.recipe.name}-{key}", fill)


def _link_debian(packages: list[str], root: Path) -> None:
    for path in run("dpkg", "--listfiles", *packages).splitlines():
        if (place := DEBIAN_PLACES.fullmatch(path)) and os.path.isfile(path):
            link = root / place[1] / place[2]
            link.parent.mkdir(parents=True, exist_ok=True)
            if not link.is_symlink():
                link.symlink_to(path)


def module_text(stand_in: StandIn, entry: dict[str, Any], root: Path) -> str:
    name = stand_in.recipe.name.replace("+", "plus").replace("-", "min").replace(".", "").upper()
    values = {f"EBROOT{name}": "{root}", f"EBVERSION{name}": entry.get("version", stand_in.recipe.version)}
    lines = [f"depends_on({json.dumps(module)})" for module in stand_in.loads]
    for variable, patterns in (SEARCH_PATHS | entry.get("paths", {})).items():
        folders = [path for pattern in patterns for path in ([root] if pattern == "." else sorted(root.glob(pattern)))]
        lines += [f'prepend_path("{variable}", {json.dumps(str(path))})' for path in folders]
    for variable, value in (values | entry.get("variables", {})).items():
        lines.append(f'setenv("{variable}", {json.dumps(value.replace("{root}", str(root)))})')
    return "\n".join([*lines, ""])
