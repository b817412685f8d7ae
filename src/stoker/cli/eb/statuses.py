"""EasyBuild's exit statuses."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from stoker.config.easybuild.table import OptionError
from stoker.errors import Fault, StokerError
from stoker.phases import Phase

if TYPE_CHECKING:
    from stoker.schedule.events import Outcome

FAILED = 1
NO_RECIPE = 4
NO_EASYBLOCK = 6
NO_DEPENDENCY = 31
NO_OS_PACKAGE = 32
NO_SOURCE = 41
BAD_CHECKSUM = 42
NOT_SANE = 45
OF_FAULT: dict[Fault | None, int] = {
    Fault.NO_RECIPE: NO_RECIPE,
    Fault.NO_BUILDER: NO_EASYBLOCK,
    Fault.NO_OS_PACKAGE: NO_OS_PACKAGE,
    Fault.NO_SOURCE: NO_SOURCE,
    Fault.WRONG_CHECKSUM: BAD_CHECKSUM,
}


class Exit(StokerError):
    """An error, with the status that `eb` has for it."""

    def __init__(self, error: StokerError, status: int) -> None:
        super().__init__(error.cause, file=error.file, line=error.line, hint=error.hint)
        self.exit_status = status


def with_status(error: StokerError) -> StokerError:
    from stoker.plan.missing import MissingDependencyError

    if isinstance(error, OptionError):
        return error
    if isinstance(error, MissingDependencyError):
        return Exit(error, NO_DEPENDENCY)
    return Exit(error, OF_FAULT.get(error.fault, FAILED))


def failure_status(outcomes: Iterable[tuple["Outcome", bool]]) -> int:
    """That of the first failure. Each outcome comes with whether `eb` did the work."""
    failures = sorted((pair for pair in outcomes if pair[0].state == "failed"), key=lambda pair: pair[0].started)
    for outcome, by_eb in failures:
        if by_eb and outcome.exit_code and outcome.exit_code > 0:
            return outcome.exit_code
        if outcome.phase == Phase.FETCH:
            return OF_FAULT.get(outcome.fault, NO_SOURCE)
        return NOT_SANE if outcome.phase in (Phase.SANITY, Phase.AUDIT) else FAILED
    return FAILED
