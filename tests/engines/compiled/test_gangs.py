"""Gangs: what they can run, what they leave to the scalar code, and that nobody can tell the difference."""

import platform
import threading
from functools import cache
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np
import pytest

from clscope._base.settings import ALL
from clscope._device.launch import BufferArgument, Control, EngineOptions, Launch, Range
from clscope._device.memory import Allocation
from clscope._engines.compiled import code, jit, linking, versions
from clscope._engines.compiled.gangs.emit import emit_for_gangs
from clscope._engines.compiled.gangs.shape import shape_for
from clscope._engines.compiled.variant import variant_for
from tests.engines.compiled.gangs import outcomes
from tests.engines.compiled.launching import buffer_of, contents, engine_with, launch
from tests.support import build

SOURCE = Path(__file__).with_name("gang_kernels.cl").read_text()
NAMES = [line[7 : line.index(")")] for line in SOURCE.splitlines() if line.startswith("KERNEL(")]
OPTIONS, GROUPS = EngineOptions(ALL), 5


@cache
def correct_program():
    return build(SOURCE, build_options="-cl-std=CL3.0")


def correct_launch(name, local):
    noise = np.random.default_rng(3).integers(1 << 32, size=4 * local * GROUPS)
    buffers = buffer_of(noise * 0, np.uint32), buffer_of(noise, np.uint32)
    return Launch(
        correct_program(), name, Range(1, (local * GROUPS, 1, 1), (local, 1, 1)), buffers, sub_group_size=16
    )


def compared(source, *arguments, local=16, groups=GROUPS, options=OPTIONS):
    """Return the kinds of fault, and how many groups ran as gangs, if all is as with the scalar code."""
    made = Launch(build(source), "k", Range(1, (local * groups, 1, 1), (local, 1, 1)), arguments)
    scalar, with_gangs, in_gangs = outcomes(made, options)
    assert with_gangs == scalar
    return {fault.kind for fault in scalar.run.faults}, in_gangs


@pytest.mark.parametrize(("width", "local"), [(4, 12), (16, 44)])
@pytest.mark.parametrize("name", NAMES)
def test_a_correct_kernel_runs_wholly_as_gangs_with_the_same_results(name, width, local):
    scalar, with_gangs, in_gangs = outcomes(correct_launch(name, local), OPTIONS, width)
    assert (with_gangs, scalar.run.faults, in_gangs) == (scalar, (), GROUPS)


def plainer_processors():
    """Return the processors whose code this one can run, each with its features."""
    plainest = ("x86-64" if platform.machine() == "x86_64" else "generic", "")
    has_avx2 = {"+avx2", "+fma"} <= set(linking.processor()[-1].split(","))
    return [plainest, ("haswell", "+avx2,+fma")] if has_avx2 else [plainest]


@pytest.mark.parametrize(("cpu", "features"), plainer_processors())
@pytest.mark.parametrize(
    "name", ["rows_of_every_width", "private_lanes_of_every_size", "maths", "early_returns"]
)
def test_gangs_need_no_recent_instructions(monkeypatch, name, cpu, features):
    llvm.initialize_all_targets()
    target = llvm.Target.from_default_triple()
    machine = target.create_target_machine(cpu, features, opt=2, reloc="pic", codemodel="small")
    monkeypatch.setattr(jit, "_machine", lambda optimise: machine)
    monkeypatch.setattr(versions, "processor", lambda: ("", cpu, features))
    scalar, with_gangs, in_gangs = outcomes(correct_launch(name, 20), OPTIONS)
    assert (with_gangs, in_gangs) == (scalar, GROUPS)


@pytest.mark.parametrize("name", ["rows_of_every_width", "private_lanes_of_every_size", "maths"])
def test_gang_code_compiles_for_aarch64(monkeypatch, name):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("aarch64-linux-gnu").create_target_machine(
        opt=2, reloc="pic", codemodel="small"
    )
    monkeypatch.setattr(jit, "_machine", lambda optimise: machine)
    made, kernel = correct_launch(name, 64), correct_program().kernel(name)
    text, _ = emit_for_gangs(kernel, variant_for(made, OPTIONS), shape_for(kernel, 64, 32, "+neon"))
    compiled = jit.compile_text(text, optimise=True)
    assert (compiled.image[18], "abandon_group" in compiled.imports) == (
        0xB7,
        True,
    )  # ELF's number for AArch64


