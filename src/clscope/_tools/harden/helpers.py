"""Writes the small functions through which every checked operation goes.

A helper takes its operands as arguments, so each is evaluated once, and makes the access under an `if`.
That is what lets a bad access be skipped with no scratch memory to aim it at, and it leaves loops fit to be
vectorised. The helpers and `runtime.py` are the only code that the audit takes on trust.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from clscope._tools.harden.c_types import CType

_SITE_PARAMETERS = ["_cls_context *context", "uint site", "uint line"]
# For an argument that may point into the middle of its memory: the elements before it, and those after.
_BEFORE = "((size_t)p - bounds.start) / sizeof p[0]"
_AMONG_THE_ELEMENTS = (
    f"(ulong)i + {_BEFORE} < {_BEFORE} + (bounds.start + bounds.size - (size_t)p) / sizeof p[0]"
)


class AccessStep(NamedTuple):
    """One move from an object to a part of it: an index or a member.

    `text` is the index's expression, or else `.name`. A `safe` step needs no check. `bound` is the declared
    length of the array or the vector that is indexed, if there is one.
    """

    kind: Literal["element", "member", "swizzle", "lane"]
    text: str
    safe: bool = True
    bound: int = 0


class AccessGuard(NamedTuple):
    """The conditions that an access must meet, and the bytes that it touches, for a report."""

    conditions: list[str]
    address: str
    size: str
    bounds: str = "bounds"
    alignment: str = ""  # what the address in `pointer` must be a multiple of
    pointer: str = "p"

    def misaligned(self) -> str:
        return f"(size_t){self.pointer} % ({self.alignment}) != 0" if self.alignment else "0"

    def test(self) -> str:
        """Join the conditions without branches, which would keep a loop from being vectorised."""
        aligned = [f"(size_t){self.pointer} % ({self.alignment}) == 0"] if self.alignment else []
        terms = [*self.conditions, *aligned]
        return " & ".join(t if len(terms) == 1 or t.startswith("_cls_") else f"({t})" for t in terms)


class HelperFunctions:
    """The helpers of one program. Each is written once, ahead of the first function that needs it."""

    def __init__(self, report: bool, offsets: bool) -> None:
        self.report = report
        self._offsets = offsets
        self._names: dict[str, str] = {}
        self._not_yet_emitted: list[str] = []

    def take_new(self) -> str:
        """Return the text of the helpers that have been defined since the last call."""
        text = "".join(self._not_yet_emitted)
        self._not_yet_emitted = []
        return text

    def define(self, hint: str, result: CType, parameters: Sequence[str], body: Sequence[str]) -> str:
        """Return the name of a helper with this body, which is written if it is new."""
        head = result.value().spelled(f"@({', '.join(parameters) or 'void'})")
        text = "\n  ".join([f"static inline {head} {{", *body]) + "\n}\n"
        if text not in self._names:
            name = stem = "_cls_" + "_".join(re.findall("[A-Za-z0-9]+", hint.replace("_cls_", "")))
            taken = set(self._names.values())
            number = 1
            while name in taken:
                number += 1
                name = f"{stem}_{number}"
            self._names[text] = name
            self._not_yet_emitted.append(text.replace("@", name, 1))
        return self._names[text]

    def guarded(
        self,
        hint: str,
        result: CType,
        parameters: Sequence[str],
        guard: AccessGuard,
        access: str,
        instead: str = "",
    ) -> str:
        """Define a helper that gives `access` if the guard holds, and otherwise `instead` or zero."""
        body = [f"if ({guard.test()})"]
        if result.name == "void":
            body += [f"  {access};", *(f"else {line}" for line in self.report_lines(guard))]
        else:
            body += [f"  return {access};", *self.report_lines(guard)]
            body += [instead or f"{result.value().spelled('zero')} = {result.zero()};\n  return zero;"]
        return self.define(hint, result, self.with_site(parameters), body)

    def with_site(self, parameters: Sequence[str]) -> list[str]:
        return [*parameters, *(_SITE_PARAMETERS if self.report else ())]

    def report_lines(self, guard: AccessGuard) -> list[str]:
        """Return the statement that records a bad access, or nothing if there is no report."""
        facts = f"{guard.bounds}, {guard.address}, {guard.size}, {guard.misaligned()}"
        return [f"_cls_stray(context, site, line, {facts});"] if self.report else []

    def access(
        self, store: bool, root: CType, steps: Sequence[AccessStep], result: CType, at_start: bool
    ) -> str:
        """Define the load or store of what `steps` lead to from a pointer to `root`.

        It takes the bounds, the pointer, each index and, for a store, the value. `at_start` promises that
        the pointer is the aligned start of its bounds, and that a first step's bound lies within them.
        """
        # `first` is the same path with every index zero, so that no wild pointer is ever formed.
        path = "p"
        first = "p"
        offsets = ""
        indices: list[str] = []
        conditions: list[str] = []
        for step in steps:
            if step.kind in ("member", "swizzle"):
                path += step.text
                first += step.text if step.kind == "member" else ""
                continue
            indices.append(index := "ijkl"[len(indices)] if len(indices) < 4 else f"i{len(indices)}")
            path += f"[{index}]"
            conditions.append(f"(ulong){index} < {step.bound}" if step.bound else f"_cls_near({index})")
            if step.kind == "element":
                first += "[0]"
                offsets += f" + {index} * sizeof {first}"
        start = "(size_t)p" if set(first[1:]) <= set("[0]") else f"(size_t)&{first}"
        guard = AccessGuard(
            conditions, start + offsets, f"sizeof {first}", alignment="" if at_start else root.alignment()
        )
        if at_start and first == "p[0]" and not steps[0].bound:
            conditions[0] = _AMONG_THE_ELEMENTS if self._offsets else "(ulong)i < bounds.size / sizeof p[0]"
        elif not (at_start and all(step.bound for step in steps if step.kind == "element")):
            conditions.insert(0, f"_cls_inside(bounds, {guard.address}, {guard.size})")
        parameters = [
            "_cls_bounds bounds",
            root.pointer().spelled("p"),
            *(f"long {index}" for index in indices),
        ]
        members = " ".join(step.text for step in steps if step.kind in ("member", "swizzle"))
        hint = f"{root.space} {root.leaf.value().spelled().removeprefix('struct')} {members}"
        if not store:
            return self.guarded(f"load {hint}", result, parameters, guard, path)
        parameters.append(result.value().spelled("value"))
        body = [f"if ({guard.test()})", f"  {path} = value;"]
        body += [*(f"else {line}" for line in self.report_lines(guard)), "return value;"]
        return self.define(f"store {hint}", result, self.with_site(parameters), body)

    def division(self, op: str, type: CType) -> str:
        """Define `a / b` or `a % b`. Dividing by zero gives zero, and the least number over -1 is itself."""
        name = type.value().spelled()
        unsigned = type.value()._replace(name=f"u{type.name}", alias="").spelled()
        one = f"({name})1"
        zero = f"({name})0"
        if not type.is_signed:
            body = [f"return b == {zero} ? {zero} : a {op} (b == {zero} ? {one} : b);"]
        else:
            negated = f"as_{name}(-as_{unsigned}(a))" if type.kind == "vector" else f"({name})-(ulong)a"
            body = [
                f"{name} result = a {op} (b == {zero} || b == -{one} ? {one} : b);",
                *([f"result = b == -{one} ? {negated} : result;"] if op == "/" else []),
                f"return b == {zero} ? {zero} : result;",
            ]
        hint = f"{'divide' if op == '/' else 'remainder'} {name}"
        return self.define(hint, type, [f"{name} a", f"{name} b"], body)
