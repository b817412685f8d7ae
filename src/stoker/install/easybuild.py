"""Hand one package to an installed `eb`, as phases of actions like any builder's."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from stoker.actions import CORES, Actions, Copy, Find, Link, MakeDir, Probe, Read, Remove, Run, Write
from stoker.builders.context import BuildContext, Loaded
from stoker.errors import StokerError
from stoker.execute.log import scrub
from stoker.install import eb_guard
from stoker.lifecycle.build import PhaseWork
from stoker.modules.model import Module
from stoker.modules.render import file_suffix
from stoker.naming import PackageId
from stoker.phases import Phase
from stoker.settings import Settings
from stoker.store.layout import RECORDS
from stoker.system.files import walk
from stoker.system.secrets import Secrets

# The site's configuration can't be overridden with an empty list, but `eb` passes over a file of this name.
NO_EASYBLOCKS = Path(__file__).with_name("__init__.py")


def _joined(option: str, values: tuple[object, ...], separator: str = ",") -> list[str]:
    return [f"--{option}={separator.join(map(str, values))}"] if values else []


def _switch(option: str, on: bool) -> str:
    """Said either way, or the site's configuration would have the last word."""
    return f"--{option}" if on else f"--disable-{option}"


def shared_options(settings: Settings) -> list[str]:
    """stoker's settings in EasyBuild's words. Permissions are left out, as the commit applies them."""
    return [
        f"--module-syntax={settings.module_syntax}",
        _switch("rpath", settings.rpath),
        *_joined("optarch", (settings.optarch,) if settings.optarch else ()),
        *_joined("filter-deps", settings.filter_deps),
        *_joined("hide-deps", settings.hide_deps),
        *_joined("hide-toolchains", settings.hide_deps),
        *_joined("filter-env-vars", settings.filter_env_vars),
        *_joined("accept-eula-for", settings.accept_eula_for),
        *_joined("external-modules-metadata", settings.external_modules_metadata),
        *_joined("include-easyblocks", settings.include_easyblocks or (NO_EASYBLOCKS,)),
        f"--hooks={eb_guard.__file__}",
        "--disable-read-only-installdir",
        "--zip-logs=",  # they are searched for secrets
        _switch("ignore-osdeps", settings.ignore_osdeps),
        _switch("skip-sanity-check", settings.skip_sanity_check),
        _switch("skip-test-step", settings.skip_tests),
        _switch("ignore-test-failure", settings.ignore_test_failure),
    ]


