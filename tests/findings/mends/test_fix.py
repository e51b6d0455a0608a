"""`--fix`: a mend is shown only if it makes the launch clean, and its diff gives the right results."""

import json
import shutil
import subprocess
import textwrap

import numpy as np
import pytest

from clscope._findings.reports import as_html, as_json, as_sarif
from tests.findings.mends.kernels import BODIES, sources
from tests.host.opencl.binding import NO_EVENTS, Scene, cl
from tests.host.opencl.hosting import hosted
from tests.support import ROOT, cli, needs, run

BEYOND_IT = "rows of different lengths around a barrier"
HALO = sources("a halo that is read as it is loaded")[0]


def launch(source, **settings):
    out, numbers = np.zeros(32, np.int32), np.random.default_rng(3).integers(0, 50, 64, np.int32)
    return run(source, numbers, out, 27, size=32, local=16, **settings), out.tolist()


def mend_of(source, **settings):
    return launch(source, fix=True, **settings)[0].findings[0].mend


def with_fix(source, fix):
    """Apply a SARIF fix."""
    lines = source.split("\n")
    for each in reversed(fix["artifactChanges"][0]["replacements"]):
        region = each["deletedRegion"]
        lines[region["startLine"] - 1 : region["endLine"]] = [each["insertedContent"]["text"]]
    return "\n".join(lines)


@pytest.mark.parametrize("name", sorted(BODIES.keys() - {BEYOND_IT}))
def test_a_mended_kernel_is_clean_and_gives_its_twins_results(name):
    buggy, twin = sources(name)
    sarif = json.loads(as_sarif.render(launch(buggy, fix=True)[0].summary))
    ran, results = launch(with_fix(buggy, sarif["runs"][0]["results"][0]["fixes"][0]))
    assert (ran.findings, results) == ((), launch(twin)[1])


@needs("patch")
@pytest.mark.parametrize(
    ("case", "twin"),
    [
        ("async_tile_read_before_wait", "async_tile_read_after_wait"),
        ("helper_barrier_two_call_sites", "helper_barrier_one_call_site"),
        ("async_source_uses_global_id", None),
        ("async_writeback_never_waited", None),
        ("queue_shift_struct_copy", None),
        ("strided_loop_uneven_barrier_count", None),
        ("switch_on_item_role_with_barriers", None),
    ],
)
def test_patch_takes_what_the_command_prints(case, twin, tmp_path):
    folder = next((ROOT / "tests/corpus").rglob(f"{case}.sim")).parent
    for suffix in (".cl", ".sim"):
        shutil.copy(folder / f"{case}{suffix}", tmp_path)
    done = cli("kernel", "--fix", f"{case}.sim", cwd=tmp_path)
    assert (done.returncode, "tried on this input alone" in done.stderr) == (1, True)
    assert (tmp_path / f"{case}.cl").read_bytes() == (folder / f"{case}.cl").read_bytes()
    subprocess.run(["patch", "-p0", "--fuzz=0"], input=done.stderr, text=True, cwd=tmp_path, check=True)
    mended = cli("kernel", f"{case}.sim", cwd=tmp_path)
    assert mended.returncode == 0
    assert twin is None or mended.stdout == (folder / f"{twin}.out").read_text()


@pytest.mark.parametrize(
    ("orders", "scope", "added"),
    [
        (("relaxed", "relaxed"), "device", ["memory_order_release", "memory_order_acquire"]),
        (("release", "acquire"), "work_group", ["memory_scope_device"] * 2),
    ],
)
def test_a_hand_off_gets_the_weakest_order_and_scope_that_do(orders, scope, added):
    source = f"""kernel void k(global int *v, global atomic_int *a) {{
      if (get_global_id(0) == 0) {{
        v[0] = 7;
        atomic_store_explicit(a, 1, memory_order_{orders[0]}, memory_scope_{scope});
      }} else if (atomic_load_explicit(a, memory_order_{orders[1]}, memory_scope_{scope}))
        v[1] = v[0];
    }}"""
    arrays = np.zeros(2, np.int32), np.zeros(1, np.int32)
    ran = run(source, *arrays, size=2, local=1, build_options="-cl-std=CL3.0", fix=True)
    lines = [line for hunk in ran.findings[0].mend.hunks for line in hunk.lines if line[0] == "+"]
    assert all(word in line for word, line in zip(added, lines, strict=True))


