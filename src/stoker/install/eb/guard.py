"""The hooks file that stoker gives to `eb`. It runs in EasyBuild's Python, which may be as old as 3.6.

It passes on the site's hooks, and stops `eb` before any step that would work on another install than the one in
stoker's transaction: `eb` begins a rebuild by removing the folder that it takes for the package's.
"""

import atexit
import os
import pickle
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from typing import Any

REFUSAL = "stoker stopped eb: "
STEPS = ("fetch", "ready", "extract", "prepare", "install", "extensions", "postproc", "module", "permissions")
AFTER_PERMISSIONS = (
    "post_permissions",
    "pre_package",
    "post_package",
    "pre_testcases",
    "post_testcases",
    "post_easyblock",
)

_scope: "dict[str, Any]" = {}  # the site's hooks file, as a module
_blocks: "list[Any]" = []  # the first is the package's, and the others are its components'


def _site_hooks(path: str) -> "dict[str, Any]":
    name = os.path.splitext(os.path.basename(path))[0]
    loader = SourceFileLoader(name, path)
    spec = spec_from_loader(name, loader)
    assert spec is not None
    module = module_from_spec(spec)
    sys.modules.setdefault(name, module)
    loader.exec_module(module)
    _scope["module"] = module
    sys.modules.setdefault("site_file_" + name, module)  # as stoker calls it, for the objects of its classes
    done = os.environ.get("STOKER_EB_HOOKS_DONE", "").split(",")  # stoker runs these once, for all packages
    return {name: value for name, value in vars(module).items() if name.endswith("_hook") and name not in done}


def _share(path: str, names: "list[str]") -> None:
    """Take over the variables that earlier builds have left, and leave them for later ones."""
    stored, scope = {}, vars(_scope["module"])
    if os.path.exists(path):
        with open(path, "rb") as file:
            stored = pickle.load(file)
    names = [name for name in names if not callable(scope.get(name))]
    scope.update((name, pickle.loads(stored[":" + name])) for name in names if stored.get(":" + name))

    def leave() -> None:
        for name in set(names).intersection(scope):
            try:
                data = pickle.dumps(scope[name], 4)
                stored[":" + name] = None if b"easybuild.framework" in data or b"easybuild.easyblocks" in data else data
            except Exception:
                stored[":" + name] = None
        with open(path, "wb") as file:
            pickle.dump(stored, file, 4)

    atexit.register(leave)


def _check(block: Any) -> None:
    if not _blocks and os.environ.get("STOKER_EB_SHARED"):
        _share(os.environ["STOKER_EB_SHARED"], os.environ["STOKER_EB_CARRIED"].split(","))
    _blocks.append(block)
    module = os.environ["STOKER_EB_MODULE"]
    if block is _blocks[0] and block.full_mod_name != module:
        sys.exit(f"{REFUSAL}it would install {block.full_mod_name} instead of {module}")
    folder = os.path.realpath(block.installdir) + "/"
    allowed = (*os.environ["STOKER_EB_FOLDERS"].split(":"), os.environ["TMPDIR"])
    if not any(folder.startswith(os.path.realpath(each) + "/") for each in allowed):
        sys.exit(f"{REFUSAL}it would install {block.full_mod_name} in {block.installdir}")


def _guarded(site_hook: Any) -> Any:
    def hook(block: Any, *arguments: Any, **keywords: Any) -> Any:
        _check(block)
        result = site_hook(block, *arguments, **keywords) if site_hook else None
        _check(block)
        return result

    return hook


def _rights(root: str) -> "dict[str, tuple[int, int]]":
    paths = [root, *(os.path.join(top, name) for top, folders, files in os.walk(root) for name in folders + files)]
    return {path: (os.lstat(path).st_mode, os.lstat(path).st_gid) for path in paths if os.path.lexists(path)}


def _keeping_rights(name: str, site_hook: Any) -> Any:
    """stoker's commit sets the permissions again, and would undo the hook's."""

    def hook(block: Any, *arguments: Any, **keywords: Any) -> Any:
        before = _rights(block.installdir)
        result = site_hook(block, *arguments, **keywords)
        for path, now in sorted(_rights(block.installdir).items()):
            if before.get(path) == now or (path not in before and now[0] & 0o004):
                continue
            harm = "changes the permissions of" if now[0] & 0o004 else "shuts others out of"
            place = f"{os.environ['STOKER_EB_HOOKS']}:{site_hook.__code__.co_firstlineno}"
            sys.exit(f"{REFUSAL}{place}: {name} {harm} {path}; set the recipe's `group` in parse_hook")
        return result

    return hook


if "STOKER_EB_MODULE" in os.environ:
    _hooks = _site_hooks(os.environ["STOKER_EB_HOOKS"]) if os.environ["STOKER_EB_HOOKS"] else {}
    _hooks.update({f"pre_{step}_hook": _guarded(_hooks.get(f"pre_{step}_hook")) for step in STEPS})
    _late = {f"{name}_hook" for name in AFTER_PERMISSIONS}.intersection(_hooks)
    _hooks.update({name: _keeping_rights(name, _hooks[name]) for name in _late})
    globals().update(_hooks)
