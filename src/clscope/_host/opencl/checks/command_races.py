"""Finds races between commands.

Each piece of memory remembers the bytes that commands have touched, until the host knows they have ended.
A new command is compared with those that it is not ordered after. The order in which they happen to run
plays no part, so a race is found although commands run one at a time.
"""

from __future__ import annotations

from collections.abc import Mapping

from clscope._device.launch import Footprint, Launch
from clscope._device.spans import Span
from clscope._findings.record import FindingRecord
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.objects.history import MOST_CHAINS, AccessHistory, CommandAccess, name_of_argument
from clscope._host.opencl.objects.queues import Event
from clscope._host.opencl.regions import ByteRegion, overlap


def check_access(caller: Caller, history: AccessHistory, new: CommandAccess) -> None:
    """Report the races of a command's access with earlier ones, and add it to the history."""
    if history.unrecorded:
        _check_unrecorded(caller, history, new)
    for earlier in history.unordered_with(new):
        if finding := _race(history.noun, earlier, new):
            caller.report(new.event.context.callback, finding)
    if not history.add(new):
        caller.device.notice(f"only the last {MOST_CHAINS:,} unordered commands are checked for races")


def check_transfer(
    caller: Caller, history: AccessHistory, event: Event, region: ByteRegion, *, writes: bool
) -> None:
    """Check a command that reads or writes the whole of a region, if races are being checked."""
    if caller.checks_races:
        check_access(caller, history, CommandAccess.to(region, event, writes=writes))


def _check_unrecorded(caller: Caller, history: AccessHistory, new: CommandAccess) -> None:
    """Compare an access with the launches from before the second queue, by running those again on copies.

    A kernel that chooses its addresses by data that has since changed may not repeat itself exactly.
    """
    repeated: dict[Launch, Mapping[int, Footprint] | None] = {}
    for old, index in reversed(history.unrecorded):
        if new.event.clock.follows(old.event.clock):
            return
        if old.footprints is None and (launch := old.launch):
            if launch not in repeated:
                repeated[launch] = caller.device.footprints_of(
                    launch, (old.event.ended - old.event.began) / 1e9
                )
            old.footprints = repeated[launch]
        if not old.footprints:
            caller.device.notice(
                f"kernel `{old.kernel}` and {new.who} use one {history.noun}, and nothing orders them."
                " They were not checked for a race, as the second queue was made after the launch,"
                " and that cannot be repeated."
            )
            return
        if footprint := old.footprints.get(index):
            earlier = CommandAccess(
                old.event, *footprint, old.kernel, name_of_argument(old.parameters, index)
            )
            if finding := _race(history.noun, earlier, new):
                caller.report(new.event.context.callback, finding)
                return


def _race(noun: str, earlier: CommandAccess, new: CommandAccess) -> FindingRecord | None:
    for first, second, shared in (
        ("written", "written", overlap(earlier.written, new.written)),
        ("written", "read", overlap(earlier.written, new.read)),
        ("read", "written", overlap(earlier.read, new.written)),
    ):
        if shared:
            return _finding(noun, earlier, first, new, second, shared)
    return None


def _finding(
    noun: str, earlier: CommandAccess, first: str, new: CommandAccess, second: str, shared: Span
) -> FindingRecord:
    name = new.argument or earlier.argument
    subject = f"the {noun} `{name}`" if name else f"the same {noun}"
    message = f"{subject} is {first} by {earlier.who} and {second} by {new.who}, and nothing orders the two"
    style = "#x" if noun == "host memory" else ","
    queues = "one out-of-order queue" if earlier.event.queue is new.event.queue else "different queues"
    notes = (
        f"both touch bytes {shared[0]:{style}} to {shared[1] - 1:{style}}",
        *(f"it is the argument `{each.argument}` of {each.who}" for each in (earlier, new) if each.argument),
        f"the commands are on {queues}",
        "help: put the first one's event in the second one's wait list",
        *earlier.event.origin.notes(),
        *new.event.origin.notes(),
    )
    places = (
        *new.event.origin.locations(f"{second} by this command"),
        *earlier.event.origin.locations(f"{first} by this command"),
    )
    kernel = new.kernel or earlier.kernel or None
    return FindingRecord("races", "between-commands", message, kernel, 1, places, tuple(dict.fromkeys(notes)))
