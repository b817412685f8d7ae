"""The ingredients that stand for a site's hooks and easyblocks. Comments and layout change none of them."""

import ast
import glob
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, partial
from hashlib import file_digest
from pathlib import Path

from stoker.hooks.names import AROUND_COMMANDS, IN_A_BUILD
from stoker.hooks.reading import names_used, nodes_in, of_kind, reached_from, sets_variables
from stoker.plan.hook_inputs import files_read, variables_asked_for
from stoker.plan.hooks import for_a_build, hooks_defined, is_inert, sliced, takes_names_apart
from stoker.plan.ingredients import UNKNOWN, Ingredient, Kind, digest_of
from stoker.recipe.easyblocks import class_name, lineage
from stoker.recipe.model import Recipe
from stoker.settings import Settings

_DATA_SUFFIXES = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".csv", ".lua", ".patch")
_ANY_OTHER_NAME = "/"
_LONGEST_NAME = 200
# A hook may ask `build_option` for these, also for a package whose key would not hold them.
_OPTIONS_THAT_COUNT = frozenset({"optarch", "cuda_compute_capabilities", "sysroot", "filter_deps", "hide_deps"})
_FACTS_THAT_COUNT = frozenset({
    "get_cpu_family", "get_cpu_features", "get_cpu_model", "get_cpu_vendor", "get_glibc_version", "get_gpu_info",
    "get_os_name", "get_os_version",
})  # fmt: skip
# A build has its own of these, or they tell of a batch job or of the modules that happen to be loaded.
_NOT_THE_SITES = re.compile(
    r"PATH|HOME|TMPDIR|USER|LOGNAME|SHELL|LANG|MODULEPATH|LOADEDMODULES|(SLURM_|EBROOT|EBVERSION)\w*"
)


def site_ingredients(recipe: Recipe, settings: Settings, *, is_native: bool) -> Iterator[Ingredient]:
    for_eb = {Kind.HOOKS: _of_hooks, Kind.SITE_EASYBLOCKS: _of_easyblocks}
    for kind, digest_for in ({Kind.HOOKS: partial(_of_hooks, is_native=True)} if is_native else for_eb).items():
        try:
            if digest := digest_for(recipe, settings):
                yield Ingredient(kind, "", f"#{digest}")
        except OSError:  # `eb` will say which file it can't read
            yield Ingredient(kind, "", UNKNOWN)


def variables_of_hooks(recipe: Recipe, settings: Settings, *, is_native: bool) -> list[str]:
    """Those of the site that the code in a package's key may read."""
    if settings.hooks is None or not os.path.isfile(settings.hooks):
        return []
    words = _words_left(settings.hooks, _names(recipe, settings.hooks), is_native)
    return [name for name in _variables_among(words) if not _NOT_THE_SITES.fullmatch(name)]


def unset_variables(recipe: Recipe, settings: Settings, *, is_native: bool) -> list[str]:
    """Those that the code in a package's key asks for in vain. Search paths and flags are mostly the build's own."""
    if settings.hooks is None or not os.path.isfile(settings.hooks):
        return []
    left = _left(settings.hooks, _names(recipe, settings.hooks), is_native)
    unset = (name for name in (variables_asked_for(left) if left else ()) if name not in os.environ)
    return sorted(name for name in unset if not (_NOT_THE_SITES.fullmatch(name) or name.endswith(("PATH", "FLAGS"))))


def variables_overlooked(recipe: Recipe, file: Path, read: set[str]) -> list[str]:
    """Those that a build's hooks have read, although their code did not show it."""
    known = _variables_among(_words_left(file, _names(recipe, file), False)) if read else []
    return sorted(name for name in read.difference(known) if not _NOT_THE_SITES.fullmatch(name))


def variables_for_eb(file: Path) -> list[str]:
    """Those that any of the hooks may read."""
    tree = _tree(file) if os.path.isfile(file) else None
    return _variables_among(_words_in(tree, file)) if tree else []


def idle_hooks(recipe: Recipe, file: Path) -> set[str]:
    """Those that do nothing to this package."""
    whole, left = _tree(file), _left(file, _names(recipe, file), False)
    return hooks_defined(whole) - hooks_defined(left) if whole and left else set()


def names_in_builds(recipe: Recipe, file: Path) -> set[str]:
    """Those that the hooks of this package's steps use."""
    left = _left(file, _names(recipe, file), False)
    if left is None or any(used.suffix == ".py" for used in _files_used(left, file, ())):
        trees = filter(None, (_tree(used) for used in _all_used([file], ()) if used.suffix == ".py"))
        return names_used(statement for tree in trees for statement in tree.body)
    return names_used(reached_from(left, IN_A_BUILD | AROUND_COMMANDS))


def line_setting_variables(recipe: Recipe, file: Path) -> int | None:
    """That of a hook which may set variables before EasyBuild loads this package's dependencies."""
    left = _left(file, _names(recipe, file), False) or ast.Module([], [])
    early = (
        reached_from(left, [hook])
        for hook in ("pre_prepare_hook", "post_ready_hook", "pre_ready_hook", "pre_fetch_hook")
    )
    return next((code[0].lineno for code in early if sets_variables(code)), None)


