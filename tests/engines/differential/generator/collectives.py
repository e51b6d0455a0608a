"""The forms that use sub-groups and collective functions.

Sub-groups are used only in launches of one dimension, and with a required size, since drivers form them alike
only there.
"""

from tests.engines.differential.generator.stages import barrier, uniform
from tests.engines.differential.generator.writer import braced, stage, statement

_SCANS = ["reduce", "scan_inclusive", "scan_exclusive"]
_LANE, _LANES = "get_sub_group_local_id()", "get_sub_group_size()"


def _has_sub_groups(writer):
    return writer.is_opencl_3 and writer.shape.dimensions == 1


def _scan(writer, family, operations=("add", "min", "max")):
    type = writer.choose(["uint", "int", "ulong", "long"])
    return f"(uint){family}_{writer.choose(_SCANS)}_{writer.choose(operations)}(({type}){writer.value(1)})"


def _vote(writer, family):
    """The predicate is 0 or 1, since Intel's runtime takes an even one to be false."""
    return f"({family}_{writer.choose(['all', 'any'])}({writer.value(1)} % 3 != 0) != 0)"


@stage(when=lambda writer: writer.is_opencl_3)
def group_collective(writer, depth):
    first = ", ".join([f"{uniform(writer)} % get_local_size(0)", "0", "0"][: writer.shape.dimensions])
    call = writer.one_of(
        lambda: _scan(writer, "work_group"),
        lambda: _vote(writer, "work_group"),
        lambda: f"work_group_broadcast((uint){writer.value(1)}, {first})",
    )
    return writer.loop(f"{uniform(writer)} % 2 + 1", lambda: [f"u += {call};"]) + barrier(writer)


@stage(weight=2, when=_has_sub_groups)
def sub_group_collective(writer, depth):
    agreed = "me" if writer.slips("divergence") else "get_sub_group_id()"
    reach = "" if writer.slips("uninit", 2) else f" % {_LANES}"
    call = writer.one_of(
        lambda: _scan(writer, "sub_group"),
        lambda: _vote(writer, "sub_group"),
        lambda: f"sub_group_broadcast((uint){writer.value(1)}, {agreed}{reach})",
        lambda: f"sub_group_shuffle((uint){writer.value(1)}, ({_LANE} + {writer.choose([1, 3])}){reach})",
    )
    return writer.loop(f"{agreed} % 2 + 1", lambda: [f"u += {call};"]) + barrier(writer)


@stage(weight=3, when=_has_sub_groups)
def exchange_in_sub_group(writer, depth):
    """Each work-item reads what another of its sub-group wrote, and then overwrites what that one read."""
    array, flag = writer.choose([("tile", "LOCAL"), ("mine", "GLOBAL")])

    def meet():
        return f"sub_group_barrier({writer.choose(['LOCAL', 'GLOBAL']) if writer.slips('races') else flag});"

    neighbour = f"me - {_LANE} + ({_LANE} + 1) % {_LANES}"
    if writer.slips("races", 3):
        neighbour = writer.choose([f"(me + 1) % {writer.width}", "0"])
    lines = [
        f"{array}[me] = {writer.value(1)};",
        meet(),
        f"{writer.receiver} += {array}[{neighbour}];",
        meet(),
    ]
    return writer.loop(writer.choose([1, 2]), lambda: lines) + barrier(writer)


@statement(weight=2, when=_has_sub_groups)
def among_those_present(writer, depth):
    call = writer.one_of(
        lambda: _scan(writer, "sub_group_non_uniform", ("add", "mul", "min", "max", "and", "or", "xor")),
        lambda: _vote(writer, "sub_group_non_uniform"),
        lambda: f"sub_group_ballot({writer.value(1)} % 2).x",
        lambda: f"sub_group_broadcast_first((uint){writer.value(1)})",
        lambda: f"sub_group_clustered_reduce_add((uint){writer.value(1)}, 2)",
        lambda: "(sub_group_elect() != 0)",
        lambda: f"sub_group_shuffle_xor((uint){writer.value(1)}, {int(writer.slips('uninit', 2))})",
    )
    return braced("", [f"u += {call};"])
