"""Hand one package to an installed `eb`, as phases of actions like any builder's."""

import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from stoker.actions import CORES, Actions, Link, Read, Run, Write
from stoker.builders.context import BuildContext
from stoker.errors import StokerError
from stoker.hooks.state import HookState
from stoker.install.eb.module_view import in_other_tree, make_view
from stoker.install.eb.options import options_for
from stoker.install.eb.records import record_site_hooks
from stoker.lifecycle.build import PhaseWork
from stoker.modules.model import Module
from stoker.modules.render import file_suffix
from stoker.naming import PackageId
from stoker.phases import Phase
from stoker.plan.site_code import variables_for_eb
from stoker.store.prefix import Store


class HandOver:
    module: Module
    module_text: str | None = None
    plugins = ()

    def __init__(self, context: BuildContext, hooks: HookState) -> None:
        self.hooks = hooks
        self.context = context
        self.settings = context.settings
        self.modules_dir = context.scratch_dir / "modules"
        self.store = Store.for_steps(self.settings, context.spec)
        self.module_file = self.store.scheme.module_file(PackageId.of(context.spec.module))

    def phases(self) -> Iterator[PhaseWork]:
        yield PhaseWork(Phase.PREPARE, make_view(self.context, self.modules_dir / "all"))
        mode = self.context.spec.mode
        if not self.settings.offline and mode in ("build", "skip"):
            yield PhaseWork(Phase.FETCH, self._eb("--fetch", network=True))
        words = [f"--parallel={CORES}", "--logtostdout", *([] if mode == "build" else [f"--{mode}"])]
        phase = Phase.SANITY if mode == "sanity-check-only" else Phase.BUILD
        # Its steps are hidden, so only a file's RPATH can tell that it was compiled here.
        yield PhaseWork(phase, self._eb(*words), "with eb", prebuilt=True)
        yield PhaseWork(Phase.MODULE, self._read_module())

    def _eb(self, *words: str, network: bool = False) -> Actions:
        context, settings = self.context, self.settings
        recipe = Path(context.spec.recipe.path)
        alone = context.scratch_dir / "recipe" / recipe.name  # or `eb` would take unverified sources from beside it
        yield Link(alone, str(recipe.absolute()))
        program = shutil.which("eb") or "eb"
        command = [program, str(alone), *words, *options_for(context, self.modules_dir)]
        env = {  # for the guard
            "STOKER_EB_MODULE": self.module_file,
            "STOKER_EB_FOLDERS": f"{context.install_dir}:{context.build_dir}",
            "STOKER_EB_HOOKS": str(settings.hooks or ""),
            "STOKER_EB_HOOKS_DONE": ",".join(self.hooks.done),
        }
        if self.hooks.has_the_turn and not network:
            env |= {"STOKER_EB_SHARED": self.hooks.shared, "STOKER_EB_CARRIED": ",".join(self.hooks.carried)}
        wanted = [*context.spec.recipe.variables, *self.hooks.variables]  # `eb` reads the recipe and the hooks again
        wanted += variables_for_eb(settings.hooks) if settings.hooks else ()
        read = (name for name in wanted if name not in context.env)
        env |= {name: os.environ[name] for name in read if name in os.environ}
        # `eb` looks for its Python on PATH, where that of a virtual environment which is not active is missing.
        python = Path(os.path.realpath(program)).with_name("python")
        if "EB_PYTHON" not in context.env and python.exists():
            env["EB_PYTHON"] = str(python)
        yield Run(shlex.join(command), env=env, network=network)

    def _read_module(self) -> Actions:
        yield from record_site_hooks(self.context.install_dir, self.settings.hooks)
        spec = self.context.spec
        file = self.modules_dir / "all" / f"{self.module_file}{file_suffix(self.settings.module_syntax)}"
        self.module_text = yield Read(file, placeholder="")
        if self.context.dry_run:
            loads = tuple(need.module for need in spec.needs if not need.build_only)
            self.module = Module(name=spec.module, root=str(self.context.install_dir), loads=loads)
        elif self.module_text is None:
            raise StokerError(f"eb wrote no module {self.module_file}")
        else:
            module_class = spec.recipe.package.parameters.get("moduleclass", "base")
            self.module_text = in_other_tree(self.module_text, self.modules_dir / "all", self.store.tree.root)
            yield Write(file, self.module_text, quiet=True)
            self.module = replace(self.store.read_module(file, spec.module, spec.placement), module_class=module_class)
