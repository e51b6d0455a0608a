"""Decides whether an argument was NULL or a buffer, where the Intercept Layer's capture says both.

That layer never forgets what an argument was set to. One that has been both NULL and a buffer has a
`Local<i>.txt` and a buffer's files, with nothing to say which came last. So the launch is tried each way,
unchecked, and the way whose results are nearest to the captured ones is taken.
"""

from __future__ import annotations

import io
import operator
from collections.abc import Callable, Sequence

from clscope._base.settings import Settings
from clscope._device.launch import Argument, BufferArgument, Launch
from clscope._ir.module import Signature
from clscope._session.device import Device
from clscope._session.session import Session
from clscope._tools.launchfile.capture_arguments import (
    CapturedBuffer,
    PlannedArgument,
    content_of,
    create_arguments,
)
from clscope._tools.launchfile.capture_files import CaptureFolder

_TRIAL_SECONDS = 60  # with the wrong arguments a launch may never end


def settle_nulls(
    folder: CaptureFolder,
    signature: Signature,
    planned: list[PlannedArgument],
    launch_of: Callable[[Sequence[Argument]], Launch],
    device: Device,
) -> list[PlannedArgument]:
    """Return the arguments, with NULL for each doubtful buffer that the results do not bear out."""
    buffers = {index: each for index, each in enumerate(planned) if isinstance(each, CapturedBuffer)}
    doubtful = [index for index in buffers if not buffers[index].image and folder.has(f"Local{index}.txt")]
    if not doubtful:
        return planned
    quiet = Session(Settings(frozenset(), timeout=_TRIAL_SECONDS), io.StringIO()).device
    results = {
        index: folder.content(file) for index in buffers if (file := folder.memory_file("Post", index))
    }

    def wrong_bytes(nulls: Sequence[int]) -> int:
        made = create_arguments(planned, quiet)
        quiet.run(launch_of([None if index in nulls else each for index, each in enumerate(made)]))
        return sum(
            sum(map(operator.ne, content_of(each), results[index]))
            for index, each in enumerate(made)
            if isinstance(each, BufferArgument) and index in results
        )

    # A kernel may test several pointers together, so all of them at once is a candidate as well.
    candidates = [*([index] for index in doubtful), *([doubtful] if doubtful[1:] else [])]
    nulls: list[int] = []
    least = wrong_bytes(nulls)
    for more in candidates:
        if least and (wrong := wrong_bytes([*nulls, *more])) < least:
            nulls, least = [*nulls, *more], wrong
    for index in doubtful:
        choice = "NULL, which fits the results better" if index in nulls else "the buffer"
        device.notice(
            f"argument {index} (`{signature.parameters[index].name}`) was set both to NULL and to a buffer, "
            f"and the capture does not say which came last; it is taken to be {choice}"
        )
    return [None if index in nulls else each for index, each in enumerate(planned)]
