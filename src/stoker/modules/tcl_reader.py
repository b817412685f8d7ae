"""Follow the part of Tcl that module files and footers use: variables, `if`, paths, and the module commands."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from stoker.modules.calls import MAX_DEPTH, WITHOUT_EFFECT, Call, CodeError, ModuleHost, PathKind, joined
from stoker.modules.tcl_words import Substitution, TclCommand, TclVariable, Word, commands_in, terms_in

Value = str | tuple[str, ...]  # a list is only known where `list` made it

_ENVIRONMENT = re.compile(r"(?:::)?env\((\w+)\)")
_KINDS: dict[str, PathKind] = {"exists": "any", "isfile": "file", "isdirectory": "dir"}
_BY_PRECEDENCE = (("||",), ("&&",), ("eq", "ne", "==", "!="))
_DELIMITER_OPTIONS = ("-d", "-delim", "--delim")


def run_tcl(text: str, host: ModuleHost, variables: Mapping[str, str]) -> None:
    _TclInterpreter(host, variables).run(commands_in(re.sub("\r\n?", "\n", text), 1))


class _TclInterpreter:
    def __init__(self, host: ModuleHost, variables: Mapping[str, str]) -> None:
        self._host = host
        self._variables: dict[str, Value] = dict(variables)
        self._line = self._depth = 0

    def run(self, commands: list[TclCommand]) -> Value:
        result: Value = ""
        with self._nested():
            for words, self._line in commands:
                try:
                    result = self._command([self._value(word) for word in words])
                except CodeError as error:
                    error.line = error.line or self._line
                    raise
        return result

    @contextmanager
    def _nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise CodeError(f"is nested more than {MAX_DEPTH} deep")
        yield
        self._depth -= 1

    def _value(self, word: Word) -> Value:
        values = list(map(self._piece, word))
        return values[0] if len(values) == 1 else joined(map(_text, values))

    def _piece(self, piece: str | TclVariable | Substitution) -> Value:
        if isinstance(piece, Substitution):
            return self.run(piece.commands)
        if isinstance(piece, str):
            return piece
        if (value := self._variable(piece.name)) is None:
            raise CodeError(f"reads ${piece.name}, which is not set")
        return value

    def _variable(self, name: str) -> Value | None:
        of_environment = _ENVIRONMENT.fullmatch(name)
        return self._host.getenv(of_environment[1]) if of_environment else self._variables.get(name)

    def _command(self, words: list[Value]) -> Value:
        match words:
            case ["llength", tuple() as items]:
                return str(len(items))
            case ["lindex", tuple() as items, "0" | "1" as index]:
                return "".join(items[int(index) :][:1])
            case ["set", str() as name, value] if name.isidentifier():
                self._variables[name] = value
                return value
        texts = list(map(_text, words))
        if (answer := self._answer(texts)) is None:
            self._statement(texts)
        return str(int(answer)) if isinstance(answer, bool) else "" if answer is None else answer

    def _answer(self, words: list[str]) -> Value | bool | None:
        """Of a command that is there for its value."""
        match words:
            case ["list", *items]:
                return tuple(items)
            case ["expr", expression]:
                return self._evaluate(expression)
            case ["info", "exists", name] if name.isidentifier() or name == "::ModuleTool" or _ENVIRONMENT.match(name):
                return self._variable(name) is not None
            case ["info", "commands", "depends-on" | "extensions" as name]:
                return (name,)
            case ["array", "get", "::env" | "env", name] if name.isidentifier():
                return () if (value := self._host.getenv(name)) is None else (name, value)
            case ["file", "join", first, *rest]:
                return re.sub("(?<=.)/+$|/(?=/)", "", posixpath.join(first, *rest))
            case ["file", test, path] if test in _KINDS:
                return self._host.exists(path, _KINDS[test])
            case ["is-loaded", module]:
                return self._host.is_loaded(module)
            case ["module-info", "mode" | "shelltype" | "name" as what, *asked]:
                fact = {"mode": "load", "shelltype": "sh", "name": self._host.name}[what]
                return asked == [fact] if asked else fact
        return None

    def _statement(self, words: list[str]) -> None:
        match words:
            case ["if", *branches]:
                line = self._line
                self.run(commands_in(self._chosen(branches), line))
            case ["proc", "ModulesHelp", _, _] | ["puts", "stderr", _] | ["puts", "-nonewline", "stderr", _]:
                pass
            case _ if (call := _call(words)).function not in WITHOUT_EFFECT:
                self._host.perform(call)

    def _chosen(self, words: list[str]) -> str:
        while True:
            match words:
                case [condition, "then", *rest]:
                    words = [condition, *rest]
                case [condition, body, *rest] if condition != "else":
                    if _truth(self._evaluate(condition)):
                        return body
                    words = rest[1:] if rest[:1] == ["elseif"] else rest
                case ["else", body]:
                    return body
                case []:
                    return ""
                case _:
                    raise CodeError

    def _evaluate(self, expression: str) -> str:
        terms = terms_in(expression, self._line)[::-1]
        value = self._operation(terms, 0, is_wanted=True)
        if terms:
            raise CodeError
        return value

    def _operation(self, terms: list[str | Word], level: int, *, is_wanted: bool) -> str:
        """Takes terms from the end. Those that can't change the result are passed over, as they may not be valid."""
        if level == len(_BY_PRECEDENCE):
            return self._operand(terms, is_wanted=is_wanted)
        value = self._operation(terms, level + 1, is_wanted=is_wanted)
        while terms and terms[-1] in _BY_PRECEDENCE[level]:
            operator = terms.pop()
            is_logical = operator in ("||", "&&")
            is_decided = is_logical and _truth(value) == (operator == "||")
            other = self._operation(terms, level + 1, is_wanted=is_wanted and not is_decided)
            holds = _truth(value if is_decided else other) if is_logical else _compare(value, operator, other)
            value = str(int(holds))
        return value

    def _operand(self, terms: list[str | Word], *, is_wanted: bool) -> str:
        with self._nested():
            term = terms.pop() if terms else ""
            if isinstance(term, list):
                return _text(self._value(term)) if is_wanted else "0"
            if term == "!":
                return str(int(not _truth(self._operand(terms, is_wanted=is_wanted))))
            if term == "(":
                value = self._operation(terms, 0, is_wanted=is_wanted)
                if terms and terms.pop() == ")":
                    return value
            raise CodeError


