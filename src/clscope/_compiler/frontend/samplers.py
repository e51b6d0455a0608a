"""Puts back the values of constant samplers that clang loses.

clang knows such a sampler's value where it is passed to a function. Anywhere else, as in `copy = S`, it
loads from a variable that it never fills. Compiling a call that passes each one gives the values.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from clscope._base.errors import BuildError

_SAMPLER = rb'target\("spirv\.Sampler"\)'
_LOAD = re.compile(rb"load %s, ptr (?:addrspace\(2\) )?@([\w.]+), align 8" % _SAMPLER)
_VARIABLE = re.compile(rb"\n@\w+ = external (?:addrspace\(2\) )?constant %s.*" % _SAMPLER)
_INITIALISER = re.compile(rb"call spir_func %s @__translate_sampler_initializer\(i32 \d+\)" % _SAMPLER)


def restore_samplers(text: bytes, compile_with: Callable[[bytes], bytes]) -> bytes:
    """Return LLVM text with the values put back. `compile_with` compiles again, with more source appended."""
    names = list(dict.fromkeys(_LOAD.findall(text)))
    if not names:
        return text
    if inner := next((name for name in names if b"." in name), None):
        kernel, name, *_ = inner.decode().split(".")
        raise BuildError(
            f"error: clang cannot copy the sampler `{name}` in `{kernel}`; make it `const`, not `constant`\n"
        )
    calls = b"".join(b"__clscope_take(%s);" % name for name in names)
    probed = compile_with(b"\n\nvoid __clscope_take(sampler_t); void __clscope_probe(void) { %s }" % calls)
    values = _INITIALISER.findall(probed.partition(b"@__clscope_probe(")[2].partition(b"\n}")[0])
    if len(values) != len(names):
        raise BuildError(
            "error: a sampler at program scope must be given its value in the file that uses it\n"
        )
    return _VARIABLE.sub(b"", _LOAD.sub(lambda load: values[names.index(load[1])], text))
