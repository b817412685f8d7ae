"""A build's test commands."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from stoker.actions import Completed, Run
from stoker.builders.context import BuildContext
from stoker.execute.commands import Commands
from stoker.execute.judging import Examiner, Exemption, TestsFailedError
from stoker.plan.keys import revision_of
from stoker.results.leftovers import BuildLeftovers
from stoker.toolchains.table import COMPILERS, compiler_of


def _compiler(context: BuildContext) -> str | None:
    """As in "gcc-12.3.0". None if it is the host's."""
    found = ((compiler_of(name), package) for name, package in context.loaded.items() if name in COMPILERS)
    named = [f"{compiler.c}-{package.version}" for compiler, package in found if compiler]
    return named[-1] if named else None  # the others stand on GCCcore


class TestStep:
    def __init__(
        self, context: BuildContext, commands: Commands, warn: Callable[[str], None], exempt: Exemption
    ) -> None:
        self.context = context
        self.commands = commands
        self.warn = warn
        self.examiner = Examiner(
            context.settings,
            project=context.spec.recipe.name,
            revision=revision_of(context.spec),
            log=commands.log,
            warn=warn,
            compiler=_compiler(context),
            exempt=exempt,
        )

    def run(self, run: Run) -> Completed:
        attempts: list[Completed] = []

        def attempt(folder: Path, command: str) -> tuple[int, Path]:
            output = folder / f"{len(attempts)}.log"
            with output.open("wb") as file:
                attempts.append(self.commands.run(replace(run, command=command, check=False), file.write))
            return attempts[-1].exit_code, output

        # Unlike the log, this output still holds any secrets.
        with TemporaryDirectory(prefix="test-output-", dir=self.context.scratch_dir) as folder:
            leftovers = BuildLeftovers(self.context.build_dir, Path(folder))
            judgement = self.examiner.judge(run.command, partial(attempt, Path(folder)), leftovers.afresh)
        if judgement.passed:
            return replace(attempts[0], exit_code=0)
        error = TestsFailedError(run.command, judgement)
        if run.check and not self.context.settings.ignore_test_failure:
            self.commands.log_exit(run.command, judgement.exit_status or 1)
            raise error
        if run.check:
            self.warn(f"{error}, which --ignore-test-failure lets pass")
        return attempts[0]
