"""Launches on the compiled engine itself, where one engine can see several launches."""

import numpy as np

from clscope._base.settings import parse_checks
from clscope._device.launch import BufferArgument, Control, EngineOptions, Launch, Range
from clscope._device.memory import Allocation
from clscope._engines.compiled.engine import CompiledEngine


def engine_with(checks="all", **options):
    return CompiledEngine(EngineOptions(parse_checks(checks), **options))


def buffer_of(values, dtype=np.int32):
    content = np.array(values, dtype).tobytes()
    allocation = Allocation(len(content), track_definedness=True)
    allocation.write(0, content)
    return BufferArgument(allocation, 0, len(content))


def contents(buffer, dtype=np.int32):
    return np.frombuffer(buffer.allocation.read(buffer.offset, buffer.size), dtype).tolist()


def launch(engine, program, *arguments, size, local=1, kernel="k", footprints=False):
    sizes = Range(1, (size, 1, 1), (local, 1, 1))
    return engine.run(Launch(program, kernel, sizes, arguments, footprints), Control())
