"""The optional features of OpenCL that the device lacks, and the names by which a program asks for them."""

from __future__ import annotations

import re

PIPES = "the device has no pipes, which are optional in OpenCL 3"
ENQUEUE = "the device has no device-side enqueue or blocks, which are optional in OpenCL 3"
CONSTRUCTORS = "an object at program scope needs its constructor or destructor run, which is not supported"

# Names of types and functions, as in the source and as clang writes them.
_NAMES = {
    PIPES: re.compile(
        r"(?:__)?(?:pipe|pipe_t|reserve_?id_t|CLK_NULL_RESERVE_ID|is_valid_reserve_id"
        r"|get_pipe_(?:num|max)_packets(?:_[rw]o)?"
        r"|(?:(?:work|sub)_group_)?(?:reserve_|commit_)?(?:read|write)_pipe(?:_[24])?)"
    ),
    ENQUEUE: re.compile(
        r"(?:__)?(?:blocks|queue_t|clk_event_t|deviceevent_t|ndrange_(?:t|[123]D)|get_default_queue"
        r"|(?:retain|release|create_user|is_valid)_event|set_user_event_status|capture_event_profiling_info"
        r"|enqueue_(?:kernel|marker)\w*|get_kernel_\w+|CLK_ENQUEUE_\w+|\w+_block_invoke(?:_\w+)?)"
    ),
}


def absent_feature(name: str) -> str | None:
    """Return a sentence about the absent feature that a name belongs to, if it belongs to one."""
    return next((sentence for sentence, names in _NAMES.items() if names.fullmatch(name)), None)
