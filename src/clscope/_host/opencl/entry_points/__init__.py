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
from clscope._host.opencl.objects import Object
from clscope._host.opencl.scheduler import Event

__all__ = [
    "KINDS",
    "buffers",
    "building",
    "events",
    "image_commands",
    "images",
    "launches",
    "maps",
    "platform",
]

# The class of each type of handle in the table of signatures.
KINDS: dict[str, type[Object]] = {
    "context": contexts.Context,
    "queue": queues.Queue,
    "mem": memory.Memory,
    "sampler": samplers.Sampler,
    "program": programs.Program,
    "kernel": kernels.Kernel,
    "event": Event,
}