@pytest.mark.parametrize(
    ("statement", "mended"),
    [
        ("v[i] = i ? 0 : v[i - 1 + i];", "(i - 1 + i >= 0 ? v[i - 1 + i] : 0)"),
        ("v[i + 1] = 1;", "if (i + 1 < n) {"),
        ("w[i + 1] = 1;", None),  # no argument gives its size
    ],
)
def test_an_index_is_guarded_only_by_a_size_that_the_kernel_is_given(statement, mended):
    source = f"""kernel void k(global int *v, global int *w, int n) {{
      int i = get_global_id(0) * 3;
      {statement}
    }}"""
    ran = run(source, np.zeros(4, np.int32), np.zeros(3, np.int32), 4, size=2, fix=True)
    assert mended in ran.text if mended else "no mend: " in ran.text


@pytest.mark.parametrize(
    "body",
    [
        "t[me] = id; out[id] = t[15 - me] / me;",  # a barrier would leave the other bug
        "if (me == 0) t[0] = 1; SYNC; t[0] = t[0] * 2; SYNC; out[id] = t[0];",  # it would only hide this one
        "out[id] = in[id]; out[id ^ 16] += 1;",
    ],
)
def test_no_diff_is_shown_unless_it_makes_the_launch_clean(body):
    ran, _ = launch(HALO.partition("local int t[32];")[0] + f"local int t[32];\n{body}\n}}", fix=True)
    assert "no mend: " in ran.text
    assert "@@" not in ran.text


def test_a_check_that_is_off_still_judges_a_change():
    source = HALO.partition("t[me + 1]")[0] + "if (me < 8) {\nt[me] = id;\nout[id] = t[7 - me];\n}\n}"
    assert mend_of(source, checks="races").description == "add a barrier; move the barrier out of its branch"


def test_a_silenced_finding_may_stay():
    source = HALO.replace("out[id] =", "out[32] = 0; // clscope: ignore[mem]\n    out[id] =")
    assert mend_of(source).description == "add a barrier"


def test_the_search_leaves_the_programs_results_alone():
    assert launch(HALO, fix=True)[1] == launch(HALO)[1]


def test_line_endings_and_a_byte_order_mark_do_not_change_the_diff():
    source = textwrap.dedent(sources("an early return before a reduction")[0]).replace("SYNC;", "SYNC; // é")
    assert mend_of("\ufeff" + source.replace("\n", "\r\n").rstrip()) == mend_of(source)


def test_a_mend_in_a_header_is_placed_there(tmp_path):
    buggy, _ = sources("a macro that fences the wrong space")
    helper, _, kernel = buggy.partition("kernel void")
    (header := tmp_path / "sums.h").write_text(helper)
    (hunk,) = mend_of(f'#include "sums.h"\nkernel void{kernel}', build_options=f"-I{tmp_path}").hunks
    assert (hunk.file, header.read_text()) == (str(header), helper)
    assert hunk.side("-") == helper.split("\n")[hunk.line - 1 :][: len(hunk.side("-"))]


def test_the_reports_hold_the_mend_as_text():
    summary = launch(HALO.replace("in[id + 2];", "in[id + 2]; // <b>"), fix=True)[0].summary
    (written,) = json.loads(as_json.render(summary))["findings"]
    assert as_json.from_json(written).mend == summary.findings[0].mend
    page = as_html.render(summary)
    assert '<p class="code added">+    barrier(CLK_LOCAL_MEM_FENCE);</p>' in page
    assert "<b>" not in page


def test_a_host_program_in_another_folder_gets_its_mend_at_the_lines_that_it_names(tmp_path):
    def host(folder):
        import os

        os.chdir(folder)
        s = Scene()
        text = '#include "size.h"\n#line 20 "sum.cl"\nkernel void k(global int *v) {\n  *v += SIZE;\n}'
        program = s.source(text)
        cl.BuildProgram(program, 0, None, None, None, None)
        kernel = cl.CreateKernel(program, b"k")
        cl.SetKernelArg(kernel, 0, 8, [s.buffer(bytes(4))])
        cl.EnqueueNDRangeKernel(s.queue, kernel, 1, None, [4], None, *NO_EVENTS)
        cl.Finish(s.queue)

    (tmp_path / "size.h").write_text("#define SIZE 2\n")
    (hunk,) = hosted(host, str(tmp_path), options=["--fix"]).findings[0]["mend"]["hunks"]
    assert hunk["file"] == "sum.cl"
    assert hunk["line"] + hunk["lines"].index("-  *v += SIZE;") == 21
    assert "+  atomic_add(v, SIZE);" in hunk["lines"]
