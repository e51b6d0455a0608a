import json
import os
import subprocess
import sys
import threading
import urllib.request

import numpy as np
import pytest

import clscope
from clscope._compiler.frontend.build import Translator, compile_source

SOURCE = """\
kernel void axpy(global float *y, global const float *x, float a) {
  int i = get_global_id(0);
  y[i] += a * x[i];
}
kernel void reverse(global int *v, local int *tile, int fenced) {
  int i = get_local_id(0);
  tile[i] = v[i];
  if (fenced) barrier(CLK_LOCAL_MEM_FENCE);
  v[i] = tile[get_local_size(0) - 1 - i];
}
typedef struct { char tag; double weight; } Item;
kernel void mixed(global double *out, Item item, float3 p, ulong big, global int *optional) {
  out[0] = item.tag + item.weight; out[1] = p.x + p.z; out[2] = big >> 60; out[3] = !optional;
  printf("%d\\n", item.tag);
}
kernel void grid(global int *v) { v[get_global_id(1) * 3 + get_global_id(0)] = get_global_id(1); }
kernel void endless(void) { for (;;) {} }
"""


@pytest.fixture(scope="module")
def program():
    return clscope.build(SOURCE, name="api.cl")


def floats(count=8):
    return np.arange(count, dtype=np.float32)


def test_the_public_names_all_resolve():
    assert all(getattr(clscope, name) for name in clscope.__all__)
    assert not hasattr(clscope, "Session")


def test_results_are_left_in_the_arrays(program, engine):
    result = program.launch("axpy", 8, None, y := floats(), floats(), 2, engine=engine)
    assert y.tolist() == [0, 3, 6, 9, 12, 15, 18, 21]
    assert (result.findings, result.finished, str(result)) == ((), True, "1 launch checked: no findings")


def test_a_finding_is_an_object_that_prints_as_its_report(program, capfd):
    (race,) = program.launch("reverse", 4, 4, np.arange(4, dtype=np.int32), clscope.Local(16), 0).findings
    assert (race.check, race.kind, race.kernel, race.count) == ("races", "read-write", "reverse", 4)
    assert [(at.file, at.line) for at in race.locations] == [("api.cl", 9), ("api.cl", 7)]
    assert "tile[i] = v[i];" in str(race)
    assert capfd.readouterr() == ("", "")


def test_structs_vectors_wide_integers_and_null_are_passed(program):
    item = np.array((3, 0.5), np.dtype([("tag", "i1"), ("weight", "f8")], align=True))
    result = program.launch("mixed", 1, 1, out := np.zeros(4), item, (1, 2, 4), 2**64 - 1, None)
    assert (out.tolist(), result.output) == ([3.5, 5, 15, 1], "3\n")


def test_a_launch_can_have_two_dimensions(program):
    program.launch("grid", (3, 2), (1, 2), v := np.zeros((2, 3), np.int32))
    assert v.tolist() == [[0, 0, 0], [1, 1, 1]]


def test_views_of_one_array_are_one_buffer(program):
    whole = floats(9)
    (race,) = program.launch("axpy", 8, 8, whole[:8], whole[1:], 1).findings
    assert "`y` and `x` overlap in one buffer" in str(race)


def test_an_uninitialised_array_must_be_written_before_it_is_read(program):
    (finding,) = program.launch("axpy", 8, 8, clscope.Uninitialized(floats()), floats(), 1).findings
    assert finding.kind == "undefined-store"


def test_a_read_only_array_is_a_read_only_buffer(program):
    y = floats()
    y.flags.writeable = False
    assert [f.kind for f in program.launch("axpy", 8, 8, y, floats(), 1).findings] == ["read-only"]


def test_the_checks_can_be_chosen(program):
    assert program.launch("axpy", 9, 1, floats(), floats(9), 1).findings
    assert not program.launch("axpy", 9, 1, floats(), floats(9), 1, check="races").findings


def test_a_launch_that_passes_its_time_limit_is_not_finished(program):
    result = program.launch("endless", 1, 1, timeout=0.05)
    assert (result.finished, [finding.check for finding in result.findings]) == (False, ["timeout"])


