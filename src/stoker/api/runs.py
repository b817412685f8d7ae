"""The runs that were submitted to Slurm."""

from stoker.errors import InputError, did_you_mean
from stoker.report.console import remark
from stoker.schedule.slurm.folder import RunFolder, runs_dir
from stoker.schedule.slurm.watch import Watch
from stoker.settings import Settings


def submitted_runs(settings: Settings, wanted: str | None) -> list[RunFolder]:
    files = sorted(runs_dir(settings).glob("*/run.json"), key=lambda file: file.stat().st_mtime_ns)
    names = [file.parent.name for file in files]
    if not names or (wanted and wanted not in names):
        hint = did_you_mean(wanted or "", names) or "give the --prefix or --log-dir with which it was submitted"
        raise InputError(f"there is no run {wanted + ' ' if wanted else ''}in {runs_dir(settings)}", hint=hint)
    return [RunFolder(file.parent) for file in files if wanted in (None, file.parent.name)]


def look_at(folder: RunFolder) -> Watch:
    watch = Watch(folder, lambda event: None)
    if not watch.look() and not watch.is_over:
        remark(f"stoker: Slurm does not answer, so some states of {folder.path.name} are unknown")
    return watch
