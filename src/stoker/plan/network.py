"""Which phases and commands of a build may use the network."""

from collections.abc import Iterable, Iterator

from stoker.errors import InputError, did_you_mean
from stoker.phases import BUILDER_PHASES, SKIPPED_BY, Phase
from stoker.plan.model import Spec
from stoker.settings import Settings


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


def may_download(name: str, settings: Settings) -> bool:
    """Whether a package gets the network where its builders ask for it. The user's exceptions outweigh --offline."""
    return not (settings.offline and settings.isolate_network) or name in read_exceptions(settings.allow_network)


def offline_refusals(steps: Iterable[Spec], settings: Settings) -> Iterator[InputError]:
    for spec in steps:
        name = spec.recipe.name
        if not may_download(name, settings) and (needs := list(_needs(spec, settings))):
            hint = f"leave out --offline, or add --allow-network {name}"
            yield InputError(
                f"{spec.module} can't be built with --offline: {'; '.join(needs)}", file=spec.recipe.path, hint=hint
            )


def _needs(spec: Spec, settings: Settings) -> Iterator[str]:
    """What it must download, in the part of the work that this run does."""
    idle = {SKIPPED_BY.get(step) for step in spec.recipe.package.parameters.get("skipsteps") or ()}
    idle |= {Phase.TEST if settings.skip_tests else None, Phase.SANITY if settings.skip_sanity_check else None}
    if spec.mode in ("build", "skip"):
        yield from spec.support.downloads
    else:
        idle |= set(BUILDER_PHASES) - {Phase.SANITY}
    phases = (phase for phase in spec.support.network if phase in BUILDER_PHASES and phase not in idle)
    yield from (f"its phase {phase} needs the network" for phase in phases)


def in_order(phases: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(phases), key=_rank))


def _rank(phase: str) -> tuple[int, str]:
    return BUILDER_PHASES.index(phase) if phase in BUILDER_PHASES else -1, phase
