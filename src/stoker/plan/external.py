"""The site's files of metadata on external modules."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from stoker.errors import InputError, did_you_mean
from stoker.plan.model import Need, SiteModule
from stoker.system.text import read_unix_text

KEYS = ("name", "version", "prefix")
MAX_BYTES = 4 << 20
FORM = "each entry is a line [module/version], then lines such as name = FFTW, version = 3.3 and prefix = FFTW_DIR"


def read_metadata(files: Iterable[Path]) -> dict[str, SiteModule]:
    """By module name. A later file overrides an earlier one, key by key."""
    entries: dict[str, dict[str, str]] = {}
    known = {}
    for file in files:
        for module, values in _read_sections(file).items():
            entries[module] = entries.get(module, {}) | values
            known[module] = _site_module(module, entries[module], file)
    return known


def external_need(module: str, build_only: bool, metadata: Mapping[str, SiteModule]) -> Need:
    name, _, version = module.partition("/")
    known = metadata.get(module) or metadata.get(name) or SiteModule()
    if known.names:
        known = SiteModule(known.names, known.versions or (version,) * len(known.names), known.prefix)
        name, version = known.names[0], known.versions[0]
    return Need(name, version, module, build_only=build_only, external=True, site_module=known)


def _read_sections(file: Path) -> dict[str, dict[str, str]]:
    import configparser

    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#",), strict=False)
    text = read_unix_text(file, "this file of module metadata", MAX_BYTES)
    try:
        # Indented lines would continue the value above them.
        parser.read_file(line.strip() for line in text.splitlines())
    except configparser.Error as error:
        line = getattr(error, "lineno", None) or getattr(error, "errors", [(None,)])[0][0]
        raise InputError("this line is not module metadata", file=file, line=line, hint=FORM) from None
    return {module.strip(): dict(parser[module]) for module in parser.sections()}


def _site_module(module: str, values: Mapping[str, str], file: Path) -> SiteModule:
    for key in values.keys() - KEYS:
        raise InputError(f"[{module}] has the unknown key {key!r}", file=file, hint=did_you_mean(key, KEYS) or FORM)
    names, versions = (_items(values.get(key, "")) for key in ("name", "version"))
    if names and versions and len(names) != len(versions):
        cause = f"[{module}] has {len(names)} names but {len(versions)} versions"
        raise InputError(cause, file=file, hint="give one version for each name")
    return SiteModule(names, versions, values.get("prefix", "").strip("'\""))


def _items(text: str) -> tuple[str, ...]:
    return tuple(filter(None, (item.strip(" \t'\"") for item in text.split(","))))