# Each goes wrong for one work-item of the last group, after the group has written to both buffers.
MISTAKES = {
    "v[i + (i == 70) * 99] += 1;": "out-of-bounds",
    "tile[me + (i == 70) * 16] = 1;": "out-of-bounds",
    "own[(i == 70) * 2] = 1;": "out-of-bounds",
    "*(global int*)((global char*)(v + i) + (i == 70)) += 0;": "misaligned",
    "tile[me] = 1; v[i] = i == 70 ? tile[me - 1] : 0;": "read-write",
    "tile[me - (i == 70)] = i;": "write-write",
    "v[i] = tile[0] + tile[me]; if (i == 70) tile[0] = 5;": "read-write",
    "tile[0] = 1; if (i == 70) tile[0] = 2;": "write-write",
    "if (i == 70) tile[0] = 2; tile[0] = 1;": "write-write",
    "if (i == 70) tile[0] = 1, v[i] = tile[0]; tile[0] = 1;": "read-write",
    "tile[me] = 1; v[i] = tile[me]; if (i >= 70 && me) tile[me - 1] = 1;": "read-write",
    "fresh[1] = 1; if (i == 70) fresh[1] = 2;": "write-write",
    "if (i == 70) fresh[1] = 2; fresh[1] = 1;": "write-write",
    "fresh[1] = 1; if (i % 4) fresh[1] = 1; if (i == 70) v[i] = fresh[1];": "read-write",
    "if (i == 70) v[3] = 7;": "write-write",
    "if (i == 70) v[i] = v[2];": "read-write",
    "if (i == 70) fresh[2 * i - 2] = -1;": "write-write",
    "if (i != 70) barrier(CLK_LOCAL_MEM_FENCE);": "barrier-missed",
    "barrier(i == 70 ? 0 : CLK_LOCAL_MEM_FENCE);": "barrier-flags",
    "for (int k = 0; k < 2; k++) if (k == (i == 70)) barrier(CLK_LOCAL_MEM_FENCE);": "barrier-iteration",
    "v[i] = 5 / (i - 70);": "divide-by-zero",
    "v[i] = v[(i == 70 ? INT_MAX : 0) * 2 & 0 | i];": "deciding-overflow",
    "int unset; if (i != 70) unset = 1; if (unset) v[i] = 1;": "undefined-branch",
    "own[0] = 1; v[i] = own[i == 70];": "undefined-store",
    "v[i] = fresh[2 * i + (i == 70)];": "undefined-store",
    "local int part[16]; if (i != 70) part[me] = 1; v[i] = part[me];": "undefined-store",
    "int* p; { int gone[1] = {1}; p = gone; } if (i == 70) v[i] = *p;": "dead-pointer",
}


@pytest.mark.parametrize(("mistake", "kind"), MISTAKES.items())
def test_a_group_with_a_fault_is_undone_and_the_others_stay_gangs(mistake, kind):
    source = f"""
        kernel void k(global int* v, global int* fresh, global int* total) {{
          local int tile[16];
          int i = get_global_id(0), me = get_local_id(0), own[2];
          v[i] += 3; v[i] *= 2; fresh[2 * i] = i; tile[me] = me; atomic_inc(total);
          barrier(CLK_LOCAL_MEM_FENCE);
          {mistake}
        }}"""
    fresh = BufferArgument(Allocation(640, track_definedness=True), 0, 640)
    kinds, in_gangs = compared(source, buffer_of(range(80)), fresh, buffer_of([0]))
    assert (kind in kinds, in_gangs) == (True, GROUPS - 1)


@pytest.mark.parametrize("place", ["tile[0]", "v[0]"])
def test_stores_of_one_value_are_still_reported_to_those_who_ask(place):
    source = f"kernel void k(global int* v) {{ local int tile[1]; {place} = 4; }}"
    options = EngineOptions(ALL | {"uniform-writes"})
    assert compared(source, buffer_of([0]), options=options) == ({"same-value"}, 0)


def test_a_race_with_an_earlier_group_names_the_same_readers_as_the_scalar_code():
    source = """
        kernel void k(global int* v, global int* out) {
          int i = get_global_id(0);
          out[i] = v[i + 1] + v[i + 2] + v[i + 3] + v[i + 4] + v[i / 8];
          if (i == 70) v[6] = v[7] = v[17] = v[18] = v[19] = v[50] = 1;
        }"""
    assert compared(source, buffer_of([0] * 90), buffer_of([0] * 80)) == ({"read-write"}, GROUPS - 1)


@pytest.mark.parametrize("before", [1, 2])
def test_shorts_are_read_rightly_from_an_array_that_starts_at_any_address(before):
    source = f"""
        constant uchar first[{before}] = {{1}}, second[9] = {{1, 2, 3, 4, 5, 6, 7, 8, 9}};
        kernel void k(global int* v) {{
          int i = get_global_id(0);
          v[i] = first[i % {before}] + ((constant ushort*)second)[i % 4];
        }}"""
    kinds, in_gangs = compared(source, buffer_of([0] * 80))
    assert (kinds, before == 1 or in_gangs == GROUPS) == (set(), True)


