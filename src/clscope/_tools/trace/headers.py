"""Finds the headers that a program includes, so that its capture can be run on another machine."""

from __future__ import annotations

import os
from pathlib import Path

from clscope._base.errors import OptionsError
from clscope._compiler.frontend.includes import included_names
from clscope._compiler.frontend.options import split_options
from clscope._tools.trace.objects import TracedProgram


def find_headers(program: TracedProgram, directory: str) -> dict[bytes, bytes]:
    """Return each header's text, by its path from the folder that it is sought in.

    Conditions are not evaluated, so a header that is not found is no error. One named by a macro is missed.
    """
    try:
        options = split_options(os.fsdecode(program.options))
    except OptionsError:  # the traced driver may accept an unclosed quote
        options = []
    folders = [value for flag, value in options if flag == "-I" and value]
    roots = [Path(directory, folder) for folder in (*folders, "")]
    found = dict(program.headers)
    forced = [
        b'#include "%s"' % os.fsencode(value) for flag, value in options if flag == "-include" and value
    ]
    unread = [(b"", b"\n".join([*forced, program.code])), *found.items()]
    while unread:
        includer, text = unread.pop()
        for name in included_names(text):
            beside = os.path.normpath(os.path.join(os.path.dirname(includer), name))
            for key, path in ((key, root / os.fsdecode(key)) for key in (beside, name) for root in roots):
                if key in found:
                    break
                if os.path.isfile(path) and os.access(path, os.R_OK):
                    found[key] = path.read_bytes()
                    unread.append((key, found[key]))
                    break
    return found
