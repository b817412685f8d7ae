"""Which builder serves a recipe, and whether stoker can build it faithfully."""

from functools import cache
from pathlib import Path

from msgspec.structs import replace

from stoker.builders.base import Builder
from stoker.builders.context import BuildContext
from stoker.builders.helpers import at_least
from stoker.builders.network import package_managers, undeclared_downloads
from stoker.builders.shapes import COMMON_SHAPES, Shapes
from stoker.errors import InputError, StokerError
from stoker.lifecycle.lookup import builder_class
from stoker.lifecycle.parameters import obstacle_in
from stoker.lifecycle.site import site_reason
from stoker.plan.eb_only import option_reason
from stoker.plan.model import HostProgram, Spec, Support
from stoker.recipe.model import Part, Recipe, Source
from stoker.recipe.parameters import COMMON
from stoker.recipe.templates import expand
from stoker.settings import Settings
from stoker.system.machine import is_installed
from stoker.toolchains.table import is_native

__all__ = ["builder_class", "builder_for", "cautions_vary", "files_needed", "obstacle_for", "support_for"]


def support_for(recipe: Recipe, host: HostProgram | None, settings: Settings) -> Support:
    if host is None and (
        reason := option_reason(recipe, settings) or site_reason(recipe, settings) or _obstacle(recipe)
    ):
        known = [(kind, part) for part in recipe.parts if (kind := builder_class(part.easyblock))]
        needs = any(kind.network or kind.downloads(recipe, part, settings) for kind, part in known)
        network = ("build",) if needs else ()
        return Support("eb" if _eb_is_installed() else "missing", reason, network=network)
    cast = _cast(recipe, host)
    for kind, part in cast:
        _check_shapes(kind, part, recipe)
    kinds = dict.fromkeys(kind for kind, _ in cast)
    raised = {base for kind in kinds for base in kind.__mro__ if vars(base).get("revision", 1) != 1}
    downloads = [each for kind, part in cast for each in kind.downloads(recipe, part, settings).items()]
    online = [phase for kind, part in cast for phase in _network(kind, part, recipe)]
    online += (command for command, _ in downloads)
    for kind, part in cast:
        online += (*kind.online_commands(recipe, part, settings), *package_managers(part))
    cautions = [text for kind, part in cast for text in _cautions(kind, part, recipe, settings)]
    agreements = (kind.eula_for(part) for kind, part in cast)
    return Support(
        "native",
        cautions=tuple(dict.fromkeys([*cautions, *(() if host else undeclared_downloads(recipe, settings))])),
        caution_without_gpus=next(filter(None, (kind.caution_without_gpus for kind in kinds)), ""),
        licence_variables=tuple(name for kind in kinds for name in kind.licence_variables),
        revision=",".join(sorted(f"{base.__name__}:{vars(base)['revision']}" for base in raised)),
        network=tuple(dict.fromkeys(online)),
        downloads=tuple(dict.fromkeys(f"`{command}` downloads {what}" for command, what in downloads)),
        eula=None if recipe.package.parameters.get("accept_eula") else next(filter(None, agreements), None),
    )


def cautions_vary(recipe: Recipe, host: HostProgram | None) -> bool:
    return any(kind.cautions_vary(recipe, part) for kind, part in _cast(recipe, host))


def files_needed(spec: Spec) -> tuple[Source, ...]:
    """All sources and patches of all parts, and the other files that their builders need."""
    recipe = spec.recipe
    files: list[Source] = []
    parts = list(recipe.parts)
    if spec.mode in ("module-only", "sanity-check-only"):
        return ()
    if spec.support.kind == "native":
        cast = _cast(recipe, spec.host)
        files += (source for kind, part in cast for source in kind.extra_sources(recipe, part))
        spare = cast[0][0].spare_parts(recipe)
        parts = [part for part in parts if part not in spare]
    if spec.host is None:
        files[:0] = (file for part in parts for file in (*part.sources, *(p.file for p in part.patches)))
        files += (patch.file for patch in recipe.post_install_patches)
        files += scripts_for_tests(recipe)
    return tuple(dict.fromkeys(files))


def builder_for(context: BuildContext) -> Builder:
    """The builder of the package, which holds those of its components and extensions."""
    (kind, part), *others = _cast(context.spec.recipe, context.spec.host)
    package = kind(context, part)
    for kind, part in others:
        builder = kind(context, part, package)
        (package.extensions if builder.is_extension else package.components).append(builder)
    return package


