"""Every module of a prefix, and which of them need which."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import translate
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from stoker.errors import InputError, did_you_mean
from stoker.naming import PackageId, hidden_name, visible_name
from stoker.plan.keys import MADE_BY_EB, upstreams_in
from stoker.plan.model import Installed, Need
from stoker.store.formats import DamagedError
from stoker.store.layout import JOURNAL_SUFFIX, MANIFEST, MODULE_COPY, RECORDS, journal_name, state_dir
from stoker.store.manifest import Manifest
from stoker.store.module_tree import ModuleTree
from stoker.store.prefix import Store, is_by_easybuild
from stoker.store.query.mentions.meaning import Meanings
from stoker.store.query.mentions.plain import plain_loads
from stoker.store.query.reliances import Reason, Reliance, needs_of_file, needs_of_other_file, other_files
from stoker.store.schemes.glance import Glance
from stoker.store.upstream import Layers
from stoker.system.files import names_in, read_if_there

State = Literal["installed", "changing", "no install", "no module", "damaged"]
Maker = Literal["stoker", "eb", "other"]
_FULL_NAME = re.compile(r"""["' ]([^\s"'/]++/[^\s"'/]++)""")


class Member(Struct, frozen=True, kw_only=True, gc=False):
    module: str
    state: State  # changing: a transaction, live or dead, has it out of place
    manifest: Manifest | None = None
    made_by: Maker
    alias_of: str | None = None
    problem: str = ""


class Survey:
    """Each file is read once at most, when it is first asked about."""

    def __init__(self, store: Store, other_trees: Sequence[Path] = ()) -> None:
        """The modules of `other_trees` may need the prefix's, too."""
        self.store = store
        self._files, self._other_files = store.tree.listing()
        self.modules = modules_and_installs(store, self._files)
        self.loading = cache(lambda module: self.layers.module(module))
        self._known = set(self.modules)
        self._other_trees = other_trees
        self._members: dict[str, Member] = {}
        self._uses: dict[str, list[Reliance]] = {}
        self._texts: dict[str, bytes] = {}  # of the module files
        self._unreadable: set[str] = set()
        self._top = str(store.tree.root)
        self._state = f"{state_dir(store.settings)}/"
        self._has_journals = any(name.endswith(JOURNAL_SUFFIX) for name in names_in(self._state))

    def __contains__(self, module: str) -> bool:
        return module in self._known

    @cached_property
    def layers(self) -> Layers:
        """With the upstreams that were named, and those on which the installs were built."""
        manifests = filter(None, (self.member(module).manifest for module in self.modules))
        recorded = dict.fromkeys(folder for manifest in manifests for folder in upstreams_in(manifest.ingredients))
        settings = self.store.settings
        return Layers(replace(settings, upstream=(*settings.upstream, *map(Path, recorded))))

    def member(self, module: str) -> Member:
        if (member := self._members.get(module)) is None:
            member = self._members[module] = self._look_at(module)
        return member

    def installed(self, module: str) -> Installed | None:
        """As `layers.installed`, without reading a manifest again."""
        member = self.member(module) if module in self else None
        if member and member.state == "installed" and (manifest := member.manifest) and manifest.key != MADE_BY_EB:
            return manifest.as_installed(self.store.moved_from(module, manifest))
        return self.layers.installed(module)

    def text_of(self, module: str) -> bytes | None:
        """Of its module file."""
        self.member(module)  # reads it
        return self._texts.get(module)

    def twin_of(self, module: str) -> str | None:
        """The name, hidden or not, under which the prefix has it."""
        if module in self._known:
            return module
        return next((name for name in (visible_name(module), hidden_name(module)) if name in self._known), None)

    def select(self, words: Iterable[str]) -> list[str]:
        """The modules that words name: each is a module, a package (all its versions) or the file name of a recipe."""
        return list(dict.fromkeys(module for word in words for module in self._matches(word)))

    def closure(self, modules: Iterable[str]) -> list[str]:
        """These modules, and all in the prefix that they load."""
        found = list(seen := dict.fromkeys(modules))
        for module in found:
            loaded = [link.used for link in self.uses(module) if link.is_loaded and link.used in self]
            found += [name for name in loaded if name not in seen]
            seen.update(dict.fromkeys(loaded))
        return found

    def users(self, module: str) -> list[Reliance]:
        """Links to a module, or to its hidden or visible twin, which has the same install."""
        return self._users.get(visible_name(module), [])

    def all_users(self, module: str) -> Iterator[tuple[int, Reliance]]:
        """A tree of dependents, from the top down, each once and at its shortest distance."""
        reached, seen, children = [module], {module}, {}
        for used in reached:
            children[used] = [link for link in self.users(used) if link.user not in seen]
            reached += [link.user for link in children[used]]
            seen.update(link.user for link in children[used])
        pending = [(1, link) for link in reversed(children[module])]
        while pending:
            depth, link = pending.pop()
            yield depth, link
            pending += [(depth + 1, child) for child in reversed(children[link.user])]

    def uses(self, module: str) -> list[Reliance]:
        """One link to each, for the first reason that was found."""
        if module not in self._uses:
            reasons: dict[str, Reason] = {}
            for reason, used in self._needs(module):
                reasons.setdefault(used, reason)
            itself = visible_name(module)
            self._uses[module] = [
                Reliance(module, reason, used) for used, reason in reasons.items() if visible_name(used) != itself
            ]
        return self._uses[module]

    def named_in_file_of(self, module: str) -> list[str]:
        """For one without a manifest: the others whose full names its file holds. Quicker than `uses`, and rougher."""
        text, file = self.text_of(module) or b"", self._files.get(module) or ""
        loads = plain_loads(text, file.endswith(".lua"), self.store.root(module))
        words = set(_FULL_NAME.findall(os.fsdecode(text))) if loads is None else loads
        return [name for word in words for name in self._meanings.of_full_name(word) if name != module]

    def left_to_its_level(self, module: str) -> list[str]:
        """The dependencies that its file never loaded, since its compiler or MPI library did."""
        levels = self.layers.levels
        if not (levels and (needs := self._loaded_needs(module)) and (outlook := levels.outlook(module)).opener):
            return []
        named = _packages_loaded_in(self.store.install_dir(module) / MODULE_COPY)
        unnamed = (need.module for need in needs if not (need.is_toolchain or need.name.lower() in named))
        return [name for name in unnamed if name not in outlook.meanings.values()]

    def _loaded_needs(self, module: str) -> list[Need]:
        manifest = self.member(module).manifest
        return [need for need in manifest.needs if not (need.build_only or need.site_module)] if manifest else []

    def is_marked_default(self, module: str) -> bool:
        """A mark is a file beside the versions that is no module, or a link, which the listing lacks if it is loose."""
        folder = (self._files.get(module) or "").rpartition("/")[0]
        if folder and folder not in self._folders_with_other_files and not os.path.islink(f"{folder}/default"):
            return False
        return self.store.tree.marked_default(module) == module

    @cached_property
    def _folders_with_other_files(self) -> set[str]:
        return {f"{self._top}/{path}".rpartition("/")[0] for path in self._other_files}

    def unreadable_files(self) -> list[str]:
        """Module files of the prefix whose needs are not known."""
        for _ in chain(map(self.uses, self.modules), self.links_from_outside):
            pass  # reads them all
        return sorted(self._unreadable)

    @cached_property
    def _meanings(self) -> Meanings:
        return Meanings(self.store, self.modules)

    @cached_property
    def _users(self) -> dict[str, list[Reliance]]:
        users: dict[str, list[Reliance]] = {}
        for link in chain(*map(self.uses, self.modules), self.links_from_outside):
            users.setdefault(visible_name(link.used), []).append(link)
        return users

    @cached_property
    def links_from_outside(self) -> list[Reliance]:
        """Those of module files that are not the prefix's modules."""
        return list(self._links_of_other_files())

    def _is_own_file(self, link: str, path: str) -> bool:
        """For a link with this path in another folder of modules, such as that of a class."""
        return os.readlink(link) == f"{self._top}/{path}"

    def _links_of_other_files(self) -> Iterator[Reliance]:
        for tree in (self.store.tree, *(ModuleTree(root, self.store.scheme) for root in self._other_trees)):
            is_own = tree is self.store.tree
            for file in other_files(
                tree, self._other_files if is_own else tree.files(skip_link=self._is_own_file), is_own=is_own
            ):
                try:
                    yield from needs_of_other_file(file, tree, self._meanings, is_own=is_own)
                except OSError:
                    self._unreadable.update([file] if is_own else [])

    def _needs(self, module: str) -> Iterator[tuple[Reason, str]]:
        member = self.member(module)
        needs = [need.module for need in member.manifest.needs] if member.manifest else []
        if not self.store.levels:  # a recipe may name a dependency by its modaltsoftname
            needs = [need if need in self._known else self.store.tree.module_at(need) or need for need in needs]
        if member.alias_of:
            yield "alias of", member.alias_of
        elif file := self._files.get(module):
            known = {need: need for need in needs}
            if self.store.levels and (levels := self.layers.levels):
                opener, meanings, _ = levels.outlook(module)
                known = {**self._by_short_name(module, file), **meanings}
                if opener:
                    yield "loads", opener
                yield from (("loads", name) for name in self.left_to_its_level(module))
            try:
                yield from needs_of_file(
                    file, self._meanings, self.store.root(module), known, self._texts.get(module, b"")
                )
            except OSError:
                self._unreadable.add(file)
        yield from [("built with", need) for need in needs]

    def _by_short_name(self, module: str, file: str) -> dict[str, str]:
        """What the names in its file meant when it was built. The tree can't tell of one that is gone."""
        gone = {need.name.lower(): need.module for need in self._loaded_needs(module) if need.module not in self}
        glance = Glance.at(file.removesuffix(".lua")) if gone else None
        return {name: gone[_package_in(name)] for name in (glance.loads if glance else ()) if _package_in(name) in gone}

    def _look_at(self, module: str) -> Member:
        store, file = self.store, self._files.get(module)
        text = alias_of = None
        try:
            if file and (text := read_if_there(file, is_regular=True)) is not None:
                self._texts[module] = text
                manifest = store.manifest_beside(module, text)
            else:  # a rebuild may have moved it since the listing
                alias_of, manifest = store.alias_target(module), store.manifest(module)
            has_journal = (self._has_journals or not text) and os.access(self._state + journal_name(module), os.F_OK)
            is_installed = store.is_installed(module, manifest, has_file=text is not None, has_journal=has_journal)
            is_ebs = not manifest and (
                is_by_easybuild(text) if text else os.path.isdir(f"{store.root(module)}/{RECORDS}")
            )
        except DamagedError as error:
            return Member(module=module, state="damaged", made_by="stoker", alias_of=alias_of, problem=str(error))
        except PermissionError:  # it is shut to us
            return Member(module=module, state="installed", made_by="other", alias_of=alias_of)
        state: State = "installed"
        if not is_installed and has_journal:
            state = "changing"
        elif not is_installed:
            state = "no install" if alias_of or file else "no module"
        has_manifest = manifest or (state == "no module" and os.path.exists(self.store.install_dir(module) / MANIFEST))
        maker: Maker = "eb" if is_ebs or (manifest and manifest.adopted) else "stoker" if has_manifest else "other"
        maker = "stoker" if has_manifest and not manifest else maker
        return Member(module=module, state=state, manifest=manifest, made_by=maker, alias_of=alias_of)

    @cached_property
    def _by_word(self) -> dict[str, list[str]]:
        words: dict[str, list[str]] = {}
        for module in self.modules:
            package = PackageId.of(module)
            for word in (visible_name(module), package.name, f"{package.name}-{package.version}.eb"):
                words.setdefault(word, []).append(module)
        return words

    def _matches(self, word: str) -> list[str]:
        if word in self:
            return [word]
        if is_pattern(word):
            pattern = re.compile(translate(word))
            names = (
                name for name in self._by_word if pattern.match(name) and word.endswith(".eb") == name.endswith(".eb")
            )
            hidden = [module for module in self.modules if pattern.match(module)]
            if matching := sorted(
                {*hidden, *(module for name in names for module in self._by_word[name])}, key=str.lower
            ):
                return matching
            raise InputError(
                f"no module in {self.store.settings.prefix} matches {word}", hint="`stoker list` shows all"
            )
        if found := self._by_word.get(os.path.basename(word) if word.endswith(".eb") else word):
            return found
        near = did_you_mean(word, {*self.modules, *(PackageId.of(module).name for module in self.modules)})
        hint = near or "`stoker list` shows what is"
        raise InputError(f"{word} is not installed in {self.store.settings.prefix}", hint=hint)


def is_pattern(word: str) -> bool:
    """No module that stoker builds has one of these in its name."""
    return any(sign in word for sign in "*?[")


def _package_in(load_name: str) -> str:
    return os.path.basename(os.path.dirname(load_name)).lower()


def _packages_loaded_in(file: Path) -> set[str]:
    return set(map(_package_in, (Glance.at(str(file)) or Glance("")).loads))


def modules_and_installs(store: Store, listed: Collection[str] | None = None) -> list[str]:
    """The modules, and those of stoker's installs that have lost theirs."""
    modules = store.modules() if listed is None else listed
    known = {store.scheme.install_folder(PackageId.of(module)) for module in modules}
    folders = (folder for folder in store.install_folders() if folder not in known and "/." not in f"/{folder}")
    orphans = [
        str(store.scheme.package_in(folder))
        for folder in folders
        if os.path.exists(f"{store.settings.software_dir}/{folder}/{MANIFEST}")
    ]
    return sorted([*modules, *orphans], key=str.lower)
