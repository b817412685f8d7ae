"""The checks of `stoker doctor`. Each tries the real thing where it can, and says what to do about a fault."""

import os
import re
import resource
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from stoker.config.choices import settings_from, with_easybuild
from stoker.config.standing import Choice
from stoker.errors import InputError
from stoker.execute.environment import SYSTEM_PATH, clean_environment
from stoker.install.preflight import faulty_files, unusable_paths
from stoker.modules.lmod import find_tool
from stoker.schedule.backends import backend_of
from stoker.settings import Settings
from stoker.store.permissions import Permissions
from stoker.system import machine, namespaces

GIB = 2**30
ROOMY_GIB = 20  # GCC's build folder alone takes several, and TensorFlow's more than ten
MEMORY_PER_CORE_GIB = 1
SHARED_FILE_SYSTEMS = ("nfs", "lustre", "gpfs", "beegfs", "ceph", "cifs", "panfs")
INSTALL_COMPILERS = "install your system's compilers: `apt install build-essential` or `dnf install gcc gcc-c++ make`"
PROGRAMS = {
    "C compiler": ("gcc", "c", "#include <stdio.h>\nint main(void) { return puts(__VERSION__) < 0; }\n"),
    "C++ compiler": ("g++", "c++", '#include <iostream>\nint main() { std::cout << __VERSION__ << "\\n"; }\n'),
}


class Check(Struct, frozen=True):
    subject: str
    state: Literal["ok", "warning", "failed"]
    finding: str
    advice: str = ""


def examine(own: list[Choice], groups: Sequence[str]) -> list[Check]:
    """A faulty configuration is one finding; the machine is then examined without EasyBuild's part of it."""
    settings = settings_from(own)
    first = Check("configuration", "ok", "`stoker config` shows it")
    try:
        settings = settings_from(with_easybuild(own, groups))
        _refuse_unusable(settings)
    except InputError as error:
        first = Check("configuration", "failed", str(error).partition("\n")[0], error.hint or "correct it")
    return [first, *_of_machine(settings)]


def _of_machine(settings: Settings) -> Iterator[Check]:
    with tempfile.TemporaryDirectory(prefix="stoker-") as scratch:
        yield from compilers(Path(scratch), settings)
        yield from tools(settings)
        yield isolation(Path(scratch), settings)
    yield from folders(settings)
    yield from limits(settings)


def _refuse_unusable(settings: Settings) -> None:
    """The group and the files that the configuration names."""
    Permissions(settings)
    for error in faulty_files(settings):
        raise error


