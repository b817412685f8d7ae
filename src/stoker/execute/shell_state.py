"""The working folder and the environment that actions change, and driving a builder's generator."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from stoker.actions import Action, Actions, AddModule, ChangeDir, SetEnv, UseModule
from stoker.execute.environment import Catalogue
from stoker.lifecycle.build import PhaseWork
from stoker.lifecycle.yields.guard import checked
from stoker.plan.model import Spec


class ShellState:
    def __init__(self, spec: Spec, catalogue: Catalogue, clean: Mapping[str, str], cwd: Path) -> None:
        self.catalogue = catalogue
        self.clean = clean
        self.cwd = cwd
        self.env = catalogue.build_environment(spec, clean)  # builders hold a view of this very dict

    def is_idle(self, action: Action) -> bool:
        return isinstance(action, ChangeDir) and self.cwd / action.path == self.cwd

    def follow(self, action: Action) -> None:
        match action:
            case ChangeDir(path):
                self.cwd /= path
            case SetEnv(values):
                for name, value in values.items():
                    if value is None:
                        self.env.pop(name, None)
                    else:
                        self.env[name] = value
            case UseModule(module):
                self._replace(self.catalogue.environment(self.clean, module.loads, module))
            case AddModule(module):
                self._replace(self.catalogue.with_added(self.env, module))

    def _replace(self, env: Mapping[str, str]) -> None:
        self.env.clear()
        self.env.update(env)


def drive(actions: Actions, perform: Callable[[Action], Any]) -> None:
    answer = None
    while True:
        try:
            action = actions.send(answer)
        except StopIteration:
            return
        answer = perform(checked(action, actions))


def title(phase: PhaseWork) -> str:
    return f"{phase.name} {phase.detail}".rstrip()
