"""The wording of calls of printf whose format does not fit their arguments."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from clscope._device.faults import Fault, Party
from clscope._device.printf_formats import FormatUse, misfits
from clscope._findings.explain.context import FaultContext, Wording
from clscope._findings.record import FindingRecord


def explain_formats(context: FaultContext, uses: Iterable[FormatUse]) -> Iterator[FindingRecord]:
    """Yield a finding for each call that ran with a wrong format."""
    for site, format, arguments, calls in uses:
        party = Party(site, None)
        if wrong := list(dict.fromkeys(misfits(format, arguments))):
            notes = [
                *(f"also, `{each.specifier}` {each.complaint}" for each in wrong[1:]),
                "what is printed is undefined, and devices differ",
                *(f"help: for `{each.specifier}`, {each.mend}" for each in wrong),
            ]
            message = f"printf's `{wrong[0].specifier}` {wrong[0].complaint}"
            wording = Wording(message, [context.location(party, "printed here")], notes)
            yield context.finding("type", Fault("printf-format", party, happened=calls), wording)
