"""Recognises a finding that repeats one from an earlier launch."""

from __future__ import annotations

from collections.abc import Hashable

from clscope._findings.record import FindingRecord, LocationRecord, forms_of, names_of


class Repeats:
    """Gives the findings of one bug one key: those at the same places, and those in copies of their lines."""

    def __init__(self) -> None:
        self._key_of_name: dict[Hashable, Hashable] = {}
        # For each piece of code, the key of its first finding, and the launch that had it.
        self._first_in_code: dict[Hashable, tuple[Hashable, Hashable]] = {}

    def key_of(self, finding: FindingRecord) -> Hashable:
        """Return the key of the finding that this one repeats, or else a new key."""
        names, code, launch = names_of(finding), _quoted_code(finding), (finding.program, finding.launch)
        keys = [self._key_of_name[name] for name in names if name in self._key_of_name]
        # Within one launch there is better evidence than the text, and it has kept the two apart.
        copies = (self._first_in_code[each] for each in code if each in self._first_in_code)
        keys += [key for key, first_launch in copies if first_launch != launch]
        key = (keys or names)[0]
        for name in names:
            self._key_of_name.setdefault(name, key)
        for each in code:
            self._first_in_code.setdefault(each, (key, launch))
        return key


def _quoted_code(finding: FindingRecord) -> list[Hashable]:
    """Return what a finding shares with those in copies of its lines, which generated kernels are full of."""
    return [
        (each.kernel, each.kind, each.variable, frozenset(map(_place_in_its_line, each.locations)))
        for each in forms_of(finding)
        if each.kernel and each.locations and all(at.source.strip() for at in each.locations)
    ]


def _place_in_its_line(at: LocationRecord) -> Hashable:
    indent = len(at.source) - len(at.source.lstrip())
    return at.file, at.function, at.source.strip(), at.column - indent
