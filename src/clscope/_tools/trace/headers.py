"""Finds the headers that a program includes, so that its capture can be run on another machine."""

from __future__ import annotations

import os
import re
from pathlib import Path

from clscope._tools.trace.objects import Program

_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.MULTILINE)
_FOLDER_OPTION = re.compile(rb'(?:^|\s)-I\s*(?:"([^"]*)"|(\S+))')
_FORCING_OPTION = re.compile(rb'(?:^|\s)-include\s*(?:"([^"]*)"|(\S+))')


def find_headers(program: Program, directory: str) -> dict[bytes, bytes]:
    """Return each header's text, by its path from the folder that it is sought in.

    Conditions are not evaluated, so a header that is not found is no error. One named by a macro is missed.
    """
    folders = [quoted or plain for quoted, plain in _FOLDER_OPTION.findall(program.options)]
    roots = [Path(directory, os.fsdecode(folder)) for folder in (*folders, b"")]
    found = dict(program.headers)
    forced = [
        b'#include "%s"' % (quoted or plain) for quoted, plain in _FORCING_OPTION.findall(program.options)
    ]
    unread = [(b"", b"\n".join([*forced, program.code])), *found.items()]
    while unread:
        includer, text = unread.pop()
        for name in _INCLUDE.findall(text):
            beside = os.path.normpath(os.path.join(os.path.dirname(includer), name))
            for key, path in ((key, root / os.fsdecode(key)) for key in (beside, name) for root in roots):
                if key in found:
                    break
                if os.path.isfile(path) and os.access(path, os.R_OK):
                    found[key] = path.read_bytes()
                    unread.append((key, found[key]))
                    break
    return found
