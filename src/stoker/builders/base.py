"""The class that every builder extends."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from msgspec.structs import replace

from stoker.actions import CORES, Actions, ApplyPatch, Asking, Note, Run, Unpack
from stoker.builders.context import BuildContext, Loaded
from stoker.builders.helpers import as_list, subfolder, words
from stoker.builders.options import core_limit, written
from stoker.builders.shapes import COMMON_SHAPES, Shapes
from stoker.builders.templates import build_templates, hint_for_unset
from stoker.errors import InputError, StokerError
from stoker.modules.model import Change, Module
from stoker.recipe.model import Part, Recipe, Source
from stoker.recipe.parameters import COMMON, default_of
from stoker.recipe.templates import expand
from stoker.settings import Settings

Alternatives = str | tuple[str, ...]
SanityPaths = tuple[list[Alternatives], list[Alternatives]]


class Builder:
    """Turns one part of a recipe (its package, an extension or a component) into actions.

    `lifecycle` calls the methods below in order. A builder overrides those that its package does differently.
    """

    parameters: ClassVar[Mapping[str, Any]] = {}
    """The parameters that this class implements beyond its bases', and other defaults for theirs."""

    shapes: ClassVar[Shapes] = COMMON_SHAPES
    """What the values of parameters must look like, beyond what its bases ask. The plan refuses any other."""

    revision: ClassVar[int] = 1
    """Raise it when the builder's installs change, to make them stale."""

    prebuilt: bool = False
    """It installs programs that others compiled, so what they link to is not its doing."""

    extends_module: ClassVar[bool] = False
    """Its `search_paths` hold even where it is an extension."""

    takes_long: ClassVar[bool] = False
    """As an extension, each of its steps is a phase, so that `--resume` after a failed test doesn't compile again."""

    network: ClassVar[tuple[str, ...]] = ()
    """The phases that can't do without the network."""

    eula: ClassVar[str | None] = None
    """The name of the licence agreement that the user must accept."""

    def __init__(self, context: BuildContext, part: Part, parent: "Builder | None" = None) -> None:
        self.context = context
        self.part = part
        self.parent = parent  # for an extension or a component, the builder of the package
        self.name = part.name
        self.version = part.version
        self.env = context.env
        self.install_dir = context.install_dir
        self.build_dir: Path = parent.build_dir if parent else context.build_dir
        if not parent and part.parameters.get("buildininstalldir"):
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
    def unsupported(cls, recipe: Recipe, part: Part) -> str | None:
        """Why this builder can't build the part faithfully, if it can't."""
        return None

    @classmethod
    def online_commands(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        """What the plan calls the single commands that get the network, in phases that have none."""
        return ()

    @classmethod
    def cautions(cls, recipe: Recipe, part: Part, settings: Settings) -> tuple[str, ...]:
        """What is likely to stop this build, for the plan to say before the dependencies take their hours."""
        return ()

    # What a builder works with.

    def option(self, name: str) -> Any:
        """A parameter's value for this part and iteration, with its templates resolved."""
        for value in written(self, name):
            emptied = value is None and isinstance(COMMON.get(name), str | list | dict)
            return type(COMMON[name])() if emptied else self.expand(value)
        for kind in type(self).__mro__:
            if name in vars(kind).get("parameters", ()):
                return self.expand(vars(kind)["parameters"][name])
        return self.expand(default_of(name))

    def templates(self) -> dict[str, str]:
        return {
            **self.part.templates,
            **build_templates(self.context),
            "installdir": str(self.install_dir),
            "builddir": str(self.build_dir),
            "start_dir": str(self.start_dir),
            "parallel": "1" if core_limit(self) == 1 else CORES,
        }

    def expand(self, value: Any) -> Any:
        return expand(value, self.templates()) if value else value

    def dependency(self, name: str) -> Loaded | None:
        return self.context.loaded.get(name)

    def toolchain_option(self, name: str) -> Any:
        return (self.context.spec.recipe.package.parameters.get("toolchainopts") or {}).get(name)

    def run(self, *command: object, **details: Any) -> Run:
        """A `Run` of the words that aren't empty, which keeps to the recipe's `maxparallel`."""
        text = words(*command)
        if unset := hint_for_unset(text):
            raise InputError(f"%({unset[0]})s has no value", file=self.context.spec.recipe.path, hint=unset[1])
        limit = core_limit(self)
        return Run(text, **{"max_cores": limit, **details, **({"pool": ""} if limit == 1 else {})})

    def error(self, cause: str, parameter: str | None = None, hint: str | None = None) -> StokerError:
        """A failure that points at the parameter, or the part, of the recipe that is to blame."""
        recipe = self.context.spec.recipe
        line = self.part.line if self.parent else recipe.lines.get(parameter or "")
        return StokerError(cause, file=recipe.path, line=line or None, hint=hint)

    # The phases.

    def variants(self) -> list[str]:
        """Names of the builds, each from fresh sources, that make up one install: FFTW's precisions, say."""
        return [""]

    def unpack(self) -> Actions:
        into = self.build_dir / self.name.replace("/", "_").replace(":", "") if self.is_extension else self.build_dir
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
            yield self.run(self.option("pretestopts"), command, self.option("testopts"), tests=True)

    def install(self) -> Actions:
        yield from ()

    def post_install(self) -> Actions:
        """Runs before the recipe's own `postinstallcmds`."""
        yield from ()

    def search_paths(self) -> dict[str, Any]:
        """More search paths for the module, written like `modextrapaths`. Those without files are left out."""
        return {}

    def module_changes(self) -> Asking[list[Change]]:
        """What the module sets besides search paths and the recipe's own additions. It may set EBROOT… anew."""
        yield from ()
        return []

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

    def optional_plugins(self) -> list[str]:
        """Files of the install that need a module which users load themselves. The link audit only warns of these."""
        return []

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
