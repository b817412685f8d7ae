"""What a parameter's value must look like inside. A shape follows from a type, which msgspec checks."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec
from msgspec import Struct

Fits = Callable[[Any], bool]
Shape = tuple[Fits, str]
"""A test of a value, and the same in words."""

Shapes = Mapping[str, Shape]

_NOTHING: tuple[Any, ...] = ("", [], False, 0, {})
_WORDS = {str: "text", bool: "True or False", int: "a whole number", float: "a number", Path: "a path"}


def as_type(value: Any, kind: Any) -> Any:
    """The value as the type has it. ValueError if it doesn't fit.

    Recipes are loose: they write a tuple or one text for a list, '4' for 4, 'True' for True, and anything empty for
    whatever is empty in the type.
    """
    if isinstance(value, str) and value and kind == list[str]:  # the usual case, and a plan meets it by the hundred
        return [value]
    for spelling in _spellings(value):
        with suppress(msgspec.ValidationError, UnicodeEncodeError):  # a path need not be UTF-8
            converted = msgspec.convert(spelling, kind, strict=False, dec_hook=_as_path)
            if not (value and (converted is False or converted is None)):  # to EasyBuild, the text 'False' is true
                return converted
    raise ValueError(f"{value!r:.120} is not {in_words(kind)}")


def _as_path(kind: type, value: Any) -> Any:
    """msgspec refuses what this leaves as it is."""
    return Path(value) if kind is Path and value and isinstance(value, str) else value


def _spellings(value: Any) -> tuple[Any, ...]:
    if value:
        return (value, [value]) if isinstance(value, str) else (value,)
    return (None, *_NOTHING) if value is None else (*_NOTHING, None)


def in_words(kind: Any) -> str:
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Literal:
        return " or ".join(filter(None, (", ".join(map(repr, inner[:-1])), repr(inner[-1]))))
    if origin is list:
        return "text, or a list of texts" if inner == (str,) else f"a list whose items are {in_words(inner[0])}"
    if origin is dict:
        return "a dict" if inner[1] is Any else f"a dict whose values are {in_words(inner[1])}"
    if origin is tuple:
        return f"({', '.join(map(in_words, inner))})"
    if inner:
        return ", or ".join(in_words(each) for each in inner if each is not type(None))
    return _WORDS.get(kind, f"a {kind.__name__}")


def shape_of(kind: Any, words: str = "") -> Shape:
    def fits(value: Any) -> bool:
        try:
            as_type(value, kind)
        except ValueError:
            return False
        return True

    return fits, words or in_words(kind)


# For `Builder.shapes`, which adds rules that no type can state: tests, and the ways to join them.

TEXT, TEXTS = shape_of(str), shape_of(list[str])


def text(value: Any) -> bool:
    return isinstance(value, str)


def either(*tests: Fits) -> Fits:
    return lambda value: any(fits(value) for fits in tests)


def list_of(fits: Fits) -> Fits:
    return lambda value: isinstance(value, list | tuple) and all(map(fits, value))


def pair(first: Fits, second: Fits) -> Fits:
    return lambda value: isinstance(value, list | tuple) and len(value) == 2 and first(value[0]) and second(value[1])


def dict_of(fits: Fits) -> Fits:
    return lambda value: isinstance(value, dict) and all(text(key) and fits(item) for key, item in value.items())


texts = either(text, list_of(text))


class _SearchPath(Struct, forbid_unknown_fields=True):
    paths: str | list[str]
    prepend: Any = True
    delimiter: str = ":"
    var_type: Literal["PATH", "PATH_WITH_FILES", "PATH_WITH_TOP_FILES"] = "PATH_WITH_FILES"


class _Variable(Struct, forbid_unknown_fields=True):
    value: str | bool | int | float
    pushenv: Any = False
    resolve_env_vars: Any = True


_PathByArchitecture = dict[str, str | list[str] | bool | None]


COMMON_SHAPES: Shapes = {
    **dict.fromkeys(("docurls", "docpaths", "site_contacts", "upstream_contacts", "whatis", "moddependpaths"), TEXTS),
    **dict.fromkeys(("fix_bash_shebang_for", "fix_perl_shebang_for", "fix_python_shebang_for"), TEXTS),
    **dict.fromkeys(("amdgcn_capabilities", "exts_filter", "tests"), TEXTS),
    **dict.fromkeys(("modloadmsg", "modunloadmsg"), TEXT),
    "allow_system_deps": shape_of(list[tuple[str, str]], "a list of (name, version)"),
    "osdependencies": shape_of(list[str | list[str]], "a list of names, or of tuples of alternatives"),
    "modaliases": shape_of(dict[str, str]),
    "modextravars": shape_of(
        dict[str, str | bool | int | float | _Variable],
        "a dict of texts, or of {'value': ..., 'pushenv': ..., 'resolve_env_vars': ...}",
    ),
    "modextrapaths": shape_of(
        dict[str, str | list[str] | _SearchPath],
        "a dict of paths, of lists of paths, or of {'paths': ..., 'prepend': ..., 'delimiter': ..., 'var_type': ...}",
    ),
    "module_search_path_headers": shape_of(Literal["cpath", "include_paths"]),
    "sanity_check_paths": shape_of(
        dict[str, list[str | list[str] | _PathByArchitecture]], "lists of paths, or of tuples of alternatives"
    ),
}
"""Of the parameters that every recipe may set. The reader judges only their outermost type."""