def test_threads_can_launch_one_program_at_once(program):
    arrays = [floats(4096) for _ in range(4)]
    threads = [
        threading.Thread(target=program.launch, args=("axpy", 4096, 64, y, floats(4096), n))
        for n, y in enumerate(arrays)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [y[4095] for y in arrays] == [4095, 8190, 12285, 16380]


def test_a_result_is_saved_as_a_report(program, tmp_path):
    program.launch("axpy", 9, 1, floats(9), floats(), 1).save(tmp_path / "r.json")
    assert json.loads((tmp_path / "r.json").read_text())["findings"][0]["kind"] == "out-of-bounds"


def test_a_file_is_built_with_its_options(tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global int *v) { *v = N; }")
    program = clscope.build(tmp_path / "k.cl", "-DN=5")
    program.launch("k", 1, 1, v := np.zeros(1, np.int32))
    assert (program.kernels, v[0]) == (("k",), 5)


def test_source_that_does_not_compile_raises_its_log():
    with pytest.raises(clscope.BuildError, match=r"k\.cl:1:19: error: use of undeclared identifier"):
        clscope.build("kernel void k() { x; }", name="k.cl")


@pytest.mark.parametrize(
    ("arguments", "error", "complaint"),
    [
        (("axpi", 8, 8), ValueError, "there is no kernel `axpi`"),
        (("axpy", 8, 3, floats(), floats(), 1), ValueError, "does not divide"),
        (("axpy", (8, 1), 8, floats(), floats(), 1), ValueError, "same number of dimensions"),
        (("axpy", 8, 8, floats()), TypeError, r"axpy\(y, x, a\) takes 3 arguments, not 1"),
        (("axpy", 8, 8, np.zeros(8), floats(), 1), TypeError, "argument 0 .* is float64, not float32"),
        (("axpy", 8, 8, [0.0] * 8, floats(), 1), TypeError, "needs a NumPy array"),
        (("axpy", 4, 4, floats()[::2], floats(), 1), ValueError, "must be contiguous"),
        (("axpy", 8, 8, floats(), floats(), "1"), TypeError, "argument 2 .* is not of that type"),
        (("reverse", 4, 4, np.zeros(4, np.int32), 16, 1), TypeError, r"needs clscope\.Local"),
        (("reverse", 4, 4, np.zeros(4, np.int32), clscope.Local(16), 1.5), TypeError, "is not of that type"),
        (("reverse", 4, 4, np.zeros(4, np.int32), clscope.Local(16), 2**31), ValueError, "out of bounds"),
    ],
)
def test_a_wrong_argument_is_named(program, arguments, error, complaint):
    with pytest.raises(error, match=complaint):
        program.launch(*arguments)


def test_the_debugger_can_be_opened_on_a_launch():
    script = (
        "import clscope, numpy; v = numpy.zeros(1, 'int32'); "
        "clscope.build('kernel void k(global int *v) { *v = 7; }').launch('k', 1, 1, v, debug=True); print(v)"
    )
    environment = {**os.environ, "CLSCOPE_DEBUG_ADDRESS": "127.0.0.1:0"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, **pipes) as process:
        try:
            address = process.stderr.readline().removeprefix("clscope: the debugger is at ").strip()
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(address + "views", timeout=60) as views:
                assert any(b'"k"' in line for line in views)
            direct.open(address + "command", b'["detach"]', timeout=60).close()
            assert process.communicate(timeout=60)[0] == "[7]\n"
        finally:
            process.kill()


def test_sizes_and_checks_may_be_sequences():
    program = clscope.build("kernel void k(global int *v) { v[0] = N; v[1] = 0; }", "-DN=3")
    values = np.zeros(1, np.int32)
    result = program.launch("k", np.array([2, 1]), np.array([1, 1]), values, check=["mem", "type"])
    assert ([finding.check for finding in result.findings], values[0]) == (["mem"], 3)


def test_spirv_may_be_given_as_bytes():
    code = compile_source("kernel void k(global int *v) { *v = 1; }", via_spirv=Translator()).units[0].code
    assert clscope.build(code).kernels == ("k",)


def test_what_would_be_misread_is_a_type_error(program):
    values = np.zeros(4, np.int32)
    with pytest.raises(TypeError, match=r"not 4\.5"):
        program.launch("grid", 4.5, None, values)
    with pytest.raises(TypeError, match="argument 1"):
        program.launch("reverse", 4, 4, values, clscope.Local(16.0), 1)
    with pytest.raises(TypeError, match="the array is bool"):
        program.launch("grid", 1, 1, values.astype(bool))
    with pytest.raises(TypeError, match="to build the file, pass Path"):
        clscope.build(__file__)
