"""The `divergence` check: does the whole group agree on each barrier, collective, async copy and wait?"""

from __future__ import annotations

from collections.abc import Sequence

from clscope._device.faults import Party
from clscope._engines.interpreter.arithmetic import signed
from clscope._engines.interpreter.state import (
    FaultLog,
    Gathering,
    GroupCopy,
    ItemStep,
    Observer,
    RunningGroup,
)
from clscope._ir.types import I64


class DivergenceCheck(Observer):
    """Compares each work-item's barrier, async copy or wait with that of the first to arrive.

    The last argument of each of these instructions says which iteration of the enclosing loops it is in.
    """

    def __init__(self, log: FaultLog) -> None:
        self._log = log

    def met(self, group: RunningGroup, arrivals: Sequence[ItemStep]) -> None:
        first = arrivals[0]
        is_wait = first.operation.instruction.op == "wait"
        for step in arrivals[1:]:
            if step.operation is not first.operation:
                self._log.add("barrier-mismatch", step.party, first.party)
            elif step.args[-1] != first.args[-1]:
                self._log.add("barrier-iteration", step.party, first.party)
            elif is_wait and step.events != first.events:
                self._log.add("wait-mismatch", step.party, first.party)
            elif first.operation.instruction.op == "barrier" and step.args[0] != first.args[0]:
                self._log.add("barrier-flags", step.party, first.party, (step.args[0], first.args[0]))
        if absent := next((item for item in group.items if item.ended), None):
            self._log.add("barrier-missed", first.party, Party(None, absent.global_id), (len(arrivals),))
        if is_wait and not (first.events or set()) <= {copy.event for copy in group.copies}:
            self._log.add("wait-invalid", first.party)

    def gathered(self, gathering: Gathering) -> None:
        meeting, first, arrivals = gathering.meeting, gathering.first, gathering.arrivals
        absent = [item for number, item in enumerate(gathering.members) if number not in arrivals]
        if absent and meeting.needs_all and meeting.is_in_sub_group:  # `met` has judged a whole group
            other = absent[0].waiting.party if absent[0].waiting else Party(None, absent[0].global_id)
            self._log.add("collective-missed", first.party, other, (len(arrivals),))
        for step in arrivals.values() if meeting.agreed else ():
            if step.args[0] != first.args[0]:
                keys = [signed(I64, each.args[0]) for each in (step, first)]
                self._log.add("collective-argument", step.party, first.party, keys)

    def copy_ended(self, copy: GroupCopy, waited: bool) -> None:
        first = copy.first
        for step in copy.issues.values():
            if step.args != first.args:
                self._log.add("copy-mismatch", step.party, first.party)
        if len(copy.issues) < len(first.item.group.items):
            self._log.add("copy-missed", first.party, values=(len(copy.issues),))
        if not waited:
            self._log.add("wait-missing", first.party)