def files_in_key(recipe: Recipe, file: Path) -> set[Path]:
    left = _left(file, _names(recipe, file), True) or ast.Module([], [])
    used = _all_used(_files_used(left, file, ()), ())
    return {file.resolve(), *used, *files_read(left, file, [part.name for part in recipe.parts])}


@cache
def _facts_asked_for(left: ast.Module) -> dict[str, str]:
    """What the code asks EasyBuild of this machine. Its cores and memory shape no install."""
    asked = names_used(left.body) | {node.attr for node in of_kind(left, ast.Attribute)}
    if not (wanted := sorted(asked & _FACTS_THAT_COUNT)):
        return {}
    from stoker.site.interface import errors, machine

    facts, known = {}, len(errors.raised)
    for name in wanted:
        with suppress(errors.NotOffered):  # the build will say so, if it gets there
            facts[name] = repr(getattr(machine, name)())
    del errors.raised[known:]
    return facts


def _of_hooks(recipe: Recipe, settings: Settings, *, is_native: bool = False) -> str | None:
    if settings.hooks is None:
        return None
    names = _names(recipe, settings.hooks)
    digest = _hooks_digest(settings.hooks, names, is_native)
    if digest and (left := _left(settings.hooks, names, is_native)):
        read = files_read(left, settings.hooks, [part.name for part in recipe.parts])
        if more := read - _files_used(left, settings.hooks, ()):
            digest = digest_of([digest, sorted(f"{file.name} {_file_digest(file)}" for file in more)])
        if facts := _facts_asked_for(left):
            digest = digest_of([digest, facts])
    asked = sorted(_OPTIONS_THAT_COUNT & _words_left(settings.hooks, names, is_native)) if digest and is_native else ()
    return digest_of([digest, {name: str(getattr(settings, name)) for name in asked}]) if asked else digest


def _names(recipe: Recipe, file: Path) -> frozenset[str]:
    if _takes_names_apart(file):
        return frozenset(part.name for part in recipe.parts)
    mentioned = _texts_in_file(file)  # most packages are not, and so share one answer
    return frozenset(part.name if part.name in mentioned else _ANY_OTHER_NAME for part in recipe.parts)


@cache
def _takes_names_apart(file: Path) -> bool:
    return (tree := _tree(file)) is not None and takes_names_apart(tree)


@cache
def _left(file: Path, names: frozenset[str], is_native: bool) -> ast.Module | None:
    if (tree := _tree(file)) is None:
        return None
    return for_a_build(_left(file, names, False) or tree) if is_native else sliced(tree, names)


@cache
def _words_left(file: Path, names: frozenset[str], is_native: bool) -> frozenset[str]:
    return _words_in(left, file) if (left := _left(file, names, is_native)) else frozenset()


def _words_in(tree: ast.Module, file: Path) -> frozenset[str]:
    """The texts that may be a variable's name or a part of one, also in the site's modules that the code uses."""
    modules = (_tree(used) for used in _all_used(_files_used(tree, file, ()), ()) if used.suffix == ".py")
    texts = [text for each in (tree, *filter(None, modules)) for text in _texts_in(each)]
    in_commands = (word for text in texts for word in re.findall(r"\$\{?(\w+)", text))
    names = (text for text in texts if len(text) < _LONGEST_NAME and re.fullmatch(r"[\w%{}]+", text, re.ASCII))
    return frozenset({*in_commands, *(re.sub(r"%s|\{\w*\}|^_|_$", "*", name) for name in names)})


def _variables_among(words: frozenset[str]) -> list[str]:
    patterns = [word for word in words if "*" in word and word.isupper()]  # as in "SITE_" + name
    return sorted(name for name in os.environ if name in words or any(fnmatchcase(name, each) for each in patterns))


def _of_easyblocks(recipe: Recipe, settings: Settings) -> str | None:
    files = _easyblock_files(recipe, settings.include_easyblocks)
    return _easyblocks_digest(files, settings.include_easyblocks) if files else None


@cache
def _hooks_digest(file: Path, names: frozenset[str], is_native: bool) -> str | None:
    if (left := _left(file, names, is_native)) is None:
        return _file_digest(file)
    return digest_of([_meaning(left), _digests(_files_used(left, file, ()), ())]) if left.body else None


def _easyblock_files(recipe: Recipe, patterns: tuple[str, ...]) -> frozenset[Path]:
    """The site's files that hold an easyblock of the recipe, or a base of one."""
    wanted = {name for part in recipe.parts for name in (class_name(part.name), *lineage(part.easyblock))}
    found: set[Path] = set()
    while more := {file for file in _included(patterns) if wanted & _classes_in(file).keys()} - found:
        found |= more
        bases = (base for file in more for bases in _classes_in(file).values() for base in bases)
        wanted.update(name for base in bases for name in lineage(base))
    return frozenset(found)


