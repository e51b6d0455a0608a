"""What the host programs among the cases share."""

from pathlib import Path

import pyopencl as cl

FLAGS = cl.mem_flags
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)


def build(script):
    """Build the OpenCL C file that lies beside a host program."""
    return cl.Program(context, Path(script).with_suffix(".cl").read_text()).build()
