"""Two independent bugs, planted in correct code. Each line that must be reported says so in a comment.

Each bug has a `Plot` of memory to itself, and an element of `seen` for what it reads. The two plots are
neighbours in one array, or lie in different arrays. So neither bug touches a byte or a value of the other's,
and none changes where the group is: a divergent barrier is one at which all work-items still meet.
"""

import re
from typing import NamedTuple

from tests.engines.differential.generator.writer import braced

# The bugs of each check. `$` is the bug's plot and `@` its result.
BUGS = {
    "mem": [
        ["if (me == 0) (&$)[2 + me].cell = 1;"],
        ["if (me == 0) @ = (&$)[2 + me].cell;"],
    ],
    "type": [["if (me == 0) $.row[2 + me] = 1;"]],
    "races": [
        ["$.cell = me;"],
        ["if (me == 0) $.cell = 1;", "if (me == 1) @ = $.cell;"],
        ["if (me == 0) $.cell = 1;", "if (me == 1) atomic_inc(&$.cell);"],
    ],
    "uniform-writes": [["$.cell = group + 5;"]],
    "uninit": [
        ["if (me == 0) @ = $.cell;"],
        ["if (me == 1 && $.cell > 3) @ = 1;"],
    ],
    "divergence": [
        ["if (me == 0) barrier(LOCAL | GLOBAL);", "else barrier(LOCAL | GLOBAL);"],
        ["barrier(me == 1 ? LOCAL : LOCAL | GLOBAL);"],
    ],
    "arith": [["if (me == 0) { $.cell = 0; @ = 7 / $.cell; }"]],
    "overflow": [["if (me == 0) { $.cell = INT_MAX; @ = (int)$.cell + 1; }"]],
}


class Planting(NamedTuple):
    """The checks of the two bugs, in the order that they run."""

    first: str
    second: str
    same_object: bool


def two_bugs(writer, planting):
    """Return the body of a kernel that has both bugs, with correct statements around them."""
    space = writer.choose(["local", "global"])
    plots = [f"{space}_plots[0]", f"{space}_plots[1]"]
    if not planting.same_object:
        plots[1] = f"other_{writer.choose(['local', 'global'])}_plots[1]"
    lines = []
    for number, check in enumerate([planting.first, planting.second]):
        bug = [
            f"{line.replace('$', plots[number]).replace('@', f'seen[{number}]')}  // bug: {check}"
            for line in map(_reworded if number else str, writer.choose(BUGS[check]))
        ]
        lines += writer.block(0) + braced("if (group == 0)", bug)
        lines += writer.optional(lambda: writer.choose([[], ["meet();"]]))
    return lines


def _reworded(line):
    """Compute the same values in another way, because a copy of a line counts as the same mistake."""
    return re.sub(r"\b(me|group)\b", r"(\1 | \1)", line)


def planted_lines(source):
    """Return the check and the number of each line that holds a planted bug."""
    found = (re.search(r"// bug: (\S+)", line) for line in source.splitlines())
    return {(match[1], number) for number, match in enumerate(found, 1) if match}
