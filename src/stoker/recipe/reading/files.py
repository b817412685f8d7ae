"""The files that one part needs: sources, crates and patches, in every form that a recipe may write them."""

import os
import re
from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from stoker.errors import did_you_mean
from stoker.recipe.language.limits import ENTRY_STEPS
from stoker.recipe.language.script import ScriptPlace
from stoker.recipe.model import GitSource, Patch, Source
from stoker.recipe.reading.checks import Written
from stoker.recipe.reading.checksums import Checksums
from stoker.recipe.templates import expand, expand_text

Url = tuple[str, str]  # a folder, and what follows the file name

CRATES_URL = "https://crates.io/api/v1/crates"
SOURCE_KEYS = (
    *("filename", "download_filename", "source_urls", "extract_cmd"),
    *("git_config", "alt_location", "download_instructions"),
)
PATCH_KEYS = ("name", "level", "sourcepath", "copy", "opts", "alt_location")
DIFF_ENDINGS = tuple(f".patch{packed}" for packed in ("", ".gz", ".bz2", ".xz", ".zip"))


def read_urls(place: ScriptPlace | None, scope: Mapping[str, str]) -> list[Url]:
    urls = []
    for item in place.items() if place else ():
        item.script.budget.step(2)
        if isinstance(item.value, tuple | list) and len(item.value) == 2:
            urls.append((expand_text(item[0].text("a URL"), scope), expand_text(item[1].text("a URL"), scope)))
        else:
            urls.append((expand_text(item.text("a URL"), scope), ""))
    return urls


def _fields(place: ScriptPlace, what: str, keys: Collection[str], required: Collection[str]) -> Written:
    fields = place.entries()
    for key, entry in fields.items():
        if key not in keys:
            hint = did_you_mean(str(key)[:100], keys) or f"its keys are {', '.join(keys)}"
            raise entry.error(f"{what} has no key {key!r:.80}", hint)
    fields = {key: entry for key, entry in fields.items() if entry.value is not None}
    for key in required:
        if key not in fields:
            raise place.error(f"{what} lacks {key!r}", f"add {key!r}: ...")
    return fields


def _shows(version: str, name: str) -> bool:
    """Also as 1_82_0 or 1820."""
    return version in name or re.sub("[._-]", "", version) in re.sub("[._-]", "", name)


