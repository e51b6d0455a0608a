"""One launch, as the wording of its faults needs it: instructions, objects, work-items and source lines."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from clscope._base.indices import Index
from clscope._base.words import coordinates, dimensions
from clscope._device.faults import Fault, Party, Sample
from clscope._device.launch import Argument, BufferArgument, Launch, LocalMemory
from clscope._findings.explain.dependence import Dependence
from clscope._findings.explain.names import NamedObject
from clscope._findings.explain.paths import Paths
from clscope._findings.record import CallFrame, FindingRecord, LocationRecord, Occurrence
from clscope._ir.code import Instruction
from clscope._ir.details import GLOBAL_FENCE, IMAGE_FENCE, LOCAL_FENCE, AtomicUpdate, FaultLabel
from clscope._ir.forms import Forms
from clscope._ir.module import Kernel
from clscope._ir.types import Position
from clscope._ir.values import OFFSET_BITS, Operand, Variable

# Each action, as it reads in "`x` is ... by work-item 3".
DONE = {"read": "read", "write": "written", "atomic": "updated atomically", None: "accessed"}
FENCE_NAMES = {
    LOCAL_FENCE: "CLK_LOCAL_MEM_FENCE",
    GLOBAL_FENCE: "CLK_GLOBAL_MEM_FENCE",
    IMAGE_FENCE: "CLK_IMAGE_MEM_FENCE",
}
_DIFFER_BETWEEN_COPIES = frozenset({"move", "add", "sub", "offset", "subscript", "sext", "zext", "jump"})


class Wording(NamedTuple):
    """The text and the locations for one fault. `object` is the one that the samples' offsets lie in.

    `samples` replace the fault's own, so that each one's first work-item is that of the first location.
    """

    message: str
    locations: Sequence[LocationRecord]
    notes: Sequence[str] = ()
    object: NamedObject | None = None
    samples: Sequence[Sample] = ()
    attendance: tuple[int, int] | None = None  # this and the rest are as in `FindingRecord`
    landmarks: Sequence[LocationRecord] = ()
    plain_message: str = ""


def fence_flags(flags: int) -> str:
    return " | ".join(name for flag, name in FENCE_NAMES.items() if flags & flag) or str(flags)


class FaultContext:
    """The launch in which some faults happened. It turns their numbers into names, ids and locations."""

    def __init__(self, launch: Launch, kernel: Kernel, number: int | None) -> None:
        self.launch, self.kernel, self.number = launch, kernel, number
        self.instructions = list(kernel.instructions())
        self._dimensions = dimensions(launch.range.global_size)
        self._lines: dict[str, list[str]] = {}

    @cached_property
    def dependence(self) -> Dependence:
        return Dependence(self.kernel)

    @cached_property
    def atomics(self) -> dict[int, AtomicUpdate]:
        """What each atomic does, by its site."""
        return {site: each.detail for site, each in enumerate(self.instructions) if each.op == "atomic"}

    @cached_property
    def paths(self) -> Paths:
        return Paths(self.kernel)

    @cached_property
    def forms(self) -> Forms:
        return Forms(self.kernel)

    @cached_property
    def _loose_forms(self) -> Forms:
        return Forms(self.kernel, loose=True)

    @cached_property
    def integer_arguments(self) -> dict[Variable, int]:
        """The value of each argument that is one integer."""
        arguments = zip(
            self.kernel.objects, self.kernel.signature.parameters, self.launch.arguments, strict=False
        )
        return {
            variable: int.from_bytes(value, "little", signed=type.kind == "signed")
            for variable, parameter, value in arguments
            if isinstance(value, bytes) and (type := parameter.source_type)
            if type.kind in ("signed", "unsigned")
        }

    def _source_digest(self, locations: Sequence[LocationRecord]) -> str:
        """Return a digest of the source as far as some places and their calls. Hosts append unique text."""
        if not any(at.source for at in locations):
            return ""
        calls = [(call.file, call.line) for at in locations for call in at.stack]
        last_lines = dict(sorted([*calls, *((at.file, at.line) for at in locations)]))
        texts = [self._lines_of(file)[:line] for file, line in last_lines.items()]
        return hashlib.sha256(ascii(texts).encode()).hexdigest()

    def _lines_of(self, file: str) -> list[str]:
        if file not in self._lines:
            self._lines[file] = self.launch.program.module.sources.get(file, "").split("\n")
        return self._lines[file]

    def instruction(self, party: Party) -> Instruction:
        assert party.site is not None
        return self.instructions[party.site]

    def place_of(self, party: Party) -> Hashable:
        """Return a party's position, or its site where the program has no lines."""
        if party.site is None:
            return None
        at = self.instruction(party).at
        return at[:3] if at.line else party.site

    def line_of(self, party: Party) -> Hashable:
        """Return a party's line, or its site where the program has no lines."""
        at = self.instruction(party).at
        return at[:2] if at.line else party.site

    def line_shape(self, party: Party) -> Hashable:
        """Return the operations on a party's line, less those by which the copies of a line differ."""
        at = self.instruction(party).at
        return tuple(self._operations_by_line[at.file, at.line, at.caller]) if at.line else party.site

    @cached_property
    def _operations_by_line(self) -> dict[Hashable, list[str]]:
        found: dict[Hashable, list[str]] = defaultdict(list)
        for each in self.instructions:
            if each.op not in _DIFFER_BETWEEN_COPIES:
                found[each.at.file, each.at.line, each.at.caller].append(each.op)
        return found

    def index_form(self, party: Party) -> Hashable:
        """Return what a party's index is computed from, apart from constants. It is empty for a constant."""
        return self._loose_forms.index_of(self.pointer_of(party))

    def places_of(self, fault: Fault) -> Hashable:
        return frozenset(self.place_of(party) for party in (fault.party, fault.other) if party)

    def location(self, party: Party, label: str) -> LocationRecord:
        op, at = self.instruction(party).op, self.instruction(party).at
        location = self.location_at(at, label, party)
        # `a = b` on structs is one copy, placed at `b`.
        before = location.source.encode(errors="replace")[: max(at.column - 1, 0)].rstrip()
        if op == "copy" and party.action == "write" and before.endswith(b"="):
            return location._replace(column=len(before))
        return location

    def location_at(self, at: Position, label: str, party: Party) -> LocationRecord:
        source = "".join(self._lines_of(at.file)[at.line - 1 : at.line]).rstrip() if at.line else ""
        site, stack = None if at.line else party.site, tuple(_calls(at))
        return LocationRecord(
            at.file, at.line, at.column, label, party.work_item, source, at.function, stack, site
        )

    def describe_actor(self, party: Party) -> str:
        """Return `work-item 4`, by its global id, or `an async copy`."""
        if party.action and self.is_copy(party):
            return "an async copy"
        if party.work_item is None:
            return "another work-item"
        text = coordinates(party.work_item, self._dimensions)
        return f"work-item {text if ',' in text else text[1:-1]}"

    def done(self, party: Party) -> str:
        """Return a party's action, as it reads in "`x` is ... by work-item 3"."""
        detail = self.instruction(party).detail if party.action == "atomic" else None
        operation = detail.operation if isinstance(detail, AtomicUpdate) else ""
        return {"load": "read atomically", "store": "written atomically"}.get(operation, DONE[party.action])

    def is_copy(self, party: Party) -> bool:
        return party.site is not None and self.instruction(party).op == "async_copy"

    def group_of(self, party: Party) -> Index | None:
        return party.work_item and self.launch.range.group_id(party.work_item)

    def group_size(self, party: Party) -> Index:
        group = self.group_of(party)
        return self.launch.range.size_of(group) if group else self.launch.range.local_size

    def _short_groups(self, fault: Fault) -> Iterator[str]:
        """Yield a note on the short group that a fault is in, unless it also happens among whole groups."""
        range = self.launch.range

        def short_group(*items: Index | None) -> Index | None:
            groups = (range.group_id(item) for item in items if item)
            return next((group for group in groups if range.size_of(group) != range.local_size), None)

        groups = [short_group(sample.work_item, sample.other_item) for sample in fault.samples]
        if groups and all(groups) and (group := groups[0]):
            name, size, enqueued = (
                coordinates(each, self._dimensions)
                for each in (group, range.size_of(group), range.local_size)
            )
            yield (
                f"group {name} is short, as the range ends inside it: get_local_size gives {size} there, "
                f"and get_enqueued_local_size {enqueued}"
            )

    def describe_local_id(self, party: Party, *, with_group: bool = False) -> str:
        """Return `local id (4)`, or `local id (4) of group (1)`."""
        if party.work_item is None:
            return "another work-item"
        local_id = coordinates(self.launch.range.local_id(party.work_item), self._dimensions)
        text = "this copy" if party.action and self.is_copy(party) else f"local id {local_id}"
        group = coordinates(self.launch.range.group_id(party.work_item), self._dimensions)
        return f"{text} of group {group}" if with_group else text

    def object(self, party: Party) -> NamedObject | None:
        """Return what a party accessed, by the name that it used if several arguments are one buffer."""
        if not 0 < party.object <= len(self.kernel.objects):
            return None
        variable = self.kernel.objects[party.object - 1]
        if variable.argument is None or variable.size is not None:
            return NamedObject(variable, variable.size or 0)
        argument = self.launch.arguments[variable.argument]
        if isinstance(argument, LocalMemory):
            return NamedObject(variable, argument.size)
        if not isinstance(argument, BufferArgument):
            return None
        if sum(map(argument.is_same_buffer, self.launch.arguments)) > 1:
            for used in self.arguments_behind(party):
                if isinstance(given := self.value_of(used), BufferArgument) and argument.is_same_buffer(
                    given
                ):
                    variable, argument = used, given
                    break
        return NamedObject(variable, argument.svm.size if argument.svm else argument.size, argument)

    def pointed_to(self, party: Party, pointer: int) -> tuple[NamedObject | None, int]:
        """Return the object and the offset that a pointer, in its integer form, stands for."""
        number, offset = divmod(pointer, 1 << OFFSET_BITS)
        return self.object(party._replace(object=number)), offset

    def label_of(self, party: Party) -> FaultLabel:
        """Return the detail of a party that is a `fault_if`."""
        instruction = self.instruction(party)
        assert instruction.op == "fault_if"
        return instruction.detail

    def value_of(self, variable: Variable) -> Argument:
        assert variable.argument is not None
        return self.launch.arguments[variable.argument]

    def pointer_of(self, party: Party) -> Operand:
        instruction = self.instruction(party)
        reads_source = instruction.op in ("copy", "async_copy") and party.action == "read"
        is_second = reads_source or instruction.op == "fault_if"
        return instruction.args[1 if is_second else 0]

    def arguments_behind(self, party: Party) -> Iterator[Variable]:
        """Yield the arguments that a party's pointer may have been formed from."""
        variables = self.dependence.variables_behind(self.pointer_of(party))
        return (variable for variable in variables if variable.argument is not None)

    def overwrites(self, party: Party) -> bool:
        """Say whether a party stores a value that does not depend on the one that was there."""
        detail = self.instruction(party).detail
        return (
            detail.operation in ("xchg", "store")
            if isinstance(detail, AtomicUpdate)
            else party.action == "write"
        )

    def finding(self, check: str, fault: Fault, wording: Wording) -> FindingRecord:
        target, range = wording.object, self.launch.range
        occurrences = [_occurrence(check, fault, each, target) for each in wording.samples or fault.samples]
        first_item = next((at.work_item for at in wording.locations if at.work_item), None)
        return FindingRecord(
            check,
            fault.kind,
            wording.message,
            self.launch.kernel,
            fault.happened,
            tuple(wording.locations),
            tuple(dict.fromkeys((*wording.notes, *self._short_groups(fault)))),
            self.launch.program.digest,
            self.number,
            first_item and range.group_id(first_item),
            range.global_size,
            range.local_size,
            tuple(occurrences),
            target.elements if target else None,
            target.variable.name if target else "",
            range.offset,
            attendance=wording.attendance,
            landmarks=tuple(wording.landmarks),
            plain_message=wording.plain_message,
            source_digest=self._source_digest(wording.locations),
        )


def _occurrence(check: str, fault: Fault, sample: Sample, target: NamedObject | None) -> Occurrence:
    if target is None:
        return Occurrence(sample.work_item, sample.other_item)
    first = target.element_at(sample.offset)
    last = target.element_at(sample.offset + max(fault.party.size, 1) - 1) if check == "mem" else first
    return Occurrence(sample.work_item, sample.other_item, first, None if last == first else last)


def _calls(at: Position) -> Iterator[CallFrame]:
    while at.caller:
        at = at.caller
        if at.line:
            yield CallFrame(at.function, at.file, at.line, at.column)
