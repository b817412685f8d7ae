"""What is done to an install once its files are in place."""

from stoker.actions import Actions, ApplyPatch, Link, Note, Substitute
from stoker.builders.base import Builder
from stoker.builders.helpers import as_list, exists, matches


def finish_package(package: Builder) -> Actions:
    yield from _link_lib_folders(package)
    yield from package.post_install()
    yield from _run_commands(package)
    if package.context.spec.host is None:
        for patch in package.context.spec.recipe.post_install_patches:
            yield ApplyPatch(patch, package.install_dir)
    for message in package.option("postinstallmsgs"):
        yield Note(message, warning=True)
    yield from _fix_shebangs(package)
    yield from _link_lib_folders(package)  # the commands may have made the first of them


def finish_extension(extension: Builder) -> Actions:
    yield from extension.post_install()
    yield from _run_commands(extension)
    if any(name.endswith("_shebang_for") for name in extension.part.parameters):
        yield from _fix_shebangs(extension)


def _run_commands(builder: Builder) -> Actions:
    for command in builder.option("postinstallcmds"):
        yield builder.run(command)


def _link_lib_folders(package: Builder) -> Actions:
    """GCC searches every lib64, the system's too, before any lib; and some programs only know one of the names."""
    for present, absent in (("lib", "lib64"), ("lib64", "lib")):
        there = yield from exists(package.install_dir / present, "dir")
        if there and not (yield from exists(package.install_dir / absent)):
            yield Link(package.install_dir / absent, present)


def _fix_shebangs(builder: Builder) -> Actions:
    for language in ("bash", "perl", "python"):
        # A script without a first line gets one. Binary files, and scripts in other languages, stay as they are.
        first_line = rf"\A(?![^\0]{{0,4096}}\0)(?:#!.*[/ ]{language}.*\n?|(?!#!))"
        for pattern in as_list(builder.option(f"fix_{language}_shebang_for")):
            for script in (yield from matches(pattern, builder.install_dir, "file", guess=True)):
                yield Substitute(script, ((first_line, f"#!/usr/bin/env {language}\n"),))