class HandOver:
    """`eb` sees a module tree of links, so that the module which it writes appears only with stoker's commit."""

    module: Module
    module_text: str | None = None
    plugins = ()

    def __init__(self, context: BuildContext) -> None:
        self.context = context
        self.settings = context.settings
        self.modules_dir = context.scratch_dir / "modules"

    def phases(self) -> Iterator[PhaseWork]:
        yield PhaseWork(Phase.PREPARE, self._link_modules())
        mode = self.context.spec.mode
        if not self.settings.offline and mode in ("build", "skip"):
            yield PhaseWork(Phase.FETCH, self._eb("--fetch", network=True))
        words = [f"--parallel={CORES}", "--logtostdout", *([] if mode == "build" else [f"--{mode}"])]
        phase = Phase.SANITY if mode == "sanity-check-only" else Phase.BUILD
        # `eb` checks links by its own rules, so the audit only warns.
        yield PhaseWork(phase, self._eb(*words), "with eb", prebuilt=True)
        yield PhaseWork(Phase.MODULE, self._read_module())

    def _link_modules(self) -> Actions:
        """`eb` writes to the package's own folder of modules, so that one holds copies."""
        real, view = self.settings.modules_dir / "all", self.modules_dir / "all"
        package = PackageId.of(self.context.spec.module)
        gcc = self.context.loaded.get("GCC")
        copied = {package.name, gcc.name} if gcc and gcc.is_host else {package.name}
        for folder in (yield Find("*", real)):
            if folder.name not in copied:
                yield Link(view / folder.name, str(folder))
        yield MakeDir(view / package.name)
        is_kept = self.context.spec.mode in ("skip", "sanity-check-only")
        for name in sorted(copied):
            for file in (yield Find("*", real / name, "file")) + (yield Find(".*", real / name, "file")):
                is_own = (name, file.name.removesuffix(".lua")) == (package.name, package.dotted_version)
                if is_kept or not is_own:
                    yield Write(view / name / file.name, (yield Read(file)) or "", quiet=True)
        if gcc and gcc.is_host:
            yield from self._complete_stand_in(gcc)

    def _complete_stand_in(self, gcc: Loaded) -> Actions:
        """`eb` wants the parts of the toolchain GCC, for which its stand-in has no modules."""
        binutils = yield Probe(r"ld --version | grep -Eo '[0-9]+\.[0-9]+' | head -n 1", "2.40")
        variables: dict[str, object] = {}
        for name, version in (("GCCcore", gcc.version), ("binutils", binutils or "0")):
            if name not in self.context.loaded:
                variables |= {f"EBROOT{name.upper()}": gcc.root, f"EBVERSION{name.upper()}": version}
        for suffix, form in ((".lua", 'setenv("{}", "{}")\n'), ("", "setenv {} {}\n")):
            for file in (yield Find(gcc.module + suffix, self.modules_dir / "all", "file")):
                yield Write(file, "".join(form.format(*item) for item in variables.items()), append=True)

    def _eb(self, *words: str, network: bool = False) -> Actions:
        context, settings = self.context, self.settings
        recipe = Path(context.spec.recipe.path)
        # `eb` looks for sources beside the recipe and then among the recipes. It must find the verified copies first.
        alone = context.scratch_dir / "recipe" / recipe.name
        yield Link(alone, str(recipe.absolute()))
        verified = tuple(dict.fromkeys(path.parent for path in context.files.values()))
        program = shutil.which("eb") or "eb"
        command = [
            program,
            str(alone),
            *words,
            "--rebuild",
            "--ignore-locks",  # stoker holds it
            "--allow-use-as-root-and-accept-consequences",
            "--disable-update-modules-tool-cache",
            "--disable-job",
            "--disable-robot",  # the module of a dependency that it built would be lost
            "--module-naming-scheme=EasyBuildMNS",
            f"--installpath-software={settings.software_dir}",
            f"--installpath-modules={self.modules_dir}",
            f"--buildpath={context.build_dir}",
            f"--repositorypath={context.scratch_dir / 'repository'}",
            *_joined("sourcepath", settings.sources, ":"),
            *_joined("robot-paths", (*verified, recipe.parent, *settings.recipes), ":"),
            _switch("hidden", PackageId.of(context.spec.module).hidden),
            *_joined("cuda-compute-capabilities", context.spec.cuda_capabilities or settings.cuda_compute_capabilities),
            *shared_options(settings),
        ]
        env = {
            "STOKER_EB_MODULE": context.spec.module,
            "STOKER_EB_FOLDERS": f"{context.install_dir}:{context.build_dir}",
            "STOKER_EB_HOOKS": str(settings.hooks or ""),
        }
        # `eb` looks for its Python on PATH, where that of a virtual environment which is not active is missing.
        python = Path(os.path.realpath(program)).with_name("python")
        if "EB_PYTHON" not in context.env and python.exists():
            env["EB_PYTHON"] = str(python)
        yield Run(shlex.join(command), env=env, network=network)

    def _record_site_hooks(self) -> Actions:
        """`eb` keeps a copy of the hooks that it was given."""
        for guard in (yield Find(f"reprod*/hooks/{Path(eb_guard.__file__).name}", self.context.install_dir / RECORDS)):
            yield Remove(guard if self.settings.hooks else guard.parent)
            if self.settings.hooks:
                yield Copy(self.settings.hooks, guard.with_name(self.settings.hooks.name), keep_links=False)

    def _read_module(self) -> Actions:
        from stoker.modules.parse import read_module_file

        yield from self._record_site_hooks()
        spec = self.context.spec
        file = self.modules_dir / "all" / f"{spec.module}{file_suffix(self.settings.module_syntax)}"
        self.module_text = yield Read(file, placeholder="")
        if self.context.dry_run:
            loads = tuple(need.module for need in spec.needs if not need.build_only)
            self.module = Module(name=spec.module, root=str(self.context.install_dir), loads=loads)
        elif self.module_text is None:
            hint = "stoker takes only EasyBuild's default module naming scheme"
            raise StokerError(f"eb wrote no module {spec.module}", hint=hint)
        else:
            module_class = spec.recipe.package.parameters.get("moduleclass", "base")
            self.module = replace(read_module_file(file, spec.module), module_class=module_class)


def stopped_by_guard(log_tail: bytes) -> StokerError | None:
    if found := re.search(rb"(?m)^%s(.*)" % eb_guard.REFUSAL.encode(), log_tail):
        hint = "give the recipe itself that name, version and suffix, and keep hooks and easyblocks from changing them"
        return StokerError(f"eb was stopped before it changed anything, since {os.fsdecode(found[1])}", hint=hint)
    return None


def scrub_records(install_dir: Path, secrets: Secrets) -> None:
    """`eb` leaves its own log and its environment in the install."""
    for name, entry in walk(install_dir / RECORDS) if (install_dir / RECORDS).is_dir() else ():
        if entry.is_file(follow_symlinks=False) and name.endswith((".log", ".md", ".env", "-devel", "-devel.lua")):
            scrub(Path(entry.path), secrets)
