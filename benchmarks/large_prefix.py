"""CPU time of the commands that read a whole prefix, to show that it grows linearly.

Run: python benchmarks/large_prefix.py [--keep FOLDER] [SIZE...]

Each prefix has four generations of one toolchain. Its recipes are really planned, and its manifests and module files
are written by the store's own code, but nothing is compiled. One recipe in a hundred is then edited. The second line
is for the same prefix as `eb` would leave it, without manifests.
"""

import argparse
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from hashlib import sha256
from pathlib import Path

from msgspec.structs import replace

from stoker.api.planning import plan_recipes
from stoker.modules.model import AddPath, Module, SetVariable, variable_suffix
from stoker.modules.render import render
from stoker.plan.model import Spec
from stoker.recipe.collection.index import RecipeIndex
from stoker.settings import Settings, settings_under
from stoker.store import formats, layout
from stoker.store.recording import manifest_of

GENERATIONS = ("11.3.0", "12.2.0", "12.3.0", "13.2.0")
PATHS = {"PATH": "bin", "LD_LIBRARY_PATH": "lib", "LIBRARY_PATH": "lib", "CPATH": "include", "XDG_DATA_DIRS": "share"}
COMMANDS = ("outdated", "gc --dry-run", "list", "why p0")
RECIPE = """easyblock = 'ConfigureMake'
name = '{name}'
version = '{version}'
homepage = 'https://example.org/{name}'
description = '''{name} is one of many packages, with a description that is about as long as that of a real one.'''
toolchain = {toolchain}
source_urls = ['https://example.org/download']
sources = [SOURCE_TAR_GZ]
checksums = ['{digest:064x}']
dependencies = {needs}
configopts = '--enable-shared'
sanity_check_paths = {{'files': ['bin/%(name)s'], 'dirs': ['lib']}}
moduleclass = 'lib'
"""


def write_recipes(folder: Path, size: int) -> list[Path]:
    chance, files = random.Random(size), []
    for generation, compiler in enumerate(GENERATIONS):
        version = f"1.{generation}"
        packages = [("GCCcore", compiler, "SYSTEM", compiler, [])]
        for number in range(size // len(GENERATIONS) - 1):
            needs = [(f"p{other}", version) for other in chance.sample(range(number), min(number, 3))]
            toolchain = {"name": "GCCcore", "version": compiler}
            packages.append((f"p{number}", version, toolchain, f"{version}-GCCcore-{compiler}", needs))
        for name, its_version, toolchain, full_version, needs in packages:
            files.append(file := folder / name[0].lower() / name / f"{name}-{full_version}.eb")
            file.parent.mkdir(parents=True, exist_ok=True)
            facts = {"toolchain": toolchain, "needs": needs, "digest": chance.getrandbits(256)}
            file.write_text(RECIPE.format(name=name, version=its_version, **facts))
    return files


def write_install(spec: Spec, settings: Settings) -> None:
    root, suffix = settings.software_dir / spec.module, variable_suffix(spec.recipe.name)
    paths = (AddPath(name, f"{root}/{folder}") for name, folder in PATHS.items())
    module = Module(
        name=spec.module,
        root=str(root),
        loads=tuple(need.module for need in spec.needs),
        changes=(*paths, SetVariable(f"EBROOT{suffix}", str(root)), SetVariable(f"EBVERSION{suffix}", "1")),
        conflict=spec.recipe.name,
        description=spec.recipe.description,
        homepage="https://example.org",
    )
    text, file = render(module, "Lua"), layout.module_root(settings) / f"{spec.module}.lua"
    link = settings.modules_dir / "lib" / f"{spec.module}.lua"
    for folder in (root / layout.RECORDS, file.parent, link.parent):
        folder.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    link.symlink_to(file)
    (root / layout.MODULE_COPY).write_text(text)
    (root / layout.RECORDS / os.path.basename(spec.recipe.path)).write_bytes(
        copy := Path(spec.recipe.path).read_bytes()
    )
    manifest = manifest_of(spec, module, {}, settings)
    manifest = replace(manifest, built=time.time(), recipe_sha256=sha256(copy).hexdigest())
    (root / layout.MANIFEST).write_bytes(formats.encode(manifest))


def make_prefix(folder: Path, size: int) -> None:
    files = write_recipes(folder / "recipes", size)
    settings = settings_under(folder / "prefix", recipes=(folder / "recipes",))
    index, chance = RecipeIndex(settings.recipes, None), random.Random(size)
    for spec in plan_recipes(list(map(index.load, files)), index, settings).steps:
        write_install(replace(spec, requested=chance.random() < 0.5), settings)
    for file in files[50::100]:
        file.write_text(file.read_text() + "buildopts = 'V=1'\n")


def as_by_easybuild(prefix: Path) -> None:
    for file in prefix.glob("modules/all/*/*.lua"):
        file.write_text(file.read_text().replace("Built with stoker", "Built with EasyBuild version 5.4.1"))
    for manifest in prefix.glob(f"software/*/*/{layout.MANIFEST}"):
        manifest.rename(manifest.with_name("easybuild-p-1.log"))


def cpu_seconds(folder: Path, command: str) -> float:
    words = [*command.split(), "--prefix", "prefix", *(["--recipes", "recipes"] if command == "outdated" else [])]
    with tempfile.TemporaryDirectory() as empty_cache:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        env = os.environ | {"XDG_CACHE_HOME": empty_cache}
        subprocess.run([sys.executable, "-m", "stoker", *words], cwd=folder, env=env, check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def report(folder: Path, size: int, maker: str) -> None:
    times = (f"{command} {min(cpu_seconds(folder, command) for _ in range(2)):.2f} s" for command in COMMANDS)
    print(f"{size:6} modules by {maker:6}: {', '.join(times)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("sizes", nargs="*", type=int, default=[5_000, 10_000, 20_000])
    parser.add_argument("--keep", type=Path, help="make the prefixes there, use them again, and leave out eb's")
    arguments = parser.parse_args()
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            folder = (arguments.keep or Path(scratch)).absolute() / str(size)
            if not folder.exists():
                make_prefix(folder, size)
            report(folder, size, "stoker")
            if not arguments.keep:
                as_by_easybuild(folder / "prefix")
                report(folder, size, "eb")
