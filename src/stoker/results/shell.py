"""Take a test step's shell command apart, keeping each word as it was written."""

import re
import shlex
from os.path import basename

import msgspec

_WORD = r"""(?:'[^']*'|"(?:\\.|[^"\\])*+"|\\.|\$\([^()]*\)|[^\s;&|<>()'"`\\])++"""
_TOKEN = re.compile(
    rf"(?:[ \t]|\\\n)*(?:(#.*|\d?[<>]&[\d-]|(?:\d|&)?(?:>>?|<) *{_WORD})|(&&|\|\||\|&?|;|\n)|({_WORD}))"
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_CONTROL = {"for", "while", "until", "if", "case", "function", "{", "!", "eval", "exec", "trap"}
_STATE = {"cd", "pushd", "popd", "export", "unset", "source", ".", "ulimit", "umask", "module", "ml", "set"}
_RUNNERS = {"pytest": "pytest", "py.test": "pytest", "pytest-3": "pytest", "unittest": "unittest", "ctest": "ctest"}
_WITH_TEST_WORD = {"bazel": "bazel", "bazelisk": "bazel", "bazel-real": "bazel", "meson": "meson"}
_BUILD_TOOLS = {"make": "make", "gmake": "make", "ninja": "ninja", "cmake": "cmake"}
_MAKE_FILES = {*_BUILD_TOOLS, "mkdir", "cp", "mv", "ln", "rm", "sed", "chmod", "touch", "pip"}
_TRIVIAL = {"echo", "true", "false", "exit", "cat", "tail"}


class Step(msgspec.Struct, frozen=True):
    """The first command of a pipeline, without its redirections."""

    words: tuple[str, ...]
    piped: bool
    then: str  # "&&", "||", ";" or "" at the end
    start: int  # where it begins in the command

    @property
    def program(self) -> str:
        return next((basename(unquote(word)) for word in self.words if not is_assignment(word)), "")

    @property
    def changes_shell(self) -> bool:
        return not self.program or self.program in _STATE

    @property
    def is_trivial(self) -> bool:
        return self.changes_shell or self.program in _TRIVIAL

    @property
    def may_run_tests(self) -> bool:
        return self.launcher() is not None or not (self.is_trivial or self.program in _MAKE_FILES)

    @property
    def looks_like_tests(self) -> bool:
        program = next((word for word in self.words if not is_assignment(word)), "")
        is_telling = "/" in program or any(re.search(r"test|check|^\./", word) for word in self.words)
        return self.launcher() is not None or (self.may_run_tests and is_telling)

    def launcher(self) -> tuple[str, int] | None:
        """The runner or build tool that this step starts tests with, and the index of the last word of its name."""
        if self.is_trivial or self.program in _MAKE_FILES - _BUILD_TOOLS.keys():
            return None
        plain = [unquote(word) for word in self.words]
        for index, word in enumerate(plain):
            name, rest = "" if is_assignment(word) else basename(word), plain[index + 1 :]
            if name in _RUNNERS:
                return _RUNNERS[name], index
            if name in _WITH_TEST_WORD and "test" in rest:
                return _WITH_TEST_WORD[name], index + 1 + rest.index("test")
            if name in _BUILD_TOOLS:
                is_test = any(re.fullmatch(r"(?:test|check)(?:[-_].*)?", target) for target in rest)
                return (_BUILD_TOOLS[name], index) if is_test else None
        return None


class RunnerCommand(msgspec.Struct, frozen=True):
    text: str
    before: tuple[Step, ...]
    main: Step  # the step that runs the tests
    after: tuple[Step, ...]

    @property
    def testing_steps(self) -> list[Step]:
        return [step for step in (*self.before, self.main, *self.after) if step.may_run_tests]

    @property
    def is_ambiguous(self) -> bool:
        """Whether another step than `main` may as well have run the tests."""
        steps = self.testing_steps
        return len([step for step in steps if step.launcher()] or steps) > 1

    def without_preparation(self) -> str | None:
        """The command from its tests on, if steps that make files come before them."""
        if self.is_ambiguous or all(step.changes_shell for step in self.before):
            return None
        return self.with_words(self.text[self.main.start :].lstrip())

    def with_words(self, *words: str) -> str:
        """Another command in this one's folder and environment. Earlier steps that only made files are not repeated."""
        setup = [
            " ".join(step.words) + (" && " if step.then == "&&" else "; ") for step in self.before if step.changes_shell
        ]
        return "".join(setup) + " ".join(words)


def is_assignment(word: str) -> bool:
    return _ASSIGNMENT.match(word) is not None


def unquote(word: str) -> str:
    try:
        return " ".join(shlex.split(word))
    except ValueError:
        return word


def parse_command(command: str) -> RunnerCommand | None:
    """None for anything beyond a list of pipelines: loops, subshells, background jobs, here-documents."""
    command = command.strip()
    steps = _steps(command)
    if not steps or any(step.program in _CONTROL for step in steps):
        return None
    fallback = [n for n, step in enumerate(steps) if not step.changes_shell and (n == 0 or steps[n - 1].then != "||")]
    candidates = [n for n in fallback if steps[n].launcher()] or [n for n in fallback if steps[n].looks_like_tests]
    candidates = candidates or [n for n in fallback if not steps[n].is_trivial]
    if not candidates:
        return None
    main = candidates[-1]
    return RunnerCommand(command, tuple(steps[:main]), steps[main], tuple(steps[main + 1 :]))


def _steps(command: str) -> list[Step] | None:
    steps: list[Step] = []
    words: list[str] = []
    piped, offset, start = False, 0, 0
    while offset < len(command):
        token = _TOKEN.match(command, offset)
        if token is None:
            return None
        offset = token.end()
        if token[2] in ("|", "|&"):
            piped = True
        elif token[2] and words:
            steps.append(Step(tuple(words), piped, token[2].replace("\n", ";"), start))
            words, piped, start = [], False, offset
        elif token[3] and not piped:
            words.append(token[3])
    return [*steps, Step(tuple(words), piped, "", start)] if words else steps
