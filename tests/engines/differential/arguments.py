"""The arguments of a generated kernel: their first contents, and their form for our engines or a driver."""

from math import prod
from typing import NamedTuple

import numpy as np

from clscope._device.launch import BufferArgument, Image
from clscope._device.memory import Allocation
from tests.engines.differential.generator.c11_atomics import LOCKED_WORDS
from tests.engines.differential.generator.declarations import RESULTS
from tests.engines.differential.generator.expressions import NUMBERS
from tests.engines.differential.generator.images import EXTENTS
from tests.engines.differential.generator.places import INPUTS
from tests.engines.differential.generator.writer import COUNTERS

_NEVER_WRITTEN = {"fresh", "global_plots", "other_global_plots"}
_PLOT_WORDS = 4
_SVM_ADDRESS = 0x7F12_3456_7000  # `all` is given one, so that stored pointers to it are translated
_CL_R, _CL_RGBA = 0x10B0, 0x10B5
_CL_UNSIGNED_INT8, _CL_UNSIGNED_INT16, _CL_UNSIGNED_INT32 = 0x10DA, 0x10DB, 0x10DC


class PixelFormat(NamedTuple):
    order: int
    data_type: int
    size: int


_FORMATS = [
    PixelFormat(_CL_RGBA, _CL_UNSIGNED_INT8, 4),
    PixelFormat(_CL_RGBA, _CL_UNSIGNED_INT16, 8),
    PixelFormat(_CL_RGBA, _CL_UNSIGNED_INT32, 16),
    PixelFormat(_CL_R, _CL_UNSIGNED_INT32, 4),
]


def _noise(words):
    return np.random.default_rng(5).integers(1 << 32, size=words).tolist()


def _memory(case):
    """Yield the name and the words of each buffer or image, and an image's format and extents."""
    shape, pixel = case.shape, _FORMATS[case.recipe.seed % len(_FORMATS)]
    images = {**EXTENTS, "canvas": (shape.group_size, shape.group_count)}
    pairs = zip(_noise(INPUTS // 2), NUMBERS[::-2] + NUMBERS[:1], strict=True)
    contents = {
        "all": range(100, 100 + shape.items),
        "in": [number for pair in pairs for number in pair],
        "counter": [9] * COUNTERS,
        "locked": [0] * LOCKED_WORDS,
        "fresh": [0] * shape.items,
        "out": [0] * shape.items * RESULTS,
        "global_plots": [0] * 2 * _PLOT_WORDS,
        "other_global_plots": [0] * 2 * _PLOT_WORDS,
        "seen": [0] * 2,
        **{name: _noise(prod(extents) * pixel.size // 4) for name, extents in images.items()},
    }
    for name in case.parameters:
        if name in contents:
            yield name, np.array(contents[name], np.uint32), pixel, images.get(name)


def engine_memory(case, track_definedness=True):
    """Return each buffer and image as our engines take it, by name."""
    buffers = {}
    for name, words, pixel, extents in _memory(case):
        allocation, image = Allocation(words.nbytes, track_definedness=track_definedness), None
        if name not in _NEVER_WRITTEN:
            allocation.write(0, words.tobytes())
        if extents:
            width, height, depth = (*extents, 1)[:3]
            image = Image(width, height, depth, *pixel, width * pixel.size, width * height * pixel.size)
        address = _SVM_ADDRESS if name == "all" and case.recipe.is_opencl_3 else 0
        buffers[name] = BufferArgument(allocation, 0, words.nbytes, image=image, address=address)
    return buffers


def in_order(case, memory, delay=0):
    """Return all of a kernel's arguments. `delay` is how many turns each group spends in an empty loop."""
    return tuple(np.uint32(delay).tobytes() if name == "delay" else memory[name] for name in case.parameters)


def results_on_driver(queue, case):
    """Run a kernel through pyopencl, and return the words of each buffer and image, by name."""
    import pyopencl as cl

    flags, memory, contents = cl.mem_flags.COPY_HOST_PTR, {}, {}
    for name, words, pixel, extents in _memory(case):
        contents[name] = words, {"origin": (0,) * len(extents), "region": extents} if extents else {}
        if extents:
            format = cl.ImageFormat(pixel.order, pixel.data_type)
            memory[name] = cl.create_image(queue.context, flags, format, extents, hostbuf=words)
        else:
            memory[name] = cl.Buffer(queue.context, flags, hostbuf=words)
    program = cl.Program(queue.context, case.source).build(f"{case.options} -cl-opt-disable", cache_dir=False)
    shape = case.shape
    size, local, offset = (
        each[: shape.dimensions] for each in (shape.global_size, shape.local_size, shape.offset)
    )
    program.run(queue, size, local, *in_order(case, memory), global_offset=offset)
    for name, (words, region) in contents.items():
        cl.enqueue_copy(queue, words, memory[name], **region)
    return {name: words.tolist() for name, (words, _) in contents.items()}
