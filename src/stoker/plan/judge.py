"""Hold a resolution against a prefix and a host: what is current, what is stale, and what this run builds."""

from collections.abc import Callable
from functools import cache

from msgspec import Struct

from stoker.plan import cuda, network
from stoker.plan.changes import describe_changes
from stoker.plan.circumstances import circumstances, option_ingredients
from stoker.plan.external import external_need, read_metadata
from stoker.plan.graph import Node, walk
from stoker.plan.host import find_on_host, with_implied
from stoker.plan.host_auto import AUTO, COMPILERS, INTERPRETERS, judge_host
from stoker.plan.ingredients import Ingredient, Ingredients, Kind, key_of, value_of
from stoker.plan.installs import Installs
from stoker.plan.keys import MADE_BY_EB, Identify, key_of_install, need_subject, recipe_ingredients, unpinned_sources
from stoker.plan.model import Edge, HostProgram, Installed, Need, Plan, Spec, State, Support
from stoker.plan.resolve import Resolution
from stoker.plan.scope import concerned
from stoker.plan.warnings import plan_warnings
from stoker.recipe.model import Recipe, Source
from stoker.settings import Settings


class PrefixAndHost(Struct, frozen=True):
    """What the judge asks of the layers that it may not import."""

    installed: Callable[[str], Installed | None]
    support: Callable[[Recipe, HostProgram | None], Support]
    identify: Identify = lambda source: None
    is_newer: Callable[[Source, str], bool] = lambda source, module: False  # than that module's install
    builds_locally: bool = True  # or else on nodes whose CPU is not known yet


def judge(resolution: Resolution, here: PrefixAndHost, settings: Settings) -> Plan:
    """The plan may have faults, such as missing dependencies; `refusals.py` names them."""
    judging = _Judge(resolution, here, settings)
    steps = judging.steps()
    return Plan(steps, (*plan_warnings(steps, settings), *judging.declined(steps)), judging.spared(steps))


