"""A call to a builtin, as the helper that stands in for it sees it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clscope._tools.harden.c_types import CType


class BuiltinOverload(NamedTuple):
    """A builtin with the types of one call.

    Its helper takes the bounds of each pointer, and then the builtin's own arguments. `constants` names,
    by their places, those that are a memory order or scope, since drivers want to see these as constants.
    """

    name: str
    types: Sequence[CType]
    result: CType
    constants: Mapping[int, str] = {}

    def parameters(self, names: Sequence[str], bounds: Sequence[str] = ("bounds",)) -> list[str]:
        own = (type.value().spelled(name) for type, name in zip(self.types, names, strict=True))
        return [*(f"_cls_bounds {name}" for name in bounds), *own]

    def hint(self) -> str:
        return next(
            f"{self.name} {t.target.space} {t.target.name}" for t in self.types if t.kind == "pointer"
        )
