"""C expressions over a work-item's variables, and the classes of values across a group."""

import numpy as np
import pytest

from clscope._base.errors import UserError
from clscope._debugger.expressions.evaluate import evaluate
from clscope._debugger.expressions.show import fetch, spread
from tests.debugger.replaying import replay, value

SOURCE = """
    typedef struct { int id; float2 at; union { uint bits; float real; }; } Body;
    constant short TABLE[3] = {5, 6, 7};
    kernel void k(global float4 *points, uint count) {
      int x = get_local_id(0), y = get_local_id(1), unset, odd;
      int flat = y * 4 + x;
      uchar small = 250;
      float4 p = points[flat];
      Body body;
      body.id = -flat;
      body.real = 1.0f;
      Body *self = &body;
      global float4 *mine = points + flat;
      int grid[2][2] = {{1, 2}, {3, 4}};
      bool big = flat > TABLE[x / 4];
      if (x & 1) odd = 1;
    }
"""
# C expressions whose values the device itself works out, to be compared.
ARITHMETIC = [
    "-7 / 2", "-7 % 2", "7u - 8", "small + small",
    "(uchar)(small + 10)", "1 << 33", "-8 >> 1", "0x80000000 >> 4",
    "~flat & 0xff", "flat > 3 && x != 2", "!flat || y", "flat ? 10 / flat : -1",
    "2 + 3 * 4 - 1", "count - 9 < 0", "(int)(p.y * 1.5f)", "1 | 2 ^ 3 & 4",
    "sizeof(float3) + sizeof body", "'a' + 010", "min(x, y) + abs(-x)", "mine - points",
    "(long)-1 * 3000000000", "(char)200", "flat == 6 == 1", "grid[1][x & 1] << 2",
]  # fmt: skip


def at_the_end(source, *more):
    launch = replay(source, np.arange(32, dtype=np.float32), np.uint32(8), *more, size=(4, 2), local=(4, 2))
    launch.resume(single_item=False)
    launch.choose_item(6)
    return launch


@pytest.fixture(scope="module")
def launch():
    return at_the_end(SOURCE)


def test_arithmetic_agrees_with_the_device():
    stores = "".join(f"if (flat == 6) out[{n}] = {text};" for n, text in enumerate(ARITHMETIC))
    source = SOURCE.replace("uint count", "uint count, global long *out").replace(
        "if (x & 1)", stores + "if (0)"
    )
    launch = at_the_end(source, out := np.zeros(len(ARITHMETIC), np.int64))
    assert {text: int(value(launch, text)) for text in ARITHMETIC} == dict(
        zip(ARITHMETIC, out.tolist(), strict=True)
    )


@pytest.mark.parametrize(
    ("text", "shown"),
    {
        "p": "(24.0, 25.0, 26.0, 27.0)",
        "p.wx": "(27.0, 24.0)",
        "p.hi.s1 + points[1].y": "32.0",
        "p.odd * 2": "(50.0, 54.0)",
        "body": "{.id = -6, .at = undefined, .bits = 1065353216, .real = 1.0}",
        "self->id": "-6",
        "&self->at": "&body.at",
        "mine": "&points[6]",
        "*(mine + 1)": "(28.0, 29.0, 30.0, 31.0)",
        "mine[2]": "out of bounds",
        "((int *)points)[0]": "0",
        "grid": "{{1, 2}, {3, 4}}",
        "TABLE[2]": "7",
        "big": "true",
        "unset + 1": "undefined",
        "x == 1 && unset": "0",
        "1 / (x - 2)": "undefined",
        "get_global_id(0) + 10 * get_global_id(1)": "12",
        "get_local_size(2) + get_work_dim()": "3",
    }.items(),
)
def test_a_value_is_shown_as_c_would_write_it(launch, text, shown):
    assert value(launch, text) == shown


@pytest.mark.parametrize(
    ("text", "kind", "detail"),
    [
        ("count", "uniform", ""),
        ("points", "uniform", ""),
        ("flat", "affine", "0 … 7, +1 per x, +4 per y"),
        ("mine", "affine", "+1 per x, +4 per y"),
        ("x * y", "divergent", "0 … 3, 4 distinct"),
        ("odd", "divergent", "1 … 1, 4 undefined"),
        ("p", "divergent", "8 distinct"),
    ],
)
def test_a_value_is_classed_across_the_group(launch, text, kind, detail):
    scope = launch.scope(np.arange(8))
    assert spread(fetch(evaluate(text, scope), scope), scope) == (kind, detail)


@pytest.mark.parametrize(
    ("text", "message"),
    {
        "nobody": "no variable `nobody`",
        "x = 1": "cannot assign",
        "x +": "Expected a value",
        "self.id": "write `->`",
        "p.q": "no member `q`",
        "x[0]": "not a pointer",
        "body + 1": "needs a number",
        "p.x % 2": "needs integers",
        "exit(1)": "cannot be called",
        "99999999999999999999": "not a number",
        "1.2.3": "not a number",
        "(" * 200 + "1" + ")" * 200: "nested too deeply",
        "1+" * 600 + "1": "at most 1000 characters",
    }.items(),
    ids=lambda text: text[:20],
)
def test_a_wrong_expression_is_refused_with_the_reason(launch, text, message):
    with pytest.raises(UserError, match=message):
        value(launch, text)
