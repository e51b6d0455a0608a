import numpy as np
import pytest
from hypothesis import given, settings, strategies

from clscope._compiler.frontend.includes import included_names
from clscope._compiler.frontend.options import Option, join_options, split_options
from tests.support import run


@pytest.mark.parametrize(("option", "value"), [(r"-DX='\n'", 10), (r"-DX='\\'", 92), ('-DX="1 + 2"', 3)])
def test_a_macro_has_the_value_that_pocl_gives_it(option, value):
    out = np.zeros(1, np.int32)
    run("kernel void k(global int *out) { *out = X; }", out, build_options=option)
    assert out[0] == value


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (r"-I C:\new\table  -w", [("-I", r"C:\new\table"), ("-w", None)]),
        (r'-Imy\ folder -include "a b.h"', [("-I", "my folder"), ("-include", "a b.h")]),
        (r"-DS=\"a\tb\"", [("-D", r'S="a\tb"')]),
        ("-D -w\n-cl-nv-verbose", [("-D", "-w"), ("-cl-nv-verbose", None)]),
    ],
)
def test_options_are_split_into_flags_and_values(text, options):
    assert split_options(text) == options


@settings(derandomize=True)
@given(strategies.lists(strategies.text("a \n\"'\\\xa0", max_size=6), max_size=3))
def test_joined_options_split_as_they_were(values):
    options = [Option("-D", value) for value in values]
    assert split_options(join_options(options)) == options


def test_includes_are_found_however_the_file_is_saved():
    source = b'\xef\xbb\xbf#include "a.h"\r\n # /* b */ include <b/c.h>\r#include \\\r\n "d.h"'
    assert included_names(source) == [b"a.h", b"b/c.h", b"d.h"]
