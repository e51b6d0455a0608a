"""The ranges that optimised code takes a launch's sizes and `int` arguments to lie in.

Most index arithmetic cannot overflow, because widths and heights are small. Told so, LLVM removes the tests
of it. The ranges are far wider than the launch that they are taken from, so that later launches fit them too.
"""

from __future__ import annotations

from typing import NamedTuple

from clscope._device.launch import Launch

_SMALL = 1 << 15  # the sum of two products of numbers below this fits an `int`
_LARGE = 1 << 30  # and the sum of two numbers below this does


class Ranges(NamedTuple):
    """What is known of a launch."""

    id_limit: int | None = None  # every id and size is below this
    arguments: tuple[tuple[int, range], ...] = ()  # each with the argument's index

    def hold_for(self, launch: Launch) -> bool:
        if self.id_limit is not None and _largest_size(launch) >= self.id_limit:
            return False
        return not self.arguments or all(_integer(launch, index) in each for index, each in self.arguments)


NOTHING_KNOWN = Ranges()


def ranges_around(launch: Launch) -> Ranges:
    arguments = []
    for index, parameter in enumerate(launch.program.module.kernels[launch.kernel].parameters):
        type = parameter.source_type
        if parameter.kind == "value" and type and type.kind == "signed" and parameter.size == 4:
            value = _integer(launch, index)
            if limit := _limit_above(value):
                arguments.append((index, range(min(value, 1), limit)))
    return Ranges(_limit_above(_largest_size(launch)), tuple(arguments))


def _limit_above(value: int) -> int | None:
    return next((limit for limit in (_SMALL, _LARGE) if 0 <= value < limit), None)


def _largest_size(launch: Launch) -> int:
    _, (width, height, depth), (wide, tall, deep), (x, y, z) = launch.range
    return max(wide, tall, deep, x + width, y + height, z + depth)


def _integer(launch: Launch, index: int) -> int:
    content = launch.arguments[index]
    assert isinstance(content, bytes)
    return int.from_bytes(content[:4], "little", signed=True)
