"""Small installs, made through the store's own interface."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from stoker.cli.main import main
from stoker.modules.model import AddPath, Module, SetVariable, variable_suffix
from stoker.plan.model import Need, Spec, Support
from stoker.recipe.model import SYSTEM, Part, Recipe
from stoker.settings import settings_under
from stoker.store.commit.easybuild_locks import lock_folders
from stoker.store.commit.locks import locked
from stoker.store.commit.transaction import Transaction
from stoker.store.prefix import Store
from stoker.store.recording import make_manifest
from stoker.system.lock import refuse_to_wait

LUA_BY_EASYBUILD = """\
local root = "{root}"
{loads}
prepend_path("PATH", pathJoin(root, "bin"))
setenv("EBROOT{suffix}", root)
-- Built with EasyBuild version 5.4.1
"""


def store_at(prefix, **choices):
    return Store(settings_under(Path(prefix), **choices))


def need(module, **options):
    name, version = module.split("/")
    return Need(name, version.lstrip("."), module, **options)


def spec_of(module, key="one", needs=(), recipe_path="absent.eb", extensions=(), requested=True, host=None, **part):
    name, version = module.split("/")
    package = Part(name=name, version=version.lstrip("."), easyblock="Bundle", parameters={}, templates={}, **part)
    return Spec(
        recipe=Recipe(path=str(recipe_path), package=package, toolchain=SYSTEM, extensions=extensions),
        module=module,
        needs=tuple(need(item) if isinstance(item, str) else item for item in needs),
        key=key,
        state="build",
        support=Support("native"),
        to_build=True,
        requested=requested,
        host=host,
    )


def module_of(store, spec, **fields):
    root = str(store.install_dir(spec.module))
    changes = (
        AddPath("PATH", f"{root}/bin"),
        SetVariable(f"EBROOT{variable_suffix(spec.recipe.name)}", root),
        SetVariable("EDITION", spec.key),
    )
    loads = tuple(item.module for item in spec.needs if not item.build_only)
    return Module(name=spec.module, root=root, **{"changes": changes, "loads": loads, "module_class": "lib", **fields})


def write_files(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(os.fsencode(content))
        if name.startswith("bin/"):
            (root / name).chmod(0o700)


def install(store, module, key="one", *, staged=True, fill=None, fields=None, **spec_options):
    """By default the install has two files, which both hold the key."""
    spec = spec_of(module, key, **spec_options)
    data = module_of(store, spec, **(fields or {}))
    with locked(store, module, refuse_to_wait):
        transaction = Transaction(store, module, staged)
        try:
            folder = transaction.begin()
            if fill:
                fill(folder)
            else:
                write_files(folder, {"bin/tool": f"#!/bin/sh\necho {key}\n", "edition": key})
            patches = [(p.file, Path(p.file.recipe_dir, p.file.filename)) for p in spec.recipe.package.patches]
            transaction.commit(make_manifest(spec, data, folder, store.settings, seconds=1, fetched=patches), data)
        except BaseException:
            transaction.roll_back()
            raise
    return spec


def install_as_easybuild(store, module, loads=(), key="eb"):
    place = store.place(module)
    write_files(place.install_dir, {"bin/tool": f"#!/bin/sh\necho {key}\n", "edition": key, "easybuild/x.log": "log"})
    text = LUA_BY_EASYBUILD.format(
        root=place.install_dir,
        suffix=variable_suffix(place.name),
        loads="\n".join(f'depends_on("{name}")' for name in loads),
    )
    write_files(place.module_folder, {place.module_file(".lua").name: text})


def tree(root):
    """Every path below a folder, less the folders that stay once any lock was taken."""
    paths = (str(path.relative_to(root)) for path in Path(root).rglob("*"))
    permanent = {"software", "software/.locks", "software/.stoker", "modules", "modules/all", "modules/lib"}
    return sorted(set(paths) - permanent)


def compile_c(output, source, *options):
    """A library if the name has .so in it, which is then its SONAME; else a program."""
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    output.parent.mkdir(parents=True, exist_ok=True)
    shared = ["-shared", "-fPIC", f"-Wl,-soname,{output.name}"] if ".so" in output.name else []
    command = ["cc", *shared, "-o", output, "-xc", "-", "-xnone", "-Wl,--no-as-needed", *options]
    subprocess.run(list(map(str, command)), input=source, text=True, check=True)
    return output


def output_of(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True, **options).stdout.strip()


def call(capsys, *words):
    """Run a command in this process, which spares the start-up. Gives the exit status, the output and the errors."""
    capsys.readouterr()
    status = main(list(map(str, words)))
    return status, *capsys.readouterr()


def easybuild_lock(store, module):
    return lock_folders(store.settings, module)[0]
