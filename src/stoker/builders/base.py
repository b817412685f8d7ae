"""The class that every builder extends."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, final

from msgspec.structs import replace

from stoker.actions import CORES, Actions, ApplyPatch, Asking, Note, Run, Unpack
from stoker.builders.context import BuildContext, Loaded, loaded_mpi
from stoker.builders.helpers import as_list, subfolder, words
from stoker.builders.network import holds_any, package_managers
from stoker.builders.options import MAKE, Options, Syntax
from stoker.builders.parameters import NOT_INHERITED, Parameter, adopt_parameters, values_in
from stoker.builders.shapes import COMMON_SHAPES, Shapes
from stoker.builders.templates import build_templates, hint_for_unset
from stoker.errors import InputError, StokerError, did_you_mean
from stoker.modules.model import Change, Module, SetVariable
from stoker.plan.network import may_download
from stoker.recipe.model import Part, Recipe, Source
from stoker.recipe.parameters import COMMON, default_of
from stoker.recipe.templates import expand
from stoker.settings import Settings
from stoker.toolchains.mpi import Mpi
from stoker.toolchains.optarch import GENERIC
from stoker.toolchains.options import with_site_defaults
from stoker.toolchains.table import NATIVE
from stoker.toolchains.toolset import Toolset

Alternatives = str | tuple[str, ...]
SanityPaths = tuple[Sequence[Alternatives], Sequence[Alternatives]]
Step = Literal["config", "build", "test", "install"]  # as in `configopts` and `preconfigopts`


def _is_reserved(member: object) -> bool:
    """The bases rely on these, so a builder's own attribute of the same name would change them in silence."""
    return (
        isinstance(member, Parameter)
        or (isinstance(member, cached_property) and member.func.__qualname__.startswith("Builder."))
        or getattr(member, "__final__", False)
    )


