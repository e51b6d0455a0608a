"""The entry points, a module for each section of the specification. Importing a module registers them."""

from clscope._host.opencl.entry_points import (
    absent,
    buffers,
    building,
    contexts,
    events,
    image_commands,
    images,
    kernel_sizes,
    kernels,
    launches,
    maps,
    memory,
    platform,
    programs,
    queues,
    samplers,
    svm,
)
from clscope._host.opencl.entry_points.registry import ENTRY_POINTS

__all__ = [
    "ENTRY_POINTS",
    "absent",
    "buffers",
    "building",
    "contexts",
    "events",
    "image_commands",
    "images",
    "kernel_sizes",
    "kernels",
    "launches",
    "maps",
    "memory",
    "platform",
    "programs",
    "queues",
    "samplers",
    "svm",
]
