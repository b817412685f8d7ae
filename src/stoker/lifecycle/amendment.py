"""Work on files that are there already: add the extensions that they lack, or only make their module."""

from collections.abc import Iterator

from msgspec.structs import replace

from stoker.actions import Actions, Note
from stoker.builders.base import Builder
from stoker.builders.context import BuildContext
from stoker.lifecycle import preparation
from stoker.lifecycle.build import Build, PhaseWork
from stoker.phases import Phase


class Amendment(Build):
    def __init__(self, context: BuildContext) -> None:
        super().__init__(context)
        self.added: list[str] = []  # the extensions that were installed

    def phases(self) -> Iterator[PhaseWork]:
        yield from self._in_rounds(self._add_extensions)
        yield from self._step("postiter")
        yield PhaseWork(Phase.MODULE, self._make_module())
        yield from self._sanity(has_build=False)
        yield from self._last_steps()

    def _add_extensions(self) -> Iterator[PhaseWork]:
        package = self.package
        yield from self._step("fetch")
        yield from self._step("ready")
        yield from self._step("prepare", self._phase(Phase.PREPARE, package, self._prepare()))
        yield from self._step("extensions", self._extensions(self._environment_now()))

    def _extensions(self, prepared: dict[str, str]) -> Iterator[PhaseWork]:
        package = self.package
        for extension in package.extensions if self.context.spec.mode == "skip" else ():
            yield from self._phase(Phase.EXTENSIONS, package, self._look_for(extension, prepared), extension.name)
            if extension.name in self.added:
                yield from self._step("single_extension", self._extension(extension, prepared), extension)

    def _look_for(self, extension: Builder, prepared: dict[str, str]) -> Actions:
        """One that has no check can't be shown to be there, and is installed again."""
        yield from preparation.use_install(self.package, prepared, whole_module=True)
        checks = yield from extension.presence_checks()
        exit_codes = []
        for check in checks:
            exit_codes.append((yield replace(check, check=False)).exit_code)
        if checks and not any(exit_codes):
            yield Note(f"{extension.name} is there already")
        elif extension.name not in self.added:
            self.added.append(extension.name)
