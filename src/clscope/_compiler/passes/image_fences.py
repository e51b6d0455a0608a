"""Adds the test for a work-item that reads a pixel that it has written, with no image fence between.

Reads and writes of an image go through different caches, so program order does not order them. For each
`read_write` image, three registers hold the coordinates of the work-item's latest write since such a fence.
A read of a pixel that it wrote before that one is missed.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce

from clscope._compiler.builtins.lane import Lane, LaneWriter, choose
from clscope._compiler.passes.addresses import origins_of_pointers
from clscope._ir.builder import Builder
from clscope._ir.code import Block
from clscope._ir.details import IMAGE_FENCE, FaultLabel
from clscope._ir.types import I32
from clscope._ir.values import Variable

_NOWHERE = -(1 << 31)  # the coordinate of no pixel
_LABEL = FaultLabel("image-fence", "races")


def check_image_fences(blocks: Sequence[Block], images: Sequence[Variable]) -> Sequence[Block]:
    """`images` are the kernel's `read_write` arguments."""
    if not images:
        return blocks
    origins = origins_of_pointers([instruction for block in blocks for instruction in block])
    builder = Builder(len(blocks))
    writer = LaneWriter(builder, {})
    latest = {image: [writer.constant(I32, _NOWHERE).variable() for _ in "xyz"] for image in images}
    for builder.current, block in enumerate(blocks):
        for instruction in block:
            builder.at, op = instruction.at, instruction.op
            args = [Lane(writer, arg) for arg in instruction.args]
            is_meeting = instruction.op == "collective" and instruction.detail.form == "barrier"
            if op in ("fence", "barrier") or is_meeting:
                for x, _, _ in latest.values():
                    x.assign(choose(args[0].has(IMAGE_FENCE), _NOWHERE, x))
            elif op in ("load_texel", "store_texel") and (origin := origins.get(instruction.args[0])):
                pairs = list(zip(latest.get(origin.variable, ()), args[1:], strict=False))
                if op == "store_texel":
                    for kept, coordinate in pairs:
                        kept.assign(coordinate)
                elif pairs:
                    is_same = reduce(operator.and_, (kept.eq(coordinate) for kept, coordinate in pairs))
                    writer.fault_if(is_same, _LABEL, args[0])
            builder.append(instruction)
    return builder.finish()