def _call(words: list[str]) -> Call:
    match words:
        case ["module", "load" | "add", *names]:
            return Call("load", tuple(names))
        case ["module", "unload", "--not-req", *names] | ["module", "unload" | "rm", *names]:
            return Call("unload", tuple(names))
        case ["module", "use", folder]:
            return Call("prepend_path", ("MODULEPATH", folder))
        case ["module-whatis", text]:
            return Call("whatis", (text,))
        case ["puts", command] | ["puts", "stdout", command]:
            return Call("execute", (command,))
        case ["error", message]:
            return Call("LmodError", (message,))
        case ["prepend-path" | "append-path" | "remove-path" as command, *arguments]:
            return Call(command.replace("-", "_"), _path_arguments(arguments))
        case [command, *arguments] if "_" not in command and command not in ("load", "unload", "execute", "whatis"):
            return Call(command.replace("-", "_"), tuple(arguments))
    raise CodeError


def _path_arguments(words: list[str]) -> tuple[str, ...]:
    match words:
        case [option, separator, name, path] if option in _DELIMITER_OPTIONS:
            return name, path, separator
        case [option, name, path] if option.startswith("--delim="):
            return name, path, option.partition("=")[2]
        case [name, path]:
            return name, path
    raise CodeError


def _text(value: Value) -> str:
    if isinstance(value, tuple):
        raise CodeError
    return value


def _truth(value: str) -> bool:
    if not re.fullmatch("[0-9]+", value):
        raise CodeError
    return bool(value.strip("0"))


def _compare(left: str, operator: object, right: str) -> bool:
    if (
        operator in ("==", "!=")
        and left != right
        and all(re.fullmatch(r"[-+\d.]*\d[\w.+-]*", s) for s in (left, right))
    ):
        raise CodeError  # these compare numbers as such
    return (left == right) == (operator in ("eq", "=="))
