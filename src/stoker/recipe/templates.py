"""Templates such as `%(version)s`: what they stand for, and filling them in."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from stoker.versions import version_key

TEMPLATE = re.compile(r"%(?<!%%)(%*)\((\w+)\)s")  # opening with a plain % lets `re` skip ahead quickly

# Dependencies whose version is offered as `%(pyver)s`, `%(pyshortver)s`, `%(pymajver)s` and so on.
VERSION_PREFIXES = {"cuda": "cuda", "cudacore": "cuda", "java": "java", "perl": "perl", "python": "py", "r": "r"}

# What vendors call each architecture in their file names, by the easyblock that offers the template.
VENDOR_ARCHITECTURES = {
    "EB_CUDA": ("cudaarch", {"x86_64": "", "aarch64": "_sbsa", "ppc64le": "_ppc64le"}),
    "EB_cuDNN": ("cudnnarch", {"aarch64": "sbsa"}),
    "EB_Java": ("jdkarch", {"x86_64": "x64"}),
    "EB_ORCA": ("orcaarch", {"x86_64": "x86-64", "aarch64": "arm64"}),
    "EB_VSCode": ("mapped_arch", {"x86_64": "x64", "aarch64": "arm64"}),
    "EB_code_minus_server": ("mapped_arch", {"x86_64": "amd64", "aarch64": "arm64"}),
}
EARLY_CUDNN_ARCHITECTURES = {"x86_64": "x64", "aarch64": "aarch64sbsa"}


def expand(value: Any, scope: Mapping[str, str]) -> Any:
    """Fill in the templates of a value, at any depth and in keys too. Unknown ones stay as they are."""
    if isinstance(value, str):
        return expand_text(value, scope)
    if isinstance(value, list):
        return [expand(item, scope) for item in value]
    if isinstance(value, tuple):
        return tuple(expand(item, scope) for item in value)
    if isinstance(value, dict):
        return {expand(key, scope): expand(item, scope) for key, item in value.items()}
    return value


def expand_text(text: str, scope: Mapping[str, str]) -> str:
    """A bare `%` is text. Before a template, `%%` stands for one `%`: `%%(name)s` gives `%(name)s`."""
    if "%(" not in text:
        return text

    def fill(match: re.Match[str]) -> str:
        signs, name = match.groups()
        if not signs:
            return str(scope.get(name, match[0]))
        escaped, is_template = divmod(len(signs) + 1, 2)
        if not is_template:
            return f"{'%' * escaped}({name})s"
        return "%" * escaped + str(scope[name]) if name in scope else match[0]

    return TEMPLATE.sub(fill, text)


def templates_in(text: str) -> list[str]:
    return [name for signs, name in TEMPLATE.findall(text) if len(signs) % 2 == 0]


def identity_templates(name: str, version: str) -> dict[str, str]:
    """The templates that follow from the name and version of a package, an extension or a component."""
    lower = name.lower()
    scope = {"name": name, "namelower": lower, "nameletter": name[:1], "nameletterlower": lower[:1], "version": version}
    numbers = version.split(".")[:3]
    scope.update(zip(("version_major", "version_minor", "version_patch"), numbers, strict=False))
    if len(numbers) > 1:
        scope["version_major_minor"] = ".".join(numbers[:2])
    if len(numbers) > 2:
        scope["version_minor_patch"] = ".".join(numbers[1:])
        scope["version_major_minor_patch"] = ".".join(numbers)
    return scope


def dependency_templates(versions: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The templates that follow from the (name, version) of dependencies, such as `pyshortver`."""
    scope = {}
    for name, version in versions:
        if prefix := VERSION_PREFIXES.get(name.lower()):
            numbers = version.split(".")
            scope[f"{prefix}ver"] = version
            scope[f"{prefix}majver"] = numbers[0]
            scope[f"{prefix}shortver"] = ".".join(numbers[:2])
            if len(numbers) > 1:
                scope[f"{prefix}minver"] = numbers[1]
    return scope


def architecture_templates(easyblock: str, version: str, architecture: str) -> dict[str, str]:
    if easyblock not in VENDOR_ARCHITECTURES:
        return {"arch": architecture}
    template, spellings = VENDOR_ARCHITECTURES[easyblock]
    if easyblock == "EB_cuDNN" and version_key(version) < version_key("8.3.3"):
        spellings = EARLY_CUDNN_ARCHITECTURES
    return {"arch": architecture, template: spellings.get(architecture, architecture)}


def plain_text(text: str) -> str:
    """A recipe's words, without what would steer a terminal."""
    return text if text.isprintable() else "".join(letter if letter.isprintable() else "?" for letter in text)
