"""What is done to an install once its files are in place."""

from pathlib import Path

from stoker.actions import Actions, ApplyPatch, Asking, FixShebangs, Link, Note
from stoker.builders.base import Builder
from stoker.builders.helpers import as_list, exists


def finish_package(package: Builder) -> Actions:
    yield from _link_lib_folders(package)
    yield from _finish(package)
    yield from _fix_shebangs(package)
    yield from _link_lib_folders(package)  # the commands may have made the first of them


def finish_extension(extension: Builder) -> Actions:
    yield from _finish(extension)
    if any(name.endswith("_shebang_for") for name in extension.part.parameters):
        yield from _fix_shebangs(extension)


def _finish(builder: Builder) -> Actions:
    yield from builder.post_install()
    for command in builder.option("postinstallcmds"):
        yield builder.run(command)
    for patch in builder.context.spec.recipe.patches_after(builder.part):
        yield ApplyPatch(patch, builder.install_dir)
    for message in builder.option("postinstallmsgs"):
        yield Note(message, warning=True)


def _link_lib_folders(package: Builder) -> Actions:
    """GCC searches every lib64, the system's too, before any lib; and some programs only know one of the names."""
    settings = package.context.settings
    for present, absent in (("lib", "lib64"), ("lib64", "lib")):
        wanted = settings.lib64_lib_symlink if absent == "lib64" else settings.lib_lib64_symlink
        there = wanted and (yield from exists(package.install_dir / present, "dir"))
        if there and not (yield from exists(package.install_dir / absent)):
            yield Link(package.install_dir / absent, present)


def _fix_shebangs(builder: Builder) -> Actions:
    for language in ("bash", "perl", "python"):
        for pattern in as_list(builder.option(f"fix_{language}_shebang_for")):
            yield FixShebangs(builder.install_dir, pattern, language, (yield from _env_command(builder)))


def _env_command(builder: Builder) -> Asking[str]:
    settings = builder.context.settings
    command = settings.env_for_shebang
    if settings.sysroot and not command.startswith(f"{settings.sysroot}/"):
        command = str(settings.sysroot / command.lstrip("/"))
    program = command.partition(" ")[0]
    if program != "/usr/bin/env" and not builder.context.dry_run and not (yield from exists(Path(program))):
        raise builder.error(f"scripts would start with {program}, which does not exist", hint="see --env-for-shebang")
    return command
