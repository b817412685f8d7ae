"""Build texts of one recipe in a prefix of their own, on top of what the user has installed."""

import io
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

import msgspec
from msgspec.structs import replace

from stoker.api.building import build
from stoker.api.goal import Goal
from stoker.api.selecting import select
from stoker.api.trial_paths import UsersTerms
from stoker.authoring.fix.model import CostlyError, OutOfTimeError, Setback
from stoker.diagnose.model import Explanation
from stoker.errors import InputError, StokerError
from stoker.execute.files import remove
from stoker.install.workspace import Workspace
from stoker.plan.missing import MissingDependencyError
from stoker.plan.model import Plan, Spec
from stoker.recipe.collection.index import file_name_of
from stoker.recipe.model import Recipe
from stoker.recipe.reading.reader import with_text
from stoker.report.style import listed
from stoker.schedule.events import Outcome
from stoker.settings import Settings
from stoker.sources.unpack import start_folder
from stoker.store.prefix import Store
from stoker.store.schemes.choice import scheme_in
from stoker.system.atomic import replace_file
from stoker.system.text import decode

LOG_END = 200_000  # bytes
MARK = ".stoker-trials"  # the trials replace what their folder holds, so they take no folder that is not theirs
TAKE_HOURS = {"EB_GCC", "EB_LLVM", "EB_Clang", "EB_Rust", "EB_R", "EB_Python", "EB_Perl", "EB_OpenMPI", "EB_OpenBLAS"}
_KILLED = 128


def built_first(plan: Plan) -> list[Spec]:
    return [spec for spec in plan.steps if spec.to_build and not (spec.requested or spec.host)]


def takes_hours(spec: Spec) -> bool:
    return spec.recipe.package.easyblock in TAKE_HOURS


class _Trial(Goal):
    def __init__(self, time_limit: float | None, may_take_hours: bool, tell: Callable[[str], None]) -> None:
        super().__init__()
        self.time_limit, self._may_take_hours, self._tell = time_limit, may_take_hours, tell

    def needs(self, plan: Plan) -> Plan:
        first = built_first(plan)
        if (long := list(filter(takes_hours, first))) and not self._may_take_hours:
            files = " ".join(file_name_of(spec.module) for spec in long)
            raise CostlyError(
                f"a trial would first have to build {', '.join(spec.module for spec in long)}, which takes long",
                hint=f"run `stoker build {files}`, or add --use-host {','.join(spec.recipe.name for spec in long)}",
            )
        if first:
            self._tell(f"That first takes {listed([spec.module for spec in first], 3)}")
        return plan


