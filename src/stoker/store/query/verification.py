"""Compare an install with what was recorded when it was made."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from stoker.errors import StokerError
from stoker.store import layout
from stoker.store.formats import DamagedError
from stoker.store.inventory import Difference, differences
from stoker.store.manifest import Manifest, read_manifest
from stoker.store.query.breakage import Breakage
from stoker.store.query.survey import Survey
from stoker.system.files import read_if_there


class Verification(Struct, frozen=True):
    module: str
    state: Literal["intact", "differs", "unchecked"]
    differences: tuple[Difference, ...] = ()
    problems: tuple[str, ...] = ()  # those that concern no single file of the install
    warnings: tuple[str, ...] = ()
    note: str = ""


def verify(survey: Survey, module: str, breakage: Breakage) -> Verification:
    member, store = survey.member(module), survey.store
    root = store.install_dir(module)
    if member.state == "changing":
        return Verification(module, "unchecked", note="it is being changed, or a run that changed it was killed")
    if member.state == "no module":
        return Verification(module, "differs", problems=("its module file is missing",))
    if member.state != "installed":
        absent = f"its target {member.alias_of} is missing" if member.alias_of else f"its install {root} is missing"
        return Verification(module, "differs", problems=(member.problem or absent,))
    problems = breakage.problems(module)
    if not os.access(root, os.X_OK) and os.path.isdir(root):
        return Verification(module, "unchecked", note="it is shut to you")
    if member.manifest is None:
        if os.path.exists(root / layout.FILE_LIST) and not os.path.exists(root / layout.MANIFEST):
            return Verification(module, "differs", (Difference(layout.MANIFEST, "missing"),), tuple(problems))
        note = "stoker did not make it, so it has no list of files"
        return Verification(module, "differs" if problems else "unchecked", problems=tuple(problems), note=note)
    if built_in := store.moved_from(module, member.manifest):
        problems.append(f"it was built in {built_in}, and its module still leads there")
    file = store.module_file(module)
    if (
        file
        and member.manifest.module.name == module
        and read_if_there(file) != read_if_there(root / layout.MODULE_COPY)
    ):
        problems.append(f"its module file {file} was changed")
    try:
        found = differences(root)
    except DamagedError as error:
        found, problems = [], [*problems, str(error)]
    # A file that was added, such as a licence, is told of but breaks nothing.
    differs = problems or any(difference.change != "added" for difference in found)
    return Verification(module, "differs" if differs else "intact", tuple(found), tuple(problems))


def with_link_audit(survey: Survey, verdict: Verification) -> Verification:
    """Audit an install's links on this machine, which need not be the one that built it."""
    from stoker.modules.session import Session
    from stoker.store.links.audit import audit_links

    store, member = survey.store, survey.member(verdict.module)
    root = store.install_dir(member.module)
    if member.state != "installed" or not root.is_dir():
        return verdict
    session = Session({}, survey.loading, runs_code=False)
    try:
        session.load([member.module])
    except StokerError as error:
        return replace(verdict, warnings=(f"its links were not audited: {error.cause}",))
    providers = {}
    for module in session.loaded.values():
        manifest = survey.member(module.name).manifest if module.name in survey else _manifest_in(module.root)
        if module.name != member.module and module.root and not (manifest and manifest.host):
            providers[module.name] = Path(module.root)
    prebuilt = bool(member.manifest and member.manifest.prebuilt)
    excused = member.manifest.prebuilt_files if member.manifest else ()
    found = audit_links(root, store.settings.build_dir, session.env, providers, prebuilt, prebuilt_files=excused)
    errors = [problem.text for problem in found if problem.severity == "error"]
    warnings = tuple(problem.text for problem in found if problem.severity == "warning")
    state = "differs" if errors else verdict.state
    return replace(verdict, state=state, problems=(*verdict.problems, *errors), warnings=warnings)


def _manifest_in(upstream_root: str) -> Manifest | None:
    with suppress(StokerError, OSError):
        return read_manifest(upstream_root)
    return None
