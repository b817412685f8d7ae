"""What the names in a module file mean. In a hierarchy, zlib/1.3 is whichever the loaded modules have made visible."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from stoker.modules.model import Module
from stoker.naming import PackageId, Placement
from stoker.store.module_tree import ModuleTree
from stoker.store.schemes.glance import Glance
from stoker.store.schemes.placed import PlacedScheme

OPENED_LEVELS = ("Compiler/", "MPI/")


class Outlook(NamedTuple):
    """What one module sees."""

    opener: str | None  # the module that makes it visible, and so is always loaded before it
    meanings: dict[str, str]  # the module for each name that its file loads
    levels: tuple[str, ...]  # on $MODULEPATH once it is loaded; the last has precedence


class Levels:
    def __init__(self, trees: Sequence[ModuleTree]) -> None:
        self._trees = [(tree, tree.scheme) for tree in trees if isinstance(tree.scheme, PlacedScheme)]
        self._outlooks: dict[str, Outlook] = {}
        self._openers: dict[str, str] = {}

    def placement(self, module: str) -> Placement | None:
        """In the first tree that has it."""
        found = self._holder(module)
        return found.placement(PackageId.of(module)) if found else None

    def opener(self, level: str) -> str | None:
        if level not in self._openers:
            for _, scheme in self._trees:
                for path in scheme.may_open(level):
                    glance = Glance.at(f"{scheme.root}/{path}")
                    if glance and level in map(scheme.level_of, glance.opens) and (package := scheme.package_of(path)):
                        return self._openers.setdefault(level, str(package))
        return self._openers.get(level)

    def is_shut(self, level: str) -> bool:
        """Whether it is that of a compiler or an MPI library, and no module opens it."""
        return level.startswith(OPENED_LEVELS) and level not in self._top_levels and not self.opener(level)

    def opens(self, module: str) -> list[str]:
        scheme = self._holder(module)
        glance = scheme and Glance.at(f"{scheme.root}/{scheme.module_file(PackageId.of(module))}")
        return list(map(scheme.level_of, glance.opens)) if scheme and glance else []

    def outlook(self, module: str) -> Outlook:
        if module not in self._outlooks:
            self._outlooks[module] = Outlook(None, {}, ())  # modules may load each other
            if scheme := self._holder(module):
                placement = scheme.placement(PackageId.of(module))
                glance = Glance.at(f"{scheme.root}/{placement.path}") or Glance("")
                self._outlooks[module] = self._look(module, placement.level, glance.loads, self.opens(module))
        return self._outlooks[module]

    def in_full(self, module: Module, placement: Placement | None = None) -> Module:
        """A module as read from its file, with the packages that it loads, and the one that must come before it."""
        if (placement := placement or self.placement(module.name)) is None:
            return module
        opener, meanings, _ = self._look(module.name, placement.level, module.loads, self.opens(module.name))
        loads = (*filter(None, [opener]), *(meanings.get(name, name) for name in module.loads))
        return replace(module, loads=tuple(dict.fromkeys(loads)), loaded_as=placement.name)

    def way_to(self, module: str) -> tuple[list[str], list[str]]:
        """The folders to use and the names to load, in order, to get a module."""
        chain = [module]
        while (opener := self.outlook(chain[-1]).opener) and opener not in chain:
            chain.append(opener)
        tops = [os.path.normpath(f"{each.root}/{level}") for _, each in self._trees for level in each.top_levels()]
        placements = list(filter(None, map(self.placement, reversed(chain))))
        own = self._trees[0][1]
        # A compiler upstream opens only its own tree's level.
        unopened = [each for each in chain[1:] if self._holder(each) is not own]
        tops += [f"{own.root}/{level}" for each in reversed(unopened) for level in self.outlook(each).levels]
        return list(dict.fromkeys(filter(os.path.isdir, tops))), [placement.name for placement in placements]

    def _look(self, module: str, level: str, loads: Sequence[str], opens: Sequence[str]) -> Outlook:
        tops = self._top_levels if level else []
        opener = None if level in tops or self.opener(level) == module else self.opener(level)
        levels = dict.fromkeys([*tops, *(self.outlook(opener).levels if opener else ()), level])
        meanings = {}
        for name in loads:
            if meant := self._find(name, [*opens, *levels]):
                meanings[name] = meant
                levels |= dict.fromkeys(self.outlook(meant).levels)
        return Outlook(opener, meanings, tuple(levels | dict.fromkeys(opens)))

    def _find(self, name: str, levels: Sequence[str]) -> str | None:
        paths = (f"{level}/{name}".lstrip("/") for level in reversed(levels))
        return next(filter(None, (tree.installed_at(path) for path in paths for tree, _ in self._trees)), None)

    def _holder(self, module: str) -> PlacedScheme | None:
        if not PackageId.of(module).is_plain:
            return None
        return next((scheme for tree, scheme in self._trees if tree.file(module) or tree.alias_target(module)), None)

    @cached_property
    def _top_levels(self) -> list[str]:
        return list(dict.fromkeys(level for _, scheme in self._trees for level in scheme.top_levels()))
