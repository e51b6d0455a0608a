"""What kernels print."""

import numpy as np
import pytest

from clscope._engines.compiled import printing
from tests.support import ROUTES, run

RIGHT = {
    '"%d %i %u %o %#x %X", -5, 6, -1, 8, 255, 255': "-5 6 4294967295 10 0xff FF",
    '"[%5d] [%-5d] [%05d] [%+d] [% d] [%.3d]", 1, 2, 3, 4, 5, 6': "[    1] [2    ] [00003] [+4] [ 5] [006]",
    '"%hhd %hhu %hd %hu", 200, -1, 40000, -1': "-56 255 -25536 65535",
    '"%ld %lu %lx", LONG_MIN, ULONG_MAX, 1L << 40': "-9223372036854775808 18446744073709551615 10000000000",
    '"%f %.2e %G %a %#.0f", 0.1f, 12345.678, 1e-10, 1.0f, 2.0f': "0.100000 1.23e+04 1E-10 0x1p+0 2.",
    '"%f %F %f %g", INFINITY, -INFINITY, NAN, (half)0.5f': "inf -INF nan 0.5",
    '"%c%3c %s [%-6.2s] 100%%", 65, 66, "text", "text"': "A  B text [te    ] 100%",
    '"%v4hld", (int4)(1, -2, 3, 4)': "1,-2,3,4",
    '"%#v2hhx %v3hu", (uchar2)(250, 1), (ushort3)(1, 2, 65535)': "0xfa,0x1 1,2,65535",
    '"%5.1v2hlf %v2lg %v2hg", (float2)(1, 2), (double2)0.5, (half2)1': "  1.0,  2.0 0.5,0.5 1,1",
    '"%s", get_global_id(0) ? "odd" : "even"': "even",
    '"naïve %d", 1, 2': "naïve 1",
}
WRONG = {
    '"%d %d", 1': "1 %d(no argument)",
    '"%f", 1': "%f(given int)",
    '"%v4hld", (int2)1': "%v4hld(given int2)",
    '"%s", 7': "%s(given int)",
    '"%99999999999d", 7': "%99999999999d(wider than 1048576)",
}


@pytest.mark.parametrize("table", [RIGHT, WRONG], ids=["right", "wrong"])
def test_each_specifier_prints_as_in_c_or_says_why_it_cannot(table, engine):
    calls = "".join(f'printf({arguments}); printf("\\n");\n' for arguments in table)
    source = f"#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nkernel void k() {{\n{calls}}}"
    assert run(source, engine=engine).output.splitlines() == list(table.values())


FORMATS = {
    '"%d %u %c %hhx %5.2f %lf %s %p 100%%", 1, 2u, 65, (uchar)1, 1.0f, 1.0, "a", (global int *)0': None,
    '"%lu %zu", 1ul, get_global_id(0)': None,
    '"%v2hhd %v3hx %v4hlf %v2lf", (char2)1, (short3)1, (float4)1, (double2)1': None,
    '"%d", 1, 2': None,
    '"%d %d", 1': "pass one for each conversion",
    '"%4u", get_global_id(0)': "write `%4lu`",
    '"%lld", 1l': "write `%ld`",
    '"%ld", 1': "write `%d`",
    '"%.1d", 1.0f': "write `%.1f`",
    '"%v4u", (uint4)1': "write `%v4hlu`",
    '"%f", (float2)1': "write `%v2hlf`",
    '"%v2hlf", (double2)1': "write `%v2lf`",
    '"%s", 7': "write `%d`",
    '"%x", (global int *)0': "write `%p`",
    '"%*d", 2, 1': "write the width as a number",
    '"100%"': "write `%%` for a percent sign",
}


@pytest.mark.parametrize("settings", ROUTES, ids=str)
def test_a_format_that_does_not_fit_is_a_finding_that_says_what_to_write(settings):
    calls = "".join(f"printf({arguments});\n" for arguments in FORMATS)
    ran = run(f'kernel void k(int never) {{\n{calls}if (never) printf("%d"); }}', 0, **settings)
    assert [each.notes[-1].partition(", ")[2] for each in ran.findings] == list(
        filter(None, FORMATS.values())
    )
    assert set(ran.kinds) == {"printf-format"}


def test_work_items_print_in_order_and_printf_returns_zero(engine):
    source = 'kernel void k(global int *x) { int i = get_global_id(0); x[i] = printf("%d ", x[i]); }'
    x = np.arange(1, 7, dtype=np.int32)
    assert run(source, x, size=6, local=2, engine=engine).output == "1 2 3 4 5 6 "
    assert not x.any()


def test_a_string_in_a_constant_buffer_is_read_no_further_than_the_buffer(engine):
    source = 'kernel void k(constant char *text) { printf("%s %s", text + 1, text + 4); }'
    text = np.frombuffer(b"abc\0de", np.int8)
    assert run(source, text, engine=engine).output == "bc %s(a string with no end)"


def test_text_past_the_limit_is_dropped_with_a_notice(engine):
    ran = run('kernel void k() { for (int i = 0; i < 9999; i++) printf("%1048576d", i); }', engine=engine)
    assert len(ran.output) == printing.MOST_TEXT
    assert "more than 64 MiB was printed" in ran.text


def test_a_stopped_launch_shows_only_its_first_calls(monkeypatch):
    monkeypatch.setattr(printing, "MOST_CALLS_IF_STOPPED", 3)
    ran = run('kernel void k() { for (int i = 0; i < 9; i++) printf("%d", i); for (;;); }', timeout=1)
    assert ran.output == "012"
    assert "only the first 3 calls of printf" in ran.text


def test_many_formats_and_strings_are_told_apart():
    source = """kernel void k(constant char *text) {
        int i = get_global_id(0);
        printf(text + 8 * i, text + 8 * i + 2);
    }"""
    formats = [f"%s{number:04} " for number in range(6000)]
    text = np.frombuffer("".join(f"{each}\0" for each in formats).encode(), np.int8)
    assert run(source, text, size=len(formats), local=100).output == "".join(2 * each[2:] for each in formats)


def test_groups_that_take_turns_still_print_in_order():
    source = """kernel void k(global int *turn) {
        for (int i = 0; i < 3; i++) printf("%d%c ", (int)get_group_id(0), 'a' + i + atomic_or(turn, 0));
    }"""
    output = run(source, np.zeros(1, np.int32), size=4, local=1).output
    assert output.split() == [f"{group}{letter}" for group in range(4) for letter in "abc"]
