"""What a finding proposes to do to the recipe. `stoker fix` turns each into one or more texts to try."""

from typing import Any, Literal

from msgspec import Struct


class TaggedEdit(Struct, frozen=True, tag_field="do", forbid_unknown_fields=True, omit_defaults=True):
    pass


class AddFlags(TaggedEdit, frozen=True, tag="flags"):
    flags: str
    languages: tuple[Literal["c", "c++", "fortran"], ...] = ("c", "c++", "fortran")


class LinkLibrary(TaggedEdit, frozen=True, tag="link"):
    library: str  # as in -lNAME
    is_loaded: bool = False  # a dependency has it


class SetToolchainOption(TaggedEdit, frozen=True, tag="toolchain-option"):
    name: str
    value: bool | str = True


class SetParameter(TaggedEdit, frozen=True, tag="set"):
    parameter: str
    value: Any


class AppendText(TaggedEdit, frozen=True, tag="append"):
    parameter: str
    text: str


class AddDependency(TaggedEdit, frozen=True, tag="depend"):
    """The generation's recipe of this name."""

    name: str
    build_only: bool = False


class ProvideSubject(TaggedEdit, frozen=True, tag="provide"):
    """Whichever dependency or extension has the finding's subject."""

    build_only: bool = False


class ChangeVersion(TaggedEdit, frozen=True, tag="other-version"):
    name: str


class Regenerate(TaggedEdit, frozen=True, tag="autoreconf"):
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
