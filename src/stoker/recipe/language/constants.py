"""The upper-case names that a recipe may use without defining them."""

import os
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

EXTERNAL_MODULE = "EXTERNAL_MODULE"
PYPI_SOURCE = "https://pypi.python.org/packages/source/%(nameletter)s/%(name)s"

URLS = {
    "APACHE_SOURCE": "https://archive.apache.org/dist/%(namelower)s",
    "BITBUCKET_DOWNLOADS": "https://bitbucket.org/%(bitbucket_account)s/%(namelower)s/downloads",
    "BITBUCKET_SOURCE": "https://bitbucket.org/%(bitbucket_account)s/%(namelower)s/get",
    "CRAN_SOURCE": "https://cran.r-project.org/src/contrib",
    "FTPGNOME_SOURCE": "https://ftp.gnome.org/pub/GNOME/sources/%(namelower)s/%(version_major_minor)s",
    "GITHUB_LOWER_RELEASE": "https://github.com/%(github_account)s/%(namelower)s/releases/download/v%(version)s",
    "GITHUB_LOWER_SOURCE": "https://github.com/%(github_account)s/%(namelower)s/archive",
    "GITHUB_RELEASE": "https://github.com/%(github_account)s/%(name)s/releases/download/v%(version)s",
    "GITHUB_SOURCE": "https://github.com/%(github_account)s/%(name)s/archive",
    "GNU_FTP_SOURCE": "https://ftp.gnu.org/gnu/%(namelower)s",
    "GNU_SAVANNAH_SOURCE": "https://download-mirror.savannah.gnu.org/releases/%(namelower)s",
    "GNU_SOURCE": "https://ftpmirror.gnu.org/gnu/%(namelower)s",
    "GOOGLECODE_SOURCE": "http://%(namelower)s.googlecode.com/files",
    "LAUNCHPAD_SOURCE": "https://launchpad.net/%(namelower)s/%(version_major_minor)s.x/%(version)s/+download/",
    "PYPI_LOWER_SOURCE": "https://pypi.python.org/packages/source/%(nameletterlower)s/%(namelower)s",
    "PYPI_SOURCE": PYPI_SOURCE,
    "R_SOURCE": "https://cran.r-project.org/src/base/R-%(version_major)s",
    "SOURCEFORGE_SOURCE": "https://download.sourceforge.net/%(namelower)s",
    **{
        f"XORG_{kind.upper()}_SOURCE": f"https://xorg.freedesktop.org/archive/individual/{kind}/"
        for kind in ("data", "lib", "proto", "util", "xcb")
    },
}

ARCHIVE_ENDINGS = ("tar.gz", "tar.xz", "tar.bz2", "tgz", "txz", "tbz2", "tb2", "gtgz", "zip", "tar", "xz", "tar.Z")
ARCHIVE_STEMS = {
    "SOURCE": "%(name)s-%(version)s",
    "SOURCELOWER": "%(namelower)s-%(version)s",
    "VERSION": "%(version)s",
    "V_VERSION": "v%(version)s",
}
WHEEL_TAGS = {"WHL": "py2.py3", "PY2_WHL": "py2", "PY3_WHL": "py3"}
FILE_NAMES = {
    **{
        f"{kind}_{ending.upper().replace('.', '_')}": f"{stem}.{ending}"
        for kind, stem in ARCHIVE_STEMS.items()
        for ending in ARCHIVE_ENDINGS
    },
    **{
        f"{kind}_{wheel}": f"{ARCHIVE_STEMS[kind]}-{tag}-none-any.whl"
        for kind in ("SOURCE", "SOURCELOWER")
        for wheel, tag in WHEEL_TAGS.items()
    },
}

LICENSES = ("GCC", "GCCOld", "GPLv2", "GPLv3", "Libpng", "Unknown", "VeryRestrictive")

FIXED: dict[str, Any] = {
    **URLS,
    **FILE_NAMES,
    **{name: f"License{name}" for name in LICENSES},
    "EXTERNAL_MODULE": EXTERNAL_MODULE,
    "MODULE_LOAD_ENV_HEADERS": "CPP_HEADERS",
    "OS_PKG_IBVERBS_DEV": ("libibverbs-dev", "libibverbs-devel", "rdma-core-devel"),
    "OS_PKG_OPENSSL_BIN": "openssl",
    "OS_PKG_OPENSSL_DEV": ("openssl-devel", "libssl-dev", "libopenssl-devel"),
    "OS_PKG_OPENSSL_LIB": ("libssl", "libopenssl"),
    "OS_PKG_PAM_DEV": ("pam-devel", "libpam0g-dev"),
    "SHLIB_EXT": "so",
    "SYSTEM": {"name": "system", "version": "system"},
}

SHORT_OS_NAMES = {
    "red hat enterprise linux": "RHEL",
    "red hat enterprise linux server": "RHEL",
    "scientific linux": "SL",
    "scientific linux sl": "SL",
    "suse linux enterprise server": "SLES",
}


def architecture() -> str:
    machine = os.uname().machine
    return {"arm64": "aarch64", "amd64": "x86_64"}.get(machine, machine)


@cache
def _os_release() -> dict[str, str]:
    import platform

    try:
        return platform.freedesktop_os_release()
    except OSError:
        return {}


def _os_name() -> str:
    name = _os_release().get("NAME", "UNKNOWN")
    return SHORT_OS_NAMES.get(name.lower(), name)


FROM_HOST: dict[str, Callable[[], str]] = {
    "HOME": lambda: os.path.expanduser("~"),
    "OS_NAME": _os_name,
    "OS_TYPE": lambda: os.uname().sysname,
    "OS_VERSION": lambda: _os_release().get("VERSION", "UNKNOWN"),
    "SYS_PYTHON_VERSION": lambda: sys.version.split()[0],
}
"""Constants that differ between machines or users. So does ARCH, which the reader's caller may choose."""
