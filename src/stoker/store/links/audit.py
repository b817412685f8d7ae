"""Check that every program and library of an install gets its libraries from where the recipe says."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal

from msgspec import Struct

from stoker.store.layout import RECORDS
from stoker.store.links.elf import Elf, read_elf
from stoker.store.links.loader import Loader
from stoker.system.files import names_in, walk, walk_and_open_up

Kind = Literal["host-copy", "unresolved", "build-folder", "host-library"]

_C_RUNTIME = re.compile(
    r"(ld|ld64|ld-linux[\w-]*|linux-vdso|lib(c|m|mvec|dl|rt|pthread|util|resolv|anl|nsl|thread_db|BrokenLocale))\.so\b"
)
# These are the host's whenever the compiler is.
_COMPILER_RUNTIME = re.compile(r"lib(gcc_s|stdc\+\+|gomp|gfortran|quadmath|atomic)\.so\b")
# These come with the kernel's driver, which the machine that builds need not have.
_GPU_DRIVER = re.compile(
    r"lib(cuda|cudadebugger|nvidia-[\w-]+|nvcuvid|nvoptix|\w+_nvidia|drm_amdgpu|amdocl64|ze_intel_gpu|ze_loader)\.so\b"
)
_FILES_NAMED = 3


class LinkProblem(Struct, frozen=True):
    severity: Literal["error", "warning"]
    text: str
    kind: Kind = "host-library"
    subject: str = ""  # the library or the RPATH entry
    files: tuple[str, ...] = ()  # relative to the install
    hint: str = ""


class _LinkFault(Struct, frozen=True):
    kind: Kind
    subject: str
    text: str
    hint: str


def audit_links(
    install_dir: Path,
    build_dir: Path,
    env: Mapping[str, str],
    providers: Mapping[str, Path],
    prebuilt: bool,
    *,
    prebuilt_files: Collection[str] = (),
    new: bool = False,
) -> list[LinkProblem]:
    """`env` has the install's module loaded; `providers` are the roots of its dependencies. Errors come first.

    Files that others compiled only get warnings: all with `prebuilt`, or else those named, relative to the install.
    """
    excused = set(prebuilt_files)
    audit = _Audit(install_dir, build_dir, env, providers, new)
    files: dict[tuple[_LinkFault, bool], list[str]] = {}
    for relative, path in audit.files:
        elf = read_elf(path)
        if elf is not None and elf.architecture == audit.loader.architecture:
            is_sample = "testdata" in relative.split("/")  # such as the binaries that Go's own tests take apart
            findings = dict.fromkeys(audit.check(elf, path))
            is_excused = (prebuilt or relative in excused) and not audit.needs_build_dir(elf, path, findings)
            for finding in findings:
                is_error = not (is_excused or is_sample or finding.kind == "host-library")
                files.setdefault((finding, is_error), []).append(relative)
    problems = [_problem(finding, is_error, sorted(names)) for (finding, is_error), names in files.items()]
    return sorted(problems, key=lambda problem: (problem.severity, problem.kind, problem.subject))


def _problem(finding: _LinkFault, is_error: bool, files: list[str]) -> LinkProblem:
    named = ", ".join(files[:_FILES_NAMED])
    more = f" and {len(files) - _FILES_NAMED} more" if len(files) > _FILES_NAMED else ""
    text = f"{finding.text} (in {named}{more})"
    return LinkProblem(
        "error" if is_error else "warning", text, finding.kind, finding.subject, tuple(files), finding.hint
    )


class _Audit:
    def __init__(
        self, root: Path, build_dir: Path, env: Mapping[str, str], providers: Mapping[str, Path], new: bool
    ) -> None:
        self.loader = Loader(env)
        self._build_dir = os.path.realpath(build_dir)
        self._providers = providers
        # Indirect dependencies lie in the same software folder as the install.
        trusted = (root, root.absolute().parent.parent, *providers.values())
        self._trusted = {os.path.realpath(folder) for folder in trusted} - {"/", "/usr"}
        self._real_folders: dict[str, str] = {}
        self._findings: dict[tuple[str, tuple[str, ...]], _LinkFault | None] = {}
        self._own_names: set[str] = set()
        self.files: list[tuple[str, str]] = []
        for relative, entry in (walk_and_open_up if new else walk)(root.absolute()):
            self._own_names.add(entry.name)
            if entry.is_file(follow_symlinks=False) and not relative.startswith(f"{RECORDS}/"):
                self.files.append((relative, entry.path))

    def check(self, elf: Elf, path: str) -> Iterator[_LinkFault]:
        for folder in filter(self._is_in_build_dir, self.loader.own_folders(elf, path)):
            hint = "it is deleted after the build; link against the installed library, or take the entry out"
            yield _LinkFault("build-folder", folder, f"an RPATH points into the build folder: {folder}", hint)
        if elf.interpreter and not os.path.exists(loader := elf.interpreter.value):
            yield _LinkFault("unresolved", loader, f"the program loader {loader} does not exist", "")
        search_path = tuple(
            folder for folder in self.loader.search_path(elf, path) if not self._is_in_build_dir(folder)
        )
        for needed in elf.needed:
            key = (self.loader.expand(needed.value, path)[0], search_path)
            if key not in self._findings:
                self._findings[key] = self._check_library(*key)
            if finding := self._findings[key]:
                yield finding

    def needs_build_dir(self, elf: Elf, path: str, findings: Iterable[_LinkFault]) -> bool:
        """Then it was linked here, whatever step installed it, and stops working when that folder is deleted."""
        folders = tuple(filter(self._is_in_build_dir, self.loader.own_folders(elf, path)))
        lost = (finding.subject for finding in findings if finding.kind in ("unresolved", "build-folder"))
        return any(self.loader.find(library, folders) for library in lost)

    def _check_library(self, library: str, search_path: tuple[str, ...]) -> _LinkFault | None:
        name = os.path.basename(library)
        if library.startswith("/") and self._is_in_build_dir(os.path.dirname(library)):
            hint = "give the library a SONAME, or link it with -L and -l"
            return _LinkFault("build-folder", library, f"a library is needed from the build folder: {library}", hint)
        if is_gpu_driver(name):
            return None
        found = self.loader.find(library, search_path)
        if found is None:
            return None if library in self._own_names else self._unresolved(library)
        folder = self._real(os.path.dirname(found))
        if _C_RUNTIME.match(name) or any(_is_within(folder, root) for root in self._trusted):
            return None
        return self._from_host(name, found)

    def _unresolved(self, library: str) -> _LinkFault:
        hint = "add the package that provides it to `dependencies`"
        if offers := self._offers.get(library_stem(library)):
            provider, file = offers[-1]
            hint = f"{provider} has {file}; the link must use it, and `dependencies` must name {provider}"
        return _LinkFault("unresolved", library, f"{library} is needed but not found", hint)

    def _from_host(self, name: str, found: str) -> _LinkFault | None:
        # Matched without the version: the host's libicuuc.so.72 is as wrong as its libicuuc.so.71 would be.
        if offers := self._offers.get(library_stem(name)):
            if any(os.path.realpath(file) == os.path.realpath(found) for _, file in offers):
                return None  # the dependency wraps the host's library, as OpenSSL's recipe does
            provider, file = next((offer for offer in offers if offer[1].name == name), offers[0])
            text = f"{name} resolves to the host's {found}, although the dependency {provider} provides {file}"
            hint = f"point the build at {file.parent}; look for -L/usr/..., or for lib64 where {provider} has only lib"
            return _LinkFault("host-copy", name, text, hint)
        if _COMPILER_RUNTIME.match(name):
            return None
        own = ", although the install has its own" if name in self._own_names else ""
        hint = "every machine that runs this needs it; add a dependency that provides it"
        return _LinkFault("host-library", name, f"{name} comes from the host: {found}{own}", hint)

    @cached_property
    def _offers(self) -> dict[str, list[tuple[str, Path]]]:
        """The shared libraries of the dependencies, by name without version."""
        offers: dict[str, list[tuple[str, Path]]] = {}
        for provider, root in self._providers.items():
            for folder in (root / "lib", root / "lib64"):
                for name in names_in(folder):
                    if ".so" in name:
                        offers.setdefault(library_stem(name), []).append((provider, folder / name))
        return offers

    def _is_in_build_dir(self, folder: str) -> bool:
        return _is_within(self._real(folder), self._build_dir)

    def _real(self, folder: str) -> str:
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(folder)
        return self._real_folders[folder]


def is_gpu_driver(library: str) -> bool:
    return bool(_GPU_DRIVER.match(library))


def library_stem(library: str) -> str:
    return re.sub(r"\.so(\.\w+)*$", "", library)


def _is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + "/")
