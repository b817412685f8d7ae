"""One row of a table: lay it out, and have each tool build it in the same folder."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import msgspec

from stoker.recipe.collection.index import default_collection
from stoker.recipe.reading.reader import read_recipe
from stoker.toolchains.mpi import OPEN_MPI
from twin import observed, stand_ins
from twin.derived import derive_recipe
from twin.downloads import fetch
from twin.imitation import Recorder, answering_version, imitated_sources
from twin.observed import Observed, Spelling
from twin.shell import TwinError, digest, run

PROGRAMS = Path(__file__).parents[1] / "programs"
PLAIN = {"PATH": "/usr/bin:/bin:/usr/sbin", "LANG": "C.UTF-8"}
WITHOUT_NETWORK = ["unshare", "--net", *["--map-root-user"] * bool(os.getuid())]
WITHOUT_NETWORK += ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
RECORDING_RECIPE = """easyblock = 'Bundle'
name = 'recording'
version = '1'
homepage = 'https://example.org'
description = 'Programs that record their calls'
toolchain = SYSTEM
"""


class Row:
    def __init__(self, row: dict[str, Any], hosts: dict[str, Any], folder: Path, shared: Path) -> None:
        self.row, self.hosts, self.folder, self.shared = row, hosts | row.get("host", {}), folder, shared
        self.level, self.work, self.recorder = row["level"], folder / "work", Recorder(folder)
        self.options = [*row.get("options", [])]
        self.stop = [f"--stop={row.get('stop', 'configure')}"] if self.level == "configured" else []
        self.modules: dict[str, str] = {}
        self.left_out: list[str] = []
        for name in ("recipes", "sources"):
            shutil.rmtree(folder / name, ignore_errors=True)
            (folder / name).mkdir(parents=True)
        self.recipe_file = self._write_recipe()
        self.recipe = read_recipe(self.recipe_file)
        self.install = self.work / "software" / self.recipe.module
        self._write_stand_ins()

    def _write_recipe(self) -> Path:
        row, recipes = self.row, self.folder / "recipes"
        for source in row.get("sources", ()):
            (self.folder / "sources" / source["file"]).symlink_to(fetch(source, self.shared))
        with tempfile.TemporaryDirectory() as scratch:
            imitated = imitated_sources(row, derive_recipe(row | {"changes": ""}, Path(scratch)))
            for name, content in imitated.items():
                self.recorder.write_source(content, self.folder / "sources" / name)
            if self.level == "imitated":
                row = row | {"sources": [{"file": name} for name in imitated if name not in row.get("unlisted", ())]}
            has_dependencies = "dependencies" in read_recipe(derive_recipe(row, Path(scratch))).lines
        if not row.get("programs"):
            return derive_recipe(row, recipes)
        (recipes / "recording-1.eb").write_text(RECORDING_RECIPE)
        programs = {
            f"bin/{name}": f"#record\n{answering_version(name, script)}" for name, script in row["programs"].items()
        }
        self.hosts["recording"] = {"files": programs}
        others = "*dependencies, " * has_dependencies
        return derive_recipe(row, recipes, f"\ndependencies = [{others}('recording', '1', '', SYSTEM)]\n")

    def _write_stand_ins(self) -> None:
        """A real build goes without a dependency that the host doesn't give. An imitation gets an empty folder."""
        plan = self._stoker("plan", "--json", "--prefix", self.folder / "nothing")
        needed = stand_ins.needed_modules(json.loads(plan)["steps"])
        unknown = {stand_in.recipe.name for stand_in in needed} - self.hosts.keys()
        toolchains = {stand_in.recipe.toolchain.name for stand_in in needed} | {self.recipe.toolchain.name}
        self.left_out = sorted(
            {*self.row.get("without", ()), *(() if self.level == "imitated" else unknown - toolchains)}
        )
        for stand_in in needed:
            if stand_in.recipe.name not in self.left_out:
                entry = self.hosts.get(stand_in.recipe.name, {})
                stand_in.loads = [module for module in stand_in.loads if module.split("/")[0] not in self.left_out]
                root = stand_ins.root_for(stand_in, entry, self.shared, self.recorder)
                self.modules[stand_in.module] = stand_ins.module_text(stand_in, entry, root)
        if self.left_out:
            self.options.append(f"--filter-deps={','.join(self.left_out)}")

    def _stoker(self, command: str, *options: object) -> str:
        places = ["--recipes", self.folder / "recipes", "--recipes", default_collection()]
        # --offline refuses a builder that must download. Its imitation downloads nothing.
        places += ["--sources", self.folder / "sources", *["--offline"] * (not self.row.get("would_download"))]
        env = self._environment() | {"XDG_CACHE_HOME": str(self.shared / "cache")}  # for the index of recipes
        cut_off = WITHOUT_NETWORK if self.row.get("would_download") else []
        return run(*cut_off, shutil.which("stoker"), command, self.recipe_file, *places, *options, env=env)

    def _environment(self) -> dict[str, str]:
        return PLAIN | {"HOME": str(self.work / "home")} | self.row.get("variables", {})

    def _start_afresh(self) -> None:
        for folder in (self.work, self.recorder.records):
            shutil.rmtree(folder, ignore_errors=True)
        for folder in (self.work / "home", self.work / "tmp", self.recorder.records):
            folder.mkdir(parents=True)
        for module, text in self.modules.items():
            file = self.work / "modules/all" / f"{module}.lua"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)

    def _stoker_build(self, *more: str) -> str:
        options = [*self.options, "--jobs=2", "--no-dependencies", "--ignore-osdeps", "--keep-build-dir"]
        options += ["--tmpdir", str(self.work / "tmp"), "--allow-write", str(self.recorder.records)]
        options += [f"--allow-write={self.shared / 'ccache'}"] if self.row.get("ccache") else []
        options += [f"--keep-env={name}" for name in self.row.get("keep_env", ())]
        return self._stoker("build", "--prefix", self.work, *options, *more)

    def prepare_recorder(self) -> None:
        """An imitation installs what stoker's dry run expects, so eb fails if it expects more."""
        self._start_afresh()
        expected = re.findall(r"(?m)^expect (\w+) (.*)", self._stoker_build("--dry-run"))
        paths = [names.split(" or ")[0] + ("" if kind == "file" else "/") for kind, names in expected]
        self.installs = [*self.row.get("installs", paths), *self.row.get("also_installs", ())]
        self.recorder.prepare(self.install, self.installs)

    def by_eb(self, eb: str) -> Observed:
        """It is kept for as long as the row and its stand-ins stay as they are."""
        inputs = {key: value for key, value in self.row.items() if key not in ("use", "differences", "about")}
        kept = self.folder / f"eb-{digest(inputs, self.modules, self.installs)}.json"
        if not kept.exists():
            self._start_afresh()
            options = [f"--prefix={self.work}", f"--sourcepath={self.folder / 'sources'}", "--parallel=2"]
            options += [f"--robot-paths={self.folder / 'recipes'}:{default_collection()}", "--disable-robot"]
            options += [f"--sourcepath-data={self.folder / 'sources'}"]
            options += [f"--tmpdir={self.work / 'tmp'}", "--disable-cleanup-builddir", "--ignore-osdeps", "--trace"]
            options += ["--allow-use-as-root-and-accept-consequences"]
            command = [*WITHOUT_NETWORK, eb]
            env = self._environment() | {"PATH": f"{Path(observed.LMOD).parent}:{PLAIN['PATH']}"}
            env["EB_PYTHON"] = str(Path(eb).with_name("python"))
            try:
                output = run(*command, self.recipe_file, *options, *self.options, *self.stop, env=env)
            except TwinError as error:
                raise TwinError(f"eb {error}") from None
            (self.folder / "eb.txt").write_text(output)
            checked = re.findall(r"(?m)^ *>> (?:file|\(non-empty\) directory) (.*) found: OK", output)
            build = next((self.work / "build").glob("*/*/*"), None)
            seen = self._observe(build, [re.findall(r"'(.*?)'", names) for names in checked])
            shutil.rmtree(self.folder / "eb", ignore_errors=True)
            self.work.rename(self.folder / "eb")
            kept.write_bytes(msgspec.json.encode(seen))
        return self._spelled(msgspec.json.decode(kept.read_bytes(), type=Observed))

    def by_stoker(self) -> Observed:
        self._start_afresh()
        self._stoker_build(*self.stop)
        log = "".join(file.read_text(errors="replace") for file in (self.work / "logs").rglob("*.log"))
        checked = [names.split(" or ") for names in re.findall(r"(?m)^expect \w+ (.*)", log)]
        return self._spelled(self._observe(next((self.work / "build").glob("*/build"), None), checked))

    def _spelled(self, seen: Observed) -> Observed:
        return Spelling(self.work, self.install, seen.build).of(seen)

    def _observe(self, build: Path | None, checked: list[list[str]]) -> Observed:
        install = next(self.work.glob("build/*/partial-install"), self.install)  # where stoker leaves one at --stop
        installed = [(f"$INSTALL/{name}", path) for name, path in observed.files_in(install)]
        left = [(f"$BUILD/{name}", path) for name, path in observed.files_in(build)] if build else []
        patterns = self.row.get("compare", ["*"] if self.level == "imitated" else [])
        compared = [(name, path) for name, path in installed + left if any(map(path.match, patterns))]
        if self.level == "configured" and not compared:
            raise TwinError(f"no file matches compare = {patterns}")
        facts = list(observed.content_facts(compared))
        if self.level != "configured":
            facts += observed.install_facts(self.install)
            facts += observed.module_facts(self.work / "modules/all", self.recipe.module)
            facts += [f"sanity {' or '.join(sorted({_without_64(n) for n in names}))}" for names in checked]
        return Observed(facts, list(observed.recorded_calls(self.recorder.records)), str(build or self.work / "build"))

    def use(self) -> None:
        """Run the row's script with stoker's module loaded."""
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copytree(PROGRAMS, scratch, dirs_exist_ok=True)
            script = f'eval "$({observed.LMOD} bash load "$0")"\nset -eo pipefail\n{self.row["use"]}'
            env = PLAIN | {"HOME": scratch, "MODULEPATH": str(self.work / "modules/all"), "LMOD_IGNORE_CACHE": "yes"}
            run("bash", "-c", script, self.recipe.module, cwd=scratch, env=env | OPEN_MPI.test_environment)


def _without_64(path: str) -> str:
    return re.sub(r"^lib64\b", "lib", path)
