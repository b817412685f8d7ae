"""Drive a builder without a machine, and keep what it asked for."""

from pathlib import Path

from stoker.actions import ChangeDir, Run, RunTogether, SetEnv
from stoker.builders.context import BuildContext, Loaded
from stoker.execute.shell_state import drive, title
from stoker.install.dry_run import imagined_answer
from stoker.lifecycle.build import Build
from stoker.lifecycle.registry import files_needed, support_for
from stoker.plan.model import Need, Spec
from stoker.recipe.reading.reader import parse_recipe
from stoker.settings import settings_under


def recipe_of(easyblock, **parameters):
    values = {"name": "demo", "version": "1.0", "homepage": "https://example.org", "description": "A demo"}
    values |= {"easyblock": easyblock, "toolchain": {"name": "system", "version": "system"}}
    if easyblock not in ("Bundle", "Toolchain", "ModuleRC"):
        values["sources"] = ["demo-1.0.tar.gz"]
    text = "".join(f"{name} = {value!r}\n" for name, value in (values | parameters).items())
    return parse_recipe(text, "/recipes/demo-1.0.eb")


class Trace:
    """The build of a recipe in /build into /install, with each dependency in /NAME."""

    def __init__(self, recipe, *, answer=None, env=None, also_loaded=(), **choices):
        self.env = {"PATH": "/usr/bin", **(env or {})}
        self.cwd = Path("/build")
        self.steps = []  # (phase, working folder, action)
        self.answer = answer or (lambda action: None)
        self.build = Build(self._context(recipe, also_loaded, settings_under(Path("/prefix"), **choices)))

    def _context(self, recipe, also_loaded, settings):
        needs = tuple(Need(d.name, d.version, f"{d.name}/{d.version}", d.build_only) for d in recipe.dependencies)
        support = support_for(recipe, None, settings)
        spec = Spec(
            recipe=recipe,
            module=recipe.module,
            needs=needs,
            key="",
            state="build",
            support=support,
            to_build=True,
        )
        direct = [Loaded(n.name, n.version, Path("/", n.name), n.module, True, n.build_only) for n in needs]
        return BuildContext(
            spec=spec,
            settings=settings,
            install_dir=Path("/install"),
            build_dir=Path("/build"),
            scratch_dir=Path("/scratch"),
            loaded={loaded.name: loaded for loaded in (*direct, *also_loaded)},
            files={source: Path("/sources", source.filename) for source in files_needed(spec)},
            env=self.env,
            dry_run=True,
        )

    def run(self, phases=None):
        for phase in phases or self.build.phases():
            self.phase = title(phase)
            drive(phase.actions, self._perform)
        return self

    def _perform(self, action):
        if isinstance(action, ChangeDir):
            self.cwd = action.path
        elif isinstance(action, SetEnv):
            self.env.update(action.values)
            for name in [name for name, value in self.env.items() if value is None]:
                del self.env[name]
        self.steps.append((self.phase, str(self.cwd), action))
        given = self.answer(action)
        return imagined_answer(action) if given is None else given

    def actions(self, kind, phase=""):
        return [action for name, _, action in self.steps if isinstance(action, kind) and name.startswith(phase)]

    def runs(self, phase=""):
        groups = self.actions(Run | RunTogether, phase)
        return [run for group in groups for run in (group.runs if isinstance(group, RunTogether) else [group])]

    def commands(self, phase=""):
        return [run.command for run in self.runs(phase)]

    def folders(self):
        return [folder for _, folder, action in self.steps if isinstance(action, Run)]


def trace(easyblock, *, given=None, **parameters):
    return Trace(recipe_of(easyblock, **parameters), **(given or {})).run()
