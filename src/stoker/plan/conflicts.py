"""Find two versions of one package among the modules that a build loads. A module tool keeps only one of them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from stoker.errors import InputError
from stoker.plan.model import Need, Spec


def version_conflicts(steps: Sequence[Spec], subjects: Sequence[Spec]) -> Iterator[InputError]:
    specs = {spec.module: spec for spec in steps}
    modules = {(need.name, need.module) for spec in steps for need in spec.needs}
    if all(count == 1 for count in Counter(name for name, _ in modules).values()):
        return
    for spec in subjects:
        yield from _conflicts_in(spec, specs)


def _conflicts_in(spec: Spec, specs: Mapping[str, Spec]) -> Iterator[InputError]:
    one_per_build = spec.recipe.package.parameters.get("multi_deps", {})
    queue = [(need, need) for need in spec.needs if need.name not in one_per_build]
    seen: set[str] = set()
    first: dict[str, tuple[Need, Need]] = {}
    for need, direct in queue:
        if need.module in seen:
            continue
        seen.add(need.module)
        below = None if need.external else specs[need.module]
        queue += [(inner, direct) for inner in (below.needs if below else ()) if not inner.build_only]
        if below and (below.host or below.recipe.package.easyblock == "ModuleRC"):
            continue  # an alias is its target, and all stand-ins of one name are the same program
        if first.setdefault(need.name, (need, direct))[0] is not need:
            yield _conflict(spec, first[need.name], (need, direct))


def _conflict(spec: Spec, *sides: tuple[Need, Need]) -> InputError:
    told = [need.module + ("" if need is direct else f" (through {direct.module})") for need, direct in sides]
    lines = {(dependency.name, dependency.version): dependency.line for dependency in spec.recipe.dependencies}
    culprits = [lines.get((direct.name, direct.version)) for _, direct in sides]
    return InputError(
        f"two versions of {sides[0][0].name} would be loaded: {' and '.join(told)}",
        file=spec.recipe.path,
        line=next(filter(None, culprits), spec.recipe.lines.get("toolchain")),
        hint="choose dependencies that agree on one version, as `stoker fix` and --try-update-deps do",
    )
