"""The package of a recipe, its extensions and its components."""

import os
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from stoker.recipe.easyblocks import default_for_extensions, easyblock_for, is_a, parameters_of
from stoker.recipe.language.constants import PYPI_SOURCE
from stoker.recipe.language.limits import ENTRY_STEPS, MAX_NAME
from stoker.recipe.language.script import ScriptPlace
from stoker.recipe.model import Part, Patch, Source
from stoker.recipe.reading.checks import Written, check_options, written_in
from stoker.recipe.reading.checksums import read_checksums_file
from stoker.recipe.reading.files import PartFiles, Url, read_urls
from stoker.recipe.templates import expand_text, identity_templates

DEFAULT_SOURCE = "%(name)s-%(version)s.tar.gz"
JULIA_SOURCE = {"filename": DEFAULT_SOURCE, "download_filename": "v%(version)s.tar.gz"}
ACCOUNTS = ("github_account", "bitbucket_account")
PART_FORM = "a name, (name, version) or (name, version, {options})"


def value_of(written: Written, name: str, default: Any = None) -> Any:
    return written[name].value if name in written and written[name].value is not None else default


def account_templates(written: Written, scope: Mapping[str, str]) -> dict[str, str]:
    return {
        name: expand_text(value_of(written, name, "%(namelower)s")[:MAX_NAME], scope)[:MAX_NAME] for name in ACCOUNTS
    }


def _values(written: Written) -> dict[str, Any]:
    return {name: place.value for name, place in written.items()}