def _answer(command: list[str], env: dict[str, str] | None = None, text: str = "") -> tuple[bool, str]:
    try:
        done = subprocess.run(
            command, input=text, env=env, capture_output=True, text=True, errors="replace", timeout=60
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return False, str(error)
    return done.returncode == 0, (done.stdout + done.stderr).strip()


def compilers(scratch: Path, settings: Settings) -> Iterator[Check]:
    """In the environment that builds get, where the user's PATH does not count."""
    env = clean_environment(scratch, scratch, settings.keep_env)
    for subject, (name, language, source) in PROGRAMS.items():
        compiler = shutil.which(name, path=env["PATH"])
        if compiler is None:
            yield Check(subject, "failed", f"there is no {name} in {env['PATH']}", INSTALL_COMPILERS)
            continue
        works, said = _answer([compiler, "-x", language, "-", "-o", str(scratch / "probe")], env, source)
        if not works:
            yield Check(subject, "failed", f"{compiler} fails: {said.partition(chr(10))[0]}", INSTALL_COMPILERS)
            continue
        works, said = _answer([str(scratch / "probe")], env)
        advice = "" if works else f"if {scratch.parent} is mounted noexec, set TMPDIR to another folder"
        yield Check(subject, "ok" if works else "failed", f"{compiler} {said}", advice)


def tools(settings: Settings) -> Iterator[Check]:
    kinds: dict[Literal["failed", "warning"], tuple[str, ...]] = {
        "failed": ("bash", "make", "patch", "ld", "tar"),
        "warning": ("git", "perl", "unzip", "xz", "bzip2"),
    }
    absent = {state: [name for name in kinds[state] if not shutil.which(name, path=SYSTEM_PATH)] for state in kinds}
    for state, names in absent.items():
        if names:
            who = "nearly every build needs" if state == "failed" else "some recipes need"
            yield Check("tools", state, f"{who} {', '.join(names)}", "install them with the system's package manager")
    if not any(absent.values()):
        yield Check("tools", "ok", ", ".join(name for names in kinds.values() for name in names))
    yield module_tool(settings)
    eb = shutil.which("eb")
    if eb:
        yield Check("EasyBuild", "ok", f"{eb} takes the recipes that stoker has no builder for")
    else:
        is_needed = (settings.hooks and settings.hooks_for) or settings.include_easyblocks
        needed: Literal["failed", "warning"] = "failed" if is_needed else "warning"
        finding = (
            "there is no `eb` for a site's easyblocks, hooks that need it, or recipes that stoker has no builder for"
        )
        yield Check("EasyBuild", needed, finding, "put it on PATH if `stoker plan` marks a step as missing")
    if (backend := backend_of(settings)).probe:
        works, said = _answer(list(backend.probe))
        advice = "" if works else "run this on a node that can submit jobs, or use --backend local"
        yield Check(backend.title, "ok" if works else "failed", said.partition("\n")[0], advice)


def module_tool(settings: Settings) -> Check:
    tool = find_tool()
    if tool is None:
        advice = "install Lmod, or use `stoker run` and `stoker env`, which need none"
        return Check("module tool", "warning", "there is none, so `module load` won't work", advice)
    works, said = _answer([tool, "bash", "--version"])
    version = re.search(r"[0-9]+(\.[0-9]+)+", said)
    if not (works and version):
        return Check("module tool", "warning", f"{tool} does not run", "repair it, or set $LMOD_CMD to one that does")
    if "Lua" not in said and settings.module_syntax == "Lua":
        return Check("module tool", "warning", f"{tool} can't read Lua modules", "set module-syntax to Tcl")
    return Check("module tool", "ok", f"{tool} {version[0]}")


def isolation(scratch: Path, settings: Settings) -> Check:
    if not settings.namespaces:
        return Check("namespaces", "warning", "they are turned off", "leave out --no-namespaces")
    found = namespaces.available(scratch)
    losses = {
        "mount (an install is set aside while it is rebuilt)": found.mount,
        "network (build steps can download)": found.network,
        "PID (a build's daemons may outlive it)": found.pid,
    }
    if lacking := [loss for loss, works in losses.items() if not works]:
        advice = (
            "builds work without them; an administrator allows them with the sysctls user.max_user_namespaces and"
            " kernel.apparmor_restrict_unprivileged_userns=0, or in the container's seccomp profile"
        )
        return Check("namespaces", "warning", f"not available: {', '.join(lacking)}", advice)
    return Check("namespaces", "ok", "mount, network and PID")


def folders(settings: Settings) -> Iterator[Check]:
    for error in unusable_paths(settings):
        yield Check("paths", "failed", error.cause, error.hint or "")
    yield folder_check("installs", settings.software_dir, "--prefix", ROOMY_GIB, runs_programs=True)
    yield folder_check("modules", settings.modules_dir, "--modules-dir", 0)
    yield folder_check("builds", settings.build_dir, "--build-dir", ROOMY_GIB, runs_programs=True)
    yield folder_check(
        "temporary files", settings.tmpdir or Path(tempfile.gettempdir()), "--tmpdir", 2, runs_programs=True
    )
    for folder in settings.sources[:1]:
        check = folder_check("sources", folder, "--sources", 2)
        yield check if check.state != "failed" else Check(check.subject, "warning", check.finding, check.advice)
    for folder in settings.recipes:
        if not folder.is_dir():
            yield Check("recipes", "warning", f"{folder} does not exist", "correct --recipes, or robot-paths")


def folder_check(subject: str, folder: Path, option: str, wanted_gib: int, *, runs_programs: bool = False) -> Check:
    existing = next(filter(os.path.exists, (folder, *folder.parents)))
    elsewhere = f"name another folder with {option}"
    if not (os.path.isdir(existing) and os.access(existing, os.W_OK | os.X_OK)):
        return Check(subject, "failed", f"{existing} is not a folder that you can write to", elsewhere)
    status, kind = os.statvfs(existing), _file_system(existing)
    free = status.f_bavail * status.f_frsize
    finding = f"{folder}: {free / GIB:.1f} GiB free on {kind}"
    if runs_programs and status.f_flag & os.ST_NOEXEC:
        return Check(subject, "failed", f"{finding}, which is mounted noexec", elsewhere)
    if status.f_files and status.f_favail < 5000 * wanted_gib:
        return Check(subject, "warning", f"{finding}, but room for only {status.f_favail:,} files", elsewhere)
    if free < max(wanted_gib * GIB, GIB // 10):
        advice = f"make room (`stoker prune`), or {elsewhere}"
        return Check(subject, "failed" if free < GIB // 10 else "warning", finding, advice)
    if option == "--build-dir" and kind.startswith(SHARED_FILE_SYSTEMS):
        return Check(subject, "warning", finding, "builds are much faster on a local disk: set --build-dir")
    return Check(subject, "ok", finding)


def _file_system(folder: Path) -> str:
    try:
        mounts = [line.split() for line in Path("/proc/self/mounts").read_text(errors="replace").splitlines()]
    except OSError:
        mounts = []
    kinds = {point.replace("\\040", " "): kind for _, point, kind, *_ in mounts}
    real = folder.resolve()
    return next((kinds[str(each)] for each in (real, *real.parents) if str(each) in kinds), "its file system")


def limits(settings: Settings) -> Iterator[Check]:
    finding = f"{settings.jobs} of {machine.usable_cores()} cores, and {settings.memory / GIB:.1f} GiB of memory"
    fitting = max(settings.memory // (MEMORY_PER_CORE_GIB * GIB), 1)
    if settings.jobs > min(fitting, machine.usable_cores()):
        advice = f"compilers may be killed or slowed: use -j {min(fitting, machine.usable_cores())}"
        yield Check("cores and memory", "warning", finding, advice)
    else:
        yield Check("cores and memory", "ok", finding)
    wanted = (
        ("open files", resource.RLIMIT_NOFILE, "-n", 4096, "Bazel and large links open thousands"),
        ("processes", resource.RLIMIT_NPROC, "-u", max(1024, 64 * settings.jobs), "each thread of a test counts"),
        ("stack", resource.RLIMIT_STACK, "-s", 8 * 2**20, "compilers recurse deeply"),
        ("CPU time", resource.RLIMIT_CPU, "-t", None, "a long compilation would be killed"),
        ("address space", resource.RLIMIT_AS, "-v", None, "Java and sanitizers reserve far more than they use"),
        ("file size", resource.RLIMIT_FSIZE, "-f", None, "archives and libraries reach gigabytes"),
    )
    low = False
    for subject, limit, flag, least, why in wanted:
        soft = resource.getrlimit(limit)[0]
        if soft != resource.RLIM_INFINITY and (least is None or soft < least):
            value = "unlimited" if least is None else least // 1024 if flag == "-s" else least
            advice = f"run `ulimit {flag} {value}`; if that is refused, build in a batch job or ask an administrator"
            low = True
            yield Check("limits", "warning", f"{subject} limited to {soft:,}, and {why}", advice)
    if not low:
        yield Check("limits", "ok", ", ".join(subject for subject, *_ in wanted))
