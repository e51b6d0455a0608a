"""The forms of stages: code that a whole group runs together, and that ends in a barrier.

Most are built on a *phase*, in which each shared array is used in one way: every work-item keeps to a slot of
its own, or all only read, or all apply one commutative atomic. So no schedule can change a phase's results.
"""

from itertools import count
from math import gcd

from tests.engines.differential.generator.places import INPUTS
from tests.engines.differential.generator.writer import COMMUTATIVE, braced, stage


def barrier(writer):
    if writer.slips("races", 3):
        return [f"barrier({writer.choose(['LOCAL', 'GLOBAL', '0'])});"]
    if writer.slips("divergence", 8):
        return ["barrier(me == 1 ? LOCAL : LOCAL | GLOBAL);"]
    return [writer.choose(["barrier(LOCAL | GLOBAL);", "meet();"])]


def _phase(writer, depth):
    # A stride that shares no factor with the group's size gives each work-item a different slot.
    stride = next(each for each in count(3) if gcd(each, writer.width) == 1)
    for array in writer.uses:
        use = writer.choose(["own", "own", "read", writer.choose(COMMUTATIVE)])
        shuffled = f"(me * {writer.choose([1, stride])} + {writer.choose([0, 1])}) % {writer.width}"
        writer.uses[array] = use, "me" if writer.plain_ids else shuffled
    return writer.block(depth) + writer.block(depth - 1) + barrier(writer)


def uniform(writer):
    """Return a value that the whole group agrees on."""
    return "me" if writer.slips("divergence") else "group"


@stage(weight=2)
def one_phase(writer, depth):
    return _phase(writer, depth)


@stage()
def repeated_phase(writer, depth):
    return writer.loop(f"{uniform(writer)} % 2 + {writer.choose([1, 2])}", lambda: _phase(writer, depth))


@stage()
def phase_in_some_groups(writer, depth):
    head = f"if (in[{uniform(writer)} % {INPUTS}] & {writer.choose([1, 2, 4])})"
    return writer.guarded(head, _phase(writer, depth))


@stage()
def async_copy(writer, depth):
    width = writer.width
    ends, length = writer.choose(
        [("tile, mine", width), ("mine, tile", width), ("tile, in", min(width, INPUTS))]
    )
    length = f"{length} - me % 2" if writer.slips("divergence") else length + writer.slips("bounds")
    lines = [f"event_t copied = async_work_group_copy({ends}, {length}, 0);"]
    if writer.slips("races", 2):
        lines += writer.block(0)
    if not writer.slips("divergence"):
        lines += ["wait_group_events(1, &copied);"]
    return braced("", lines) + barrier(writer)
