"""The module tree that `eb` sees. It is one of links, so that `eb`'s module appears only with stoker's commit."""

import re
from pathlib import Path

from stoker.actions import Actions, Find, Link, MakeDir, Probe, Read, Write
from stoker.builders.context import BuildContext, Loaded
from stoker.naming import PackageId
from stoker.store.prefix import Store

_OPENS = re.compile(r"MODULEPATH|\bmodule\s+use\b")


def make_view(context: BuildContext, view: Path) -> Actions:
    """`eb` writes to the package's own folder of modules, so that one holds copies."""
    store, gcc = Store.for_steps(context.settings, context.spec), context.loaded.get("GCC")
    stand_in = gcc if gcc and gcc.is_host else None
    real, own = store.tree.root, Path(store.scheme.module_file(PackageId.of(context.spec.module)))
    of_gcc = Path(store.scheme.module_file(PackageId.of(stand_in.module))) if stand_in else own
    copied = {own.parent, of_gcc.parent}
    if store.scheme.is_hierarchical:  # `eb` follows the levels by their paths, so those must lead into the view
        packages = (PackageId.of(each.module) for each in context.loaded.values() if store.tree.file(each.module))
        copied |= {Path(store.scheme.module_file(package)).parent for package in packages}
    above = {parent for folder in copied for parent in folder.parents}
    for folder in sorted(above):
        for entry in (yield Find("*", real / folder)):
            if folder / entry.name not in copied | above:
                yield Link(view / folder / entry.name, str(entry))
    yield MakeDir(view / own.parent)
    is_kept = context.spec.mode in ("skip", "sanity-check-only")
    for folder in sorted(copied):
        for file in (yield Find("*", real / folder, "file")) + (yield Find(".*", real / folder, "file")):
            if is_kept or folder / file.name.removesuffix(".lua") != own:
                yield Write(view / folder / file.name, in_other_tree((yield Read(file)) or "", real, view), quiet=True)
    if stand_in:
        yield from _complete_stand_in(context, stand_in, view / of_gcc)


def in_other_tree(text: str, old: Path, new: Path) -> str:
    """A module file, with the levels that it opens."""
    lines = text.splitlines(keepends=True)
    return "".join(line.replace(f"{old}/", f"{new}/") if _OPENS.search(line) else line for line in lines)


def _complete_stand_in(context: BuildContext, gcc: Loaded, module_file: Path) -> Actions:
    """`eb` wants the parts of the toolchain GCC, for which its stand-in has no modules."""
    binutils = yield Probe(r"ld --version | grep -Eo '[0-9]+\.[0-9]+' | head -n 1", "2.40")
    variables: dict[str, object] = {}
    for name, version in (("GCCcore", gcc.version), ("binutils", binutils or "0")):
        if name not in context.loaded:
            variables |= {f"EBROOT{name.upper()}": gcc.root, f"EBVERSION{name.upper()}": version}
    for suffix, form in ((".lua", 'setenv("{}", "{}")\n'), ("", "setenv {} {}\n")):
        for file in (yield Find(module_file.name + suffix, module_file.parent, "file")):
            yield Write(file, "".join(form.format(*item) for item in variables.items()), append=True)
