"""Drive a builder without a machine, and keep what it asks for."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from stoker.actions import Action, Actions, ChangeDir, Run, RunTogether, SetEnv
from stoker.builders.context import BuildContext, Loaded
from stoker.errors import InputError
from stoker.execute.shell_state import drive, title
from stoker.install.dry_run import imagined_answer
from stoker.lifecycle.build import Build, PhaseWork
from stoker.lifecycle.registry import files_needed, support_for
from stoker.plan.model import HostProgram, Need, Spec
from stoker.recipe.model import Recipe
from stoker.settings import Settings, settings_under
from stoker.toolchains.table import NATIVE


class TracedAction(NamedTuple):
    phase: str
    folder: str  # the working folder
    action: Action


class DryBuild:
    """The build of a recipe in /build into /install. Each dependency is in /NAME, and nothing need be installed.

    `answer` may answer an action in place of the dry run, or give None. With `host`, a stand-in for that program is
    built. `settings` are fields of `Settings`.
    """

    def __init__(
        self,
        recipe: Recipe,
        *,
        answer: Callable[[Action], Any] = lambda action: None,
        env: Mapping[str, str] | None = None,
        also_loaded: Iterable[Loaded] = (),
        host: HostProgram | None = None,
        install_dir: Path = Path("/install"),
        **settings: object,
    ) -> None:
        self.answer = answer
        self.env = {"PATH": "/usr/bin", **(env or {})}
        self.cwd = Path("/build")
        self.phase = ""
        self.steps: list[TracedAction] = []
        spec = _spec(recipe, host, chosen := settings_under(Path("/prefix"), **settings))
        direct = (Loaded(n.name, n.version, Path("/", n.name), n.module, True, n.build_only) for n in spec.needs)
        context = BuildContext(
            spec=spec,
            settings=chosen,
            install_dir=install_dir,
            build_dir=Path("/build"),
            scratch_dir=Path("/scratch"),
            loaded={loaded.name: loaded for loaded in (*direct, *also_loaded)},
            files={source: Path("/sources", source.filename) for source in files_needed(spec)},
            env=self.env,
            dry_run=True,
        )
        self.build = _WatchedBuild(context)
        self.of_toolchain: set[int] = set()  # the positions in `steps` of those that set the toolchain up

    def run(self, phases: Iterable[PhaseWork] | None = None) -> Self:
        for phase in phases or self.build.phases():
            self.phase = title(phase)
            drive(phase.actions, self._perform)
        return self

    def _perform(self, action: Action) -> Any:
        if isinstance(action, ChangeDir):
            self.cwd /= action.path
        elif isinstance(action, SetEnv):
            for name, value in action.values.items():
                self.env.pop(name, None)
                self.env |= {} if value is None else {name: value}
        if self.build.is_setting_toolchain:
            self.of_toolchain.add(len(self.steps))
        self.steps.append(TracedAction(self.phase, str(self.cwd), action))
        given = self.answer(action)
        return imagined_answer(action) if given is None else given

    def actions(self, kind: Any, phase: str = "") -> list[Any]:
        """Those of a class, in the phases whose title starts so."""
        return [step.action for step in self.steps if isinstance(step.action, kind) and step.phase.startswith(phase)]

    def runs(self, phase: str = "") -> list[Run]:
        groups = self.actions(Run | RunTogether, phase)
        return [run for group in groups for run in (group.runs if isinstance(group, RunTogether) else [group])]

    def commands(self, phase: str = "") -> list[str]:
        return [run.command for run in self.runs(phase)]

    def folders(self) -> list[str]:
        """The working folder at each command."""
        return [step.folder for step in self.steps if isinstance(step.action, Run)]


class _WatchedBuild(Build):
    is_setting_toolchain = False

    def set_toolchain(self) -> Actions:
        self.is_setting_toolchain = True
        yield from super().set_toolchain()
        self.is_setting_toolchain = False


def toolchain_packages(recipe: Recipe) -> list[Loaded]:
    """What the toolchain's module would load, each in the toolchain's own version."""
    if recipe.toolchain.is_system or (toolset := NATIVE.get(recipe.toolchain.name)) is None:
        return []
    version = recipe.toolchain.version
    names = list(dict.fromkeys([*toolset.compiler.packages, *toolset.library_packages]))
    foreign = {"iccifort", "NVHPC"} - {recipe.toolchain.name}  # they held these compilers in older generations
    names = [name for name in names if name not in foreign]
    if recipe.toolchain.name in names:  # GCCcore does not load GCC
        del names[names.index(recipe.toolchain.name) + 1 :]
    return [Loaded(name, version, Path("/", name), f"{name}/{version}") for name in names if name != recipe.name]


def _spec(recipe: Recipe, host: HostProgram | None, settings: Settings) -> Spec:
    support = support_for(recipe, host, settings)
    if support.kind != "native":
        raise InputError(f"stoker does not build this itself: {support.reason}", file=recipe.path)
    needs = (Need(d.name, d.version, f"{d.name}/{d.version}", d.build_only) for d in recipe.dependencies)
    return Spec(
        recipe=recipe,
        module=recipe.module,
        needs=tuple(needs),
        key="",
        state="build",
        support=support,
        to_build=True,
        host=host,
    )
