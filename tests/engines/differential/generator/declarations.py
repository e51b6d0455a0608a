"""Everything that generated code can name: types, helpers, parameters and variables.

A kernel declares only what it uses, so that it shrinks along with its statements.
"""

import re
from typing import NamedTuple

from tests.engines.differential.generator.places import INPUTS, SCALARS
from tests.engines.differential.generator.writer import braced

_PRELUDE = {
    "float": "#pragma OPENCL FP_CONTRACT OFF",
    "LOCAL": "#define LOCAL CLK_LOCAL_MEM_FENCE",
    "GLOBAL": "#define GLOBAL CLK_GLOBAL_MEM_FENCE",
    "Record": "typedef struct { uchar tag; uint part[2]; ushort tail; } Record;",
    "Plot": "typedef struct { uint row[2], past_the_row, cell; } Plot;",
    "mix_into": "void mix_into(uint *target, uint value) { *target = *target * 31 + value; }",
    "table": "global uint table[4] = {11, 22, 33, 44};",
    "tail_of_table": "global uint *global tail_of_table = &table[1];",
    "meet": "void meet(void) { barrier(LOCAL | GLOBAL); }",
}
_PARAMETERS = {
    "all": "global uint *",
    "in": "global const uint *",
    "counter": "global uint *",
    "locked": "global uint *",
    "fresh": "global uint *",
    "out": "global uint *",
    "picture": "read_only image2d_t ",
    "volume": "read_only image3d_t ",
    "canvas": "write_only image2d_t ",
    "global_plots": "global Plot *",
    "other_global_plots": "global Plot *",
    "seen": "global uint *",
    "delay": "uint ",
}
RESULTS = 4  # the elements of `out` for each work-item


class Variable(NamedTuple):
    """A variable of the kernel. Its `result` is a value that sums it up, and goes to `out` at the end."""

    declaration: str
    initialisers: tuple[str, ...] = ()
    result: str | None = None


def _variables(writer):
    """Return the variables by name. Each may use those before it."""
    me = "get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2))"
    group = "get_group_id(0) + get_num_groups(0) * (get_group_id(1) + get_num_groups(1) * get_group_id(2))"
    id = f"group * {writer.width} + me"
    if writer.plain_ids:
        me, group, id = "get_local_id(0)", "get_group_id(0)", "get_global_id(0)"
    scalars = {
        name: Variable(f"{type} {name};", (f"{name} = in[(id + {number}) % {INPUTS}];",), f"(uint){name}")
        for number, (name, type) in enumerate(SCALARS.items())
    }
    return {
        "me": Variable(f"const uint me = {me};"),
        "group": Variable(f"const uint group = {group};"),
        "id": Variable(f"const uint id = {id};"),
        "mine": Variable(f"global uint *mine = all + group * {writer.width};"),
        "tile": Variable(f"local uint tile[{writer.width}];", ("tile[me] = id;",), "tile[me]"),
        "gate": Variable("local uint gate;", ("if (me == 0) gate = 0;",)),
        "local_plots": Variable("local Plot local_plots[2];"),
        "other_local_plots": Variable("local Plot other_local_plots[2];"),
        **scalars,
        "w": scalars["w"]._replace(result="(uint)(w ^ w >> 32)"),
        "unset": Variable("uint unset;"),
        "sink": Variable("uint sink = 0;", (), "sink"),
        "q": Variable("uint4 q;", ("q = (uint4)(id, 7, me, 9);",), "(q.x ^ q.y * 3 ^ q.z * 5 ^ q.w * 7)"),
        "list": Variable(
            "uint list[3];",
            ("list[0] = 4; list[1] = id;", "list[2] = 6;"),
            "(list[0] ^ list[1] * 3 ^ list[2] * 5)",
        ),
        "r": Variable(
            "Record r;",
            ("r.tag = 1; r.tail = id;", "r.part[0] = 2; r.part[1] = me;"),
            "(r.tag ^ r.tail << 8 ^ r.part[0] + r.part[1])",
        ),
    }


def _names_in(lines):
    return set(re.findall(r"(?<![.\w])[A-Za-z_]\w*", "\n".join(lines)))


def _declared(declarations, lines):
    """Return lines after the declarations that they need. A declaration may need those before it."""
    used = _names_in(lines)
    for name, declaration in reversed(declarations.items()):
        if name in used:
            lines = [declaration, *lines]
            used |= _names_in([declaration])
    return lines


def complete_kernel(writer, body):
    """Return the source of a kernel with this body, and the names of its parameters."""
    variables, used = _variables(writer), _names_in(body)

    # Choices are made for unused variables too, so that the others' stay the same when the body shrinks.
    initialisers, results = [], []
    for name, variable in variables.items():
        lines = [line for line in variable.initialisers if not writer.slips("uninit", 16)]
        result = writer.optional(lambda variable=variable: [variable.result] if variable.result else [])
        if name in used:
            initialisers += lines
            results += result
    if used & {"tile", "gate"}:
        initialisers.append("meet();")
    lanes = [" ^ ".join(results[lane::RESULTS]) or "0" for lane in range(RESULTS)]
    ending = writer.optional(lambda: [f"vstore4((uint4)({', '.join(lanes)}), id, out);"])
    idling = writer.optional(lambda: ["for (uint idle = me ? delay : 0; idle < delay; idle++) {}"])
    lines = idling + initialisers + body + ending

    lines = _declared({name: variable.declaration for name, variable in variables.items()}, lines)
    parameters = sorted(_PARAMETERS.keys() & _names_in(lines))
    size = "__attribute__((intel_reqd_sub_group_size(4))) " if "sub_group" in "".join(lines) else ""
    lines = braced(
        f"{size}kernel void run({', '.join(_PARAMETERS[name] + name for name in parameters)})", lines
    )
    prelude = {**_PRELUDE, "kept": f"global uint kept[{writer.shape.items}];"}
    return "\n".join(_declared(prelude, lines)) + "\n", parameters
