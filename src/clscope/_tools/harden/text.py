"""The preprocessed program as text: its tokens, where each line came from, and edits to it.

The text is decoded as Latin-1, so that an index is the byte offset that clang gives. An edit never changes
the number of newlines: new lines are made with `BREAK`, which turns into a newline last of all. That is how
a line of the output is traced to the line that the author wrote.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from clscope._base.errors import BuildError

BREAK = "\u2028"

_TOKEN = re.compile(
    r"""(?m:^[ \t]*\#.*)
    | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'
    | \.?\d(?:[eEpP][+-]|[\w.])*
    | [\w$\x80-\xff]+ | <% | %> | <: | :> | \S""",
    re.VERBOSE | re.ASCII,
)
_TWO_LETTERS = re.compile(r"[\w$\x80-\xff]{2}", re.ASCII)
_DIGRAPHS = {"<%": "{", "%>": "}", "<:": "[", ":>": "]"}


class SourceToken(NamedTuple):
    """A word, a literal, a whole directive or one character of punctuation."""

    text: str
    start: int
    end: int


class OriginalLine(NamedTuple):
    """The line that the author wrote, which a line of preprocessed text comes from."""

    file: str
    line: int


class TextEdit(NamedTuple):
    """A replacement of the characters from `start` to `end`. If those are equal, it is an insertion."""

    start: int
    end: int
    text: str


class PreprocessedText:
    """Text with no macros left in it. `origins` has an entry for each line."""

    def __init__(self, characters: str, origins: Sequence[OriginalLine]) -> None:
        self.characters = characters
        self.origins = origins
        self.tokens = [SourceToken(_DIGRAPHS.get(m[0], m[0]), *m.span()) for m in _TOKEN.finditer(characters)]
        self._token_starts = [token.start for token in self.tokens]
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", characters))]

    def origin(self, offset: int) -> OriginalLine:
        return self.origins[bisect_right(self._line_starts, offset) - 1]

    def line_around(self, offset: int) -> tuple[str, int]:
        """Return the line that holds an offset, and the offset's place in it."""
        start = self._line_starts[bisect_right(self._line_starts, offset) - 1]
        return self.characters[start : self.characters.index("\n", start)], offset - start

    def error_text(self, offset: int, reason: str) -> str:
        file, line = self.origin(offset)
        shown, place = self.line_around(offset)
        excerpt = shown[max(place - 80, 0) : place + 80].strip()
        return f"{file}:{line}: error: {decoded(reason)}\n{line:5} | {decoded(excerpt)}\n"

    def refusal(self, offset: int, reason: str) -> BuildError:
        return BuildError(self.error_text(offset, reason))

    def index_at(self, offset: int) -> int:
        """Return the index of the first token that starts at an offset or after it."""
        return bisect_left(self._token_starts, offset)

    def between(self, start: int, end: int) -> list[SourceToken]:
        return self.tokens[self.index_at(start) : self.index_at(end)]

    def word(self, index: int) -> str:
        return self.tokens[index].text if 0 <= index < len(self.tokens) else ""

    def closing(self, index: int) -> int:
        """Return the index of the bracket that closes the one at `index`."""
        depth = 0
        for later in range(index, len(self.tokens)):
            word = self.tokens[later].text
            depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
            if depth == 0:
                return later
        raise self.refusal(self.tokens[index].start, "this bracket is never closed")

    def outer_tokens(self, index: int) -> Iterator[SourceToken]:
        """Yield the tokens from `index` on, less those inside brackets that open on the way."""
        while index < len(self.tokens):
            yield self.tokens[index]
            index = (self.closing(index) if self.word(index) in ("(", "[", "{") else index) + 1

    def listed(self, index: int) -> list[tuple[int, int]]:
        """Return the start and the end of each argument of a call, given its first token."""
        items = []
        start = self.tokens[index].start
        for token in self.outer_tokens(index):
            if token.text in (",", ")"):
                place = self.index_at(token.start)
                items.append((start, self.tokens[place - 1].end))
                if token.text != ",":
                    break
                start = self.tokens[place + 1].start
        return items

    def edited(self, start: int, end: int, edits: Iterable[TextEdit]) -> str:
        """Return a stretch of the text with edits made. Insertions at one place keep their order."""
        pieces: list[str] = []
        done = start
        for edit in sorted(dict.fromkeys(edits), key=lambda edit: edit[:2]):
            if not done <= edit.start <= edit.end <= end:
                raise self.refusal(edit.start, "this construct cannot be rewritten")
            lost = self.characters.count("\n", edit.start, edit.end) - edit.text.count("\n")
            pieces += (self.characters[done : edit.start], edit.text, "\n" * lost)
            done = edit.end
        return _joined([*pieces, self.characters[done:end]])


def _joined(pieces: Iterable[str]) -> str:
    """Keep words apart, as when the `*p` of `return*p` has become a call."""
    kept = [""]
    for piece in filter(None, pieces):
        kept += [" ", piece] if _TWO_LETTERS.fullmatch(kept[-1][-1:] + piece[0]) else [piece]
    return "".join(kept)


def generated(text: str) -> str:
    """Return several lines in the form that an edit may insert."""
    return text.replace("\n", BREAK)


def decoded(text: str) -> str:
    """Return a piece of the text as the author sees it."""
    return text.encode("latin-1", "replace").decode(errors="replace")
