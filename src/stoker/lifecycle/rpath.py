"""Put the wrappers that add an RPATH in the way of every link of a build."""

from collections.abc import Iterable
from pathlib import Path

from stoker.actions import Actions, Asking, Probe, SetEnv, Write
from stoker.builders.context import BuildContext
from stoker.builders.helpers import wrapper_dir
from stoker.builders.run_path import run_path
from stoker.toolchains.compilers import Compiler
from stoker.toolchains.wrappers import LINKERS, compiler_wrapper, linker_wrapper


def wrap_linkers(context: BuildContext, compiler: Compiler, library_dirs: Iterable[str]) -> Actions:
    folder, path = wrapper_dir(context), run_path(context, library_dirs)
    # A build with several iterations comes here again, and a wrapper must not find itself.
    plain = {
        name: ":".join(entry for entry in context.env[name].split(":") if entry != str(folder))
        for name in ("PATH", "COMPILER_PATH")
        if name in context.env
    }
    programs, own_linker = yield from _find_programs(compiler, plain)
    if own_linker:
        programs["ld"] = own_linker
    for name in filter(programs.__contains__, LINKERS):
        yield Write(folder / name, linker_wrapper(programs[name], path), executable=True, quiet=True)
    searched = ("PATH", "COMPILER_PATH") if own_linker else ("PATH",)
    yield SetEnv({name: ":".join(filter(None, (str(folder), plain.get(name)))) for name in searched})

    wrappers = {}
    # A gcc that was configured with --with-ld can't be led elsewhere.
    if not compiler.linker_query or (own_linker and (yield Probe(compiler.linker_query, None)) != str(folder / "ld")):
        wrappers = {name: compiler_wrapper(programs[name], path) for name in compiler.drivers if name in programs}
    elif "cc" in programs and (context.spec.recipe.name == "Rust" or "Rust" in context.loaded):
        wrappers = {"cc": compiler_wrapper(programs["cc"], path, only_with="-fuse-ld=lld")}  # Rust brings its own
    for name, text in wrappers.items():
        yield Write(folder / name, text, executable=True, quiet=True)


def _find_programs(compiler: Compiler, env: dict[str, str]) -> Asking[tuple[dict[str, str], str | None]]:
    """The linkers and compilers on PATH by name, and the linker that the compiler prefers to those, if it has one."""
    names = " ".join((*LINKERS, *compiler.drivers, *(() if "cc" in compiler.drivers else ("cc",))))
    command = f'type -P {names}; echo "=$({compiler.linker_query or "true"} 2>/dev/null)"'
    answer: str | None = yield Probe(command, "/usr/bin/ld\n=ld", env=env)
    *found, linker = (answer or "=").splitlines()
    return {Path(program).name: program for program in found}, linker[1:] if linker.startswith("=/") else None