def _cast(recipe: Recipe, host: HostProgram | None) -> list[tuple[type[Builder], Part]]:
    """Each part with its builder, the package first. Of a recipe that the host stands in for, only words remain."""
    if host is not None:
        from stoker.builders.host.choice import stand_in_for

        kept = {
            name: recipe.package.parameters.get(name, COMMON[name])
            for name in ("description", "homepage", "moduleclass")
        }
        part = replace(recipe.package, version=host.version, parameters=kept, sources=(), patches=())
        return [(stand_in_for(recipe.name), part)]
    cast = []
    for part in recipe.parts:
        if (kind := builder_class(part.easyblock)) is None:
            raise StokerError(f"no builder {part.easyblock}", file=recipe.path)
        cast.append((kind, part))
    return cast


@cache
def _shapes_of(bases: tuple[type, ...]) -> list[Shapes]:
    return [shapes for base in bases if (shapes := vars(base).get("shapes"))]


def _check_shapes(kind: type[Builder], part: Part, recipe: Recipe) -> None:
    for shapes in _shapes_of(kind.__mro__):
        for name in sorted(shapes.keys() & part.parameters.keys()):
            if name == "tests" and kind.has_own_test_cases and shapes is COMMON_SHAPES:
                continue
            value, (fits, wanted) = part.parameters[name], shapes[name]
            if value and not fits(value):
                line = recipe.lines.get(name) if part is recipe.package else part.line
                raise InputError(f"{name} must be {wanted}, not {value!r:.120}", file=recipe.path, line=line)


def _cautions(kind: type[Builder], part: Part, recipe: Recipe, settings: Settings) -> tuple[str, ...]:
    idle = sorted(name for name in _ignored(part.easyblock).intersection(part.parameters) if part.parameters[name])
    notes = (f"{name} has no effect with {part.easyblock}" for name in idle)
    return (*kind.cautions(recipe, part, settings), *notes)


@cache
def _ignored(easyblock: str) -> frozenset[str]:
    """A site's builder may put to use what its bases in stoker ignore, so only its own word counts."""
    kind = builder_class(easyblock) or Builder
    home = kind.__module__.partition(".")[0]
    relatives = (base for base in kind.__mro__ if base.__module__.partition(".")[0] == home)
    return frozenset(next((vars(base)["ignores"] for base in relatives if "ignores" in vars(base)), ()))


def _network(kind: type[Builder], part: Part, recipe: Recipe) -> tuple[str, ...]:
    return ("extensions",) if kind.network and any(part is other for other in recipe.extensions) else kind.network


def _obstacle(recipe: Recipe) -> str | None:
    for part in recipe.parts:
        if reason := obstacle_for(recipe, part):
            return reason if part is recipe.package else f"{reason} (for {part.name})"
    if not is_native(recipe.toolchain.name):
        return f"no support for the toolchain {recipe.toolchain.name}"
    return None


def obstacle_for(recipe: Recipe, part: Part) -> str | None:
    if (kind := builder_class(part.easyblock)) is None:
        return f"no builder {part.easyblock}"
    if lacking := _lacking(part):
        return f"no support for the parameter {min(lacking)}"
    if reason := obstacle_in(recipe, part, _declared(part.easyblock)):
        return reason
    if kind.oldest and not at_least(part.version, kind.oldest):
        return f"no support for {kind.__name__} before {kind.oldest}"
    return kind.unsupported(recipe, part)


def _lacking(part: Part) -> set[str]:
    """Those of its parameters that its easyblock takes, and that the builder would ignore."""
    if not (undeclared := set(part.parameters).difference(COMMON, _declared(part.easyblock))):
        return undeclared
    from stoker.recipe.easyblocks import parameters_of

    return undeclared.intersection(parameters_of(part.easyblock) or ())


@cache
def _declared(easyblock: str) -> frozenset[str]:
    kind = builder_class(easyblock) or Builder
    return frozenset(name for base in kind.__mro__ for name in vars(base).get("parameters", ()))


@cache
def _eb_is_installed() -> bool:
    return is_installed("eb")


def scripts_for_tests(recipe: Recipe) -> list[Source]:
    if (builder_class(recipe.package.easyblock) or Builder).has_own_test_cases:
        return []
    names = expand(recipe.package.parameters.get("tests") or [], recipe.package.templates)
    beside_recipe = str(Path(recipe.path).parent)
    return [Source(name, recipe.name, recipe_dir=beside_recipe) for name in names if not name.startswith(("/", "%("))]
