"""The module tree that `eb` sees. It is one of links, so that `eb`'s module appears only with stoker's commit."""

from pathlib import Path

from stoker.actions import Actions, Find, Link, MakeDir, Probe, Read, Write
from stoker.builders.context import BuildContext, Loaded
from stoker.naming import PackageId


def make_view(context: BuildContext, view: Path) -> Actions:
    """`eb` writes to the package's own folder of modules, so that one holds copies."""
    real = context.settings.modules_dir / "all"
    package = PackageId.of(context.spec.module)
    gcc = context.loaded.get("GCC")
    copied = {package.name, gcc.name} if gcc and gcc.is_host else {package.name}
    for folder in (yield Find("*", real)):
        if folder.name not in copied:
            yield Link(view / folder.name, str(folder))
    yield MakeDir(view / package.name)
    is_kept = context.spec.mode in ("skip", "sanity-check-only")
    for name in sorted(copied):
        for file in (yield Find("*", real / name, "file")) + (yield Find(".*", real / name, "file")):
            is_own = (name, file.name.removesuffix(".lua")) == (package.name, package.dotted_version)
            if is_kept or not is_own:
                yield Write(view / name / file.name, (yield Read(file)) or "", quiet=True)
    if gcc and gcc.is_host:
        yield from _complete_stand_in(context, gcc, view)


def _complete_stand_in(context: BuildContext, gcc: Loaded, view: Path) -> Actions:
    """`eb` wants the parts of the toolchain GCC, for which its stand-in has no modules."""
    binutils = yield Probe(r"ld --version | grep -Eo '[0-9]+\.[0-9]+' | head -n 1", "2.40")
    variables: dict[str, object] = {}
    for name, version in (("GCCcore", gcc.version), ("binutils", binutils or "0")):
        if name not in context.loaded:
            variables |= {f"EBROOT{name.upper()}": gcc.root, f"EBVERSION{name.upper()}": version}
    for suffix, form in ((".lua", 'setenv("{}", "{}")\n'), ("", "setenv {} {}\n")):
        for file in (yield Find(gcc.module + suffix, view, "file")):
            yield Write(file, "".join(form.format(*item) for item in variables.items()), append=True)