def test_local_memory_is_still_watched_after_more_barriers_than_a_cell_can_count():
    source = """
        kernel void k(global int* out) {
          local int tile[4];
          int me = get_local_id(0), rounds = 70000;
          for (int k = 0; k <= rounds; k++) {
            tile[k == rounds && get_group_id(0) ? 0 : (me + k) % 4] = me;
            barrier(CLK_LOCAL_MEM_FENCE);
          }
          out[get_global_id(0)] = tile[me];
        }"""
    assert compared(source, buffer_of([0] * 8), local=4, groups=2) == ({"write-write"}, 1)


def test_a_group_that_overfills_its_undo_log_is_left_to_the_scalar_code():
    source = """
        kernel void k(global volatile int* v) {
          for (int k = 0; k < (get_group_id(0) ? 150000 : 10); k++) v[get_global_id(0)] = k;
        }"""
    assert compared(source, buffer_of([0] * 32), groups=2) == (set(), 1)


@pytest.mark.parametrize(
    "statement",
    [
        "v[i] = atomic_inc(w);",
        "atomic_add(w, 1); v[i] = w[1];",
        "v[i] = work_group_reduce_add(i);",
        'if (i == 70) printf("%d\\n", i); else if (i % 16 == 0) printf("first\\n");',
    ],
)
def test_what_gangs_cannot_do_is_done_by_the_scalar_code(statement):
    source = f"kernel void k(global int* v, global int* w) {{ int i = get_global_id(0); {statement} }}"
    made = Launch(
        build(source, build_options="-cl-std=CL3.0"),
        "k",
        Range(1, (80, 1, 1), (16, 1, 1)),
        (buffer_of([0] * 80), buffer_of([0, 0])),
    )
    scalar, with_gangs, in_gangs = outcomes(made, OPTIONS)
    assert (with_gangs, in_gangs) == (scalar, 0)


@pytest.mark.parametrize(("size", "in_gangs"), [(7, GROUPS), (255, 0)])
def test_a_short_kernel_does_not_wait_for_vast_code_for_gangs(size, in_gangs):
    source = f"""
        typedef struct {{ char bytes[{size}]; }} Record;
        kernel void k(global Record* records) {{
          int i = get_global_id(0);
          Record record = records[i];
          record.bytes[i % {size}] = 1;
          records[i] = record;
        }}"""
    assert compared(source, buffer_of([0] * 20 * size)) == (set(), in_gangs)


@pytest.fixture
def gangs_at_once(monkeypatch, tmp_path):
    """Each kernel gets code for gangs before its first launch, and its scalar code is never optimised."""
    monkeypatch.setenv("CLSCOPE_CACHE_DIR", str(tmp_path))
    prepare = code.CompiledKernel.prepare_to_run_for
    monkeypatch.setattr(
        code.CompiledKernel,
        "prepare_to_run_for",
        lambda self, _, made: self._gang_code or prepare(self, 1e9, made),
    )


@pytest.mark.parametrize(("endless", "kinds"), [(16, []), (21, ["divide-by-zero"])])
def test_a_launch_that_is_stopped_has_run_all_before_its_endless_work_item(gangs_at_once, endless, kinds):
    program = build("""
        kernel void k(global uint* v) {
          uint i = get_global_id(0), x = v[i];
          while (x) x = x * 3 | 1;
          v[i] = 9 + 0 / (i - 18);
        }""")
    engine, values, control = engine_with(), buffer_of([0] * endless + [1] * (32 - endless)), Control()
    launch(
        engine, program, buffer_of([0] * 16), size=16, local=16
    )  # so that compiling takes none of the time
    threading.Timer(0.8, setattr, (control.stop, "value", 1)).start()
    run = engine.run(Launch(program, "k", Range(1, (32, 1, 1), (16, 1, 1)), (values,)), control)
    first, *_ = run.stopped
    line = list(program.kernel("k").instructions())[first.site].at.line
    assert (first.work_item, line, [fault.kind for fault in run.faults]) == ((endless, 0, 0), 3, kinds)
    assert contents(values)[:endless] == [9] * endless


def test_code_for_gangs_is_kept_on_disk(gangs_at_once, monkeypatch):
    program, values = build("kernel void k(global int* v) { v[get_global_id(0)] += 1; }"), buffer_of([0] * 32)
    launch(engine_with(), program, values, size=32, local=16)
    monkeypatch.setattr(jit, "compile_text", None)
    launch(engine_with(), program, values, size=32, local=8)
    assert contents(values) == [2] * 32
