import io
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from clscope._base.errors import UserError
from clscope._base.settings import Settings
from clscope._session.session import Session
from clscope._tools.launchfile.running import run_file

SCALE = "kernel void scale(global int *v, int by) { v[get_global_id(0)] *= by; }\n"
LAUNCH = "k.cl\nscale\n4 1 1\n2 1 1\n<size=16 range=10:-2:4 dump>\n<size=4> 3\n"
TRIPLED = "\nArgument 'v': 16 bytes\n  v[0] = 30\n  v[1] = 24\n  v[2] = 18\n  v[3] = 12\n\n"


@pytest.fixture
def launch(tmp_path):
    """Run a launch file's text, and return the standard output and the standard error."""

    def launch(text, source=SCALE, **keywords):
        (tmp_path / "k.cl").write_text(source)
        (tmp_path / "k.sim").write_bytes(text.encode() if isinstance(text, str) else text)
        session = Session(Settings(engine="interpreter", quiet=True, timeout=2), said := io.StringIO())
        run_file(str(tmp_path / "k.sim"), session.device, output := io.BytesIO(), **keywords)
        session.close()
        assert not session.reporter.summary().errors
        return output.getvalue().decode(), said.getvalue()

    return launch


def test_the_dump_has_oclgrinds_layout(launch):
    assert launch(LAUNCH) == (TRIPLED, "")


def test_all_global_memory_can_be_dumped(launch):
    output, _ = launch(LAUNCH.replace(" dump", ""), dump_memory=True)
    assert output.startswith("\nGlobal Memory:\n\n   1000000000000: 1E 00 00 00\n   1000000000004: 18 00")


@pytest.mark.parametrize(
    ("type", "line", "values"),
    [
        ("global uchar", "<size=2 hex dump> ff 0x0a", "0xff 0x0a"),
        ("global char", "<size=2 dump> -128 127", "-128 127"),
        ("global uint", "<size=4 dump> -1", "4294967295"),
        ("global ulong", "<size=8 dump> 18446744073709551615", "18446744073709551615"),
        ("global float", "<size=12 dump> 0.1 1234567 1e-7", "0.1 1.23457e+06 1e-07"),
        ("global float2", "<size=8 dump>\n inf # one lane\n -2", "inf -2"),
        ("constant double", "<size=16 range=0.5:0.25:0.75 dump>", "0.5 0.75"),
        ("global struct Pair", "<size=8 uint fill=1 dump>", "1 1"),
        ("global void", "<size=3 fill=9 dump>", "9 9 9"),
        ("global int", "<size=8 noinit dump>", "0 0"),
        ("global int", "<size=0 fill=1 dump>", ""),
        ("global int", "<null>", ""),
        ("local int", "<size=64>", ""),
    ],
)
def test_an_argument_is_read_as_its_header_says(launch, type, line, values):
    source = f"struct Pair {{ int a, b; }};\nkernel void k({type} *p) {{}}"
    output, said = launch(f"k.cl k 1 1 1 1 1 1\n{line}\n", source)
    assert (re.findall(r"= (\S+)", output), said) == (values.split(), "")


@pytest.mark.parametrize(
    ("old", "new", "line", "complaint"),
    [
        ("k.cl", "missing.cl", 1, "`missing.cl` is neither beside this file nor in the working directory"),
        ("scale", "scal", 2, "there is no kernel `scal`; the program has scale"),
        ("4 1 1\n2 1 1", "4\n2", 5, "all six sizes are needed"),
        ("2 1 1", "3 1 1", 4, "does not divide the global size"),
        ("4 1 1\n2 1 1", "2048 1 1\n2048 1 1", 4, "--max-wgsize changes it"),
        ("4 1 1", "4 1000000 1000000", 4, "work-items, and the limit is"),
        ("size=16", "size=15", 5, "15 is no multiple of 4"),
        ("size=16", "size=99999999999", 5, "--global-mem-size changes it"),
        ("size=16", "size=20", 5, "gives 4 values, but the size holds 5"),
        ("dump>", "dmup>", 5, "`dmup` is neither a type nor one of"),
        ("dump>", "fill=0>", 5, "`fill` and `range` exclude each other"),
        ("dump>", "dump", 6, "no closing `>`"),
        ("> 3", "> 0x3", 6, "add `hex` to the header"),
        ("> 3", "> 3,5", 6, "`3,5` is not a value of type `int`"),
        ("> 3", "> 4294967296", 6, "does not fit in `int`"),
        ("> 3", ">", 6, "4 bytes need 1 value of type `int`, not 0"),
        ("> 3", "> 3\n<size=4> 1", 7, "takes 2 arguments, and this is one more"),
        ("<size=4> 3\n", "", 5, r"argument 1 (`by`): the file ends"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(launch, old, new, line, complaint):
    with pytest.raises(UserError, match=rf"k\.sim:{line}: .*{re.escape(complaint)}"):
        launch(LAUNCH.replace(old, new))


def test_values_past_the_last_argument_draw_a_warning(launch):
    output, said = launch(LAUNCH + "4 5\n")
    assert output == TRIPLED
    assert "k.sim:7: the last argument is complete, so `4` and the rest are ignored" in said


def test_a_kernels_own_local_memory_counts_towards_the_limit(launch):
    source = "kernel void k(local int *given) { local int own[12096]; own[0] = given[0] = 1; }"
    assert launch("k.cl k 1 1 1 1 1 1 <size=768>", source) == ("", "")
    with pytest.raises(UserError, match="needs 49,156 bytes of local memory, and the limit is 49,152"):
        launch("k.cl k 1 1 1 1 1 1 <size=772>", source)


def test_utf_16_is_refused_by_name(launch):
    with pytest.raises(UserError, match="UTF-16"):
        launch(LAUNCH.encode("utf-16"))


SOURCE = (
    "kernel void k(global int *a, constant float *b, local char *c, float4 d, global ulong *e) { *a = *b; }"
)
SOUND = (
    "k.cl k 2 1 1 1 1 1 <size=8 range=0:1:1 dump> <size=8 dump> 1.5 -2 <size=4> <size=16 fill=0.5> "
    "<size=16 hex ro dump> ff 0x10"
)
PIECES = re.findall(r"\w+|\W", SOUND)
ODD = [
    *"<>=:#-.\n\0é٣",
    "1e999",
    "1e39",
    "nan",
    "-inf",
    "9" * 30,
    "9" * 5000,
    "null",
    "noinit",
    "half",
    "char",
]
EDITS = st.tuples(st.integers(0, len(PIECES) - 1), st.sampled_from([*PIECES, *ODD, ""]), st.booleans())


@settings(max_examples=1000, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(edits=st.lists(EDITS, min_size=1, max_size=3))
def test_a_damaged_file_runs_or_is_refused_with_its_line(launch, edits):
    pieces = list(PIECES)
    for at, piece, keep in edits:
        pieces[at] = piece + pieces[at] * keep
    try:
        launch("".join(pieces), SOURCE)
    except UserError as error:
        assert re.match(r".*k\.sim:\d+: \S", str(error))
        assert len(str(error)) < 500
