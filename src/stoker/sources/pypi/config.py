"""Where pip would look for a package, read from the same files and variables."""

import configparser
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from stoker.errors import InputError
from stoker.system.http.proxies import as_proxy_url
from stoker.system.http.route import Route
from stoker.system.text import read_unix_text

DEFAULT_INDEX = "https://pypi.org/simple"
MAX_BYTES = 1 << 20


class PipConfig(Struct, frozen=True):
    indexes: tuple[str, ...]
    find_links: tuple[str, ...]
    names_an_index: bool  # the site has chosen where packages come from
    trusted_hosts: tuple[str, ...]
    cert: str | None
    client_cert: str | None
    proxy: str | None

    def route(self, url: str) -> Route:
        parts = urlsplit(url)
        trusted = parts.hostname in self.trusted_hosts or parts.netloc.rpartition("@")[2] in self.trusted_hosts
        return Route(self.cert, self.client_cert, self.proxy, trusted)


def read_pip_config(env: Mapping[str, str]) -> PipConfig:
    values = _from_files(env) | {_key(name[4:]): text for name, text in env.items() if name.startswith("PIP_") and text}
    no_index = values.get("no-index", "").lower() in ("1", "true", "yes", "on", "y", "t")
    index = values.get("index-url") or values.get("pypi-url")
    extras = values.get("extra-index-url", "").split()
    cert = values.get("cert") or env.get("REQUESTS_CA_BUNDLE") or env.get("CURL_CA_BUNDLE")
    proxy = values.get("proxy")
    return PipConfig(
        indexes=() if no_index else (index or DEFAULT_INDEX, *extras),
        find_links=tuple(values.get("find-links", "").split()),
        names_an_index=bool(no_index or index or extras),
        trusted_hosts=tuple(values.get("trusted-host", "").lower().split()),
        cert=os.path.expanduser(cert) if cert else None,
        client_cert=os.path.expanduser(values.get("client-cert", "")) or None,
        proxy=as_proxy_url(proxy) if proxy else None,
    )


def _files(env: Mapping[str, str]) -> list[Path]:
    """Later files win."""
    named = env.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return []
    files = [Path(folder, "pip/pip.conf") for folder in (env.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")]
    files.append(Path("/etc/pip.conf"))
    if not (named and os.path.exists(named)):
        home = Path(env.get("HOME") or os.path.expanduser("~"))
        files += [home / ".pip/pip.conf", Path(env.get("XDG_CONFIG_HOME") or home / ".config", "pip/pip.conf")]
    files += [Path(prefix, "pip.conf") for prefix in (sys.prefix, env.get("VIRTUAL_ENV")) if prefix]
    return [*files, Path(named)] if named else files


def _from_files(env: Mapping[str, str]) -> dict[str, str]:
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}, "download": {}}
    for file in filter(_can_read, _files(env)):
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read_string(read_unix_text(file, "pip's configuration", MAX_BYTES))
        except configparser.Error as error:
            # The parser's own message quotes the line, which may hold a password.
            line = getattr(error, "lineno", None) or getattr(error, "errors", [(None,)])[0][0]
            raise InputError("pip's configuration is not a valid INI file", file=file, line=line) from None
        for name in sections.keys() & parser.sections():
            sections[name] |= {_key(key): text for key, text in parser.items(name) if text}
    return sections["global"] | sections["install"] | sections["download"]


def _can_read(file: Path) -> bool:
    return os.path.isfile(file) and os.access(file, os.R_OK)


def _key(name: str) -> str:
    return name.lower().replace("_", "-").removeprefix("--")
