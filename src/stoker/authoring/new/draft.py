"""A recipe's text, laid out as the public ones are."""

import re
import textwrap
from typing import Any

from msgspec import Struct

from stoker.authoring.new.project import Project
from stoker.errors import InputError
from stoker.recipe.model import ToolchainName

WIDTH = 120
GPL = r"(?i)GPL[-_ v]*([23])(\.0)?(-only)?"  # EasyBuild has a name for few other licences
EASYBUILD_UNPACKS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz", ".tbz2", ".tar.xz", ".txz", ".zip")  # but no .crate


class SourceArchive(Struct, frozen=True):
    filename: str
    sha256: str
    folder_url: str = ""  # empty for a file on this machine


def draft_text(project: Project, toolchain: ToolchainName, easyblock: str, blocks: list[dict[str, str]]) -> str:
    """Each block is a paragraph of parameters, with their values as written."""
    for what, value in (("name", project.name), ("version", project.version)):
        if not re.fullmatch(r"\w[\w.+-]*", value):
            raise InputError(f"the sources don't tell the package's {what}", hint=f"give it with --{what}")
    about = {"homepage": repr(project.homepage or "(none)"), "description": _described(project)}
    if known := re.fullmatch(GPL, project.licence):
        about["software_license"] = repr(f"LicenseGPLv{known[1]}")
    chosen = "SYSTEM" if toolchain.is_system else repr({"name": toolchain.name, "version": toolchain.version})
    head = [{"easyblock": repr(easyblock)}, {"name": repr(project.name), "version": repr(project.version)}, about]
    paragraphs = [
        "\n".join(f"{name} = {value}" for name, value in block.items())
        for block in (*head, {"toolchain": chosen}, *filter(None, blocks), {"moduleclass": "'tools'"})
    ]
    paragraphs[2] += f"\n# Licence: {project.licence[:100]}" * bool(project.licence and not known)
    return "\n\n".join(paragraphs) + "\n"


def _described(project: Project) -> str:
    text = (project.description or project.name).replace("%(", "% (")  # no template
    text = "".join(filter(str.isprintable, text)).replace("\\", "\\\\")
    text = re.sub(r'"(?="|$)', r'\\"', text)
    lines = textwrap.wrap(text, WIDTH - len('description = """"""'), break_long_words=False, break_on_hyphens=False)
    quote = '"' if len(lines) == 1 and '"' not in text else '"""'
    return quote + "\n".join(lines) + quote


def source_block(
    project: Project, archive: SourceArchive, more_checksums: dict[str, str] | None = None
) -> dict[str, str]:
    def templated(text: str) -> str:
        return re.sub(rf"(?<![\d.]){re.escape(project.version)}(?!\.?\d)", "%(version)s", text)

    name = templated(archive.filename)
    usual = {f"{project.name}-%(version)s.tar.{kind}": f"SOURCE_TAR_{kind.upper()}" for kind in ("gz", "bz2", "xz")}
    source = usual.get(name) or repr(name)
    if not archive.filename.lower().endswith(EASYBUILD_UNPACKS):
        source = repr({"filename": name, "extract_cmd": "tar xf %s"})
    checksums = [{file: value} for file, value in {archive.filename: archive.sha256, **(more_checksums or {})}.items()]
    return {
        **({"source_urls": repr([templated(archive.folder_url)])} if archive.folder_url else {}),
        "sources": f"[{source}]",
        "checksums": listed(checksums) if more_checksums else repr([archive.sha256]),
    }


def listed(items: list[Any]) -> str:
    return "[\n" + "".join(f"    {item!r},\n" for item in items) + "]"


def paths_text(paths: dict[str, list[str]]) -> str:
    def wrapped(kind: str) -> str:
        start = f"    {kind!r}: ["
        items = re.sub(r"\.so'", ".%s' % SHLIB_EXT", ", ".join(repr(path) for path in paths[kind]))
        lines = textwrap.wrap(
            items.replace(" % ", "\0%\0"), WIDTH - len(start) - 2, break_on_hyphens=False, break_long_words=False
        )
        return start + f"\n{' ' * len(start)}".join(lines).replace("\0", " ") + "],\n"

    return "{\n" + wrapped("files") + wrapped("dirs") + "}"