@cache
def _easyblocks_digest(files: frozenset[Path], patterns: tuple[str, ...]) -> str:
    return digest_of(_digests(files, patterns))


@cache
def _included(patterns: tuple[str, ...]) -> list[Path]:
    return [Path(file) for pattern in patterns for file in glob.glob(pattern, recursive=True) if os.path.isfile(file)]


@cache
def _classes_in(file: Path) -> dict[str, list[str]]:
    """Each with the names of its bases."""
    classes = re.findall(rb"(?m)^class (\w+)\(([^)]*)", file.read_bytes())
    return {name.decode(): [base.decode() for base in re.findall(rb"\w+", bases)] for name, bases in classes}


def _digests(files: Iterable[Path], patterns: tuple[str, ...]) -> list[str]:
    """Of these files and all that they use. Where they lie does not count."""
    return sorted(f"{file.name} {_file_digest(file)}" for file in _all_used(files, patterns))


def _all_used(files: Iterable[Path], patterns: tuple[str, ...]) -> list[Path]:
    queue = list(dict.fromkeys(files))
    for file in queue:
        if file.suffix == ".py" and (tree := _tree(file)):
            queue += _files_used(tree, file, patterns).difference(queue)
    return queue


@cache
def _files_used(tree: ast.Module, file: Path, patterns: tuple[str, ...]) -> set[Path]:
    """The site's modules that the code imports, and the files of data that it names or reads."""
    folder = file.resolve().parent
    folders = [folder, *(Path(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry)]
    texts = _texts_in(tree)
    folders += [folder / text for text in texts if text and _is_a_folder(folder, text)]  # as added to sys.path
    used = {folder / text for text in texts if text.endswith(_DATA_SUFFIXES)}
    used.update(folder / text for text in _names_read(tree) if not text.startswith(("/proc/", "/sys/")))
    for module in _imported(tree):
        if module.startswith("easybuild."):
            used.update(other for other in _included(patterns) if other.stem == module.rpartition(".")[2])
        elif module != "easybuild":
            path = module.replace(".", "/")
            used.update(top / name for top in folders for name in (f"{path}.py", f"{path}/__init__.py"))
    return {path.resolve() for path in used if os.path.isfile(path)}


@cache
def _is_a_folder(folder: Path, text: str) -> bool:
    return os.path.isdir(os.path.join(folder, text))


def _names_read(tree: ast.Module) -> set[str]:
    """The texts that lead to a file that is read, also by way of variables. A log that is only written is not one."""
    queue = [path for node in of_kind(tree, ast.Call) if (path := _path_read(node))]
    assignments = list(of_kind(tree, ast.Assign))
    for path in queue:
        names = {node.id for node in nodes_in(path) if isinstance(node, ast.Name)}
        setting = (each for each in assignments if names & set(map(ast.unparse, each.targets)))
        queue += [each.value for each in setting if each.value not in queue]
    return {text for path in queue for text in _texts_in(path)}


def _path_read(node: ast.AST) -> ast.expr | None:
    match node:
        case ast.Call(func=ast.Attribute(attr="read_text" | "read_bytes", value=path)):
            return path
        case ast.Call(func=ast.Name(id="open" | "read_file"), args=[path, *rest], keywords=keywords):
            modes = [*rest[:1], *(keyword.value for keyword in keywords if keyword.arg == "mode")]
            return None if any(set("wax+") & set(text) for mode in modes for text in _texts_in(mode)) else path
    return None


def _imported(tree: ast.Module) -> Iterator[str]:
    yield from (alias.name for node in of_kind(tree, ast.Import) for alias in node.names)
    for node in of_kind(tree, ast.ImportFrom):
        yield from filter(None, [node.module])
        yield from (f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names)


def _texts_in(tree: ast.AST) -> set[str]:
    return {node.value for node in of_kind(tree, ast.Constant) if isinstance(node.value, str)}


@cache
def _texts_in_file(file: Path) -> set[str]:
    tree = _tree(file)
    return _texts_in(tree) if tree else set()


def _file_digest(file: Path) -> str:
    tree = _tree(file) if file.suffix == ".py" else None
    return digest_of(_meaning(tree)) if tree else _digest_of_bytes(file, file.stat().st_mtime_ns)


@cache
def _digest_of_bytes(file: Path, _changed: int) -> str:
    with file.open("rb") as content:
        return file_digest(content, "sha256").hexdigest()


def _meaning(node: object) -> object:
    """Unlike `ast.dump`, it is the same in every version of Python, and leaves out docstrings."""
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.AST):
        return _meaning_of_fields(node)
    if isinstance(node, list):
        return [_meaning(item) for item in node if not is_inert(item)]
    return node


@cache
def _meaning_of_fields(node: ast.AST) -> object:
    return [type(node).__name__, {name: _meaning(value) for name, value in ast.iter_fields(node) if value}]


@cache
def _tree(file: Path) -> ast.Module | None:
    """None for what this Python can't parse; the one that runs `eb` may be another."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(file.read_bytes())
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
