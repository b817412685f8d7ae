"""Gather what no log holds about a failed build, while its folders still exist, and have it explained."""

import re
import resource
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from stoker.builders.context import BuildContext, Loaded
from stoker.diagnose.explain import explain_log
from stoker.diagnose.facts import BuildFacts, Install
from stoker.diagnose.model import Explanation, SubjectType
from stoker.errors import StokerError
from stoker.execute.commands import CommandError
from stoker.install.stand_in_gaps import RULE, with_stand_ins
from stoker.install.workspace import Scene
from stoker.lifecycle.dialect import index_for
from stoker.naming import PackageId
from stoker.recipe.collection.catalog import Catalog
from stoker.recipe.collection.providers import Kind, providers
from stoker.store.prefix import Store
from stoker.store.upstream import Layers

LAST_GOOD_LOG = "last-good.log.zst"
ASKED_AS: dict[SubjectType, tuple[Kind, ...]] = {
    "header": ("header",),
    "library": ("library",),
    "program": ("program",),
    "module": ("python",),
    "package": ("library", "program"),
}


def explain_failure(
    context: BuildContext, log: Path, scene: Scene, error: Exception, memory_kills: int, announce: Callable[[str], None]
) -> dict[str, Any] | None:
    """None if that fails too, as on a full disk: the failure itself must still be reported."""
    try:
        facts = _facts(context, scene, error, memory_kills, announce)
        last_good = context.scratch_dir / LAST_GOOD_LOG
        good = last_good if last_good.is_file() else None
        explanation: dict[str, Any] = to_builtins(_explained(context, log, facts, good))
    except (StokerError, OSError):
        return None
    return explanation


def _explained(context: BuildContext, log: Path, facts: BuildFacts, good: Path | None) -> Explanation:
    """If a stand-in is the cause, nobody need wait to learn which recipes have what is missing."""

    def given(facts: BuildFacts) -> Explanation:
        found = explain_log(log, facts, rule_paths=context.settings.rules, good=good)
        return with_stand_ins(found, context.loaded.values(), facts.environment)

    if any(package.is_host for package in context.loaded.values()):
        quick = given(replace(facts, providers=None))
        if any(finding.rule == RULE for finding in quick.findings[:1]):
            return quick
    return given(facts)


def _facts(
    context: BuildContext, scene: Scene, error: Exception, memory_kills: int, announce: Callable[[str], None]
) -> BuildFacts:
    store, spec = Store(context.settings), context.spec
    failed = error if isinstance(error, CommandError) else None
    return BuildFacts(
        recipe=spec.recipe.name,
        has_system_toolchain=spec.recipe.toolchain.is_system,
        phase=scene.phase,
        command=failed.command if failed else None,
        exit_code=failed.exit_code if failed else None,
        build_dir=context.build_dir,
        install_dir=context.install_dir,
        environment=scene.env,
        dependencies=[
            Install(package.name, package.version, package.root, _declared(store, package, scene))
            for package in context.loaded.values()
        ],
        extensions={extension.name: extension.version for extension in spec.recipe.extensions},
        other_installs=_other_installs(store, context),
        oom_kills=memory_kills,
        peak_memory=resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024,
        differences=spec.changes,
        providers=partial(_providers, context, announce),
    )


def _declared(store: Store, package: Loaded, scene: Scene) -> dict[str, str]:
    """An install that `eb` made has no manifest, but its module lists its extensions."""
    if manifest := store.manifest(package.module):
        return {part.name: part.version for part in manifest.packages}
    listed = scene.env.get("EBEXTSLIST" + package.name.upper().replace("-", "MIN").replace("+", "PLUS"), "")
    return {package.name: package.version, **dict(re.findall(r"([^,]+?)-(\d[^,]*)", listed))}


def _suits_first(modules: Iterable[str], context: BuildContext) -> list[str]:
    """Modules of the recipe's toolchain, then of the toolchains below it, which the build has loaded."""
    loaded = [f"-{package.name}-{package.version}" for package in context.loaded.values()]
    return sorted(modules, key=lambda module: not any(toolchain in module for toolchain in loaded))


def _name_and_version(module: str) -> tuple[str, str]:
    name, full_version, _ = PackageId.of(module)
    return name, re.split(r"-[A-Za-z]", full_version)[0]


def _other_installs(store: Store, context: BuildContext) -> list[Install]:
    used = {context.spec.module, *(package.module for package in context.loaded.values())}
    roots = {module: store.install_dir(module) for module in store.modules() if module not in used}
    layers = Layers(context.settings)
    for module in {module for tree in layers.trees[1:] for module in tree.modules()} - used - roots.keys():
        with suppress(StokerError):
            if (upstream := layers.upstream_module(module)) and upstream.root:
                roots[module] = Path(upstream.root)
    return [Install(*_name_and_version(module), roots[module]) for module in _suits_first(sorted(roots), context)]


def _providers(
    context: BuildContext, announce: Callable[[str], None], subject_type: SubjectType, name: str
) -> list[str]:
    waiting = "it failed; reading all recipes once, to learn which of them has what it lacks"
    catalog = Catalog(index_for(context.settings), on_long_wait=partial(announce, waiting))
    found = (provider for kind in ASKED_AS.get(subject_type, ()) for provider in providers(catalog, kind, name))
    others = (provider for provider in found if provider.name != context.spec.recipe.name)
    return list(dict.fromkeys(repr(_name_and_version(_suits_first(other.modules, context)[0])) for other in others))
