"""Adds to the log of a failed build what would mend it, or which absent feature the program asks for."""

from __future__ import annotations

import re
from collections.abc import Callable

from clscope._base.errors import BuildError
from clscope._compiler.frontend.languages import language_of
from clscope._compiler.frontend.options import CompileOptions
from clscope._compiler.readers.common.absent import absent_feature

_ERROR = re.compile(r"^.*?error: .*", re.MULTILINE)
_QUOTED_NAME = re.compile(r"'(\w+)'|(blocks) support")
_LATER_VERSION = "-cl-std=CL3.0"


def advice_on(log: str, options: CompileOptions, check_syntax: Callable[[CompileOptions], object]) -> str:
    """Return lines to append to a log. `check_syntax` compiles again, and raises `BuildError` on an error."""
    errors = _ERROR.findall(log)
    names = (quoted or plain for error in errors for quoted, plain in _QUOTED_NAME.findall(error))
    notes = list(dict.fromkeys(filter(None, map(absent_feature, names))))
    if errors and not notes and language_of(options.arguments).version < 200:
        try:
            check_syntax(options._replace(arguments=(*options.arguments, _LATER_VERSION)))
            notes.append(f"the program needs a later OpenCL C: build it with `{_LATER_VERSION}`")
        except BuildError as later:
            place = errors[0].partition("error: ")[0]
            if not any(error.startswith(place) for error in _ERROR.findall(str(later))):
                notes.append(f"the first error needs a later OpenCL C: build with `{_LATER_VERSION}`")
    return "".join(f"note: {note}\n" for note in notes)