class Builder:
    """Turns one part of a recipe (its package, an extension or a component) into actions.

    `lifecycle` calls the methods below in order. A builder overrides those that its package does differently.
    """

    parameters: ClassVar[Mapping[str, Any]] = {}
    """Other defaults for the common parameters and those of its bases. Each `Parameter` adds its own."""

    shapes: ClassVar[Shapes] = COMMON_SHAPES
    """Rules for values that no type can state. Each `Parameter` adds that of its type. The plan enforces them."""

    ignores: ClassVar[list[str]] = []
    """Parameters of its bases that mean nothing to this package, not in EasyBuild either. The plan says so."""

    oldest: ClassVar[str] = ""
    """Earlier versions of the package go to `eb`."""

    revision: ClassVar[int] = 1
    """Raise it when the builder's installs change, to make them stale."""

    prebuilt: bool = False
    """It installs programs that others compiled, so what they link to is not its doing."""

    extends_module: ClassVar[bool] = False
    """Its `search_paths` hold even where it is an extension."""

    takes_long: ClassVar[bool] = False
    """As an extension, each of its steps is a phase, so that `--resume` after a failed test doesn't compile again."""

    has_own_test_cases: ClassVar[bool] = False
    """Its recipes' `tests` are no scripts. It has its own shape for them, and runs them in `test_cases`."""

    network: ClassVar[tuple[str, ...]] = ()
    """The phases that can't do without the network. Where only some commands need it, `downloads` names them."""

    eula: ClassVar[str | None] = None
    """The name of the licence agreement that the user must accept."""

    licence_variables: ClassVar[tuple[str, ...]] = ()
    """The user's variables that reach this build. Its install then holds a site's licence, and goes to no cache."""

    caution_without_gpus: ClassVar[str] = ""
    """What the plan says of a recipe with CUDA if no compute capabilities are known."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        adopt_parameters(cls, taken=Builder.__init__.__code__.co_names)
        for name in dir(cls):
            found = [vars(base)[name] for base in cls.__mro__ if name in vars(base)]
            if _is_reserved(found[-1]) and found[0] is not found[-1] and not isinstance(found[0], Parameter):
                raise TypeError(f"{cls.__name__}.{name} hides what a base has by that name: call it otherwise")

    def __setattr__(self, name: str, value: object) -> None:
        if _is_reserved(getattr(type(self), name, None)):
            raise AttributeError(f"self.{name} would hide what a base has by that name: call it otherwise")
        super().__setattr__(name, value)

    def __init__(self, context: BuildContext, part: Part, parent: "Builder | None" = None) -> None:
        self.context = context
        self.original = self  # also in its copies
        self.part = part
        self.parent = parent  # for an extension or a component, the builder of the package
        self.name = part.name
        self.version = part.version
        self.env = context.env
        self.install_dir = context.install_dir
        self.build_dir: Path = parent.build_dir if parent else context.build_dir
        if not parent and part.parameters.get("buildininstalldir", self.parameters.get("buildininstalldir")):
            self.build_dir = context.install_dir
        self.start_dir = self.build_dir  # settled once the sources are patched
        self.work_dir = self.build_dir  # each phase starts here: `start_dir`, unless `configure` chooses another
        self.source_dirs: list[Path] = []  # where each source was unpacked
        self.iteration = 0  # a list of options means one build per item
        self.variant = 0  # and each of those once per variant
        self.extensions: list[Builder] = []
        self.components: list[Builder] = []
        self.is_extension = any(part is other for other in context.spec.recipe.extensions)
        self.is_component = parent is not None and not self.is_extension

    # What the planner asks before anything is built.

    @classmethod
    def extra_sources(cls, recipe: Recipe, part: Part) -> tuple[Source, ...]:
        """Files that the builder needs besides those that the recipe lists."""
        return ()

    @classmethod
    def spare_parts(cls, recipe: Recipe) -> tuple[Part, ...]:
        """The components that this machine makes needless, so that their files aren't fetched."""
        return ()

    @classmethod
    def eula_for(cls, part: Part) -> str | None:
        """For a builder whose `eula` doesn't hold for every version."""
        return cls.eula

    @classmethod
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        """Why this builder can't build the part faithfully, if it can't."""
        return None

    @classmethod
    def downloads(cls, recipe: Recipe, part: Part, settings: Settings) -> Mapping[str, str]:
        """The commands that must download, and what: `{"go install": "its modules"}`. --offline refuses the recipe.

        Each command of this part that holds those words gets the network, and so does one with `network=True`.
        """
        return {}

    @classmethod
    def online_commands(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        """Like `downloads`, for commands that may do without. With --offline they run, and have no network."""
        return ()

    @classmethod
    def cautions(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        """What is likely to stop this build, for the plan to say before the dependencies take their hours."""
        return ()

    @classmethod
    def cautions_vary(cls, recipe: Recipe, part: Part) -> bool:
        """Whether `cautions` looks at files or at the machine. If not, the recipe index remembers what it said."""
        return False

    # What a builder works with.

    @cached_property
    def recipe(self) -> Recipe:
        return self.context.spec.recipe

    @cached_property
    def settings(self) -> Settings:
        return self.context.settings

    @cached_property
    def arch(self) -> str:
        """As `uname -m` says it."""
        return self.part.templates.get("arch", "")

    def option(self, name: str) -> Any:
        """A parameter's value for this part and iteration, with its templates resolved."""
        for value in self.written(name):
            emptied = value is None and isinstance(COMMON.get(name), str | list | dict)
            return type(COMMON[name])() if emptied else self.expand(value)
        for kind in type(self).__mro__:
            if name in vars(kind).get("parameters", ()):
                return self.expand(vars(kind)["parameters"][name])
        if name not in COMMON:
            known = [*COMMON, *(each for kind in type(self).__mro__ for each in vars(kind).get("parameters", ()))]
            hint = did_you_mean(name, known) or "declare it as a Parameter"
            raise self.error(f"the builder {type(self).__name__} reads {name!r}, which is no parameter", hint=hint)
        return self.expand(default_of(name))

    @final
    def written(self, name: str) -> Iterator[Any]:
        """The values that the recipe gives a parameter, the nearest first: the part's own, then its package's."""
        yield from values_in(self.part.parameters, name, self.iteration)
        if self.parent and name not in NOT_INHERITED and not (name == "start_dir" and self.is_extension):
            yield from values_in(self.parent.part.parameters, name, self.parent.iteration)

    @final
    def core_limit(self) -> int | None:
        """The most cores that the recipe lets the part use. `False` is an old way to say one."""
        limits = (next(self.written(name), None) for name in ("maxparallel", "parallel"))
        return min((max(1, int(limit)) for limit in limits if limit is not None), default=None)

    def templates(self) -> dict[str, str]:
        return {
            **self.part.templates,
            **build_templates(self.context),
            "installdir": str(self.install_dir),
            "builddir": str(self.build_dir),
            "start_dir": str(self.start_dir),
            "parallel": "1" if self.core_limit() == 1 else CORES,
        }

    def expand(self, value: Any) -> Any:
        return expand(value, self.templates()) if value else value

    def dependency(self, name: str) -> Loaded | None:
        return self.context.loaded.get(name)

    @cached_property
    def toolchain(self) -> Toolset:
        """Its compiler, MPI, BLAS and FFT. A stand-in is made with the host's, whichever toolchain it is named for."""
        versions = {name: package.version for name, package in self.context.loaded.items()}
        options = self.recipe.package.parameters.get("toolchainopts") or {}
        return NATIVE.get(self.recipe.toolchain.name, NATIVE["system"]).settled(versions, options)

    @cached_property
    def mpi(self) -> Mpi | None:
        """The toolchain's MPI library, or else one among the dependencies."""
        return self.toolchain.mpi or loaded_mpi(self.context)

    @cached_property
    def for_any_cpu(self) -> bool:
        """Whether `--optarch` asks for programs that run on any CPU of this kind."""
        return self.toolchain.compiler.optarch(self.settings.optarch) == GENERIC

    def toolchain_option(self, name: str) -> Any:
        written = self.recipe.package.parameters.get("toolchainopts") or {}
        return with_site_defaults(self.recipe.toolchain.name, written, self.context.settings).get(name)

    def run(self, *command: object, **details: Any) -> Run:
        """A `Run` of the words that aren't empty, which keeps to the recipe's `maxparallel`."""
        text = words(*command)
        if unset := hint_for_unset(text):
            raise InputError(f"%({unset[0]})s has no value", file=self.recipe.path, hint=unset[1])
        limit = self.core_limit()
        usual = {"max_cores": limit, "network": holds_any(text, self._online)}
        return Run(text, **{**usual, **details, **({"pool": ""} if limit == 1 else {})})

    @cached_property
    def _online(self) -> tuple[str, ...]:
        """The words by which the plan has granted this part's commands the network."""
        if not may_download(self.recipe.name, self.settings):
            return ()
        asked = (self.recipe, self.part, self.settings)
        inherited = package_managers(self.parent.part) if self.parent else ()
        return (*self.downloads(*asked), *self.online_commands(*asked), *package_managers(self.part), *inherited)

    @final
    def run_step(
        self, step: Step, *command: object, options: Options | Sequence[str] = (), syntax: Syntax = MAKE, **details: Any
    ) -> Run:
        """A command between the recipe's options for a step, and then those of `options` that they leave open."""
        after = self.step_options(step, options, syntax, words(*command))
        return self.run(self.before_step(step), *command, after, **details)

    def before_step(self, step: Step) -> str:
        """What stands before a step's command."""
        return str(self.option(f"pre{step}opts"))

    @final
    def step_options(
        self, step: Step, options: Options | Sequence[str] = (), syntax: Syntax = MAKE, command: str = ""
    ) -> str:
        """The recipe's options, and those of `options` that it leaves open there, in `command` and before it."""
        given = self.option(f"{step}opts")
        return words(
            given, *syntax.format(options, words(command.rpartition("&&")[2], given), self.option(f"pre{step}opts"))
        )

    def error(self, cause: str, parameter: str | None = None, hint: str | None = None) -> StokerError:
        """A failure that points at the parameter, or the part, of the recipe that is to blame."""
        line = self.part.line if self.parent else self.recipe.lines.get(parameter or "")
        return StokerError(cause, file=self.recipe.path, line=line or None, hint=hint)

    # The phases.

    def variants(self) -> list[str]:
        """Names of the builds, each from fresh sources, that make up one install: FFTW's precisions, say."""
        return [""]

    @property
    def own_build_dir(self) -> Path:
        """An extension is unpacked in a folder of its own."""
        return self.build_dir / self.name.replace("/", "_").replace(":", "") if self.is_extension else self.build_dir

    def with_environment(self, env: Mapping[str, str]) -> Self:
        """A copy that sees these variables, as does its parent."""
        other = copy(self)
        other.env, other.context = env, replace(self.context, env=env)
        other.parent = self.parent and self.parent.with_environment(env)
        return other

    def unpack(self) -> Actions:
        into = self.own_build_dir
        self.source_dirs = []
        for source in self.part.sources:
            command = self.expand(source.extract_cmd)
            self.source_dirs.append((yield Unpack(source, into, self.option("unpack_options"), command)))
        without_sources = self.parent.start_dir if self.parent and self.is_extension else self.build_dir
        self.start_dir = self.work_dir = self.source_dirs[0] if self.source_dirs else without_sources

    def patch(self) -> Actions:
        if self.is_component:  # the sources of all components lie side by side, so `start_dir` says which is meant
            yield from self.find_start_dir()
        for patch in self.part.patches:
            is_here = patch.subdir and (yield from subfolder(self.start_dir, patch.subdir)) == self.start_dir
            yield ApplyPatch(replace(patch, subdir=None) if is_here else patch, self.start_dir)
        if not self.is_component:
            yield from self.find_start_dir()

    def find_start_dir(self) -> Actions:
        top = self.build_dir if self.is_component else self.start_dir
        self.start_dir = self.work_dir = top
        if wanted := self.option("start_dir"):
            folder = yield from subfolder(top, wanted)
            if folder is None:
                raise self.error(f"start_dir {wanted!r} is not a folder in {top}", "start_dir")
            self.start_dir = self.work_dir = folder

    def prepare(self) -> Actions:
        """Runs once the toolchain's variables are set."""
        yield from ()

    def configure(self) -> Actions:
        yield from ()

    def build(self) -> Actions:
        yield from ()

    def test(self) -> Actions:
        """Without a build system, `runtest` is a whole command."""
        if (command := self.option("runtest")) and isinstance(command, str):
            yield self.run_step("test", command, tests=True)

    def install(self) -> Actions:
        yield from ()

    def post_install(self) -> Actions:
        """Runs before the recipe's own `postinstallcmds`."""
        yield from ()

    def search_paths(self) -> dict[str, Any]:
        """More search paths for the module, written like `modextrapaths`. Those without files are left out."""
        return {}

    def module_variables(self) -> Mapping[str, str | Path]:
        """The variables that the module sets."""
        return {}

    def module_changes(self) -> Asking[list[Change]]:
        """What the module sets besides search paths and the recipe's own additions. It may set EBROOT… anew."""
        yield from ()
        return [SetVariable(name, str(value)) for name, value in self.module_variables().items()]

    def finish_module(self, module: Module) -> Module:
        """The last word on the module."""
        return module

    def listed_name(self) -> str:
        """What the module's list of extensions calls this one."""
        return str(self.option("extension_name") or self.name)

    # The checks. They also run alone, on an install from a cache, so they can't rely on an earlier phase.

    def sanity_paths(self) -> SanityPaths | None:
        """The files and folders to expect where the recipe names none. None: the format's default."""
        return None

    def sanity_commands(self) -> list[str]:
        """The commands to try where the recipe names none."""
        return []

    def sanity(self) -> Actions:
        """Checks that hold whatever the recipe says, run with the new module loaded."""
        yield from ()

    def test_cases(self) -> Actions:
        """With `has_own_test_cases`: runs the recipe's `tests`, after the checks."""
        yield from ()

    def optional_plugins(self) -> list[str]:
        """Files of the install that need a module which users load themselves. The link audit only warns of these."""
        return []

    def must_lead(self) -> bool:
        """Of the first extension: whether the others can be ordered only once it is installed."""
        return False

    def load_names(self) -> list[str]:
        """The names by which this extension is imported. None at all: the recipe turned the check off."""
        options = {**(self.part.parameters.get("options") or {}), **self.part.parameters}
        return as_list(self.expand(options.get("load_name", options.get("modulename", self.name))))

    def load_checks(self) -> list[Run]:
        """The commands, after `exts_filter`, that show that this extension can be loaded."""
        template = self.option("exts_filter") or (self.parent and self.parent.option("exts_filter"))
        if not template:
            return []
        source = str(self.context.files.get(self.part.sources[0], "")) if self.part.sources else ""
        checks = []
        for name in self.load_names():
            scope = {"ext_name": name, "ext_version": self.version, "src": source}
            command, *typed = expand(as_list(template), scope)
            checks.append(Run(command, stdin=typed[0] or None if typed else None))
        return checks

    def presence_checks(self) -> Asking[list[Run]]:
        """The commands by which `--skip` tells whether this extension alone is there."""
        yield from ()
        return self.load_checks()

    def extension_checks(self) -> Asking[list[Run]]:
        """The commands that check all of the package's extensions. They run side by side."""
        if self.extensions:
            yield Note(f"checking {len(self.extensions)} extensions")
        return [check for extension in self.extensions for check in extension.load_checks()]
