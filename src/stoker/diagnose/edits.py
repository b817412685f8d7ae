"""What a finding proposes to do to the recipe. `stoker fix` turns each into one or more texts to try."""

from typing import Any, Literal

from msgspec import Struct


class Proposal(Struct, frozen=True, tag_field="do", forbid_unknown_fields=True, omit_defaults=True):
    pass


class AddFlags(Proposal, frozen=True, tag="flags"):
    flags: str
    languages: tuple[Literal["c", "c++", "fortran"], ...] = ("c", "c++", "fortran")


class LinkLibrary(Proposal, frozen=True, tag="link"):
    library: str  # as in -lNAME
    is_loaded: bool = False  # a dependency has it


class SetToolchainOption(Proposal, frozen=True, tag="toolchain-option"):
    name: str
    value: bool | str = True


class SetParameter(Proposal, frozen=True, tag="set"):
    parameter: str
    value: Any


class AppendText(Proposal, frozen=True, tag="append"):
    parameter: str
    text: str


class AddDependency(Proposal, frozen=True, tag="depend"):
    """The generation's recipe of this name."""

    name: str
    build_only: bool = False


class ProvideSubject(Proposal, frozen=True, tag="provide"):
    """Whichever dependency or extension has the finding's subject."""

    build_only: bool = False


class ChangeVersion(Proposal, frozen=True, tag="other-version"):
    name: str


class Regenerate(Proposal, frozen=True, tag="autoreconf"):
    pass


RecipeEdit = (
    AddFlags
    | LinkLibrary
    | SetToolchainOption
    | SetParameter
    | AppendText
    | AddDependency
    | ProvideSubject
    | ChangeVersion
    | Regenerate
)
