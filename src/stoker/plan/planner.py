"""From the named recipes to a plan: walk the graph, judge each install, and keep what this run concerns."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from stoker.errors import InputError
from stoker.naming import PackageId, hidden_name
from stoker.plan import cuda, network
from stoker.plan.catalog import Index, RecipeFinder
from stoker.plan.changes import describe_changes
from stoker.plan.external import external_need, read_metadata
from stoker.plan.graph import Edge, Node, edges_of, walk
from stoker.plan.host import find_on_host, with_implied
from stoker.plan.keys import Locate, key_of, key_of_install, option_ingredients, recipe_ingredients
from stoker.plan.missing import missing_error
from stoker.plan.model import HostProgram, Installed, Need, Plan, Spec, State, Support
from stoker.plan.resolve import Resolver
from stoker.plan.versions import DependencyFilter
from stoker.plan.warnings import plan_warnings
from stoker.recipe.model import Recipe
from stoker.settings import Settings
from stoker.toolchains.options import option_faults
from stoker.toolchains.table import is_native


def make_plan(
    recipes: Sequence[Recipe],
    index: Index,
    settings: Settings,
    installed: Callable[[str], Installed | None],
    support: Callable[[Recipe, HostProgram | None], Support],
    locate: Locate = lambda source: None,
) -> Plan:
    """`locate` finds a patch that does not lie beside its recipe."""
    return Planner(recipes, index, settings, installed, support, locate).plan()


def toolchain_faults(recipe: Recipe) -> Iterator[InputError]:
    options = recipe.package.parameters.get("toolchainopts")
    if options and is_native(recipe.toolchain.name):
        for cause, hint in option_faults(recipe.toolchain.name, options):
            yield InputError(cause, file=recipe.path, line=recipe.lines.get("toolchainopts"), hint=hint)


class Planner:
    """Its tables go by a module's visible name; only `Spec.module` and `Need.module` have the dot that hides one."""

    def __init__(
        self,
        recipes: Sequence[Recipe],
        index: Index,
        settings: Settings,
        installed: Callable[[str], Installed | None],
        support: Callable[[Recipe, HostProgram | None], Support],
        locate: Locate,
    ) -> None:
        self.catalog = RecipeFinder(recipes, index, settings.recipes)
        self.settings = settings
        self.resolver = Resolver(self.catalog, lambda module: self._install_of(module) is not None)
        self._installed = cache(installed)
        self._support = support
        self._locate = locate
        self._find_on_host = cache(find_on_host)
        self._filters = DependencyFilter(settings.filter_deps)
        self._use_host = with_implied(settings.use_host)
        self._metadata = read_metadata(settings.external_modules_metadata)
        self._network = network.read_exceptions(settings.allow_network)
        self._hidden: set[str] = set()
        self._nodes: dict[str, Node] = {}
        self._specs: dict[str, Spec] = {}

    def plan(self) -> Plan:
        steps = self.steps()
        to_build = [spec for spec in steps if spec.to_build and not spec.host]
        if missing := list(self.missing(to_build)):
            raise missing_error(missing, self.catalog, self.resolver)
        if fault := next((fault for spec in to_build for fault in toolchain_faults(spec.recipe)), None):
            raise fault
        return Plan(steps, tuple(plan_warnings(steps, self.settings)))

    def steps(self) -> tuple[Spec, ...]:
        """Unlike `plan`, this puts up with missing dependencies."""
        self._nodes = walk(self.catalog, self._edges)
        for module, node in self._nodes.items():
            self._specs[module] = self._spec(module, node)
        return self._concerned()

    def missing(self, steps: Sequence[Spec]) -> Iterator[tuple[Recipe, Edge]]:
        """The dependencies of these steps that have neither a recipe nor an install."""
        for spec in reversed(steps):
            for edge in self._nodes[spec.recipe.module].edges:
                if not (edge.module in self._nodes or edge.dependency.external_module or self._install_of(edge.module)):
                    yield spec.recipe, edge

    def _install_of(self, module: str) -> Installed | None:
        return self._installed(module) or self._installed(hidden_name(module))

    def _edges(self, recipe: Recipe) -> tuple[Edge, ...]:
        edges = () if self._host(recipe) else edges_of(recipe, self.resolver, self._filters)
        hide = self.settings.hide_deps
        self._hidden.update(edge.module for edge in edges if edge.dependency.hidden or edge.dependency.name in hide)
        return edges

    def _host(self, recipe: Recipe) -> HostProgram | None:
        """What stands in for a recipe. A real install is never given up for a stand-in."""
        install = self._install_of(recipe.module)
        if (install and not install.host) or recipe.package.easyblock == "ModuleRC":
            return None
        if recipe.name in self._use_host:
            return self._find_on_host(recipe.name)
        return install.host if install and not self._may_replace(recipe.module) else None

    def _may_replace(self, module: str) -> bool:
        return module in self.catalog.named or self.settings.refresh

    def _name_of(self, module: str, always_hidden: bool = False) -> str:
        """Both names share one install folder, so a dependency keeps the one that it is installed under."""
        hidden, named = hidden_name(module), module in self.catalog.named
        if named:
            stays_hidden = PackageId.of(module).name in self.settings.hide_deps and self._installed(hidden)
            return hidden if always_hidden or (stays_hidden and not self._installed(module)) else module
        names = (hidden, module) if always_hidden or module in self._hidden else (module, hidden)
        return next(filter(self._installed, names), names[0])

    def _spec(self, module: str, node: Node) -> Spec:
        recipe, requested = node.recipe, module in self.catalog.named
        name = self._name_of(
            module, bool(recipe.package.parameters.get("hidden")) or (requested and self.settings.hidden)
        )
        install, host = self._installed(name), self._host(recipe)
        support = self._support(recipe, host)
        ingredients = self._ingredients(node, host, support)
        capabilities = () if host else cuda.capabilities_for(recipe, self.settings, install)
        if capabilities:
            ingredients[cuda.INGREDIENT] = ",".join(capabilities)
        state, to_build, changes = self._judge(node, install, host, ingredients)
        key = key_of(ingredients)
        if install and install.key and not (to_build or changes):
            key, ingredients = install.key, install.ingredients
        return Spec(
            recipe=recipe,
            module=name,
            needs=tuple(map(self._need, node.edges)),
            key=key,
            ingredients=ingredients,
            state=state,
            support=support,
            to_build=to_build,
            requested=requested,
            changes=changes,
            host=host,
            cuda_capabilities=capabilities,
            network=network.in_order((*support.network, *self._network.get(recipe.name, ()))),
        )

    def _judge(
        self, node: Node, install: Installed | None, host: HostProgram | None, ingredients: dict[str, str]
    ) -> tuple[State, bool, tuple[str, ...]]:
        """A step's state, whether it is to be built, and how it differs from its install."""
        module = node.recipe.module
        if install is None:
            return "host" if host else "build", True, ()
        if install.host and not host:
            return "stale", True, (f"it replaces the stand-in for {install.host.path}",)
        absent = [_label(edge) for edge in node.edges if self._is_removed_tool(edge)]
        changes = describe_changes(install.ingredients, ingredients, absent) if install.key else ()
        if install.key == "":
            changes = ("its manifest is damaged",)
        if install.moved_from:
            changes = (f"it was built in {install.moved_from}, and its module still leads there", *changes)
        forced = self.settings.rebuild and module in self.catalog.named
        if host:  # a stand-in that no longer tells the truth about the host is of no use to anybody
            return "host", forced or bool(changes), changes
        if changes:
            return "stale", self._may_replace(module), changes
        return "build" if forced else "installed", forced, ()

    def _is_removed_tool(self, edge: Edge) -> bool:
        return edge.dependency.build_only and self._install_of(edge.module) is None

    def _ingredients(self, node: Node, host: HostProgram | None, support: Support) -> dict[str, str]:
        recipe = node.recipe
        builder = {"builder": support.revision or "first revision"} if support.kind == "native" else {}
        if host:
            return {"module": recipe.module, "host program": host.path, "host version": host.version, **builder}
        dependencies = {_label(edge): self._key_in_use(edge) for edge in node.edges}
        own = recipe_ingredients(recipe, self._locate) | option_ingredients(recipe, self.settings)
        return own | dependencies | builder

    def _key_in_use(self, edge: Edge) -> str:
        """The key of what a build would really find: a stale dependency that stays has its old one."""
        if edge.dependency.external_module:
            return "external"
        spec = self._specs.get(edge.module)
        if spec and spec.to_build:
            return spec.key
        install = self._install_of(edge.module)
        return key_of_install(install)

    def _need(self, edge: Edge) -> Need:
        dependency = edge.dependency
        if dependency.external_module:
            return external_need(edge.module, dependency.build_only, self._metadata)
        spec = self._specs.get(edge.module)
        module = spec.module if spec else self._name_of(edge.module)
        return Need(dependency.name, dependency.version, module, dependency.build_only, edge.is_toolchain, not spec)

    def _concerned(self) -> tuple[Spec, ...]:
        """Leave out what only an earlier build needed: a build tool that was removed since is not built again."""
        needed = set(self.catalog.named)
        shown = set(needed)
        steps = []
        for module in reversed(self._specs):
            if module not in shown:
                continue
            spec = self._specs[module]
            if spec.to_build and module not in needed:
                spec = replace(spec, to_build=False)
            for edge in self._nodes[module].edges:
                is_there = self._install_of(edge.module) is not None
                is_used = spec.to_build or (module in needed and self._loads(spec, edge))
                if is_used or (is_there and self.settings.refresh):
                    needed.add(edge.module)
                if is_there or edge.module in needed:
                    shown.add(edge.module)
            steps.append(spec)
        kept = {spec.module for spec in steps}
        return tuple(_within(spec, kept) for spec in reversed(steps))

    def _loads(self, spec: Spec, edge: Edge) -> bool:
        """Whether the module of an install that stays loads this dependency."""
        install = self._installed(spec.module)
        if edge.dependency.build_only or install is None:
            return False
        return not install.key or _label(edge) in install.ingredients


def _label(edge: Edge) -> str:
    kind = "toolchain" if edge.is_toolchain else "build dependency" if edge.dependency.build_only else "dependency"
    return f"{kind} {edge.module}"


def _within(spec: Spec, modules: set[str]) -> Spec:
    needs = tuple(need for need in spec.needs if need.external or need.module in modules)
    return spec if len(needs) == len(spec.needs) else replace(spec, needs=needs)