class _Judge:
    """Its tables go by a module's visible name; only `Spec.module` and `Need.module` have the dot that hides one."""

    def __init__(self, resolution: Resolution, here: PrefixAndHost, settings: Settings) -> None:
        self._resolution = resolution
        self._here = here
        self._settings = settings
        self._named = frozenset(resolution.requested)
        self._installs = Installs(here.installed, self._named, settings.hide_deps)
        self._find_on_host = cache(find_on_host)
        self._use_host = with_implied(settings.use_host)
        self._metadata = read_metadata(settings.external_modules_metadata)
        self._network = network.read_exceptions(settings.allow_network)
        self._hosts: dict[str, HostProgram | None] = {}
        self._flaws: dict[str, str] = {}  # why --use-host auto did not take the host's
        self._specs: dict[str, Spec] = {}

    def steps(self) -> tuple[Spec, ...]:
        nodes = walk(self._resolution, self._edges)
        for module, node in nodes.items():
            self._specs[module] = self._spec(module, node)
        return concerned(self._specs, nodes, self._installs, refresh=self._settings.refresh)

    def declined(self, steps: tuple[Spec, ...]) -> list[str]:
        """Only for what takes long to build."""
        flaws = {spec.recipe.name: (spec, self._flaws.get(spec.recipe.module)) for spec in steps if spec.to_build}
        return [
            f"{spec.module} is built, as {flaw}; `--use-host auto,{name}` takes it all the same"
            for name, (spec, flaw) in flaws.items()
            if flaw and name in COMPILERS | INTERPRETERS | {"Rust"}
        ]

    def spared(self, steps: tuple[Spec, ...]) -> tuple[str, ...]:
        planned = {spec.recipe.module for spec in steps if not spec.host}
        pending = [spec.recipe.module for spec in steps if spec.host]
        seen = set(pending)
        for module in pending:
            below = {edge.module for edge in self._resolution.edges.get(module, ())} - seen - planned
            seen |= below
            pending += sorted(
                each for each in below if each in self._resolution.recipes and not self._installs.of(each)
            )
        return tuple(pending)

    def _edges(self, recipe: Recipe) -> tuple[Edge, ...]:
        module = recipe.module
        self._hosts[module] = self._host(module, recipe)
        return () if self._hosts[module] else self._installs.bind(self._resolution.edges_from(module))

    def _host(self, module: str, recipe: Recipe) -> HostProgram | None:
        """What stands in for a recipe. A real install is never given up for a stand-in."""
        install = self._installs.of(module)
        if (install and not install.host) or recipe.package.easyblock == "ModuleRC":
            return None
        if recipe.name in self._use_host:
            return self._find_on_host(recipe.name)
        if AUTO in self._use_host and module not in self._named:
            host, self._flaws[module] = judge_host(recipe, self._find_on_host)
            if host:
                return host
        return install.host if install and not self._may_replace(module) else None

    def _may_replace(self, module: str) -> bool:
        return module in self._named or self._settings.refresh

    def _spec(self, module: str, node: Node) -> Spec:
        recipe, requested = node.recipe, module in self._named
        hidden = bool(recipe.package.parameters.get("hidden")) or (requested and self._settings.hidden)
        if is_renewed := module in self._resolution.renewed:
            hidden = self._installs.under(module) is None if self._installs.of(module) else hidden
        name = self._installs.name_of(module, hidden)
        install, host = self._installs.under(name), self._hosts[module]
        support = self._here.support(recipe, host)
        capabilities = () if host else cuda.capabilities_for(recipe, self._settings, install)
        ingredients = (*self._ingredients(node, host, support), *cuda.ingredients(capabilities))
        key = key_of(ingredients)
        changes = self._changes(node, install, host, key, ingredients) if install else ()
        if is_renewed and not changes:
            changes = self._resolution.renewed[module] or self._rebuilt_below(node)
        state, to_build = self._verdict(module, install, host, bool(changes))
        if install and install.key and not (to_build or changes):
            key, ingredients = install.key, install.ingredients
        granted = support.network if network.may_download(recipe.name, self._settings) else ()
        return Spec(
            recipe=recipe,
            module=name,
            needs=tuple(self._need(edge) for edge in node.edges if not edge.for_sources),
            source_needs=tuple(
                self._need(edge) for edge in node.edges if edge.for_sources and not self._is_missing(edge)
            ),
            missing=tuple(edge for edge in node.edges if self._is_missing(edge) and not edge.for_sources),
            key=key,
            ingredients=ingredients,
            has_loose_key=self._has_loose_key(node, None if to_build else install),
            state=state,
            support=support,
            to_build=to_build,
            requested=requested,
            is_renewed=is_renewed,
            changes=changes,
            host=host,
            cuda_capabilities=capabilities,
            network=network.in_order((*granted, *self._network.get(recipe.name, ()))),
        )

    def _verdict(
        self, module: str, install: Installed | None, host: HostProgram | None, has_changed: bool
    ) -> tuple[State, bool]:
        """A step's state, and whether it is to be built."""
        is_named = module in self._named and module not in self._resolution.renewed
        forced = install is None or (self._settings.rebuild and is_named)
        if host:  # a stand-in that no longer tells the truth about the host is of no use to anybody
            return "host", forced or has_changed
        if has_changed:
            return "stale", self._may_replace(module)
        return "build" if forced else "installed", forced

    def _changes(
        self, node: Node, install: Installed, host: HostProgram | None, key: str, ingredients: Ingredients
    ) -> tuple[str, ...]:
        if install.host and not host:
            return (f"it replaces the stand-in for {install.host.path}",)
        changes: list[str] = []
        if install.moved_from:
            changes.append(f"it was built in {install.moved_from}, and its module still leads there")
        if install.key == "":
            changes.append("its manifest is damaged")
        elif install.key not in (None, key):
            asked_for = install.has_full_key and node.recipe.module in self._named
            ignored = self._beyond_judging(node) | self._only_adopted(node, install)
            changes += describe_changes(install.ingredients, ingredients, ignored=ignored, asked_for=asked_for)
            if not (host or install.has_full_key):
                changes += self._newer_sources(node.recipe, install)
        return tuple(changes)

    def _beyond_judging(self, node: Node) -> set[tuple[Kind, str]]:
        """Build tools that were removed since, and the CPU of a node."""
        removed = {need_subject(edge) for edge in node.edges if edge.build_only and not self._installs.of(edge.module)}
        return removed if self._here.builds_locally else {*removed, (Kind.CPU, "")}

    def _only_adopted(self, node: Node, install: Installed) -> set[tuple[Kind, str]]:
        """That one of `eb`'s installs has got a key changes nothing, for itself or for what was built on it."""
        subjects = {(Kind.BUILDER, "")} if install.is_adopted else set()
        for edge in node.edges:
            below, spec = self._installs.of(edge.module), self._specs.get(edge.module)
            stays_adopted = below and below.is_adopted and not (spec and spec.to_build)
            if stays_adopted and value_of(install.ingredients, *need_subject(edge)) == MADE_BY_EB:
                subjects.add(need_subject(edge))
        return subjects

    def _rebuilt_below(self, node: Node) -> tuple[str, ...]:
        below = (self._specs.get(edge.module) for edge in node.edges if not edge.for_sources)
        rebuilt = (spec for spec in below if spec and spec.to_build and self._installs.under(spec.module))
        return tuple(f"{spec.module} is rebuilt" for spec in rebuilt)

    def _newer_sources(self, recipe: Recipe, install: Installed) -> list[str]:
        """Where a key does not hold what a source was, the file's time tells whether it is still that."""
        return [
            f"{source.filename} has no checksum, and is newer than the install"
            for source in unpinned_sources(recipe)
            if not (source.git or value_of(install.ingredients, Kind.CONTENTS, source.filename))
            and self._here.is_newer(source, recipe.module)
        ]

    def _has_loose_key(self, node: Node, kept: Installed | None) -> bool:
        if kept and not (kept.has_full_key or kept.host) and unpinned_sources(node.recipe):
            return True
        below = (self._specs.get(edge.module) for edge in node.edges if not edge.for_sources)
        return any(spec.has_loose_key for spec in below if spec)

    def _ingredients(self, node: Node, host: HostProgram | None, support: Support) -> list[Ingredient]:
        recipe, revision = node.recipe, support.revision or "first revision"
        builder = [Ingredient(Kind.BUILDER, "", revision)] if support.kind == "native" else []
        if host:
            facts = {Kind.MODULE: recipe.module, Kind.HOST_PROGRAM: host.path, Kind.HOST_VERSION: host.version}
            return [*(Ingredient(kind, "", value) for kind, value in facts.items()), *builder]
        return [
            *recipe_ingredients(recipe, self._here.identify),
            *option_ingredients(recipe, self._settings),
            *circumstances(recipe, support, self._settings),
            *[Ingredient(*need_subject(edge), self._key_in_use(edge)) for edge in node.edges if not edge.for_sources],
            *builder,
        ]

    def _key_in_use(self, edge: Edge) -> str:
        """The key of what a build would really find: a stale dependency that stays has its old one."""
        if edge.dependency.external_module:
            return "external"
        spec = self._specs.get(edge.module)
        return spec.key if spec and spec.to_build else key_of_install(self._installs.of(edge.module))

    def _need(self, edge: Edge) -> Need:
        dependency = edge.dependency
        if dependency.external_module:
            return external_need(edge.module, edge.build_only, self._metadata)
        spec = self._specs.get(edge.module)
        module = spec.module if spec else self._installs.name_of(edge.module)
        return Need(dependency.name, dependency.version, module, edge.build_only, edge.is_toolchain, not spec)

    def _is_missing(self, edge: Edge) -> bool:
        return not (edge.module in self._specs or edge.dependency.external_module or self._installs.of(edge.module))
