"""A recipe as it will be built, and the graph of them. Everything here survives a round trip through msgspec."""

from typing import Literal

from msgspec import Struct

from stoker.naming import Placement
from stoker.plan.ingredients import Ingredients
from stoker.recipe.model import Dependency, Recipe

State = Literal["build", "installed", "stale", "host"]
BuilderKind = Literal["native", "eb", "missing"]
Mode = Literal["build", "skip", "module-only", "sanity-check-only"]  # how much of the work is done


class Edge(Struct, frozen=True, omit_defaults=True):
    """A dependency as a recipe writes it, and the module that it means."""

    dependency: Dependency
    module: str  # without the dot that would hide it
    is_toolchain: bool = False
    for_sources: bool = False  # only needed to fetch them
    candidates: tuple[str, ...] = ()  # if no recipe provides it: the installs that would do, best first

    @property
    def build_only(self) -> bool:
        return self.dependency.build_only


class SiteModule(Struct, frozen=True):
    """What the site's metadata says about a module that only the module tool knows (EXTERNAL_MODULE)."""

    names: tuple[str, ...] = ()  # the packages in it
    versions: tuple[str, ...] = ()  # one for each
    prefix: str = ""  # a folder, or a variable that the module sets, as in FFTW_INC/..


class Need(Struct, frozen=True):
    """A resolved dependency. The toolchain is one too, and comes first."""

    name: str
    version: str
    module: str
    build_only: bool = False
    is_toolchain: bool = False
    external: bool = False  # no step of the plan provides it
    site_module: SiteModule | None = None  # set for an EXTERNAL_MODULE; any other external one lies in the prefix


class HostProgram(Struct, frozen=True):
    """The host's program that stands in for a recipe."""

    path: str
    version: str


class Installed(Struct, frozen=True):
    """What the prefix knows about a module that it holds."""

    key: str | None = None  # None: made by `eb`
    ingredients: Ingredients = ()
    host: HostProgram | None = None
    moved_from: str = ""  # the folder that its module names, if that is not where it lies
    upstream: str = ""  # the folder of modules that holds it, if that is not the prefix's
    has_full_key: bool = True  # False: its key is silent on hooks, kept variables and sources without checksums
    is_adopted: bool = False  # `eb` made it, and it got its key later


class Support(Struct, frozen=True):
    """Who can build a recipe."""

    kind: BuilderKind
    reason: str = ""  # why not stoker, as in "no builder EB_LLVM"
    revision: str = ""  # of stoker's builders for it; part of the build key
    network: tuple[str, ...] = ()  # the phases and commands for which its builders want the network
    eula: str | None = None  # the name to accept with --accept-eula-for
    cautions: tuple[str, ...] = ()  # what is likely to stop the build
    caution_without_gpus: str = ""  # the same, for a recipe with CUDA whose compute capabilities are not known
    downloads: tuple[str, ...] = ()  # in words: what its commands must download
    licence_variables: tuple[str, ...] = ()  # they reach the build, and its install goes to no cache


class Spec(Struct, frozen=True, kw_only=True):
    recipe: Recipe
    module: str  # its package; a hidden one has a dot before its version
    needs: tuple[Need, ...]
    source_needs: tuple[Need, ...] = ()  # `source_deps`, which the build itself does not load
    missing: tuple[Edge, ...] = ()  # dependencies with neither a recipe nor an install
    key: str  # a forecast, until `settling.py` has seen what the build really gets
    ingredients: Ingredients = ()  # what the key hashes, to say later what changed
    has_loose_key: bool = False  # it, or an install below it, has a key that is silent on a source's contents
    state: State
    support: Support
    to_build: bool  # whether this run makes it; a stale dependency stays, and a stand-in is made once
    requested: bool = False
    is_renewed: bool = False  # it is `requested` only to keep it current: nobody has named it
    mode: Mode = "build"
    changes: tuple[str, ...] = ()  # in words: how it differs from what is installed
    host: HostProgram | None = None
    network: tuple[str, ...] = ()  # the phases and commands that get the network
    cuda_capabilities: tuple[str, ...] = ()  # for a recipe that depends on CUDA: chosen, or this machine's
    placement: Placement | None = None  # of its module, unless the naming scheme is the flat one

    @property
    def is_named(self) -> bool:
        return self.requested and not self.is_renewed

    @property
    def all_needs(self) -> tuple[Need, ...]:
        """What must be installed before its work can start."""
        return (*self.needs, *self.source_needs)


class Plan(Struct, frozen=True):
    steps: tuple[Spec, ...]  # dependencies first
    warnings: tuple[str, ...] = ()
    spared: tuple[str, ...] = ()  # what would have to be built, were it not for the host's stand-ins
