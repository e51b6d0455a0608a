"""Counts retains and releases as the Intercept Layer does, and names each object that is left."""

from __future__ import annotations

from collections import Counter
from itertools import groupby

from clscope._base.words import counted
from clscope._host.opencl.call_sites import CallSite
from clscope._host.shim.signatures import HANDLES
from clscope._tools.trace.calls import ENQUEUES, TracedCall
from clscope._tools.trace.hooks import Feature, after
from clscope._tools.trace.objects import TracedObject
from clscope._tools.trace.process import TracedProcess
from clscope._tools.trace.tracking import MAKERS, RELEASES, RETAINS, handles_made

_TYPES = {
    **{kind: f"cl_{kind}" for kind in HANDLES if kind != "platform"},
    "device": "cl_device_id",
    "queue": "cl_command_queue",
    "svm": "SVM allocation",
}
_SHOWN_PER_PLACE = 4


class Leaks(Feature):
    """Reports the objects whose retains and releases do not balance."""

    def __init__(self, process: TracedProcess) -> None:
        super().__init__(process)
        self._counts: Counter[tuple[str, str]] = Counter()
        self._origins: dict[TracedObject, CallSite] = {}

    @after(*MAKERS, *ENQUEUES, when="LeakChecking")
    def made(self, call: TracedCall) -> None:
        if call.name in ENQUEUES and not call.get("event"):
            return
        origin = CallSite(call.name, *call.driver.host.caller())
        table = self.objects.shared_memory if call.name == "clSVMAlloc" else self.objects.by_handle
        for made in filter(None, map(table.get, handles_made(call))):
            self._counts[made.kind, "Allocations"] += 1
            self._origins[made] = origin

    @after(*RETAINS, *RELEASES, when="LeakChecking", passive=True)
    def counted(self, call: TracedCall) -> None:
        kind, known = call.signature.parameters[0].type, self.objects.by_handle.get(call.args[0])
        if known or kind != "device":  # only a sub-device has a count
            self._counts[kind, "Retains" if call.name in RETAINS else "Releases"] += 1
        if known and known.kind == "event" and not known.references:
            self._origins.pop(known, None)

    def report(self) -> list[str]:
        if not self.controls.LeakChecking:
            return []
        lines, origins = ["Leak Checking:"], dict(self._origins)
        self._counts["svm", "Releases"] = sum(o.kind == "svm" and not o.references for o in origins)
        for kind, name in _TYPES.items():
            counts = {what: self._counts[kind, what] for what in ("Allocations", "Retains", "Releases")}
            balance = counts["Allocations"] + counts["Retains"] - counts["Releases"]
            uneven = {
                each: origin for each, origin in origins.items() if each.kind == kind and each.references
            }
            if balance or uneven:
                lines.append(f"{'Unexpected counts for' if balance < 0 else 'Possible leak of'} type {name}!")
                lines += (f"    {f'Number of {what}:':22} {count}" for what, count in counts.items())
                lines += _name_each(uneven)
            elif counts["Allocations"]:
                lines.append(f"No {name} leaks detected.")
        return lines


def _name_each(origins: dict[TracedObject, CallSite]) -> list[str]:
    lines = []
    for origin, group in groupby(sorted(origins, key=origins.__getitem__), origins.__getitem__):
        objects, place = list(group), _place(origin)
        for each in objects[:_SHOWN_PER_PLACE]:
            excess = counted(abs(each.references), "release")
            state = f"lacks {excess}" if each.references > 0 else f"has {excess} too many"
            lines.append(f"    {each} {state}; {origin.function} made it{place}")
        if more := len(objects[_SHOWN_PER_PLACE:]):
            lines.append(f"    and {more:,} more from the same call")
    return lines


def _place(origin: CallSite) -> str:
    for location in origin.locations(""):
        return f" at {location.file}:{location.line}"
    return f" at {origin.file.rpartition('/')[2]}+{origin.address:#x}" if origin.file else ""
