"""Look at a prefix: what it holds, why, and whether that still works."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from stoker.errors import InputError
from stoker.settings import Settings
from stoker.store.manifest import InstallReason
from stoker.store.prefix import Store
from stoker.store.query.breakage import Breakage
from stoker.store.query.reliances import Reliance
from stoker.store.query.survey import Member, Survey
from stoker.store.query.verification import Verification, verify, with_link_audit
from stoker.store.reasons import Reasons
from stoker.system.files import names_in


class ListedModule(Struct, frozen=True):
    member: Member
    root: str
    reason: InstallReason
    broken: tuple[str, ...]  # the reasons, in words


class WhyInstalled(Struct, frozen=True):
    member: Member
    root: Path
    reason: InstallReason
    needed_by: tuple[tuple[int, Reliance], ...]  # a tree from the top down, with each one's depth
    needs: tuple[Reliance, ...]


def open_prefix(settings: Settings) -> Store:
    if not any(folder.is_dir() for folder in (settings.prefix, settings.software_dir, settings.modules_dir)):
        raise InputError("this prefix does not exist", file=settings.prefix, hint="name another with --prefix")
    return Store(settings)


def list_modules(settings: Settings, words: Sequence[str]) -> list[ListedModule]:
    """Those whose name holds one of the words, in any case. Without words, all."""
    survey = Survey(open_prefix(settings))
    breakage, wanted = Breakage(survey), [word.lower() for word in words] or [""]
    reasons, root = Reasons(settings), survey.store.root
    members = (survey.member(module) for module in survey.modules if any(word in module.lower() for word in wanted))
    return [
        ListedModule(
            each, root(each.module), reasons.of(each.module, each.manifest), (*breakage.problems(each.module),)
        )
        for each in members
    ]


def why(settings: Settings, word: str) -> list[WhyInstalled]:
    survey, reasons = survey_with_the_sites_modules(open_prefix(settings)), Reasons(settings)
    return [
        WhyInstalled(
            survey.member(module),
            survey.store.install_dir(module),
            reasons.of(module, survey.member(module).manifest),
            tuple(survey.all_users(module)),
            tuple(survey.uses(module)),
        )
        for module in survey.select([word])
    ]


def verify_modules(settings: Settings, words: Sequence[str], *, links: bool) -> Iterator[Verification]:
    survey = Survey(open_prefix(settings))
    breakage = Breakage(survey, thorough=True)
    for module in survey.select(words) or survey.modules:
        verdict = verify(survey, module, breakage)
        yield with_link_audit(survey, verdict) if links else verdict


def bill_of_materials(settings: Settings, words: Sequence[str]) -> dict[str, object]:
    from stoker.store.query import sbom

    survey = Survey(open_prefix(settings))
    return sbom.bill_of_materials(survey, survey.select(words) or survey.modules)


def survey_with_the_sites_modules(store: Store) -> Survey:
    """Those may lie beside `all/`, or anywhere on $MODULEPATH."""
    modules_dir = store.settings.modules_dir
    beside = [modules_dir / name for name in names_in(modules_dir) if not name.startswith(".")]
    on_path = [Path(folder) for folder in os.environ.get("MODULEPATH", "").split(":") if os.path.isabs(folder)]
    own = store.tree.root.resolve()
    folders = dict.fromkeys(Path(os.path.realpath(folder)) for folder in (*beside, *on_path))
    return Survey(store, [folder for folder in folders if not folder.is_relative_to(own)])
