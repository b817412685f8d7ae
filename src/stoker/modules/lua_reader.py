"""Follow the part of Lua that module files and footers use: variables, `if`, text, and Lmod's functions.

The text is first turned into closures, so that a faulty file does nothing, and a branch not taken asks nothing.
"""

import re
from collections import ChainMap
from collections.abc import Callable, Mapping

from stoker.modules import lua_functions
from stoker.modules.calls import MAX_DEPTH, CodeError, ModuleHost, joined
from stoker.modules.lua_functions import NEW_ENOUGH, text_of

Scope = ChainMap[str, object]
Code = Callable[[Scope], object]

_TOKEN = re.compile(
    r"""(?P<skip>\s+|--\[(?P<c>=*)\[.*?\](?P=c)\]|--[^\n]*)
    |\[(?P<level>=*)\[\n?(?P<long>.*?)\](?P=level)\]
    |(?P<short>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')
    |(?P<word>[A-Za-z_]\w*(?:[.:][A-Za-z_]\w*)*|\d{1,15}(?![\w.])|\.\.|[=~><]=|[(){},;=])""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_ESCAPES = dict(zip("abfnrtv\\\"'\n", "\a\b\f\n\r\t\v\\\"'\n", strict=True))
_CONSTANTS = {"true": True, "false": False, "nil": None}
_STRING = '"'


def run_lua(text: str, host: ModuleHost, variables: Mapping[str, str]) -> None:
    parser = _LuaParser(re.sub("\r\n?", "\n", text), host)
    try:
        parser.advance()
        program = parser.block()
        parser.expect("")
    except CodeError as error:
        error.line = parser.line
        raise
    program(ChainMap(dict(variables)))


def _unescaped(match: re.Match[str]) -> str:
    if match[1].isascii() and match[1].isdigit() and int(match[1]) < 128:
        return chr(int(match[1]))
    if match[1] not in _ESCAPES:
        raise CodeError
    return _ESCAPES[match[1]]


class _LuaTokens:
    def __init__(self, text: str) -> None:
        self.line = 1
        self.word = ""  # the current token; a quote for a string, and empty at the end
        self.string = ""
        self._text = text
        self._start = self._end = 0

    def advance(self) -> str:
        previous = self.word
        match = _TOKEN.match(self._text, self._end)
        while match and match["skip"]:
            self._end = match.end()
            match = _TOKEN.match(self._text, self._end)
        self.line += self._text.count("\n", self._start, self._end)
        self._start = self._end
        if match is None:
            self.word = "?" if self._end < len(self._text) else ""
            return previous
        self._end = match.end()
        self.word = match["word"] or _STRING
        short = match["short"]
        self.string = re.sub(r"(?s)\\([0-9]{1,3}|.)", _unescaped, short[1:-1]) if short else match["long"]
        return previous

    def take(self, word: str) -> bool:
        found = self.word == word
        if found:
            self.advance()
        return found

    def expect(self, word: str) -> None:
        if not self.take(word):
            raise CodeError

    def is_key(self) -> bool:
        return self.word.isidentifier() and bool(re.compile(r"\s*=(?!=)").match(self._text, self._end))


class _LuaParser(_LuaTokens):
    def __init__(self, text: str, host: ModuleHost) -> None:
        super().__init__(text)
        self._host = host
        self._depth = 0

    def block(self) -> Code:
        statements = []
        while self.word not in ("", "end", "else", "elseif"):
            if not self.take(";"):
                statements.append((self.line, self._nested(self._statement)))
        return lambda scope: _run_block(statements, scope.new_child())

    def _nested(self, parse: Callable[[], Code]) -> Code:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise CodeError(f"is nested more than {MAX_DEPTH} deep")
        code = parse()
        self._depth -= 1
        return code

    def _statement(self) -> Code:
        if self.take("if"):
            return self._branches()
        is_local, name = self.take("local"), self.advance()
        if name.isidentifier() and self.take("="):
            value = self._expression()
            return lambda scope: _assign(scope, name, value(scope), is_local)
        if is_local:
            raise CodeError
        arguments = self._arguments()
        return lambda scope: lua_functions.perform(name, [each(scope) for each in arguments], self._host)

    def _branches(self) -> Code:
        branches: list[tuple[Code, Code]] = []
        while not branches or self.take("elseif"):
            condition = self._expression()
            self.expect("then")
            branches.append((condition, self.block()))
        otherwise = self.block() if self.take("else") else _constant(None)
        self.expect("end")
        return lambda scope: next((body for holds, body in branches if _truth(holds(scope))), otherwise)(scope)

    def _arguments(self) -> list[Code]:
        if self.word in (_STRING, "{"):
            return [self._operand()]
        self.expect("(")
        arguments = [] if self.word == ")" else self._series(",", self._expression)
        self.expect(")")
        return arguments

    def _series(self, separator: str, parse: Callable[[], Code]) -> list[Code]:
        items = [parse()]
        while self.take(separator):
            items.append(parse())
        return items

    def _expression(self) -> Code:
        return self._nested(lambda: _first_that_is(True, self._series("or", self._conjunction)))

    def _conjunction(self) -> Code:
        return _first_that_is(False, self._series("and", self._comparison))

    def _comparison(self) -> Code:
        left = self._concatenation()
        if self.word not in ("==", "~=", ">="):
            return left
        operator, right = self.advance(), self._concatenation()
        return lambda scope: _compare(left(scope), operator, right(scope))

    def _concatenation(self) -> Code:
        pieces = self._series("..", self._operand)
        return pieces[0] if len(pieces) == 1 else lambda scope: joined(text_of(piece(scope)) for piece in pieces)

    def _operand(self) -> Code:
        string, word = self.string, self.advance()
        if word == _STRING or word.isdigit() or word in _CONSTANTS:
            return _constant(string if word == _STRING else int(word) if word.isdigit() else _CONSTANTS[word])
        if word == "not":
            negated = self._nested(self._operand)
            return lambda scope: not _truth(negated(scope))
        if word == "(":
            inner = self._expression()
            self.expect(")")
            return inner
        if word == "{":
            return self._table()
        if self.word in ("(", _STRING):
            arguments = self._arguments()
            return lambda scope: lua_functions.answer(word, [each(scope) for each in arguments], self._host)
        return lambda scope: _variable(scope, word)

    def _table(self) -> Code:
        """A dict, in which the entries without a name count from 1."""
        entries: dict[str | int, Code] = {}
        count = 0
        while not self.take("}"):
            if self.is_key():
                key = self.advance()
                self.expect("=")
                entries[key] = self._expression()
            else:
                entries[count := count + 1] = self._expression()
            if self.word != "}":
                self.expect(",")
        return lambda scope: {key: value(scope) for key, value in entries.items()}


def _run_block(statements: list[tuple[int, Code]], scope: Scope) -> None:
    for line, statement in statements:
        try:
            statement(scope)
        except CodeError as error:
            error.line = error.line or line
            raise


def _constant(value: object) -> Code:
    return lambda _: value


def _variable(scope: Scope, name: str) -> object:
    if name not in scope:
        raise CodeError
    return scope[name]


def _assign(scope: Scope, name: str, value: object, is_local: bool) -> None:
    holder = scope.maps[0] if is_local else next((each for each in scope.maps if name in each), scope.maps[-1])
    holder[name] = value


def _first_that_is(wanted: bool, operands: list[Code]) -> Code:
    """As `or` and `and` choose: the last operand if no other decides."""

    def choose(scope: Scope) -> object:
        for operand in operands:
            if _truth(value := operand(scope)) == wanted:
                break
        return value

    return operands[0] if len(operands) == 1 else choose


def _compare(left: object, operator: str, right: object) -> bool:
    if (operator == ">=") != (left is NEW_ENOUGH) or isinstance(left, dict):
        raise CodeError
    return operator == ">=" or (type(left) is type(right) and left == right) == (operator == "==")


def _truth(value: object) -> bool:
    return value is not None and value is not False