class PartFiles:
    """Reads the files of one part. Call it in the order of the checksums: sources, crates, patches."""

    def __init__(
        self,
        written: Written,
        scope: Mapping[str, str],
        urls: list[Url],
        common: Source,
        checksums_file: Mapping[str, Any],
    ) -> None:
        self._written = written
        self._scope = scope
        self._urls = urls
        self._common = common  # what all files of the part share
        self._checksums = Checksums(written.get("checksums"), scope, checksums_file)
        self._instructions = self._text(written, "download_instructions") or common.instructions

    def _text(self, fields: Written, key: str) -> str | None:
        if key not in fields or fields[key].value is None:
            return None
        return expand_text(fields[key].text(key), self._scope)

    def _file(self, name: str, place: ScriptPlace, fields: Written, urls: list[Url], **more: Any) -> Source:
        if not name or not name.isprintable():
            raise place.error(f"{name!r:.80} is not a file name", "give the name of the file")
        place.script.budget.step(ENTRY_STEPS)
        instructions = self._text(fields, "download_instructions") or self._instructions
        place.script.budget.spend(sum([len(url) + 8 for url, _ in urls]) + len(instructions or ""))
        more.setdefault("owner", self._text(fields, "alt_location") or self._common.owner)
        return Source(
            name,
            urls=tuple(dict.fromkeys([url for url, _ in urls])),
            url_endings=tuple([url for url in urls if url[1]]),
            checksums=self._checksums.next(name, place),
            instructions=instructions,
            recipe_dir=self._common.recipe_dir,
            is_extension=self._common.is_extension,
            **more,
        )

    def source(self, place: ScriptPlace, *, is_first: bool = True) -> Source:
        if isinstance(place.value, str):
            fields = {"filename": place}
        elif isinstance(place.value, dict):
            fields = _fields(place, "a source", SOURCE_KEYS, required=["filename"])
        elif isinstance(place.value, tuple | list) and len(place.value) == 2:  # as older recipes write it
            fields = {"filename": place[0], "extract_cmd": place[1]}
        else:
            raise place.wrong("a source", "a file name or a dict with 'filename'")
        name = self._text(fields, "filename") or ""
        urls = read_urls(fields.get("source_urls"), self._scope) + self._urls
        whole_url = name if "://" in name else None
        if whole_url:
            folder, name = os.path.split(name)
            urls = [(folder, "")]
        download_name = self._text(fields, "download_filename")
        version = self._scope["version"]
        is_per_version = is_first or _shows(version, download_name or "") or any(version in url for url, _ in urls)
        return self._file(
            name,
            place,
            fields,
            urls,
            written_as=whole_url,
            version=version if is_per_version and not _shows(version, name) else "",
            download_filename=download_name,
            extract_cmd=self._text(fields, "extract_cmd") or self._text(self._written, "extract_cmd"),
            git=self._git(fields["git_config"]) if "git_config" in fields else None,
        )

    def sources(self) -> tuple[Source, ...]:
        lists = [self._written[name] for name in ("sources", "data_sources") if name in self._written]
        items = [item for place in lists for item in place.items()]
        return tuple([self.source(item, is_first=item is items[0]) for item in items])

    def _git(self, place: ScriptPlace) -> GitSource:
        if not isinstance(place.value, dict):
            raise place.wrong("git_config", "a dict")
        fields = _fields(place, "git_config", GitSource.__struct_fields__, required=["url", "repo_name"])
        if ("tag" in fields) == ("commit" in fields):
            raise place.error("git_config needs either 'tag' or 'commit'", "give exactly one of them")
        values = {key: expand(entry.value, self._scope) for key, entry in fields.items()}
        try:
            return msgspec.convert(values, GitSource, strict=False)
        except msgspec.ValidationError as error:
            raise place.error(f"git_config: {error}".replace("$.", ""), "correct the type of that value") from None

    def crates(self) -> tuple[Source, ...]:
        return tuple(map(self._crate, self._written["crates"].items())) if "crates" in self._written else ()

    def _crate(self, place: ScriptPlace) -> Source:
        value = place.value
        if not isinstance(value, tuple | list) or len(value) not in (2, 4) or set(map(type, value)) != {str}:
            raise place.wrong("a crate", "(name, version) or (name, version, git URL, revision)")
        name, version, *git = (expand_text(word, self._scope) for word in value)
        if not git:
            filename, download = f"{name}-{version}.tar.gz", f"{name}/{version}/download"
            return self._file(filename, place, {}, [(CRATES_URL, "")], owner="crates.io", download_filename=download)
        url, _, repository = git[0].rstrip("/").rpartition("/")
        origin = GitSource(url, repository.removesuffix(".git"), commit=git[1])
        return self._file(f"{name}-{version}-{git[1][:8]}.tar.xz", place, {}, [], git=origin)

    def patches(self, parameter: str = "patches") -> tuple[Patch, ...]:
        return tuple(map(self._patch, self._written[parameter].items())) if parameter in self._written else ()

    def _patch(self, place: ScriptPlace) -> Patch:
        value = place.value
        if isinstance(value, str):
            fields = {"name": place}
        elif isinstance(value, dict):
            fields = _fields(place, "a patch", PATCH_KEYS, required=["name"])
        elif isinstance(value, tuple | list) and len(value) == 2 and isinstance(value[1], int | str):
            folder = "sourcepath" if place[0].text("a patch's name").endswith(DIFF_ENDINGS) else "copy"
            fields = {"name": place[0], "level" if isinstance(value[1], int) else folder: place[1]}
        else:
            raise place.wrong("a patch", "a file name, (name, level), (name, folder) or a dict with 'name'")
        level = fields.get("level")
        if level and (type(level.value) is not int or level.value < 0):
            raise level.wrong("a patch's level", "a number from 0 up")
        return Patch(
            self._file(self._text(fields, "name") or "", place, fields, self._urls),
            level=level.value if level else None,
            subdir=self._text(fields, "sourcepath"),
            copy_to=self._text(fields, "copy"),
            options=self._text(fields, "opts"),
        )
