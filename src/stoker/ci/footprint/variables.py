"""Which variables a job uses. No system call tells, so its scripts and programs are searched for their names."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import filterfalse

ALL = "*"
# They differ from run to run, or stoker sets them, so they never count.
_IRRELEVANT = (
    "_ PWD OLDPWD SHLVL TMPDIR TMP TEMP MAKEFLAGS MFLAGS MAKELEVEL CORES CMAKE_BUILD_PARALLEL_LEVEL OMP_NUM_THREADS "
    "JOB_NAME PIPELINE_DIR CUDA_VISIBLE_DEVICES"
)
# They describe a login, a terminal or one run of a service. They count only where the project's own files use them.
_OF_THE_SESSION = (
    "HOME USER USERNAME LOGNAME MAIL SHELL HOST HOSTNAME PATH MANPATH INFOPATH EDITOR VISUAL PAGER BROWSER LESS* HIST* "
    "PS1 PS2 PS4 PROMPT* TERM TERM_* TERMINFO* TERMCAP COLORTERM NO_COLOR FORCE_COLOR CLICOLOR* LS_COLORS LINES "
    "COLUMNS LC_TERMINAL* DISPLAY WAYLAND_* XAUTHORITY WINDOW* STY TMUX* TMOUT SSH_* GPG_* KRB5* DBUS_* XDG_* SUDO_* "
    "VSCODE_* VTE_* INVOCATION_ID JOURNAL_STREAM SYSTEMD_* *_proxy *_PROXY CI CI_* GITHUB_* GITLAB_* RUNNER_* "
    "ACTIONS_* JENKINS_* BUILD_NUMBER BUILD_ID BUILD_URL BUILD_TAG SLURM* SBATCH_* SRUN_* SQUEUE_* PBS_* LSB_* "
    "ENVIRONMENT STOKER_* PYTEST_CURRENT_TEST PYTEST_XDIST_* _ModuleTable* __LMOD* __MODULES* _LMFILES_ LOADEDMODULES"
)
# Of the loader, the C library, and libraries that programs bring along.
_OF_EVERY_PROGRAM = (
    "LD_* LANG LANGUAGE LC_* TZ BASH_ENV BASHOPTS SHELLOPTS GLIBC_TUNABLES MALLOC_* POSIXLY_CORRECT SOURCE_DATE_EPOCH "
    "*SAN_OPTIONS GTEST_* OMP_* GOMP_* KMP_* MKL_* OPENBLAS_* FLEXIBLAS* BLIS_* GFORTRAN_* OMPI_* PMIX_* I_MPI_* "
    "MPICH_* UCX_* FI_* CUDA* NCCL_* HIP_* ROCM_* HDF5_*"
)
_OF_PROGRAMS = {
    r"(.*-)?(g?cc|[cg]\+\+|cpp|clang|flang|gfortran|f77|f9[05]|i(cc|cx|cpc|cpx|fort|fx)|nv(cc|c|fortran)|mpi[cf]|ld|as"
    r"|g?make|cmake|ninja|meson|scons|bazel|pkg-?conf|auto(re)?conf|rustc|cargo)([-.+\d].*|c|ig|xx|ort)?": (
        "CC CXX CPP FC F77 F90 AS AR LD RANLIB LEX YACC *FLAGS LIBS LDLIBS LOADLIBES TARGET_ARCH VPATH MAKEFILES "
        "DESTDIR CPATH *_INCLUDE_PATH LIBRARY_PATH COMPILER_PATH GCC_* NVCC_* PKG_CONFIG* CMAKE_* *_ROOT RUST* CARGO_*"
    ),
    r"py(thon|py).*": "PYTHON* VIRTUAL_ENV",
    r"perl.*": "PERL*",
    r"ruby.*": "RUBY* GEM_*",
    r"go": "GO* CGO_*",
    r"javac?": "CLASSPATH JAVA_* JDK_* _JAVA_OPTIONS",
    r"g?tar|gzip|xz|zstd|grep": "TAR_OPTIONS GZIP XZ_* ZSTD_* GREP_*",
}
_PROGRAMS = [(re.compile(programs), families) for programs, families in _OF_PROGRAMS.items()]

_NAME = rb"([A-Za-z_]\w{0,99})"
_EXPANSION = re.compile(rb"\$(?:ENV|env)?[{(!#]{0,2}" + _NAME)
_CALLS = [  # one expression for each, since a fixed start makes the search many times faster
    re.compile(word + rb"\W{1,4}(?:get\W{1,3}|var\W{1,3})?" + _NAME)
    for word in (rb"env(?:iron|ironment_variable)?", rb"ENV(?:IRON|IRONMENT_VARIABLE)?")
]
_CONDITION = re.compile(rb"(?:ifn?def|origin|\[ -v) +" + _NAME)
_CAPITALS = re.compile(rb"[A-Z][A-Z0-9_]{1,99}")
_CAPITALS_IN_BINARY = re.compile(rb"[A-Z][A-Z0-9_]{1,99}(?=\0)")
_WORD_IN_BINARY = re.compile(rb"\0([A-Za-z]\w{1,30})(?=\0)")
_LOOKUP = re.compile(
    rb"(?:command -[vV]|which|type(?: -[pP])?|hash|find_program)[ (]+(?:\w+ NAMES )?['\"]?(\w[\w.+-]*)"
)
_PRINTS_ALL = re.compile(r"(?:^|[|;&(`])\s*(?:env|printenv|set|export(?: -p)?)\s*(?:$|[|;>)`])", re.MULTILINE)
_SCRIPT_NAME = re.compile(r"(?i)(?:makefile[^/]*|cmakelists\.txt|\.(?:mk|make|cmake|sh|bash|env))$")
_NO_EXPANSIONS = (".py", ".h", ".hpp", ".tcc", ".json", ".html", ".js")


class Mentions:
    """The names of variables, and of programs that are looked for, in all that a job read."""

    def __init__(self) -> None:
        self.programs: set[str] = set()
        self._certain: set[bytes] = set()
        self._possible: set[bytes] = set()
        self._families = set(_OF_EVERY_PROGRAM.split())

    def add_script(self, text: str) -> None:
        """The job's own, in which any word may name a variable or an exported function."""
        content = text.encode()
        self._add_text(content, self._certain, is_script=True)
        self._possible.update(re.findall(_NAME, content))
        if _PRINTS_ALL.search(text):
            self._families.add(ALL)

    def add_file(self, path: str, content: bytes, *, of_project: bool) -> None:
        if b"\0" in content[:4096]:
            if b"getenv" in content or content.startswith(b"\x7fELF"):
                self._possible.update(_CAPITALS_IN_BINARY.findall(content))
            if of_project and b"getenv" in content:
                self._possible.update(_WORD_IN_BINARY.findall(content))
            return
        is_script = content.startswith(b"#!") or bool(_SCRIPT_NAME.search(path))
        sure = self._certain if of_project else self._possible
        self._add_text(content, sure, is_script=is_script, expands=of_project or not path.endswith(_NO_EXPANSIONS))
        if of_project and (is_script or b"env" in content or b"ENV" in content):  # the name may be passed around
            self._possible.update(_CAPITALS.findall(content))

    def _add_text(self, content: bytes, into: set[bytes], *, is_script: bool, expands: bool = True) -> None:
        for pattern in (*_CALLS, _EXPANSION) if expands else _CALLS:
            into.update(pattern.findall(content))
        if is_script:
            into.update(_CONDITION.findall(content))
        if is_script or b"shutil.which" in content:
            self.programs.update(map(bytes.decode, _LOOKUP.findall(content)))

    def add_program(self, name: str) -> None:
        """Most tools read variables that start with their own name."""
        if stem := re.match(r"[a-z]+", name, re.IGNORECASE):
            self._families.add(f"{stem[0].upper()}_*")
        for programs, families in _PROGRAMS:
            if programs.fullmatch(name):
                self._families.update(families.split())

    def add_all(self) -> None:
        self._families.add(ALL)

    @property
    def named(self) -> tuple[str, ...]:
        possible = filterfalse(_any_of(_OF_THE_SESSION), map(bytes.decode, self._possible))
        return tuple(sorted(filterfalse(_any_of(_IRRELEVANT), {*map(bytes.decode, self._certain), *possible})))

    @property
    def families(self) -> tuple[str, ...]:
        return (ALL,) if ALL in self._families else tuple(sorted(self._families))


def of_families(families: tuple[str, ...], names: Iterable[str]) -> Iterator[str]:
    related = filter(_any_of(" ".join(families)), names)
    return filterfalse(_any_of(f"{_OF_THE_SESSION} {_IRRELEVANT}"), related)


@cache
def _any_of(patterns: str) -> Callable[[str], bool]:
    """Each has at most one star, at its start or its end."""
    words = set(patterns.split())
    starts = tuple(word[:-1] for word in words if word.endswith("*"))
    ends = tuple(word[1:] for word in words if word.startswith("*"))
    return lambda name: name in words or name.startswith(starts) or name.endswith(ends)
