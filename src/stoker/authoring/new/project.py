"""What a package's sources say about it. None of their code is run."""

import json
import re
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.parser import HeaderParser
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from stoker.errors import InputError
from stoker.system.text import decode

System = Literal["python", "r", "perl", "autotools", "cmake", "meson", "cargo", "make"]
LONGEST_FILE = 4 << 20
LONGEST_DESCRIPTION = 300

# The files that tell each build system. Where there are several, the earlier is tried first.
MARKS: tuple[tuple[System, str], ...] = (
    ("python", "PKG-INFO"),
    ("r", "NAMESPACE"),
    ("perl", "Makefile.PL"),
    ("perl", "Build.PL"),
    ("autotools", "configure"),
    ("cmake", "CMakeLists.txt"),
    ("meson", "meson.build"),
    ("python", "setup.py"),
    ("python", "pyproject.toml"),
    ("cargo", "Cargo.toml"),
    ("autotools", "configure.ac"),
    ("autotools", "configure.in"),
    ("make", "Makefile"),
    ("make", "makefile"),
    ("make", "GNUmakefile"),
)
LICENCES = {
    "AGPL-3.0": r"GNU AFFERO GENERAL",
    "LGPL-3.0": r"GNU LESSER GENERAL PUBLIC LICENSE Version 3",
    "LGPL-2.1": r"GNU (LESSER|LIBRARY) GENERAL PUBLIC LICENSE Version 2",
    "GPL-3.0": r"GNU GENERAL PUBLIC LICENSE Version 3",
    "GPL-2.0": r"GNU GENERAL PUBLIC LICENSE Version 2",
    "Apache-2.0": r"Apache License,? Version 2",
    "MPL-2.0": r"Mozilla Public License,? (Version|v\.) 2",
    "BSL-1.0": r"Boost Software License",
    "MIT": r"Permission is hereby granted, free of charge",
    "BSD-3-Clause": r"Redistribution and use in source.*(Neither the name|name of the author may not)",
    "BSD-2-Clause": r"Redistribution and use in source",
    "ISC": r"Permission to use, copy, modify, and(/or)? distribute this software for any purpose with or without",
    "Zlib": r"origin of this software must not be misrepresented",
}
_NAME_AND_VERSION = (
    r"()v?(\d+\.\d[\w.+-]*)",  # v1.3.1
    r"((?:(?!-\d+-).)+?)[-_]v?(\d+\.\d[\w.+-]*)",  # abc-2d-1.0, but not libedit-20221030-3.1
    r"([A-Za-z]+)(\d+\.\d[\w.+-]*)",  # tcl8.6.13
    r"(.+?)[-_.]v?(\d[\w.+-]*)",
    r"()v?(\d[\w.+-]*)",
)
_NO_HOMEPAGE = r"badge|travis|codecov|coveralls|appveyor|pkg|packages?[./]|ports|formula|\.(svg|png|gif|git)$"


class Project(Struct):
    folder: Path
    systems: list[tuple[System, str]]  # each with its folder below `folder`
    name: str = ""
    version: str = ""
    description: str = ""
    homepage: str = ""
    licence: str = ""

    def text(self, *patterns: str) -> str:
        files = [file for pattern in patterns for file in sorted(self.folder.glob(pattern))]
        readable = (file for file in files if file.is_file() and not file.is_symlink())
        return "\n".join(decode(file.read_bytes()) for file in readable if file.stat().st_size < LONGEST_FILE)

    def table(self, file: str) -> dict[str, Any]:
        """Of a TOML or JSON file; empty if it is absent or broken."""
        with suppress(ValueError, RecursionError):
            value = (json.loads if file.endswith(".json") else tomllib.loads)(self.text(file))
            return value if isinstance(value, dict) else {}
        return {}

    def section(self, file: str, *keys: str) -> dict[str, Any]:
        """A table within `table`; empty if something else is in its place."""
        found = self.table(file)
        for key in keys:
            found = inner if isinstance(inner := found.get(key), dict) else {}
        return found

    def fields(self, file: str) -> dict[str, str]:
        """Of R's DESCRIPTION or Python's PKG-INFO."""
        return {
            name: " ".join(value.split()) for name, value in reversed(HeaderParser().parsestr(self.text(file)).items())
        }


