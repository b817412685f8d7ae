"""Scan any text as Lua. Constants are folded, so that `"zlib/" .. version` is seen as the name that it makes."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from stoker.store.query.mentions.model import DEMANDS, ModuleMentions

_TOKEN = re.compile(
    r"""--\[(?P<c>=*)\[.*?(?:\](?P=c)\]|\Z)|--[^\n]*
    |\[(?P<level>=*)\[(?P<long>.*?)(?:\](?P=level)\]|\Z)
    |"(?P<double>(?:[^"\\\n]|\\.)*+)"?|'(?P<single>(?:[^'\\\n]|\\.)*+)'?
    |(?P<code>\w+(?:[.:]\w+)*+|\.\.|[=~<>]=|\S)""",
    re.VERBOSE | re.DOTALL,
)
_LONGEST_TEXT = 4096  # no path is longer, and folding could double a text again and again


class _Token(NamedTuple):
    text: str
    is_string: bool = False


_OPEN, _CLOSE, _COMMA, _JOIN, _ASSIGN, _UNKNOWN = map(_Token, ("(", ")", ",", "..", "=", "?"))


def scan_lua(text: str, answers: Mapping[str, str]) -> ModuleMentions:
    """`answers` holds what functions such as myModuleVersion return."""
    return _Folding(answers).scan(_tokens(text))


def _tokens(text: str) -> list[_Token]:
    found = (match for match in _TOKEN.finditer(text) if not match[0].startswith("--"))
    return [_Token(match[match.lastgroup or 0], match.lastgroup != "code") for match in found]


class _Folding:
    def __init__(self, answers: Mapping[str, str]) -> None:
        self._answers = answers
        self._found = ModuleMentions()
        self._stack: list[_Token] = []
        self._open: list[int] = []  # where the brackets are that are not yet closed
        self._constants: dict[_Token, _Token] = {}

    def scan(self, tokens: list[_Token]) -> ModuleMentions:
        assignments = Counter(name for name, after in pairwise(tokens) if after == _ASSIGN)
        for token, after in pairwise([*tokens, _UNKNOWN]):
            # A function that is passed around or called without brackets, or a command for the shell.
            self._found.computes |= not token.is_string and token.text in (*DEMANDS, "execute") and after != _OPEN
            self._push(token if after == _ASSIGN else self._constants.get(token, token))
            match self._stack[-3:]:
                case [name, sign, value] if sign == _ASSIGN and value.is_string and assignments[name] == 1:
                    if after not in (_JOIN, _Token("and")):
                        self._constants[name] = value
        self._found.others += [token.text for token in self._stack if token.is_string]
        return self._found

    def _push(self, token: _Token) -> None:
        stack = self._stack
        if token == _OPEN:
            self._open.append(len(stack))
        elif token == _CLOSE and self._open:
            start = self._open.pop()
            inside = stack[start + 1 :]
            del stack[start:]
            is_call = bool(stack) and not stack[-1].is_string and stack[-1].text[0].isalpha()
            token = self._result(stack.pop().text if is_call else "", inside)
        if token.is_string and len(stack) > 1 and stack[-1] == _JOIN and stack[-2].is_string:
            token = _Token((stack[-2].text + token.text)[:_LONGEST_TEXT], True)
            del stack[-2:]
        stack.append(token)

    def _result(self, function: str, inside: list[_Token]) -> _Token:
        texts = [token.text for token in inside if token.is_string]
        is_plain = all(token.is_string or token == _COMMA for token in inside)
        if function in self._answers:
            return _Token(self._answers[function], True)
        if function in ("pathJoin", "") and is_plain:
            return _Token("/".join(texts)[:_LONGEST_TEXT], True)
        self._found.add_call(function, texts, is_plain=is_plain)
        return _UNKNOWN
