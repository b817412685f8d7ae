"""Port recipes, and the dependencies that the generation lacks."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from stoker.authoring.port.choosing import Closures, Pins, agree, ranked
from stoker.authoring.port.generation import Generation, variant_of
from stoker.authoring.port.heirs import Estate
from stoker.authoring.port.rewriting import rewritten
from stoker.authoring.python_needs import with_dependency
from stoker.errors import InputError
from stoker.plan.catalog import RecipeFinder
from stoker.plan.resolver import Resolver
from stoker.recipe.model import SYSTEM, Dependency, Recipe, ToolchainName
from stoker.recipe.reading.reader import recipe_text, with_text
from stoker.versions import version_key

MAX_DEPTH = 100
ENOUGH_EXAMPLES = 3


class Port(Struct):
    old: Recipe
    new: Recipe  # as read in the old one's place
    text: str
    notes: list[str]


class Porter:
    """`ports` holds each new recipe by its module, dependencies first."""

    def __init__(self, target: Generation, finder: RecipeFinder) -> None:
        self._finder = finder
        self._old_resolver = Resolver(finder)
        self.target = target
        self.ports: dict[str, Port] = {}
        self._done: dict[str, Port] = {}  # by the old module
        self._sources: dict[ToolchainName, Generation] = {}
        self._trail: list[str] = []
        self._closures = Closures(self, Resolver(self))

    def find(self, module: str) -> Recipe | None:
        return self.ports[module].new if module in self.ports else self._finder.find(module)

    def has(self, module: str) -> bool:
        return module in self.ports or self._finder.has(module)

    def port(self, recipe: Recipe, pins: Pins | None = None, toolchain: ToolchainName | None = None) -> Port:
        if recipe.module in self._done:
            return self._done[recipe.module]
        if recipe.module in self._trail or len(self._trail) > MAX_DEPTH:
            trail = " -> ".join([*self._trail[-5:], recipe.module])
            raise InputError(f"the dependencies go in a circle, or over {MAX_DEPTH} deep: {trail}", file=recipe.path)
        self._trail.append(recipe.module)
        notes: list[str] = []
        toolchain = toolchain or self.target.toolchain_for(recipe.toolchain)
        chosen = self._dependencies(recipe, toolchain, pins or {}, notes)
        toolchain = self._raised(recipe, toolchain, list(chosen.values()), notes)
        changes = {at: self._as_dependency(recipe.dependencies[at], new, toolchain) for at, new in chosen.items()}
        text = rewritten(recipe_text(recipe.path), recipe, toolchain, changes)
        text = self._with_heirs(text, recipe, toolchain, list(chosen.values()), notes)
        port = Port(recipe, with_text(recipe, text), text, notes)
        self._trail.pop()
        if (first := self.ports.setdefault(port.new.module, port)) is not port:
            first.notes.append(f"it also stands for {recipe.module}, which would get the same name")
        self._done[recipe.module] = first
        return first

    def realigned(self, text: str, recipe: Recipe) -> str:
        """For a recipe of this generation whose dependencies don't exist, or clash. Those that can stay do."""
        listed = {at: need for at, need in enumerate(recipe.dependencies) if not need.external_module}
        options = {}
        for at, need in listed.items():
            own = self._finder.find(self._old_resolver.module_of(need, recipe.toolchain))
            options[at] = [*filter(None, [own]), *self._options(need, recipe, recipe.toolchain, [])]
        if (chosen := self._closures.agreeing(list(options.values()), {})) is None:
            raise InputError("no versions of the dependencies exist and agree", file=recipe.path)
        toolchain = self._raised(recipe, recipe.toolchain, chosen, [])
        changes = {at: self._as_dependency(listed[at], new, toolchain) for at, new in zip(listed, chosen, strict=True)}
        return rewritten(text, recipe, toolchain, changes)

    def _dependencies(
        self, recipe: Recipe, toolchain: ToolchainName, pins: Pins, notes: list[str]
    ) -> dict[int, Recipe]:
        """By position. `pins` are what the recipe that needs this one loads."""
        listed = {at: need for at, need in enumerate(recipe.dependencies) if not need.external_module}
        options = {at: self._options(need, recipe, toolchain, notes) for at, need in listed.items()}
        present = {at: recipes for at, recipes in options.items() if recipes}
        if "multi_deps" in recipe.lines:
            raise InputError(
                "a recipe with multi_deps can't be ported", file=recipe.path, line=recipe.lines["multi_deps"]
            )
        lists = list(present.values())
        agreeing = self._closures.agreeing(lists, pins) or self._closures.agreeing(lists, {})
        chosen: dict[int, Recipe] = dict(zip(present, agreeing, strict=True)) if agreeing else {}
        loaded = {name: module for each in chosen.values() for name, module in self._closures.of(each).items()}
        for at in sorted(listed.keys() - chosen.keys(), key=lambda at: (not options[at], len(options[at]), at)):
            fitting = (each for each in options[at] if agree(loaded, self._closures.of(each)))
            chosen[at] = (
                next(fitting, None)
                or next(iter(options[at]), None)
                or self._ported(listed[at], recipe, {**pins, **loaded})
            )
            loaded = {**self._closures.of(chosen[at]), **loaded}
        for at, new in chosen.items():
            if new.name == listed[at].name and version_key(new.version) < version_key(listed[at].version):
                notes.append(
                    f"{new.name} goes back from {listed[at].version} to {new.version}, which {self.target.label} has"
                )
        return chosen

    def _with_heirs(
        self, text: str, recipe: Recipe, toolchain: ToolchainName, chosen: list[Recipe], notes: list[str]
    ) -> str:
        """Only a build can tell which extensions it uses, unless the package has a later recipe that shows it."""
        modules = (self._old_resolver.module_of(need, recipe.toolchain) for need in recipe.dependencies)
        before = list(filter(None, map(self._finder.find, modules)))
        estate, visible = Estate(before, chosen, self._closures), self._old_resolver.hierarchy(toolchain)
        named = {recipe.name, *_names_needed(recipe), *(each.name for each in chosen)}
        if estate.moved and (example := self.target.nearest_to(recipe)):
            for need in (need for need in example.dependencies if need.name not in named):
                offers = (each for each in self._offers(need, recipe, visible) if each.toolchain in visible)
                if heir := estate.claim(offers):
                    text = with_dependency(text, with_text(recipe, text), heir, self.target, need.build_only)
                    notes.append(f"it gains {heir.module}, as {example.module} has; another dependency held that")
        for old, heir in estate.unclaimed(self.target, toolchain):
            notes.append(f"most extensions of {old.name} are now in {heir.module}; add that if it uses them")
        return text

    def _offers(self, need: Dependency, recipe: Recipe, visible: Sequence[ToolchainName]) -> list[Recipe]:
        made = [port.new for port in self.ports.values() if port.new.name == need.name]
        offered = [*self.target.named(need.name), *made]
        return ranked(need, offered, visible, self._source_of(recipe), self.target)

    def _options(self, need: Dependency, recipe: Recipe, toolchain: ToolchainName, notes: list[str]) -> list[Recipe]:
        own = need.toolchain and not need.toolchain.is_system and self.target.toolchain_for(need.toolchain)
        visible, source = self._old_resolver.hierarchy(own or toolchain), self._source_of(recipe)
        if found := self._offers(need, recipe, visible):
            return found
        if (successor := self._successor(need.name, source)) and all(
            successor != each.name for each in recipe.dependencies
        ):
            notes.append(f"{successor} takes the place of {need.name}, as in the other recipes of {self.target.label}")
            return self._offers(replace(need, name=successor), recipe, visible)
        return []

    def _source_of(self, recipe: Recipe) -> Generation:
        core = self._old_resolver.hierarchy(recipe.toolchain)[-1]
        if core not in self._sources:
            self._sources[core] = Generation.of(recipe.toolchain, self._finder, self._old_resolver)
        return self._sources[core]

    def _successor(self, name: str, source: Generation) -> str | None:
        """What nearly all releases that needed it have gained, as pkgconf for pkg-config."""
        before = {variant_of(each): needs for each in source.recipes if name in (needs := _names_needed(each))}
        after = {variant_of(each): _names_needed(each) for each in self.target.recipes if variant_of(each) in before}
        gains = Counter(gain for package, needs in after.items() for gain in needs - before[package])
        gain, count = next(iter(gains.most_common(1)), ("", 0))
        return gain if count >= max(ENOUGH_EXAMPLES, 0.8 * len(after)) else None

    def _ported(self, need: Dependency, recipe: Recipe, pins: Pins) -> Recipe:
        module = self._old_resolver.module_of(need, recipe.toolchain)
        if (old := self._finder.find(module)) is None:
            cause = f"{self.target.label} has no {need.name}, and there is no recipe of {module} to port"
            raise InputError(cause, file=recipe.path, line=need.line, hint="name its folder with --recipes")
        return old if old.toolchain.is_system else self.port(old, pins).new

    def _raised(self, recipe: Recipe, toolchain: ToolchainName, needs: list[Recipe], notes: list[str]) -> ToolchainName:
        """A second build of a dependency, with a lower toolchain, would clash with the generation's own."""
        explicit = {need.name for need in recipe.dependencies if need.toolchain}
        visible = {SYSTEM, *self._old_resolver.hierarchy(toolchain)}
        above = [need for need in needs if need.toolchain not in visible and need.name not in explicit]
        higher = self.target.lowest_above({toolchain, *(need.toolchain for need in above)})
        if above and higher and not toolchain.is_system:
            notes.append(f"its toolchain rises to {higher.name}, for {above[0].module}")
            return higher
        return toolchain

    def _as_dependency(self, old: Dependency, new: Recipe, toolchain: ToolchainName) -> Dependency:
        is_implied = new.toolchain in self._old_resolver.hierarchy(toolchain)
        was_named = old.toolchain is not None and old.toolchain.is_system == new.toolchain.is_system
        named = new.toolchain if was_named or not is_implied else None
        return replace(old, name=new.name, version=new.version, versionsuffix=new.versionsuffix, toolchain=named)


def _names_needed(recipe: Recipe) -> set[str]:
    return {dependency.name for dependency in recipe.dependencies}
