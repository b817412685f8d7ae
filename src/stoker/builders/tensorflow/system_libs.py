"""Which third-party code TensorFlow takes from the stack instead of building its own copy: TF_SYSTEM_LIBS."""

import re

from msgspec import Struct

from stoker.builders import Asking, Builder, Loaded, Read, as_list, at_least
from stoker.builders.python.interpreter import Interpreter
from stoker.builders.tensorflow.python_packages import importable

_LIST_OF_NAMES = "third_party/systemlibs/syslibs_configure.bzl"


class SystemLib(Struct, frozen=True):
    name: str  # TensorFlow's
    dependency: str = ""  # the recipe must name it
    header: str = ""
    library: str = ""  # as after -l
    program: str = ""
    module: str = ""  # Python must find it
    package: str = ""  # that holds the module, if it has another name
    provider: str = ""  # that holds the header and the library, if the dependency only loads it
    since: str = "0"  # versions of TensorFlow
    before: str = "99"


TABLE = (
    SystemLib("com_google_absl", "Abseil", "absl/base/config.h", "absl_base", since="2.9"),
    SystemLib("curl", "cURL", "curl/curl.h", "curl"),
    # TensorFlow's own BoringSSL has the same symbols as the OpenSSL that cURL brings along.
    SystemLib("boringssl", "cURL", "openssl/ssl.h", "ssl", provider="OpenSSL"),
    SystemLib("double_conversion", "double-conversion", "double-conversion/double-conversion.h", "double-conversion"),
    SystemLib("flatbuffers", "flatbuffers", "flatbuffers/flatbuffers.h", "flatbuffers", "flatc", "flatbuffers"),
    SystemLib("gif", "giflib", "gif_lib.h", "gif"),
    SystemLib("hwloc", "hwloc", "hwloc.h", "hwloc"),
    SystemLib("icu", "ICU", "unicode/uvernum.h", "icuuc"),
    SystemLib("jsoncpp_git", "JsonCpp", "json/json.h", "jsoncpp"),
    SystemLib("libjpeg_turbo", "libjpeg-turbo", "jpeglib.h", "jpeg"),
    SystemLib("png", "libpng", "png.h", "png"),
    SystemLib("lmdb", "LMDB", "lmdb.h", "lmdb", before="2.13"),
    SystemLib("nasm", "NASM", program="nasm"),
    SystemLib("nsync", "nsync", "nsync.h", "nsync_cpp"),
    SystemLib(
        "com_google_protobuf", "protobuf", "google/protobuf/port.h", "protobuf", "protoc", "google.protobuf", "protobuf"
    ),
    SystemLib("pybind11", "pybind11", "pybind11/pybind11.h"),
    SystemLib("snappy", "snappy", "snappy.h", "snappy"),
    SystemLib("org_sqlite", "SQLite", "sqlite3.h", "sqlite3"),
    SystemLib("zlib", "zlib", "zlib.h", "z"),
    SystemLib("absl_py", module="absl", package="absl-py"),
    SystemLib("astor_archive", module="astor"),
    SystemLib("astunparse_archive", module="astunparse"),
    SystemLib("cython", module="cython"),
    SystemLib("dill_archive", module="dill"),
    SystemLib("enum34_archive", before="2.8"),  # part of Python 3
    SystemLib("functools32_archive"),  # likewise
    SystemLib("gast_archive", module="gast"),
    SystemLib("opt_einsum_archive", module="opt_einsum", package="opt-einsum", before="2.15"),
    SystemLib("pasta", module="pasta", package="google-pasta"),
    SystemLib("six_archive", module="six"),
    SystemLib("tblib_archive", module="tblib"),
    SystemLib("termcolor_archive", module="termcolor"),
    SystemLib("typing_extensions_archive", module="typing_extensions", package="typing-extensions"),
    SystemLib("wrapt", module="wrapt"),
)


def choose(builder: Builder, python: Interpreter) -> Asking[list[SystemLib]]:
    """Only a dependency that the recipe itself names counts: one that another loads may be of a wrong version."""
    known = yield from _known_to_source(builder)
    named = {"", *(package.name for package in builder.context.loaded.values() if package.direct)}
    current = [
        lib for lib in TABLE if at_least(builder.version, lib.since) and not at_least(builder.version, lib.before)
    ]
    offered = [lib for lib in current if lib.dependency in named and (known is None or lib.name in known)]
    modules = {lib.module: lib.package or lib.module for lib in offered if lib.module}
    found = yield from importable(builder, python, modules)
    return [lib for lib in offered if not lib.module or lib.module in found]


def _known_to_source(builder: Builder) -> Asking[set[str] | None]:
    """TensorFlow refuses a name that it doesn't know, and each release drops some."""
    listing = re.search(r"VALID_LIBS = \[(.*?)\]", (yield Read(builder.start_dir / _LIST_OF_NAMES)) or "", re.DOTALL)
    return set(re.findall(r'"(\w+)"', listing[1])) if listing else None


def provider_of(builder: Builder, lib: SystemLib) -> Loaded | None:
    return builder.dependency(lib.provider or lib.dependency)


def search_paths(builder: Builder, libs: list[SystemLib]) -> dict[str, str]:
    """Those of the chosen alone. Any other protobuf or Abseil on CPATH would shadow TensorFlow's own copy."""
    roots = dict.fromkeys(provider.root for lib in libs if (provider := provider_of(builder, lib)))
    unwanted = as_list(builder.option("path_filter"))
    paths = {}
    for variable, folders in {"CPATH": ("include",), "LIBRARY_PATH": ("lib", "lib64")}.items():
        entries = (str(root / folder) for root in roots for folder in folders)
        paths[variable] = ":".join(entry for entry in entries if not any(text in entry for text in unwanted))
    return paths
