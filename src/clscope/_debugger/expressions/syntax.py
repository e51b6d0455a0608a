"""Parses the C expressions that have no side effects."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from clscope._base.errors import UserError
from clscope._debugger.expressions.types import named_type

LONGEST = 1000
_DEEPEST = 60

_TOKEN = re.compile(
    r"""\.?[0-9](?:[eEpP][+-]|[\w.])*  # a number
      | \w+
      | '(?:[^'\\]|\\.)+' | ""
      | -> | \+\+ | -- | && | \|\| | \#\# | (?:<<|>>)=? | [-+*/%&|^<>=!]= | \S""",
    re.VERBOSE,
)
_CHANGES = {"=", "++", "--", *(f"{sign}=" for sign in (*"+-*/%&|^", "<<", ">>"))}
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS, 1) for sign in signs.split()}
_PREFIXES = {"-": "negate", "+": "plus", "!": "not", "~": "invert", "*": "dereference", "&": "address"}
_QUALIFIERS = {"const", "volatile", "global", "local", "constant", "private"}


class ExpressionNode(NamedTuple):
    """An operation. `text` is a name, a number, a member, a type or a binary operator's sign."""

    kind: str
    text: str = ""
    operands: tuple[ExpressionNode, ...] = ()


def tokens_of(text: str) -> list[str]:
    return _TOKEN.findall(text)


def check_length(text: str) -> None:
    if len(text) > LONGEST:
        raise UserError(f"An expression may have at most {LONGEST} characters.")


def parse(text: str) -> ExpressionNode:
    """Parse an expression as it is written, with no regard to macros."""
    check_length(text)
    return parse_tokens(tuple(tokens_of(text)))


@lru_cache(maxsize=1024)
def parse_tokens(tokens: tuple[str, ...]) -> ExpressionNode:
    if "=" in tokens:
        raise UserError("An expression cannot assign. To compare, write `==`.")
    if sign := next((token for token in tokens if token in _CHANGES), None):
        raise UserError(f"`{sign}` would change a value, and an expression cannot do that.")
    parser = _ExpressionParser(tokens)
    node = parser.conditional()
    parser.expect("")
    if _depth(node) > _DEEPEST:
        raise UserError("The expression is nested too deeply.")
    return node


def _kind_of(token: str) -> str:
    if re.match(r"\.?[0-9]", token):
        return "number"
    if token.startswith("'") and len(token) > 1:
        return "character"
    return "name" if token.isidentifier() else "sign"


def _depth(node: ExpressionNode) -> int:
    depth = 0
    level = [node]
    while level:
        depth = depth + 1
        level = [operand for parent in level for operand in parent.operands]
    return depth


class _ExpressionParser:
    """A recursive-descent parser. Its tokens are a stack, with the next one on top."""

    def __init__(self, tokens: tuple[str, ...]) -> None:
        self._tokens = [("end", ""), *((_kind_of(token), token) for token in reversed(tokens))]
        self._depth = 0

    @property
    def next(self) -> str:
        return self._tokens[-1][1]

    def expect(self, sign: str) -> None:
        if self.next != sign:
            raise self._unexpected(f"`{sign}`" if sign else "an operator")
        self._tokens.pop()

    def _accept(self, sign: str) -> bool:
        return self.next == sign and bool(self._tokens.pop())

    def _unexpected(self, wanted: str) -> UserError:
        found = f"`{self.next}`" if self.next else "the end of the expression"
        return UserError(f"Expected {wanted}, but found {found}.")

    def conditional(self) -> ExpressionNode:
        condition = self._binary(1)
        if not self._accept("?"):
            return condition
        then = self.conditional()
        self.expect(":")
        return ExpressionNode("choose", "", (condition, then, self.conditional()))

    def _binary(self, lowest: int) -> ExpressionNode:
        left = self._unary()
        while (level := _PRECEDENCE.get(sign := self.next, 0)) >= lowest:
            self._tokens.pop()
            left = ExpressionNode(
                "logical" if sign in ("&&", "||") else "binary", sign, (left, self._binary(level + 1))
            )
        return left

    def _unary(self) -> ExpressionNode:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise UserError("The expression is nested too deeply.")
        if self.next in _PREFIXES:
            node = ExpressionNode(_PREFIXES[self._tokens.pop()[1]], "", (self._unary(),))
        elif self._accept("sizeof"):
            name = self._type_name()
            node = ExpressionNode("sizeof", name, () if name else (self._unary(),))
        elif name := self._type_name():
            node = self._vector(name) or ExpressionNode("cast", name, (self._unary(),))
        else:
            node = self._postfix(self._primary())
        self._depth -= 1
        return node

    def _vector(self, type_name: str) -> ExpressionNode | None:
        """Take the values of a vector literal, if several in parentheses follow its type's name."""
        depth = 0
        for _, token in reversed(self._tokens):
            depth += (token == "(") - (token == ")")
            if not depth:
                break
            if token == "," and depth == 1:
                self.expect("(")
                return self._postfix(ExpressionNode("vector", type_name, self._arguments()))
        return None

    def _arguments(self) -> tuple[ExpressionNode, ...]:
        """Take a list of values, and the parenthesis that closes it."""
        self._accept('""')  # `NAN` stands for `__builtin_nanf("")`
        arguments = [] if self.next == ")" else [self.conditional()]
        while self._accept(","):
            arguments.append(self.conditional())
        self.expect(")")
        return tuple(arguments)

    def _type_name(self) -> str:
        """Take a type's name in parentheses, if one comes next."""
        ahead = [text for _, text in reversed(self._tokens)]
        if self.next != "(" or ")" not in ahead:
            return ""
        words = ahead[1 : ahead.index(")")]
        name = " ".join(word for word in words if word.removeprefix("__") not in _QUALIFIERS)
        if named_type(name) is None:
            return ""
        del self._tokens[-len(words) - 2 :]
        return name

    def _primary(self) -> ExpressionNode:
        if self._accept("("):
            node = self.conditional()
            self.expect(")")
            return node
        if self._tokens[-1][0] in ("sign", "end"):
            raise self._unexpected("a value")
        kind, text = self._tokens.pop()
        if kind == "name" and self._accept("("):
            return ExpressionNode("call", text, self._arguments())
        return ExpressionNode(kind, text)

    def _postfix(self, node: ExpressionNode) -> ExpressionNode:
        while self.next in ("[", ".", "->"):
            sign = self._tokens.pop()[1]
            if sign == "[":
                node = ExpressionNode("subscript", "", (node, self.conditional()))
                self.expect("]")
            elif self._tokens[-1][0] == "name":
                owner = node if sign == "." else ExpressionNode("dereference", "", (node,))
                node = ExpressionNode("member", self._tokens.pop()[1], (owner,))
            else:
                raise self._unexpected("a member's name")
        return node
