"""Facts that clang's output leaves out come from its syntax tree and its code, never from searching text."""

import zlib

import numpy as np
import pytest

from clscope._compiler.frontend.build import build_source, read_binary, to_binary
from clscope._device.program import LinkedProgram
from tests.support import run

PACKED = "typedef struct __attribute__((packed)) { int x, y[2]; } Loose;"
PLAIN = "typedef struct { int x, y[2]; } Plain;"


def kernel(before, value):
    return f"""{before}
    kernel void k(global int *out, int one) {{
        local char bytes[64];
        for (int i = 0; i < 64; i++) bytes[i] = 0;
        out[0] = {value};
    }}"""


def launch(source, **settings):
    return run(source, np.zeros(1, np.int32), 1, **settings)


@pytest.mark.parametrize(
    ("before", "value"),
    [
        ("// tightly packed, as __packed__ or #pragma pack would", "*(local int*)&bytes[one]"),
        ("int twice(int packed) { return 2 * packed; }", "*(local int*)&bytes[twice(one)]"),
        (f"#if 0\n{PACKED}\n#endif\n{PLAIN}", "((local Plain*)&bytes[1])->x"),
        (PACKED, "((local Loose*)&bytes[one])->x + *(local int*)&bytes[one]"),
        (PACKED + PLAIN, "((local Loose*)&bytes[one])->x + ((local Plain*)&bytes[one])->y[one]"),
        ("typedef int __attribute__((aligned(16))) Wide;", "*(local Wide*)bytes + *(local int*)&bytes[one]"),
    ],
)
def test_a_misaligned_cast_is_found_whatever_else_the_source_says(before, value):
    assert launch(kernel(before, value)).kinds == ["misaligned"]


@pytest.mark.parametrize(
    ("before", "value"),
    [
        (PACKED, "((local Loose*)&bytes[one])->y[one]"),
        (PACKED, "((local Loose*)&bytes[1])->x + ((local Loose*)&bytes[1])->y[one]"),
        (
            "#define P(a, b) a##b\nstruct __attribute__((P(pac, ked))) S { int x; };",
            "((local struct S*)&bytes[one])->x",
        ),
        ("struct S { int x __attribute__((packed)); };", "((local struct S*)&bytes[one])->x"),
        ("union __attribute__((packed)) U { int x; char c; };", "((local union U*)&bytes[one])->x"),
        ("typedef int __attribute__((aligned(1))) Any;", "*(local Any*)&bytes[one]"),
    ],
)
def test_a_packed_type_needs_no_alignment_from_source_or_from_a_binary(before, value):
    stored = read_binary(to_binary(build_source(kernel(before, value))))
    assert launch(LinkedProgram(stored.module, stored.digest)).kinds == []


@pytest.mark.parametrize(
    ("before", "kinds"),
    [
        ("typedef struct { short x; } S; // not packed", ["misaligned"]),
        ("typedef struct __attribute__((packed)) { short x; } S;", []),
    ],
)
def test_a_binary_of_the_first_release_gives_its_verdict(before, kinds):
    binary = to_binary(build_source(kernel(before, "((local S*)&bytes[one])->x")))
    head, body = binary[:12], zlib.decompress(binary[12:])
    body = body.replace(b', "alignment_restored": true', b"").replace(b", align 2", b", align 1")
    stored = read_binary(head + zlib.compress(body))
    assert launch(LinkedProgram(stored.module, stored.digest)).kinds == kinds


@pytest.mark.parametrize(
    ("options", "before"),
    [
        ("", ""),
        ("-w", ""),
        ("-Wno-everything", ""),
        ("", '#pragma clang diagnostic ignored "-Wdivision-by-zero"'),
    ],
)
@pytest.mark.parametrize(
    "value", ["1 / 0", "abs(7 % (2 - 2))", "one + 1L / 0", "\n\n\n\n1 / 0", "1 / 0\n+ one"]
)
def test_a_constant_division_by_zero_is_named_whatever_is_warned_of(options, before, value):
    text = launch(kernel(before, value), build_options=options).text
    assert "by zero" in text
    assert "overflow" not in text


def test_a_warning_that_speaks_of_zero_does_not_change_an_overflow():
    assert (
        "by zero"
        not in launch(kernel("", 'INT_MIN / -1 _Pragma("GCC warning \\"division by zero\\"")'))
        .findings[0]
        .message
    )
