"""A pipeline replaces no install. Where its recipes differ from what the prefix holds, it builds in one of its own."""

import os
import shutil
from collections.abc import Callable, Container
from pathlib import Path

from msgspec.structs import replace

from stoker.ci.ingredients import digest
from stoker.ci.state.folder import state_dir
from stoker.naming import hidden_name
from stoker.plan.model import Plan, Spec
from stoker.settings import Settings
from stoker.store import layout
from stoker.store.module_tree import ModuleTree
from stoker.store.prefix import Store
from stoker.store.upstream import Layers
from stoker.system.files import names_in, read_if_there


def sparing(plan: Plan, settings: Settings, root: Path, say: Callable[[str], None]) -> Settings:
    """The settings with which to plan again and build, given the plan for the prefix."""
    if hidden := _in_the_way(plan, settings, root):
        say(f"the installs of {', '.join(hidden)} stay as they are; the pipeline has its own in {_own_prefix(root)}")
    elif not any(spec.to_build for spec in plan.steps) or _may_write(settings.software_dir):
        return replace(settings, replace_installs=False)  # the site may install one of them meanwhile
    return _with_own_prefix(settings, root, hidden)


def is_own_prefix(settings: Settings, root: Path) -> bool:
    return settings.prefix == _own_prefix(root)


def _own_prefix(root: Path) -> Path:
    return state_dir(root) / "prefix"


def _may_write(folder: Path) -> bool:
    return os.access(next(each for each in (folder, *folder.absolute().parents) if each.exists()), os.W_OK)


def _in_the_way(plan: Plan, settings: Settings, root: Path) -> list[str]:
    """The installed modules that the plan would replace, or that would stand in for other recipes of the project."""
    layers = Layers(settings)
    found = []
    for spec in plan.steps:
        if spec.to_build:
            is_in_the_way = any(map(Store(settings).module_file, _names_of(spec.module)))
        else:
            install = layers.installed(spec.module)
            is_in_the_way = bool(install and not install.key and _is_another_recipe(spec, settings, root))
        if is_in_the_way:
            found.append(spec.module)
    return found


def _names_of(module: str) -> set[str]:
    """Both share one install folder."""
    visible = module.replace("/.", "/")
    return {visible, hidden_name(visible)}


def _is_another_recipe(spec: Spec, settings: Settings, root: Path) -> bool:
    """For an install with no build key, the copy of its recipe must tell."""
    from stoker.execute.environment import Catalogue

    recipe = Path(spec.recipe.path).resolve()
    if not (spec.requested and recipe.is_relative_to(root)):
        return False
    records = Path(Catalogue(Store(settings)).module(spec.module).root, layout.RECORDS)
    return recipe.read_bytes() not in (
        read_if_there(records / name) for name in names_in(records) if name.endswith(".eb")
    )


def _with_own_prefix(settings: Settings, root: Path, hidden: list[str]) -> Settings:
    """All that is installed serves as an upstream, less the `hidden` modules."""
    prefix = _own_prefix(root)
    left_out = {name for module in hidden for name in _names_of(module)}
    store = Store(settings)
    views = tuple(_view(tree, left_out, prefix) for tree in store.trees)
    is_default = settings.build_dir.is_relative_to(settings.prefix)
    return replace(
        settings,
        prefix=prefix,
        software_dir=prefix / "software",
        modules_dir=prefix / "modules",
        log_dir=prefix / "logs",
        build_dir=prefix / "build" if is_default else settings.build_dir / f"pipeline-{digest(str(root))[:12]}",
        sources=(prefix / "sources", *settings.sources),
        upstream=views,
        module_naming_scheme=store.scheme.easybuild_name,
        refresh=True,  # what an earlier run left here must follow the recipes
        recipe_archive=None,
        update_modules_tool_cache=False,
    )


def _view(tree: ModuleTree, left_out: Container[str], prefix: Path) -> Path:
    """A folder of links to the other module files. Its name follows what it shows, so it is never changed."""
    folder, shown = tree.root, [path for path in tree.files() if tree.module_at(path) not in left_out]
    view = prefix / "upstream" / digest((str(folder), sorted(shown)))[:16]
    if not view.exists():
        draft = view.with_name(f".{os.getpid()}")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        for path in shown:
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).symlink_to(folder.absolute() / path)
        draft.rename(view)
    return view
