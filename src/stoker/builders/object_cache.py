"""Keep compiled files between builds, with ccache and Bazel's disk cache."""

from collections.abc import Container
from pathlib import Path

from stoker.actions import Actions, Link, MakeDir, Probe, SetEnv, Write
from stoker.builders.context import BuildContext
from stoker.errors import StokerError
from stoker.plan.ingredients import NEEDS, Kind, key_of
from stoker.recipe.easyblocks import is_a

COMPILERS = ("gcc", "g++", "cc", "c++", "clang", "clang++", "icx", "icpx", "nvcc")
_OF_THE_COMPILER = {Kind.TOOLCHAIN, Kind.CPU}


def use_ccache(context: BuildContext) -> Actions:
    """ccache hashes the source, headers and flags. It sees only the compiler's driver, so it gets the key too."""
    if not (folder := context.settings.object_cache) or "Bazel" in context.loaded:
        return
    if not (ccache := (yield Probe("command -v ccache", placeholder="/usr/bin/ccache"))):
        raise StokerError("--use-ccache: there is no ccache in /usr/bin or /usr/local/bin", hint="install it")
    shims, identity = context.scratch_dir / "ccache", context.scratch_dir / "compiler-key"
    yield Write(identity, _key(context, _OF_THE_COMPILER), quiet=True)
    values = {"CCACHE_DIR": str(folder), "CCACHE_COMPILERCHECK": "content", "CCACHE_EXTRAFILES": str(identity)}
    values |= {"CCACHE_CONFIGPATH": "/dev/null", "CCACHE_TEMPDIR": str(context.scratch_dir)}  # no `sloppiness` gets in
    package = context.spec.recipe.package
    if is_a(package.easyblock, "CMakeMake"):  # it writes the compiler's path into what it installs
        yield SetEnv(values | {f"CMAKE_{language}_COMPILER_LAUNCHER": ccache for language in ("C", "CXX", "CUDA")})
        return
    yield MakeDir(shims)
    path = [entry for entry in context.env["PATH"].split(":") if entry != str(shims)]
    present = yield Probe(
        f"PATH=$WITHOUT; command -v {' '.join(COMPILERS)} || true", placeholder="gcc", env={"WITHOUT": ":".join(path)}
    )
    for compiler in (present or "").splitlines():
        yield Link(shims / Path(compiler).name, ccache)
    yield SetEnv({**values, "PATH": ":".join([str(shims), *path])})


def bazel_cache(context: BuildContext) -> Path | None:
    """Bazel doesn't watch the compiler or the headers outside its workspace, so each set of them has a cache."""
    folder = context.settings.object_cache
    return folder and folder / "bazel" / _key(context, {*NEEDS, Kind.CPU, Kind.OPTION})[:16]


def _key(context: BuildContext, kinds: Container[Kind]) -> str:
    return key_of(tuple(each for each in context.spec.ingredients if each.kind in kinds))
