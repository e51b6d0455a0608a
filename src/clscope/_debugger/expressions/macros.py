"""Replaces the macros, enumerators and typedefs in an expression with what they stand for."""

from __future__ import annotations

from collections.abc import Callable

from clscope._base.errors import UserError
from clscope._base.words import counted
from clscope._debugger.expressions.syntax import tokens_of
from clscope._ir.module import Definition

_MOST_TOKENS = 5000
_DEEPEST = 60

Lookup = Callable[[str], Definition | None]


def expand(text: str, lookup: Lookup) -> tuple[str, ...]:
    """Return an expression's tokens, with each name that `lookup` knows replaced as the preprocessor does."""
    return tuple(_expand(tokens_of(text), lookup, ()))


def _expand(tokens: list[str], lookup: Lookup, enclosing: tuple[str, ...]) -> list[str]:
    """`enclosing` has the macros that are being replaced, none of which is replaced inside itself."""
    result: list[str] = []
    rest = tokens[::-1]
    while rest:
        token = rest.pop()
        is_member = result[-1:] in (["."], ["->"])
        macro = lookup(token) if token.isidentifier() and not is_member and token not in enclosing else None
        if macro is None or (macro.parameters is not None and rest[-1:] != ["("]):
            result.append(token)
            continue
        arguments = {} if macro.parameters is None else _take_arguments(rest, token, macro.parameters)
        if len(enclosing) == _DEEPEST:
            raise UserError(f"The macro `{enclosing[0]}` is nested too deeply.")
        body = _substitute(macro, arguments, lambda given: _expand(given, lookup, (*enclosing, "")))
        result += _expand(body, lookup, (*enclosing, token))
        if len(result) > _MOST_TOKENS:
            raise UserError(f"The macro `{token}` stands for more than {_MOST_TOKENS:,} tokens.")
    return result


def _take_arguments(rest: list[str], name: str, parameters: tuple[str, ...]) -> dict[str, list[str]]:
    """Take a macro's parenthesised arguments off a stack of tokens, and return them by parameter."""
    names = ["__VA_ARGS__" if each == "..." else each for each in parameters]
    arguments: list[list[str]] = [[]]
    depth = 0
    rest.pop()
    while rest and (depth or rest[-1] != ")"):
        token = rest.pop()
        depth += (token == "(") - (token == ")")
        if token == "," and not depth and names[len(arguments) - 1 :][:1] != ["__VA_ARGS__"]:
            arguments.append([])
        else:
            arguments[-1].append(token)
    if not rest:
        raise UserError(f"The call of the macro `{name}` has no closing `)`.")
    rest.pop()
    if len(arguments) != len(names) and (names or arguments != [[]]):
        raise UserError(f"The macro `{name}` takes {counted(len(names), 'argument')}.")
    return dict(zip(names, arguments, strict=False))


def _substitute(
    macro: Definition, arguments: dict[str, list[str]], expanded: Callable[[list[str]], list[str]]
) -> list[str]:
    """Return a macro's body with its arguments in place, and with the tokens on each side of `##` joined."""
    body = tokens_of(macro.text)
    result: list[str] = []
    for before, token, after in zip(["", *body], body, [*body[1:], ""], strict=False):
        given = arguments.get(token, [token])
        if before == "##" and result and given:
            result[-1:] = [result[-1] + given[0], *given[1:]]
        elif token != "##":
            result += expanded(given) if token in arguments and after != "##" else given
    return result
