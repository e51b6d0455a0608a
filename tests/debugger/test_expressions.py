"""C expressions over a work-item's variables, and the classes of values across a group."""

import numpy as np
import pytest

from clscope._base.errors import UserError
from clscope._debugger.expressions.evaluate import evaluate
from clscope._debugger.expressions.show import fetch, spread
from clscope._debugger.value_tree import Branch, branches_of
from tests.debugger.replaying import ints, line, replay, value
from tests.support import build, needs

SOURCE = """
    typedef struct { int id; float2 at; union { uint bits; float real; }; } Body;
    typedef float real;
    typedef enum { RED, GREEN = 5, BLUE = -2 } Colour;
    #define WIDTH (2 + 2)
    #define AT(row, column) ((row) * WIDTH + (column))
    #define JOINED(a, b) a ## b
    #define STAGE 1
    #undef STAGE
    #define STAGE 2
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
      Colour colour = x == 2 ? BLUE : RED, unnamed = 3;
      real weight = 1;
      int hist[512] = {0};
      hist[300] = flat;
      local float tile[32][32];
      tile[16][flat] = 5;
      if (x & 1) odd = 1;
    }
    #undef STAGE
    #define STAGE 3
"""
# C expressions whose values the device itself works out, to be compared.
ARITHMETIC = [
    "-7 / 2", "-7 % 2", "7u - 8", "small + small",
    "(uchar)(small + 10)", "1 << 33", "-8 >> 1", "0x80000000 >> 4",
    "~flat & 0xff", "flat > 3 && x != 2", "!flat || y", "flat ? 10 / flat : -1",
    "2 + 3 * 4 - 1", "count - 9 < 0", "(int)(p.y * 1.5f)", "1 | 2 ^ 3 & 4",
    "sizeof(float3) + sizeof body", "'a' + 010", "min(x, y) + abs(-x)", "mine - points",
    "(long)-1 * 3000000000", "(char)200", "flat == 6 == 1", "grid[1][x & 1] << 2",
    r"'\n' + '\0' + '\''", r"'\xff' + '\101'", "(int)(0x1.8p3f)", "((int4)(1, (int2)(x, y), 4)).z",
    "AT(y, x + 1)", "AT(AT(1, 1), WIDTH)", "JOINED(fl, at)", "STAGE", "GREEN + BLUE", "colour + 0",
    "(int)((real)7 / 2 * 2)", "INT_MAX", "(int)(M_PI_F * 100)", "isnan(NAN) + isinf(INFINITY)", "x - -y",
    "abs(-x) - 3 > 0",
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
        "points[unset]": "undefined",
        "&grid[unset][1]": "undefined",
        "points[unset].x + 1": "undefined",
        "sqrt(2)": "1.4142135623730951",
        "fmax(1, 2) / 4": "0.5",
        "(float4)(p.xy, 0, 1).wx": "(1.0, 24.0)",
        "(float2)(3)": "(3.0, 3.0)",
        "colour": "BLUE",
        "unnamed": "3",
        "hist": "{0 <300 times>, 6, 0 <211 times>}",
        "tile": "{undefined <16 times>, {5.0 <8 times>, undefined <24 times>}, undefined <15 times>}",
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
        ("hist", "divergent", "8 distinct"),
        ("tile", "uniform", ""),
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
        "--x": "`--` would change a value",
        "x++": "would change a value",
        "x <<= 1": "would change a value",
        "'ab'": "not one character",
        "(int4)(1, 2)": "cannot be made from 2 values",
        "AT(1)": "takes 2 arguments",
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


def test_a_macro_can_come_from_the_build_options():
    launch = replay(build("kernel void k() {\n int x = SIDE;\n}", build_options="-DSIDE=12"))
    assert value(launch, "SIDE * SIDE") == "144"


def test_every_element_of_a_long_array_can_be_opened(launch):
    def leaves(branch):
        inner = branches_of(branch, launch.scope(), 0)
        assert len(inner) <= 128
        return [name for each in inner for name in (leaves(each) if each.indices else [each.expression])]

    assert leaves(Branch("hist", "hist")) == [f"hist[{n}]" for n in range(512)]
    assert leaves(Branch("", "(global float *)points + 2")) == [
        f"((global float *)points + 2)[{n}]" for n in range(30)
    ]


RETURNS = """
    typedef struct { int lo, hi; } Range;
    typedef enum { OPEN, SHUT } State;
    Range span(int g) {
      Range r;
      r.lo = g;
      r.hi = g + 3;
      return r;
    }
    kernel void k(global int *out) {
      State state = SHUT;
      Range a = span(get_global_id(0) + 1);
      out[0] = a.lo + a.hi + state;
    }
"""


@pytest.mark.parametrize("via_spirv", [False, pytest.param(True, marks=needs("clang-15", "llvm-spirv-15"))])
def test_a_struct_that_is_returned_and_the_parameters_exist_up_to_the_return(via_spirv):
    launch = replay(build(RETURNS, via_spirv=via_spirv), ints(1))
    launch.step("into", single_item=False)
    assert value(launch, "state") == "SHUT"
    seen = []
    for _ in range(3):
        launch.step("into", single_item=False)
        seen.append((line(launch), value(launch, "g"), value(launch, "r")))
    assert seen == [
        (5, "1", "undefined"),
        (6, "1", "{.lo = 1, .hi = undefined}"),
        (7, "1", "{.lo = 1, .hi = 4}"),
    ]
    assert launch.scope().parameters() == ["g"]
