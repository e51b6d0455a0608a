"""The entry points, a module for each section of the specification. Importing a module registers them."""

from clscope._host.opencl.entry_points import (
    buffers,
    building,
    contexts,
    events,
    image_commands,
    images,
    kernels,
    launches,
    maps,
    memory,
    platform,
    programs,
    queues,
    samplers,
)
from clscope._host.opencl.entry_points.registry import ENTRY_POINTS

__all__ = [
    "ENTRY_POINTS",
    "buffers",
    "building",
    "contexts",
    "events",
    "image_commands",
    "images",
    "kernels",
    "launches",
    "maps",
    "memory",
    "platform",
    "programs",
    "queues",
    "samplers",
]
