"""Declaring a builder's parameters, and finding the value that a recipe gives one."""

from collections.abc import Container, Iterator, Mapping
from typing import Any, Generic, Protocol, Self, TypeVar, get_args, overload

from stoker.builders.shapes import as_type, shape_of
from stoker.errors import StokerError

Value = TypeVar("Value")

ITERATED = frozenset(f"{pre}{step}opts" for pre in ("pre", "") for step in ("config", "build", "test", "install"))
"""A list for one of these means one build per item."""

NOT_INHERITED = frozenset(
    {"sources", "patches", "checksums", "postinstallcmds", "postinstallmsgs", "skipsteps", "options", "extension_name"}
    | {"sanity_check_paths", "sanity_check_commands", "modextrapaths", "modextravars", "tests"}
)
"""Extensions and components take every other parameter from their package."""

OF_CONFIGURE = [
    *("build_type", "configure_cmd", "configure_cmd_prefix", "configure_without_installdir", "host_type"),
    *("prefix_opt", "tar_config_opts", "unrecognized_configure_options"),
]
"""What a builder `ignores` if its package has no configure script."""


class HasOptions(Protocol):
    def option(self, name: str) -> Any: ...

    def error(self, cause: str, parameter: str | None = None, hint: str | None = None) -> StokerError: ...


class Parameter(Generic[Value]):
    """`srcdir = Parameter[str]("")` in a builder's class lets recipes set `srcdir`, and `self.srcdir` reads it.

    The plan refuses a value that doesn't fit the type, and says what it must be: in `words`, if those of the type won't
    do. `name` is the recipe's name for it, where the attribute needs another.
    """

    def __init__(self, default: Value, *, name: str = "", words: str = "") -> None:
        self.default = default
        self.name = name
        self.words = words

    def __set_name__(self, owner: Any, attribute: str) -> None:
        if "__orig_class__" not in vars(self):
            raise TypeError(f"{attribute} needs a type, as in Parameter[str](...)")
        (self.kind,) = get_args(vars(self)["__orig_class__"])
        self.name = self.name or attribute
        shape = shape_of(self.kind, self.words)
        self.words = shape[1]
        if self.default and not shape[0](self.default):
            raise TypeError(f"the default of {attribute} must be {self.words}, not {self.default!r}")
        owner.parameters = {self.name: self.default, **vars(owner).get("parameters", {})}
        owner.shapes = {self.name: shape, **vars(owner).get("shapes", {})}

    @overload
    def __get__(self, builder: None, owner: type) -> Self: ...

    @overload
    def __get__(self, builder: HasOptions, owner: type) -> Value: ...

    def __get__(self, builder: HasOptions | None, owner: type) -> Any:
        if builder is None:
            return self
        value = builder.option(self.name)
        try:
            return as_type(value, self.kind)
        except ValueError:
            if not value:  # and the type has nothing empty
                return self.default
            raise builder.error(f"{self.name} must be {self.words}, not {value!r:.120}", self.name) from None


def adopt_parameters(kind: Any, taken: Container[str]) -> None:
    """A new class must not hide a method behind a parameter, nor a parameter behind a constant."""
    for attribute, value in list(vars(kind).items()):
        inherited = getattr(super(kind, kind), attribute, value)
        if isinstance(value, Parameter) and (attribute in taken or not isinstance(inherited, Parameter)):
            hint = f'call it otherwise, and add name="{attribute}"'
            raise TypeError(f"the parameter {attribute} of {kind.__name__} hides what a base has by that name: {hint}")
        if isinstance(inherited, Parameter) and not hasattr(value, "__get__"):  # it is meant as another default
            kind.parameters = {**vars(kind).get("parameters", {}), inherited.name: value}
            setattr(kind, attribute, inherited)


def values_in(parameters: Mapping[str, Any], name: str, iteration: int) -> Iterator[Any]:
    """The value that one part of a recipe gives a parameter in an iteration, if it gives one."""
    if name in parameters:
        value = parameters[name]
        if name in ITERATED and isinstance(value, list | tuple):
            value = value[iteration] if iteration < len(value) else ""
        yield value


def count_iterations(parameters: Mapping[str, Any]) -> int:
    """How often a part is built: once per item of its longest list of options."""
    values = (value for name, value in parameters.items() if name in ITERATED)
    return max([1, *(len(value) for value in values if isinstance(value, list | tuple))])
