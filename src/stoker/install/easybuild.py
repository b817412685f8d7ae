"""Hand one package to an installed `eb`, as phases of actions like any builder's."""

import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from stoker.actions import CORES, Actions, Find, Link, MakeDir, Read, Run, Write
from stoker.builders.context import BuildContext
from stoker.errors import StokerError
from stoker.lifecycle.build import PhaseWork
from stoker.modules.model import Module
from stoker.modules.render import file_suffix
from stoker.naming import PackageId
from stoker.phases import Phase
from stoker.settings import Settings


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
        *_joined("include-easyblocks", settings.include_easyblocks),
        *_joined("hooks", (settings.hooks,) if settings.hooks else ()),
        _switch("ignore-osdeps", settings.ignore_osdeps),
        _switch("skip-sanity-check", settings.skip_sanity_check),
        _switch("skip-test-step", settings.skip_tests),
        _switch("ignore-test-failure", settings.ignore_test_failure),
    ]


class HandOver:
    """`eb` sees a module tree of links, so that the module which it writes appears only with stoker's commit."""

    module: Module
    module_text: str | None = None
    prebuilt = True  # `eb` has checked its links by its own rules, so the audit only warns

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
        yield PhaseWork(Phase.SANITY if mode == "sanity-check-only" else Phase.BUILD, self._eb(*words), "with eb")
        yield PhaseWork(Phase.MODULE, self._read_module())

    def _link_modules(self) -> Actions:
        real, view = self.settings.modules_dir / "all", self.modules_dir / "all"
        package = PackageId.of(self.context.spec.module)
        name, version = package.name, package.dotted_version
        yield MakeDir(view / name)
        for folder in (yield Find("*", real)):
            if folder.name != name:
                yield Link(view / folder.name, str(folder))
        for file in (yield Find("*", real / name)) + (yield Find(".[0-9]*", real / name)):
            if file.name.removesuffix(".lua") != version:
                yield Link(view / name / file.name, str(file))
            elif self.context.spec.mode in ("skip", "sanity-check-only"):  # a copy, as `eb` may write to it
                yield Write(view / name / file.name, (yield Read(file)) or "", quiet=True)
        for file in (yield Find(".modulerc*", real / name)):
            yield Write(view / name / file.name, (yield Read(file)) or "", quiet=True)

    def _eb(self, *words: str, network: bool = False) -> Actions:
        context, settings = self.context, self.settings
        recipe = Path(context.spec.recipe.path)
        # `eb` looks for sources among the recipes first, so that is where the verified copies go.
        verified = tuple(dict.fromkeys(path.parent for path in context.files.values()))
        command = [
            shutil.which("eb") or "eb",
            str(recipe),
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
        yield Run(shlex.join(command), network=network)

    def _read_module(self) -> Actions:
        from stoker.modules.parse import read_module_file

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