class Trials:
    def __init__(
        self, recipe: Recipe, folder: Path, settings: Settings, tell: Callable[[str], None], *, is_kept: bool = False
    ) -> None:
        """`is_kept`: the folder outlasts this run, so what the recipe itself needs is worth building there."""
        self._recipe, self._beside = recipe, folder / "recipes"
        self._tell, self._is_kept = tell, is_kept
        self._logs = folder / "tries"
        self.settings = _in_trial_prefix(settings, folder)
        self.log: Path | None = None
        self._builds = 0
        self._link_neighbours(settings)
        remove(self._logs)
        self._logs.mkdir()

    def _link_neighbours(self, settings: Settings) -> None:
        """The patches beside the recipe count, and so do the recipes, unless its folder is searched anyway."""
        remove(self._beside)
        self._beside.mkdir(parents=True)
        home = Path(self._recipe.path).parent
        is_searched = any(home.resolve().is_relative_to(root.resolve()) for root in settings.recipes)
        for path in home.iterdir() if home.is_dir() else ():
            if path != Path(self._recipe.path) and not (is_searched and path.suffix == ".eb"):
                (self._beside / path.name).symlink_to(path)

    def check(self, text: str) -> bool:
        """Whether the last install passes this text's sanity check."""
        return self.build(text, False, only_checks=True) is None

    def build(
        self, text: str, resume: bool, seconds: float | None = None, *, only_checks: bool = False
    ) -> Setback | None:
        """Raises if something other than the recipe is in the way, the time that it takes included."""
        recipe, is_first = with_text(self._recipe, text), not self._builds
        self._builds += 1
        file = self._beside / file_name_of(recipe.module)
        file.unlink(missing_ok=True)
        replace_file(file, text.encode())
        settings = replace(self.settings, resume=resume, sanity_check_only=only_checks)
        goal = _Trial(seconds, bool(settings.caches) or (is_first and self._is_kept), self._tell)
        try:
            with redirect_stderr(io.StringIO()):
                built = build(select([str(file)], settings), settings, io.StringIO(), goal)
        except CostlyError:
            raise
        except StokerError as error:
            if is_first and not (isinstance(error, MissingDependencyError) or "two versions of" in error.cause):
                error.file = self._recipe.path if error.file == str(file) else error.file
                raise
            return Setback(recipe, "", error.cause)
        if built.status > _KILLED:
            raise KeyboardInterrupt
        outcomes = built.record.outcomes if built.record else {}
        states = {outcome.state for outcome in outcomes.values()}
        if "cancelled" in states and "failed" not in states:
            raise OutOfTimeError("the time ran out while it was built; --max-time gives more")
        own = next(spec.module for spec in built.plan.steps if spec.requested)
        for module, outcome in outcomes.items():
            if outcome.state == "failed" and module != own:
                return self._of_dependency(recipe, module, outcome, is_first=is_first)
        return None if outcomes[own].ok and not outcomes[own].stopped else self._setback(recipe, own, outcomes[own])

    def _users_terms(self, module: str) -> UsersTerms:
        own, *users = self.settings.sources
        places = {self._beside: Path(self._recipe.path).parent, own: next(iter(users), own)}
        return UsersTerms(places | {Workspace(self.settings, module).build_dir: Path("%(builddir)s")})

    def _of_dependency(self, recipe: Recipe, module: str, outcome: Outcome, *, is_first: bool) -> Setback:
        cause = f"its dependency {module} failed in {outcome.phase}: {self._users_terms(module).text(outcome.cause)}"
        if is_first:
            raise StokerError(cause, hint=f"mend that first: `stoker fix {file_name_of(module)}`")
        return Setback(recipe, "", cause)

    def _setback(self, recipe: Recipe, module: str, outcome: Outcome) -> Setback:
        workspace = Workspace(self.settings, module)
        scene, terms = workspace.scene(), self._users_terms(module)
        cause = terms.text(outcome.cause)
        findings = msgspec.convert(outcome.explanation, Explanation).findings if outcome.explanation else ()
        if not findings and self.log:  # an earlier text came further, so this edit is in the way, and others may not be
            return Setback(recipe, "", cause)
        if not findings:
            raise (InputError if outcome.phase != "fetch" and outcome.fault else StokerError)(cause)
        self.log = Path(shutil.copy(workspace.log, self._logs / f"{self._builds - 1}.log"))
        with workspace.log.open("rb") as log:
            log.seek(max(0, workspace.log.stat().st_size - LOG_END))
            output = decode(log.read()).rpartition("\n== phase ")[2]
        folders = (workspace.build_dir, workspace.partial_install)
        findings = tuple(map(terms.finding, findings))
        return Setback(recipe, outcome.phase, cause, findings, *folders, scene.env if scene else {}, output)

    def source_dir(self, recipe: Recipe) -> Path:
        return start_folder(Workspace(self.settings, recipe.module).build_dir)

    def installed(self, recipe: Recipe) -> Path:
        return Store(self.settings).install_dir(recipe.module)


@contextmanager
def trial_folder(kept: Path | None, settings: Settings) -> Iterator[Path]:
    if kept and settings.prefix.resolve().is_relative_to(kept.resolve()):
        raise InputError("--trial-prefix must not be the prefix itself, nor hold it")
    if kept and kept.exists() and not (kept / MARK).exists() and (kept.is_file() or any(kept.iterdir())):
        raise InputError(f"--trial-prefix: {kept} holds other things than trials", hint="name a new or empty folder")
    if settings.tmpdir:
        settings.tmpdir.mkdir(parents=True, exist_ok=True)
    folder = kept.absolute() if kept else Path(tempfile.mkdtemp(prefix="stoker-trials-", dir=settings.tmpdir))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MARK).touch()
        yield folder
    finally:
        if not kept:
            remove(folder)


def _in_trial_prefix(settings: Settings, folder: Path) -> Settings:
    """Every check is on, whatever the site's settings leave out, and nothing is written that outlasts the trials."""
    tree = Path(Store(settings).tree.root)
    return replace(
        settings,
        prefix=folder,
        **{f"{kind}_dir": folder / kind for kind in ("software", "modules", "build", "log")},
        sources=(folder / "sources", *settings.sources),
        upstream=(*[tree] * tree.is_dir(), *settings.upstream),
        **dict.fromkeys(("skip_tests", "ignore_test_failure", "skip_sanity_check", "refresh"), False),
        **dict.fromkeys(("skip", "module_only", "sanity_check_only", "update_modules_tool_cache", "detach"), False),
        **dict.fromkeys(("recipe_archive", "history", "junit", "html"), None),
        use_ccache=settings.use_ccache or bool(shutil.which("ccache", path="/usr/local/bin:/usr/bin")),
        ccache_dir=settings.ccache_dir,  # the default one lies in the prefix
        module_naming_scheme=settings.module_naming_scheme or scheme_in(tree),  # an upstream is read with it
        backend="local",
        rebuild=True,
    )
