"""Runs a launch twice, in scalar code alone and with gangs, so that all that comes of it can be compared."""

from math import prod
from typing import NamedTuple
from unittest.mock import patch

from clscope._base import disk_cache
from clscope._device.copies import allocations_of, with_copied_buffers
from clscope._device.launch import Control, Run
from clscope._engines.compiled import code, engine, hopes, versions
from clscope._engines.compiled.gangs import shape
from clscope._engines.compiled.runtime.gang_structs import RunningTimes


class Outcome(NamedTuple):
    """A launch's run, and the bytes and the known bits of each buffer."""

    run: Run
    memory: list[tuple[bytes, bytes | None]]


def outcomes(launch, options, width=None):
    """Return the scalar code's outcome, that with gangs, and how many groups ran to their end as gangs.

    Gangs have this width, or the natural one, however narrow the groups are.
    """

    def shape_for(kernel, group_width, *rest):
        natural = shape.shape_for(kernel, max(group_width, 64), *rest)
        return natural if natural.is_sub_group else natural._replace(width=width or natural.width)

    with (
        patch.object(disk_cache, "load", lambda kind, key: None),
        patch.object(disk_cache, "store", lambda kind, key, data: None),
        patch.object(hopes.Hopes, "is_worth_trying", lambda *_: False),
        patch.object(engine, "_WORTH_THREADS", -1),
        patch.object(versions, "shape_for", shape_for),
        patch.object(code, "LEAST_WIDTH", 1),
        patch.object(code, "_MOST_SECONDS_IN_PLACE", 1e9),
        patch.object(code, "_seconds_to_optimise", lambda lines: 1e9),
    ):
        kernels = code.KernelCache()
        scalar = _outcome(engine.CompiledEngine(options._replace(threads=1), kernels), launch)
        compiled = kernels.code_for(launch, engine.variant_for(launch, options))
        compiled.prepare_to_run_for(2e9, launch)
        with_gangs = _outcome(engine.CompiledEngine(options, kernels), launch)
    items = RunningTimes.from_address(compiled._paces.address).gang_items
    return scalar, with_gangs, items // prod(launch.range.local_size)


def _outcome(chosen, launch):
    copy = with_copied_buffers(launch, lambda allocation: allocation.copy())
    run = chosen.run(copy, Control())
    memory = [
        (bytes(each.read(0, each.size)), each.known and bytes(each.known.view(0, each.size)))
        for each in allocations_of(copy)
    ]
    return Outcome(run, memory)
