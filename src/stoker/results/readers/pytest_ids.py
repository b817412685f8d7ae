"""pytest's node ids, out of the lines and the XML that hold them."""

import re
from collections.abc import Callable
from functools import lru_cache

_BEFORE_PARAMETERS = re.compile(r"((?:[^:\[\]]*\.py::)?[^\s\[]+)(\[?)")  # a folder's name may hold spaces
_MESSAGE = re.compile(r" - (?:assert |Failed: |[\w.]*(?:Error|Exception)\b)")
_TEST_MODULE = re.compile(r"test_\w*|\w*_test")


def split_node(text: str, is_known: Callable[[str], bool] = lambda node: False) -> tuple[str, str]:
    """(node id, the rest). Parameters may hold anything, so an id that has them can end at any "]"."""
    plain = _BEFORE_PARAMETERS.match(text)
    if plain is None:
        name, _, rest = text.partition(" ")
        return name, rest
    if not plain[2]:
        return plain[1], text[plain.end() + 1 :]
    ends = [found.end() for found in re.finditer(r"\](?= |$|@)", text)][:50]
    known = [end for end in ends if is_known(text[:end])]
    possible = [end for end in ends if _MESSAGE.match(text, end) or not _closes_too_many(text[end:])]
    balanced = [end for end in possible if text.count("[", 0, end) <= text.count("]", 0, end)]
    end = next(iter(known[-1:] or balanced or possible or ends), len(text))
    return text[:end], text[end:].partition(" ")[2]


def _closes_too_many(text: str) -> bool:
    return text.count("]") > text.count("[")


def heading_of(node: str) -> str:
    """What stands above the test's traceback."""
    name, bracket, parameters = node.partition("[")
    return (name.partition("::")[2].replace("::", ".") or name) + bracket + parameters


def module_id(dotted: str) -> str:
    return dotted.replace(".", "/") + ".py"


def node_id(classname: str, name: str, file: str = "") -> str:
    """The name that the console gives to a case of the XML, so that the two share one history."""
    is_doctest = "." in name.partition("[")[0]
    return f"{_container(classname, file, is_doctest)}::{name}"


@lru_cache(maxsize=1000)
def _container(classname: str, file: str, is_doctest: bool) -> str:
    """The file and the classes, between which `classname` has dots alike."""
    if file.endswith(".py") and f"{classname}.".startswith(module := file[:-2].replace("/", ".")):
        return "::".join(filter(None, [file, *classname[len(module) :].split(".")]))
    parts = classname.split(".")
    depth = len(parts)  # of the module
    while depth > 1 and parts[depth - 1].lstrip("_")[:1].isupper():
        depth -= 1
    follows_test_module = depth > 1 and _TEST_MODULE.fullmatch(parts[depth - 2])
    if follows_test_module and not is_doctest and "test" not in parts[depth - 1]:
        depth -= 1  # a class in lower case
    module = ".".join(parts[:depth])
    return "::".join([module and module_id(module), *parts[depth:]])  # a file outside the root has no name
