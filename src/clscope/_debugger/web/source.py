"""Source text, cut into tokens for the page to colour."""

from __future__ import annotations

import re
from functools import lru_cache

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Number, String, is_token_subtype

_STYLES = (
    (Comment.Preproc, "directive"),
    (Comment.PreprocFile, "string"),
    (Comment, "comment"),
    (Keyword.Type, "type"),
    (Keyword, "keyword"),
    (String, "string"),
    (Number, "number"),
)
_OPENCL = re.compile(
    r"(?P<keyword>(__)?(kernel|global|local|constant|private|read_only|write_only))"
    r"|(?P<type>(u?(char|short|int|long)|half|float|double)(2|3|4|8|16)?|image[123]d\w*_t|sampler_t|event_t)"
    r"|(?P<builtin>get_\w+|barrier|\w*mem_fence|atom(ic)?_\w+|async_work_group\w+|wait_group_events)"
    r"|(?P<number>CLK_\w+)"
)
_LONGEST_COLOURED = 500_000  # characters


@lru_cache(maxsize=16)
def tokens_by_line(text: str) -> list[list[tuple[str, str]]]:
    """Return each line as pairs of a style and a piece of text."""
    text = text.replace("\r", "").removeprefix("\ufeff").removesuffix("\n")
    if len(text) > _LONGEST_COLOURED:
        return [[("", line)] for line in text.split("\n")]
    lines: list[list[tuple[str, str]]] = [[]]
    for kind, token in get_lexer_by_name("c", stripnl=False).get_tokens(text + "\n"):
        style = next((style for family, style in _STYLES if is_token_subtype(kind, family)), "")
        if not style and (match := _OPENCL.fullmatch(token)):
            style = str(match.lastgroup)
        for number, piece in enumerate(token.split("\n")):
            lines += [[]] if number else []
            lines[-1] += [(style, piece)] if piece else []
    return lines[:-1]
