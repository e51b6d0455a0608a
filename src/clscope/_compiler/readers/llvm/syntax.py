"""Lists, names and types in LLVM's text. Only what LLVM itself prints is understood."""

from __future__ import annotations

import re

from clscope._compiler.readers.common import layouts
from clscope._compiler.readers.common.layouts import TypeLayout, Unreadable
from clscope._compiler.readers.common.mangling import SPACES

_OPENING = re.compile(r"[<\[{\"]|\((?!\d\))")
_STRUCTURE = re.compile(r'"[^"]*"|[<\[{(]|[>\]})]|, ')
_SIMPLE_TYPE = re.compile(r"ptr(?: addrspace\((\d+)\))?|[%\w.$-]+")
_ATTRIBUTES = re.compile(
    r"(?:(?:noundef|signext|zeroext|nonnull|noalias|nocapture|readonly|readnone|writeonly|writable|immarg"
    r"|returned|inreg|nofree|dead_on_\w+|align \d+|(?:dereferenceable\w*|captures|range|nofpclass|byval|sret"
    r"|byref|elementtype|initializes|dead_on_return)\((?:[^()]|\([^()]*\))*\))(?: |$))*"
)
_TARGET_TYPE = re.compile(r'target\("spirv\.(\w+)"([^)]*)\)')
_QUOTED = re.compile(r'([%@]?)"([^"]*)"(:?)')
_ESCAPE = re.compile(rb"\\([0-9A-F]{2}|\\)")
_IMAGE_DIMENSIONS = {"0": "1d", "1": "2d", "2": "3d", "5": "1d_buffer"}
_FLOATS = {"half": 16, "float": 32, "double": 64}


def normalised(text: str) -> str:
    """Make every name and every handle type one word, so that a line can be split at its punctuation."""
    text = _TARGET_TYPE.sub(_handle_name, text)
    return _QUOTED.sub(_plain_name, text) if '@"' in text or '%"' in text else text


def symbol_name(word: str) -> str:
    """Undo `normalised` for one name, which has no sigil."""
    return bytes.fromhex(word[2:]).decode(errors="replace") if word.startswith("$$") else word


def unescaped(text: str) -> bytes:
    return _ESCAPE.sub(lambda m: m[1] if m[1] == b"\\" else bytes.fromhex(m[1].decode()), text.encode())


def split(text: str) -> list[str]:
    """Split at the commas that are outside all brackets."""
    if not _OPENING.search(text):
        return text.split(", ") if text else []
    parts, depth, start = [], 0, 0
    for mark in _STRUCTURE.finditer(text):
        found = mark[0]
        if found == ", ":
            if depth == 0:
                parts.append(text[start : mark.start()])
                start = mark.end()
        elif found in "<[{(":
            depth += 1
        elif found in ">]})":
            depth -= 1
    parts.append(text[start:])
    return parts


def closing(text: str, start: int) -> int:
    """Return the place just after the bracket that closes the one at `start`."""
    depth = 0
    for mark in _STRUCTURE.finditer(text, start):
        depth += (mark[0] in "<[{(") - (mark[0] in ">]})")
        if depth == 0:
            return mark.end()
    raise Unreadable("a bracket is not closed")


def without_attributes(text: str) -> str:
    match = _ATTRIBUTES.match(text)
    return text[match.end() :] if match else text


class TypeTable(dict[str, TypeLayout]):
    """The layout of each type by its text, which other words may follow."""

    def __init__(self, named: dict[str, str]) -> None:
        super().__init__(void=layouts.VOID, metadata=layouts.VOID)
        self._named = named

    def take(self, text: str) -> tuple[TypeLayout, str]:
        """Return the type that starts the text, and what follows it and its attributes."""
        end = self._end(text)
        return self[text[:end]], without_attributes(text[end + 1 :])

    def __missing__(self, text: str) -> TypeLayout:
        end = self._end(text)
        self[text] = layout = self._parse(text) if end == len(text) else self[text[:end]]
        return layout

    def _end(self, text: str) -> int:
        simple = _SIMPLE_TYPE.match(text)
        return simple.end() if simple else closing(text, 0)

    def _parse(self, text: str, name: str = "") -> TypeLayout:
        if text.startswith(("{", "<{")):
            packed = text[0] == "<"
            inside = text[2:-2] if packed else text[1:-1]
            return layouts.structure([self[part] for part in split(inside.strip())], name, packed=packed)
        if text[0] in "<[":
            count, _, element = text[1:-1].partition(" x ")
            return (layouts.vector if text[0] == "<" else layouts.array)(self[element], int(count))
        if text in self._named:
            return self._parse(self._named[text].replace("opaque", "{}"), symbol_name(text[1:]))
        if text.startswith("ptr"):
            return layouts.pointer(SPACES.get(int(text[14:-1] or 0)))
        if text in _FLOATS:
            return layouts.floating(_FLOATS[text])
        if text.endswith("_t"):
            return layouts.handle(text)
        if text[0] == "i" and text[1:].isdigit():
            return layouts.integer(int(text[1:]))
        raise Unreadable(f"the type `{text}` is not supported")


def _handle_name(match: re.Match[str]) -> str:
    if match[1] != "Image":
        return f"{match[1].lower()}_t"
    _, _, dimensions, depth, arrayed, *_ = match[2].split(", ")
    qualities = "_array" * (arrayed == "1") + "_depth" * (depth == "1")
    return f"image{_IMAGE_DIMENSIONS.get(dimensions, '')}{qualities}_t"


def _plain_name(match: re.Match[str]) -> str:
    sigil, name, colon = match.groups()
    return f"{sigil}$${unescaped(name).hex()}{colon}" if sigil or colon else match[0]
