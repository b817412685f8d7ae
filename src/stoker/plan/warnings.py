"""What a user should know about a plan before it runs."""

from collections.abc import Iterator, Sequence

from stoker.errors import InputError, did_you_mean
from stoker.plan.conflicts import version_conflicts
from stoker.plan.cuda import uses_cuda
from stoker.plan.host import CLUES, with_implied
from stoker.plan.host_auto import AUTO
from stoker.plan.missing import name_mismatch
from stoker.plan.model import Spec
from stoker.settings import Settings
from stoker.versions import starts_like

MAX_STALE_LISTED = 10
MAX_CHANGES_LISTED = 3


def plan_warnings(steps: Sequence[Spec], settings: Settings) -> Iterator[str]:
    for spec in steps:
        if spec.requested and (mismatch := name_mismatch(spec.recipe)):
            yield str(mismatch)
        if spec.requested:
            yield from spec.recipe.warnings
        if spec.to_build and not spec.host and (reason := spec.recipe.package.parameters.get("deprecated")):
            yield f"{spec.module} is deprecated: {reason}"
        if spec.to_build:
            yield from (f"{spec.module}: {text}" for text in _cautions(spec))
    yield from map(str, version_conflicts(steps, [spec for spec in steps if spec.requested and spec.to_build]))
    yield from _misspelt_names(steps, settings)
    yield from _stand_ins(steps, settings)
    stale = [spec for spec in steps if spec.state == "stale" and not spec.to_build]
    for spec in stale[:MAX_STALE_LISTED]:
        yield f"{spec.module} is stale ({summary_of(spec.changes)}); it stays as it is unless you pass --refresh"
    if len(stale) > MAX_STALE_LISTED:
        yield f"{len(stale) - MAX_STALE_LISTED} more dependencies are stale; `stoker plan` shows them"


def summary_of(changes: Sequence[str]) -> str:
    more = len(changes) - MAX_CHANGES_LISTED
    return "; ".join(changes[:MAX_CHANGES_LISTED]) + (f"; and {more} more" if more > 0 else "")


def _cautions(spec: Spec) -> Iterator[str]:
    yield from spec.support.cautions
    if spec.support.caution_without_gpus and uses_cuda(spec.recipe) and not spec.cuda_capabilities:
        yield spec.support.caution_without_gpus


def _stand_ins(steps: Sequence[Spec], settings: Settings) -> Iterator[str]:
    asked_for = with_implied(settings.use_host)
    for spec in steps:
        name, wanted = spec.recipe.name, spec.recipe.version
        if spec.host is None:
            if name in settings.use_host and spec.to_build and spec.recipe.package.easyblock != "ModuleRC":
                yield f"{spec.module} is built despite --use-host, because a real install of it is in the prefix"
        elif name not in asked_for and AUTO in asked_for:
            continue
        elif name not in asked_for:
            yield (
                f"{spec.module} in this prefix is a stand-in for {spec.host.path} ({spec.host.version}); "
                "name its recipe or pass --refresh to build the real one"
            )
        elif not starts_like(spec.host.version, wanted):
            yield f"{spec.module}: the host has {name} {spec.host.version} ({spec.host.path}), not {wanted}"


def _misspelt_names(steps: Sequence[Spec], settings: Settings) -> Iterator[str]:
    """A site's lists name much that one plan lacks, so only a near miss is worth a word."""
    names = {spec.recipe.name for spec in steps}
    names |= {dependency.name for spec in steps for dependency in spec.recipe.dependencies}
    by_lower_case = {name.lower(): name for name in names}
    for name in sorted(set(settings.use_host) - names - {AUTO}):
        if name.lower() in ("all", "*", AUTO):
            raise InputError(
                f"--use-host {name} is not known", hint="`--use-host auto` takes all that the host can supply"
            )
        if meant := by_lower_case.get(name.lower()):  # going on would cost the hours that the option is to save
            raise InputError(f"--use-host {name}: names are case-sensitive", hint=f"did you mean {meant!r}?")
        if name not in CLUES and (hint := did_you_mean(name, names)):
            yield f"--use-host {name} matches nothing in this plan; {hint}"
    lists = {
        "filter-deps": settings.filter_deps,
        "hide-deps": settings.hide_deps,
        "allow-network": settings.allow_network,
    }
    for option, entries in lists.items():
        for name in (entry.partition("=")[0].partition(":")[0] for entry in entries):
            if name not in names and name.lower() in by_lower_case:
                yield f"--{option} {name} matches nothing in this plan; did you mean {by_lower_case[name.lower()]!r}?"
