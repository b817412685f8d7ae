"""Whether a build would differ from the one that is installed, and how, in words."""

from collections.abc import Collection, Iterator

from stoker.naming import PackageId
from stoker.plan.ingredients import NEEDS, UNKNOWN, Ingredient, Ingredients, Kind

_WORDS = {
    Kind.MODULE: "module",
    Kind.EASYBLOCK: "easyblock",
    Kind.PARAMETER: "parameter {}",
    Kind.SOURCE: "source {}",
    Kind.CONTENTS: "the contents of {}",
    Kind.CRATES: "the list of crates",
    Kind.COMPONENT: "component {}",
    Kind.EXTENSION: "extension {}",
    Kind.PATCH: "patch {}",
    Kind.ORDER: "the order of its sources, patches or extensions",
    Kind.TOOLCHAIN: "toolchain {}",
    Kind.DEPENDENCY: "dependency {}",
    Kind.BUILD_DEPENDENCY: "build dependency {}",
    Kind.OPTION: "--{}",
    Kind.CPU: "CPU",
    Kind.BUILDER: "builder",
    Kind.HOOKS: "the code of the site's hooks",
    Kind.SITE_EASYBLOCKS: "the code of the site's easyblocks",
    Kind.EB_OPTIONS: "--ignore-easybuild",
    Kind.VARIABLE: "the kept variable {}",
    Kind.SECRET: "the kept variable {}",
    Kind.HOST_PROGRAM: "host program",
    Kind.HOST_VERSION: "host version",
    Kind.OTHER: "{}",
}

ASKED_FOR = frozenset({Kind.HOOKS, Kind.SITE_EASYBLOCKS, Kind.VARIABLE})
"""A run that leaves one of these out asks for no rebuild, and one that adds it asks only of what it names."""

# Who built it, stoker or eb, is no change; and a source that comes or goes is told of once, not again for its contents.
_ONLY_IF_IN_BOTH = ASKED_FOR | {Kind.BUILDER, Kind.EB_OPTIONS, Kind.CONTENTS}


def describe_changes(
    old: Ingredients, new: Ingredients, *, ignored: Collection[tuple[Kind, str]] = (), asked_for: bool = False
) -> tuple[str, ...]:
    """Empty if the install is current. The values of `ignored` subjects say nothing. For `asked_for`, see ASKED_FOR."""
    before, after = (_by_subject(side) for side in (old, new))
    removed = {_family(each): each for each in before.values() if each.subject not in after and _may_go(each)}
    changes: list[str] = []
    for ingredient in after.values():
        if earlier := before.get(ingredient.subject):
            if ingredient.subject not in ignored and ingredient.kind is not Kind.ORDER:
                changes += _changed(earlier, ingredient)
        elif earlier := removed.pop(_family(ingredient), None):
            successor = ingredient.name if ingredient.kind is earlier.kind else _title(ingredient)
            changes.append(f"{_title(earlier)} became {successor}")
        elif _may_go(ingredient) or (asked_for and ingredient.kind in ASKED_FOR):
            quoted = f": {ingredient.value}" if _is_quotable(ingredient) else ""
            changes.append(f"{_title(ingredient)} was added{quoted}")
    changes += [f"{_title(ingredient)} was removed" for ingredient in removed.values()]
    if not changes and before.get((Kind.ORDER, "")) != after.get((Kind.ORDER, "")):
        changes.append(f"{_WORDS[Kind.ORDER]} changed")
    return tuple(changes)


def _by_subject(ingredients: Ingredients) -> dict[tuple[Kind, str], Ingredient]:
    """A token that was renewed is no reason to build again."""
    return {each.subject: each for each in ingredients if each.kind is not Kind.SECRET}


def _may_go(ingredient: Ingredient) -> bool:
    return ingredient.kind not in _ONLY_IF_IN_BOTH


def _family(ingredient: Ingredient) -> tuple[Kind, str]:
    """Equal for two versions of one dependency."""
    return (Kind.DEPENDENCY, PackageId.of(ingredient.name).name) if ingredient.kind in NEEDS else ingredient.subject


def _title(ingredient: Ingredient) -> str:
    return _WORDS[ingredient.kind].format(ingredient.name)


def _is_quotable(ingredient: Ingredient) -> bool:
    is_digest = ingredient.value.startswith("#") or " #" in ingredient.value
    return not (is_digest or ingredient.kind in NEEDS or ingredient.value == UNKNOWN)


def _changed(old: Ingredient, new: Ingredient) -> Iterator[str]:
    if old.value == new.value or UNKNOWN in (old.value, new.value):
        return
    if new.kind in (Kind.EXTENSION, Kind.COMPONENT):  # their values are a version and a digest
        old, new = (Ingredient(*each.subject, each.value.partition(" #")[0]) for each in (old, new))
    is_quotable = old != new and _is_quotable(old) and _is_quotable(new)
    yield f"{_title(new)} changed" + (f" from {old.value} to {new.value}" if is_quotable else "")
