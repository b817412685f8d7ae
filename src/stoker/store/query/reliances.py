"""Every way in which a module file needs modules of the prefix."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from msgspec import Struct

from stoker.store.module_tree import RC_FILES, ModuleTree, is_module_name
from stoker.store.query.mentions.files import scan
from stoker.store.query.mentions.meaning import Meanings
from stoker.store.query.mentions.model import ModuleMentions
from stoker.store.query.mentions.plain import plain_loads

Reason = Literal["loads", "alias of", "built with", "requires", "may load", "leads into"]


class Reliance(Struct, frozen=True, gc=False):
    user: str  # a module, or the path of a module file that is no package's
    reason: Reason
    used: str

    @property
    def is_loaded(self) -> bool:
        """Whether loading the user is sure to bring it along."""
        return self.reason in ("loads", "alias of")


def needs_of_file(
    file: str, meanings: Meanings, own_folder: str = "", known: Mapping[str, str] | None = None, text: bytes = b""
) -> list[tuple[Reason, str]]:
    """A name that means none of the prefix's modules is given as it stands. Raises OSError.

    `known` gives the module for each name whose meaning is on record. `text` is the file, if it has been read.
    """
    known = known or {}
    if (loads := plain_loads(text, file.endswith(".lua"), own_folder)) is not None:
        return [("loads", module) for name in loads for module in _meant(name, meanings, known)]
    found: list[tuple[Reason, str]] = []
    for mentions in scan(file):
        for reason, name in mentions.demands:
            found += [(reason, module) for module in _meant(name, meanings, known)]
        found += [("may load", module) for module in _named_in_code(mentions, meanings)]
        texts = (*mentions.values, *mentions.others)
        found += [("leads into", module) for module in meanings.of_paths(texts, own_folder)]
    return found


def _meant(name: str, meanings: Meanings, known: Mapping[str, str]) -> list[str]:
    return [known[name]] if name in known else meanings.of_name(name) or [name]


def other_files(tree: ModuleTree, paths: Iterable[str], *, is_own: bool) -> Iterator[str]:
    """Those that are not the prefix's modules: a site's under other names, lists of aliases, and other trees'."""
    for path in paths:
        file = f"{tree.root}/{path}"
        if os.path.basename(path) not in RC_FILES and not is_module_name(path):
            continue
        if not (is_own and tree.module_at(path)) and not _is_class_link(file, path, is_own=is_own):
            yield file


def needs_of_other_file(file: str, tree: ModuleTree, meanings: Meanings, *, is_own: bool) -> list[Reliance]:
    """Raises OSError."""
    needs = list(needs_of_file(file, meanings))
    if file.removeprefix(f"{tree.root}/") in RC_FILES:  # the marks beside a package's versions go with those
        marked = (name for mentions in scan(file) for name in mentions.marks)
        needs += [("alias of", module) for name in marked for module in meanings.of_full_name(name)]
    ours = ((reason, used) for reason, used in needs if is_own or reason == "leads into" or not tree.file(used))
    return list({used: Reliance(file, reason, used) for reason, used in reversed(list(ours))}.values())


def _is_class_link(file: str, path: str, *, is_own: bool) -> bool:
    """It has the path of its target below the class. Without a folder such as all/, the classes lie in the tree."""
    below = path.partition("/")[2] if is_own else path
    if not (below and os.path.islink(file)):
        return False
    modules_dir, target = os.path.dirname(file.removesuffix(f"/{below}")), os.readlink(file)
    if is_own:
        return target == f"{modules_dir}/{below}"
    return target.endswith(f"/all/{below}") or (target.endswith(f"/{below}") and target.startswith(f"{modules_dir}/"))


def _named_in_code(mentions: ModuleMentions, meanings: Meanings) -> Iterator[str]:
    words = {word for text in mentions.others for word in text.split()}
    if mentions.computes:
        return meanings.of_pieces(words)
    return (module for word in sorted(words) for module in meanings.of_full_name(word))
