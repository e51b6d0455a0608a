"""Widens a source column into the expression that stands there, so that a report can underline it.

Debug information gives one column: an access's name, an assignment's `=`, an operator. The extent is
guessed from the tokens of that one line. A wrong guess costs nothing but a shorter or longer underline.
"""

from __future__ import annotations

import re

_TOKEN = re.compile(
    r"""//.*|/\*.*?(?:\*/|$)|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\.?\d(?:[eEpP][-+]|[\w.])*|\w+"""
    r"|<<=|>>=|->|\+\+|--|<<|>>|&&|\|\||[-+*/%&|^<>=!]=|\S"
)
_REACH = 300  # characters on each side of the column
_LEVELS = (
    "= += -= *= /= %= &= |= ^= <<= >>=", "?", "||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>",
    "+ -", "* / %",
)  # fmt: skip
_PRECEDENCE = {operator: level for level, row in enumerate(_LEVELS) for operator in row.split()}
_UNARY = len(_LEVELS)
_PREFIXES = frozenset({"*", "&", "-", "+", "!", "~", "++", "--"})
_CONDITIONS = frozenset({"if", "while", "for", "switch"})
_STOPS = _CONDITIONS | {",", ";", ":", "{", "}", "return", "else", "do", "case"}
_NESTING = {"(": 1, "[": 1, ")": -1, "]": -1}


def span_at(line: str, column: int) -> tuple[int, int]:
    """Return the characters of the expression at a column, which counts bytes from 1, as clang's do."""
    index = len(line.encode(errors="replace")[: column - 1].decode(errors="ignore"))
    found = _TOKEN.finditer(line, max(0, index - _REACH), index + _REACH)
    tokens = [token for token in found if not token[0].startswith(("//", "/*"))]
    at = next((number for number, token in enumerate(tokens) if token.end() > index), None)
    if at is None or column < 1:
        return (tokens[0].start(), tokens[-1].end()) if tokens else (0, len(line))
    first, last = _Tokens([token[0] for token in tokens]).expression(at)
    return tokens[first].start(), tokens[last].end()


class _Tokens:
    """The tokens of one source line, which are indexed by position. Past either end, a token is empty."""

    def __init__(self, texts: list[str]) -> None:
        self._texts = texts

    def __getitem__(self, at: int) -> str:
        return self._texts[at] if 0 <= at < len(self._texts) else ""

    def expression(self, at: int) -> tuple[int, int]:
        """Return the first and last token of what the token at `at` stands for."""
        text = self[at]
        if text in _CONDITIONS and self[at + 1] == "(":
            return at, self._partner(at + 1)
        if text in ("++", "--") and self._ends_operand(at - 1):
            return self._postfix_start(at - 1), at
        if self._is_binary(at):
            level = _PRECEDENCE[text]
            start = self._reach(at, -1, max(level, 1))
            if level <= _PRECEDENCE["?"]:  # what is assigned to, or the condition
                return start, max(start, at - 1)
            return start, self._reach(at, 1, level + 1)
        if text in _PREFIXES:
            return at, self._reach(at, 1, _UNARY)
        if text in _STOPS:
            return at, at
        end = self._partner(at) if text in ("(", "[") else at
        return self._postfix_start(end), self._postfix_end(end)

    def _ends_operand(self, at: int) -> bool:
        text = self[at]
        if text in ("++", "--"):
            return self[at - 1] in (")", "]") or self[at - 1].isidentifier()
        if text == ")":
            return self[self._partner(at) - 1] not in _CONDITIONS and self[at - 1] != "*"
        return text not in _STOPS and (text[-1:].isalnum() or text[-1:] in ("_", "]", "'", '"'))

    def _is_binary(self, at: int) -> bool:
        return self[at] in _PRECEDENCE and (self[at] not in _PREFIXES or self._ends_operand(at - 1))

    def _partner(self, at: int) -> int:
        """Return the bracket that matches this one, or the line's last token in that direction."""
        step = depth = _NESTING[self[at]]
        while depth and self[at + step]:
            at += step
            depth += _NESTING.get(self[at], 0)
        return at

    def _reach(self, at: int, step: int, level: int) -> int:
        """Go over tokens in one direction until an operator binds less tightly than `level`."""
        while (text := self[at + step]) and text not in _STOPS and _NESTING.get(text) != -step:
            if self._is_binary(at + step) and _PRECEDENCE[text] < level:
                break
            beyond = self._partner(at + step) if text in _NESTING else at + step
            if step < 0 and text == ")" and self[beyond - 1] in _CONDITIONS:
                break
            at = beyond
        return at

    def _postfix_start(self, at: int) -> int:
        while True:
            if self[at] in (")", "]"):
                at = self._partner(at)
                if not self._ends_operand(at - 1):
                    return at
                at -= 1
            elif self[at - 1] in (".", "->") and at > 1:
                at -= 2
            else:
                return at

    def _postfix_end(self, at: int) -> int:
        while True:
            if self[at + 1] in ("(", "["):
                at = self._partner(at + 1)
            elif self[at + 1] in (".", "->") and self[at + 2]:
                at += 2
            else:
                return at
