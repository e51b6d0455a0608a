"""Notes that point from a fault to its likely cause: an argument's value, a macro's body, or lockstep."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from clscope._device.faults import Fault, Party
from clscope._findings.explain.context import FaultContext
from clscope._findings.explain.hand_offs import scope_holding
from clscope._findings.explain.names import NamedObject
from clscope._findings.record import LocationRecord
from clscope._findings.reports.spans import span_at
from clscope._ir.memory_orders import MemoryScope
from clscope._ir.module import Definition

LOCKSTEP = "this race lies within one sub-group, so the code may rely on lockstep; see --lockstep"
_LONGEST_BODY = 160
_PLAUSIBLE_HALF = range(1, 1 << 31)


def wild_arguments(context: FaultContext, party: Party, target: NamedObject) -> Iterator[str]:
    """Yield notes on the integer arguments behind an address that are too large, alone, for its object."""
    pointer, code = context.pointer_of(party), context.instructions
    for variable, value in context.integer_arguments.items():
        is_suspect = value < 0 if party.offset < 0 else not 0 <= value <= target.elements
        if not is_suspect or abs(party.offset) < min(abs(value), 2 * target.size):
            continue
        reads = (site for site, each in enumerate(code) if each.op == "load" and each.args[0] is variable)
        if not any(pointer in context.dependence.values_from(site) for site in reads):
            continue
        name = NamedObject(variable, 0).title
        yield f"the index is computed from {name}, argument {variable.argument}, which is {value:,}"
        high, low = divmod(value, 1 << 32)
        if high in _PLAUSIBLE_HALF and low in _PLAUSIBLE_HALF:
            yield (
                f"help: the low half of {name} is {low:,} and its high half is {high:,}, so the host may "
                "have set its 8 bytes from a 4-byte variable"
            )


def macro_bodies(context: FaultContext, locations: Iterable[LocationRecord]) -> Iterator[str]:
    """Yield the body of each macro that a place is in. Its expression then begins with the macro's name."""
    for at in locations:
        start, _ = span_at(at.source, at.column)
        name = re.match(r"[A-Za-z_]\w*", at.source[start:])
        if name and at.column and (macro := _macro(context, name[0], at)):
            parameters = "" if macro.parameters is None else f"({', '.join(macro.parameters)})"
            body = macro.text[:_LONGEST_BODY] + " ..." * (len(macro.text) > _LONGEST_BODY)
            yield f"`{macro.name}{parameters}` is a macro for `{body}`"


def _macro(context: FaultContext, name: str, at: LocationRecord) -> Definition | None:
    """Return the definition in force at a place, if it is the author's and is more than a number."""
    module = context.launch.program.module
    own = [
        each for each in module.definitions.get(name, ()) if not each.header or each.header in module.sources
    ]
    earlier = [each for each in own if each.line <= at.line or each.header not in ("", at.file)]
    macro = next(reversed(earlier or own), None)
    return macro if macro and (macro.line or macro.parameters) and re.search(r"[\[(*]", macro.text) else None


def lockstep(context: FaultContext, fault: Fault) -> list[str]:
    """Return a note if each known occurrence of a race is between two work-items of one sub-group."""
    if context.launch.program.lockstep:
        return []
    pairs = ((Party(None, each.work_item), Party(None, each.other_item)) for each in fault.samples)
    if not fault.samples or any(scope_holding(context, *pair) is not MemoryScope.SUB_GROUP for pair in pairs):
        return []
    return [LOCKSTEP if fault.happened <= len(fault.samples) else f"as far as it was sampled, {LOCKSTEP}"]