def read_project(folder: Path, filename: str) -> Project:
    project = Project(folder, _systems(folder))
    if not project.systems:
        hint = "stoker knows Autotools, CMake, Meson, make, Python, Perl, R and Cargo"
        raise InputError(f"{filename} has no build files that stoker knows", hint=hint)
    own = declared(project) if (declared := _DECLARED.get(project.systems[0][0])) else {}
    by_folder = {"name": re.sub(r"[-_](main|master)$", "", folder.name)}
    for facts in (own, _in_name(folder.name), _in_name(filename), _in_build_files(project), by_folder):
        _fill(project, facts)
    _fill(project, _in_prose(project))  # which looks for the name
    return project


def _fill(project: Project, facts: Mapping[str, Any]) -> None:
    for name, value in facts.items():
        if isinstance(value, str) and not getattr(project, name) and value != "UNKNOWN":
            setattr(project, name, " ".join(value.split()))


def _systems(folder: Path) -> list[tuple[System, str]]:
    for places in ([folder], [folder / name for name in ("src", "source", "build/cmake", "cmake", "cpp", "c")]):
        found = [(system, place) for system, file in MARKS for place in places if _is_mark(place / file)]
        if found:
            return [(system, str(place.relative_to(folder))) for system, place in dict.fromkeys(found)]
    return []


def _is_mark(file: Path) -> bool:
    """Many a project has a pyproject.toml only to set up its formatter."""
    if file.name == "pyproject.toml":
        tables = Project(file.parent, []).table(file.name)
        return bool({"project", "build-system"} & tables.keys())
    return file.is_file()


def _in_name(name: str) -> dict[str, str]:
    stem = re.sub(
        r"(\.orig|[-_.](src|source))?(\.tar(\.\w+)?|\.tgz|\.tbz2?|\.txz|\.zip|\.crate)?$", "", name, count=1, flags=re.I
    )
    stem = re.sub(r"(?i)^(.+)-\1(?=[-_]v?\d)", r"\1", stem)  # GitHub puts the name ahead of a tag that has it too
    for pattern in _NAME_AND_VERSION:
        if found := re.fullmatch(pattern, stem.replace("~", "")):
            is_dotless = re.fullmatch(r"\d+(_\d+)+", found[2])  # as in boost_1_82_0
            return {"name": found[1], "version": found[2].replace("_", ".") if is_dotless else found[2]}
    return {}


def _of_python(project: Project) -> dict[str, Any]:
    info = project.fields("PKG-INFO")
    table = _in_setup_files(project) | project.section("pyproject.toml", "tool", "poetry")
    table |= project.section("pyproject.toml", "project")
    links = {name.lower(): url for name, url in project.section("pyproject.toml", "project", "urls").items()} | table
    text = project.text("PKG-INFO")
    urls = re.findall(r"(?im)^Project-URL: (?:home ?page|source\w*|repository|documentation)[^,]*, *(\S+)", text)
    classified = re.findall(r"(?m)^Classifier: License ::.* :: (.*)", text)
    written = info.get("License-Expression") or info.get("License", "")
    return {
        "name": info.get("Name") or table.get("name"),
        "version": info.get("Version") or table.get("version"),
        "description": info.get("Summary") or table.get("description"),
        "homepage": info.get("Home-page") or next(iter(urls), "") or links.get("homepage") or links.get("url"),
        "licence": written if 0 < len(written) < 50 else next(iter(classified), table.get("license")),
    }


def _in_setup_files(project: Project) -> dict[str, Any]:
    """Only what is written out."""
    keys = "name|version|description|url|license"
    call = project.text("setup.py").rpartition("setup(")[2]
    metadata = project.text("setup.cfg").partition("[metadata]")[2].partition("\n[")[0]
    found = re.findall(rf"""(?:^|[\s,])({keys})\s*=\s*['"]([^'"\n]+)['"]\s*[,)]""", call)
    found += re.findall(rf"(?m)^({keys}) *= *(?!attr:|file:)(\S.*)", metadata)
    return dict(reversed(found))


def _of_r(project: Project) -> dict[str, Any]:
    fields = project.fields("DESCRIPTION")
    names = {"name": "Package", "version": "Version", "description": "Title", "licence": "License"}
    return {ours: fields.get(theirs) for ours, theirs in names.items()} | {
        "homepage": re.split(r"[,\s]", fields.get("URL", ""))[0]
    }


