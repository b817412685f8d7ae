"""Which phases of a build may use the network."""

from collections.abc import Iterable

from stoker.errors import InputError, did_you_mean
from stoker.phases import BUILDER_PHASES


def read_exceptions(entries: Iterable[str]) -> dict[str, set[str]]:
    """The phases by package, from entries NAME and NAME:PHASE."""
    allowed: dict[str, set[str]] = {}
    for entry in entries:
        name, colon, phase = entry.partition(":")
        if colon and phase not in BUILDER_PHASES:
            hint = did_you_mean(phase, BUILDER_PHASES) or f"the phases are {', '.join(BUILDER_PHASES)}"
            raise InputError(f"--allow-network {entry}: there is no phase {phase!r}", hint=hint)
        allowed.setdefault(name, set()).update([phase] if colon else BUILDER_PHASES)
    return allowed


def in_order(phases: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(phases), key=_rank))


def _rank(phase: str) -> tuple[int, str]:
    return BUILDER_PHASES.index(phase) if phase in BUILDER_PHASES else -1, phase
