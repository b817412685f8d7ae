"""The link audit of a build: which files it excuses, and what its findings mean for the build."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from stoker.builders.context import BuildContext
from stoker.errors import StokerError
from stoker.execute.log import Log
from stoker.store.formats import DamagedError
from stoker.store.links.audit import audit_links
from stoker.store.manifest import read_manifest


class ExcusedFiles(Struct, frozen=True):
    """The files whose faulty links are only warned about."""

    everything: bool = False
    files: tuple[str, ...] = ()


def excused_before(context: BuildContext, *, restored: bool) -> ExcusedFiles:
    """Of the files that are in the install already. Where nothing is known of them, they are not this run's doing."""
    if context.spec.mode == "build" and not restored:
        return ExcusedFiles()
    with suppress(DamagedError):
        if context.spec.mode != "module-only" and (manifest := read_manifest(context.install_dir)):
            return ExcusedFiles(manifest.prebuilt, manifest.prebuilt_files)
    return ExcusedFiles(everything=True)


def check_links(
    context: BuildContext, workspace: Path, env: Mapping[str, str], excused: ExcusedFiles, log: Log
) -> Iterator[str]:
    """Yields warnings, and then raises the first error."""
    providers = {name: package.root for name, package in context.loaded.items() if not package.is_host}
    new, errors = context.spec.mode != "sanity-check-only", []
    if root := context.settings.sysroot:  # its loader searches these
        folders = (f"{root}/{folder}" for folder in ("lib64", "usr/lib64", "lib", "usr/lib"))
        env = {**env, "LD_LIBRARY_PATH": ":".join(filter(None, (env.get("LD_LIBRARY_PATH"), *folders)))}
    for problem in audit_links(
        context.install_dir, workspace, env, providers, excused.everything, prebuilt_files=excused.files, new=new
    ):
        if problem.kind == "unresolved" and problem.subject in context.settings.filter_rpath_sanity_libs:
            continue
        fatal = problem.severity == "error" and context.settings.link_audit == "error"
        log.line(f"link audit: {'error' if fatal else 'warning'}: {problem.text}")
        if fatal:
            errors.append(problem.text)
        else:
            yield problem.text
    if errors:
        raise StokerError(errors[0] + (f" (and {len(errors) - 1} more)" if len(errors) > 1 else ""))