class Parts:
    def __init__(self, path: str, written: Written, easyblock: str, scope: dict[str, str]) -> None:
        self._written = written
        self._easyblock = easyblock
        self._scope = scope
        folder = os.path.dirname(path)
        self._checksums_file = read_checksums_file(folder)
        instructions = expand_text(value_of(written, "download_instructions", ""), scope) or None
        self._common = Source("", scope["name"], instructions=instructions, recipe_dir=folder)
        self._urls = self._urls_of(written, easyblock, scope)
        self.post_install_patches: list[Patch] = []  # of the parts that were read so far

    @staticmethod
    def _urls_of(written: Written, easyblock: str, scope: Mapping[str, str]) -> list[Url]:
        if "source_urls" not in written and (is_a(easyblock, "PythonPackage") or is_a(easyblock, "CargoPythonBundle")):
            return [(expand_text(PYPI_SOURCE, scope), "")]
        return read_urls(written.get("source_urls"), scope)

    def package(self) -> Part:
        files = PartFiles(self._written, self._scope, self._urls, self._common, self._checksums_file)
        part = self._part(self._easyblock, self._written, self._scope, files, files.sources(), self._written["name"])
        self.post_install_patches += files.patches("postinstallpatches")
        return part

    @staticmethod
    def _part(
        easyblock: str,
        written: Written,
        scope: dict[str, str],
        files: PartFiles,
        sources: tuple[Source, ...],
        place: ScriptPlace,
    ) -> Part:
        return Part(
            name=scope["name"],
            version=scope["version"],
            easyblock=easyblock,
            parameters=_values(written),
            templates=scope,
            sources=sources,
            crates=files.crates(),
            patches=files.patches(),
            line=place.line,
        )

    def _shared_options(self, parameter: str, entries: list[ScriptPlace], easyblock: str) -> Written:
        if not value_of(self._written, parameter):
            return {}
        place = self._written[parameter]
        text = repr(place.value)
        place.script.budget.spend((len(text) + text.count("%(") * MAX_NAME // 8) * len(entries))
        shared = written_in(place, parameter)
        check_options(shared, easyblock, shared=True)
        return shared

    def _entry(self, place: ScriptPlace, what: str) -> tuple[dict[str, str], Written]:
        """The scope and the options of one entry of exts_list or components."""
        place.script.budget.step(2 * ENTRY_STEPS + len(self._urls))
        fields = place.items()
        if not isinstance(place.value, str | tuple | list) or not 1 <= len(fields) <= 3:
            raise place.wrong(what, PART_FORM)
        name = expand_text(fields[0].text(f"the name of {what}"), self._scope)
        given = len(fields) > 1 and fields[1].value is not None
        version = expand_text(fields[1].text(f"the version of {name:.80}"), self._scope) if given else ""
        if not 0 < len(name) <= MAX_NAME or len(version) > MAX_NAME:
            raise place.error(f"the name and version of {what} take 1 to {MAX_NAME} characters", "correct them")
        options = written_in(fields[2], f"the options of {name}") if len(fields) > 2 else {}
        return {**self._scope, **identity_templates(name, version)}, options

    def extensions(self) -> tuple[Part, ...]:
        entries = self._written["exts_list"].items() if "exts_list" in self._written else []
        if not entries:
            return ()
        named = value_of(self._written, "exts_defaultclass")
        if isinstance(named, tuple | list):  # (module, class), as older recipes write it
            named = self._written["exts_defaultclass"][-1].text("exts_defaultclass") if named else None
        default = named or default_for_extensions(self._easyblock) or ""
        shared = self._shared_options("exts_default_options", entries, default)
        common = replace(self._common, is_extension=True)
        return tuple([self._extension(entry, shared, default, common) for entry in entries])

    def _extension_easyblock(self, name: str, options: Written, default: str, place: ScriptPlace) -> str:
        own = easyblock_for(name)
        chosen = (
            value_of(options, "easyblock")
            or (own if own and is_a(own, "Extension") else None)
            or value_of(self._written, "exts_classmap", {}).get(name)
            or default
        )
        if not chosen and parameters_of(self._easyblock) is not None:
            hint = "set exts_defaultclass, as in exts_defaultclass = 'PythonPackage'"
            raise place.error(f"nothing says which easyblock installs the extension {name}", hint)
        if not isinstance(chosen, str):
            raise place.error(f"the easyblock of {name} must be text, not {chosen!r:.80}", "put its name in quotes")
        return chosen or "Extension"  # a site's own easyblock knows its default

    def _extension(self, place: ScriptPlace, shared: Written, default: str, common: Source) -> Part:
        scope, own = self._entry(place, "an extension")
        options = {**shared, **own}
        easyblock = self._extension_easyblock(scope["name"], options, default, place)
        check_options(own, easyblock)
        is_only_a_name = value_of(options, "dummy_package", value_of(self._written, "dummy_package"))
        if is_only_a_name or is_a(easyblock, "OCamlPackage"):  # opam fetches those
            options["nosource"] = ScriptPlace(place.script, True, place.parent, place.key)
        if "github_account" in options or "bitbucket_account" in options:
            scope.update(account_templates(options, scope))
        with_urls = options
        if "source_urls" not in options and is_a(self._easyblock, "PythonBundle"):  # it hands its options down
            with_urls = self._written
        urls = self._urls_of(with_urls, easyblock, scope) or self._default_urls(options, scope)
        files = PartFiles(options, scope, urls + self._urls, common, self._checksums_file)
        if value_of(options, "nosource") or not (scope["version"] or "sources" in options):
            sources: tuple[Source, ...] = ()
        elif value_of(options, "sources"):
            sources = files.sources()
        elif is_a(self._easyblock, "JuliaBundle"):  # whatever source_tmpl says
            sources = (files.source(ScriptPlace(place.script, JULIA_SOURCE, place.parent, place.key)),)
        else:
            name = value_of(options, "source_tmpl", DEFAULT_SOURCE)
            sources = (files.source(ScriptPlace(place.script, name, place.parent, place.key)),)
        part = self._part(easyblock, options, scope, files, sources, place)
        self.post_install_patches += (replace(one, extension=place.key) for one in files.patches("postinstallpatches"))
        return part

    def _default_urls(self, options: Written, scope: Mapping[str, str]) -> list[Url]:
        from_pypi = "source_urls" not in options and default_for_extensions(self._easyblock) == "PythonPackage"
        return [(expand_text(PYPI_SOURCE, scope), "")] if from_pypi else []

    def components(self) -> tuple[Part, ...]:
        entries = self._written["components"].items() if "components" in self._written else []
        if not is_a(self._easyblock, "Bundle"):  # other easyblocks have a parameter of this name too
            is_public = parameters_of(self._easyblock) is not None
            entries = [] if is_public else [entry for entry in entries if isinstance(entry.value, tuple)]
        if not entries:
            return ()
        default = value_of(self._written, "default_easyblock") or default_for_extensions(self._easyblock) or ""
        if not isinstance(default, str):
            raise self._written["default_easyblock"].wrong("default_easyblock", "text")
        shared = self._shared_options("default_component_specs", entries, default)
        return tuple([self._component(entry, shared, default) for entry in entries])

    def _component(self, place: ScriptPlace, shared: Written, default: str) -> Part:
        scope, own = self._entry(place, "a component")
        options = {**shared, **own}
        named = options["easyblock"].text("easyblock") if value_of(options, "easyblock") else None
        easyblock = named or easyblock_for(scope["name"]) or default
        if not easyblock:
            hint = "give it an 'easyblock' option, or set default_easyblock"
            raise place.error(f"nothing says which easyblock builds the component {scope['name']}", hint)
        check_options(own, easyblock)
        inherited = {name: self._written[name] for name in (*ACCOUNTS, "source_urls") if name in self._written}
        inherited.update(options)
        scope.update(account_templates(inherited, scope))
        files = PartFiles(
            options, scope, self._urls_of(inherited, easyblock, scope), self._common, self._checksums_file
        )
        return self._part(easyblock, options, scope, files, files.sources(), place)
