"""Find the system's OpenSSL. It only reads files, so the plan can ask too."""

import os
import re
from pathlib import Path

from msgspec import Struct

from stoker.builders import at_least, leading
from stoker.versions import starts_like

SYSTEM = Path("/usr")
_VERSION = re.compile(r'define\s+OPENSSL_VERSION_(?:STR\s+"|TEXT\s+"OpenSSL )(\d[\w.]*)')


class HostOpenSSL(Struct, frozen=True):
    version: str
    program: Path
    headers: Path
    libraries: tuple[Path, Path]  # libssl and libcrypto, by the names that programs ask for


def find_openssl(series: str, minimum: str) -> HostOpenSSL | None:
    """One of the series, as 1.1 or 3, with its headers. Red Hat adds newer ones under names such as openssl11."""
    for suffix in (series.replace(".", ""), ""):
        headers = SYSTEM / "include" / (f"openssl{suffix}/openssl" if suffix else "openssl")
        version, program = _version_in(headers / "opensslv.h"), SYSTEM / f"bin/openssl{suffix}"
        fits = starts_like(version, series) and at_least(version, minimum)
        if fits and program.is_file() and (pair := _libraries(version)):
            return HostOpenSSL(version, program, headers, pair)
    return None


def _version_in(header: Path) -> str:
    try:
        found = _VERSION.search(header.read_text(errors="replace"))
    except OSError:
        return ""
    return found[1] if found else ""


def _libraries(version: str) -> tuple[Path, Path] | None:
    endings = [leading(version, 1)] if at_least(version, "3") else ["1.1"]
    if not at_least(version, "1.1"):
        endings = ["10", "1.0.2", "1.0.0"]
    for folder in (f"lib/{os.uname().machine.replace('ppc', 'powerpc')}-linux-gnu", "lib64", "lib"):
        for ending in endings:
            ssl, crypto = (SYSTEM / folder / f"lib{name}.so.{ending}" for name in ("ssl", "crypto"))
            if ssl.is_file() and crypto.is_file():
                return ssl, crypto
    return None