def _of_perl(project: Project) -> dict[str, Any]:
    meta = project.table("META.json") or dict(
        re.findall(r"""(?m)^(\w+): +['"]?(.*?)['"]?\r?$""", project.text("META.yml"))
    )
    licence = meta.get("license")
    return {
        "name": meta.get("name"),
        "version": str(meta.get("version", "")).removeprefix("v"),
        "description": meta.get("abstract"),
        "licence": licence[0] if licence and isinstance(licence, list) else licence,
        "homepage": meta.get("name") and f"https://metacpan.org/dist/{meta['name']}",
    }


def _of_cargo(project: Project) -> dict[str, Any]:
    package = project.section("Cargo.toml", "package")
    facts = {name: package.get(name) for name in ("name", "version", "description")}
    return facts | {"licence": package.get("license"), "homepage": package.get("homepage") or package.get("repository")}


_DECLARED: dict[System, Callable[[Project], dict[str, Any]]] = {
    "python": _of_python,
    "r": _of_r,
    "perl": _of_perl,
    "cargo": _of_cargo,
}


def _in_build_files(project: Project) -> dict[str, str]:
    text = project.text("configure.ac", "CMakeLists.txt", "meson.build", "*.pc.in")
    patterns = {
        "name": r"""(?i)\b(?:AC_INIT|project)\s*\(\s*['"\[]?(?:GNU )?([\w+-]+)""",
        "version": r"""(?i)(?:AC_INIT\s*\([^,]*,|\bproject\s*\([^)]*?\bversion\b\s*:?)\s*['"\[]?(\d[\w.]*)""",
        "description": r"""(?m)(?:^Description: +|\bproject\s*\([^)]*\bDESCRIPTION\s+")([^@$"\n]{10,})(?:"|$)""",
        "licence": r"""\bproject\s*\([^)]*\blicense\s*:\s*\[?\s*'([^']+)'""",
        "homepage": r"""(?m)(?:^URL: +|HOMEPAGE_URL\s+")(https?://[^\s"]+)""",
    }
    return {name: found[1] for name, pattern in patterns.items() if (found := re.search(pattern, text))}


def _in_prose(project: Project) -> dict[str, str]:
    terms = " ".join(project.text("[Ll][Ii][Cc][Ee][Nn]*", "COPYING*", "COPYRIGHT*").split())
    places = {name: found.start() for name, pattern in LICENCES.items() if (found := re.search(pattern, terms[:20000]))}
    readme = project.text("[Rr][Ee][Aa][Dd][Mm][Ee]*")[:20000]
    paragraphs = (" ".join(each.split()) for each in re.split(r"\n\s*\n|\n[=-]{3,}|(?m:^#.*)", readme))
    prose = [
        re.sub(r"\[([^]]*)\]\([^)]*\)|[*`]", r"\1", each) for each in paragraphs if re.match(r"[*`]*\w[^|<>]{30}", each)
    ]
    paragraph = next((each for each in prose if " is " in each and "opyright" not in each), next(iter(prose), ""))
    sentences = (each for each in re.split(r"(?<=\.) ", paragraph) if "README" not in each)
    return {
        "licence": min(places, key=places.__getitem__, default=""),
        "description": next(sentences, "")[:LONGEST_DESCRIPTION],
        "homepage": _homepage(project, readme),
    }


def _homepage(project: Project, readme: str) -> str:
    """None is better than that of another project, which a README links to as well."""
    url, name = r"https?://[\w./~-]+[\w/]", re.escape(project.name)
    stated = re.findall(rf"(?m)^PACKAGE_URL='({url})'", project.text("configure"))
    stated += re.findall(rf"(?im)^\W*(?:home ?page|web ?site)\W+({url})", readme)
    repositories = re.findall(
        rf"(?i)https?://(?:github\.com|gitlab\.com|codeberg\.org)/[\w.-]+/{name}(?![\w-])", readme
    )
    named = [
        each
        for each in re.findall(url, readme)
        if re.search(rf"(?i)[/.]{name}([/.]|$)", each) and not re.search(_NO_HOMEPAGE, each)
    ]
    return next(iter([*stated, *repositories, *sorted(named, key=len)]), "")
