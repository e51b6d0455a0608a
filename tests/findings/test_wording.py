"""The full text of each kind of finding. `pytest --update-snapshots` rewrites the files in `snapshots/`."""

import sys
from pathlib import Path

import pytest

from clscope._device.faults import CHECK_OF_KIND
from tests.findings.kinds import CASES, ints
from tests.support import cli, run

SNAPSHOTS = Path(__file__).with_name("snapshots")
WITHOUT_AN_ENGINE = ("timeout", "image-alias", "printf-format", "buffer-size")


def launch(case, **settings):
    return run(
        case.source,
        ints(),
        *case.arguments(),
        size=case.size,
        local=case.local,
        checks=case.checks,
        build_options=case.build_options,
        sub_group_size=case.sub_group_size,
        timeout=0.1 if case.kind == "timeout" else None,
        **settings,
    )


def assert_snapshot(name, text, request):
    snapshot = SNAPSHOTS / f"{name}.txt"
    if request.config.getoption("--update-snapshots"):
        snapshot.write_text(text)
    assert text == snapshot.read_text()


def test_every_kind_has_a_case():
    assert {case.kind for case in CASES.values()} == {*CHECK_OF_KIND, *WITHOUT_AN_ENGINE}
    assert {path.stem for path in SNAPSHOTS.iterdir()} == {*CASES, "host"}


@pytest.mark.parametrize("name", CASES)
def test_a_finding_reads_as_its_snapshot(name, request):
    ran = launch(CASES[name])
    assert CASES[name].kind in ran.kinds + ran.hazards
    assert_snapshot(name, ran.text, request)


@pytest.mark.parametrize("name", CASES)
def test_the_interpreter_finds_the_same_kind(name):
    ran = launch(CASES[name], engine="interpreter")
    assert CASES[name].kind in ran.kinds + ran.hazards


def test_a_million_work_items_on_one_racy_line_make_one_finding():
    ran = run("kernel void k(global int *v) { v[0] += get_global_id(0); }", ints(), size=1 << 20, threads=2)
    (finding,) = ran.findings
    assert finding.count >= (1 << 20) - 1
    assert len(finding.occurrences) == 64


def test_an_array_that_is_never_cleared_is_one_finding_however_it_is_read(engine):
    source = """
        kernel void k(global int *v) {
          local int bins[4];
          int i = get_local_id(0);
          if (i < 2) atomic_inc(&bins[i]);
          v[i] = bins[i];
        }"""
    (finding,) = run(source, ints(), size=4, local=4, engine=engine).findings
    assert (finding.kind, finding.count) == ("undefined-store", 4)


def test_an_index_that_leaves_its_array_and_then_the_buffer_is_one_finding(engine):
    source = """
        typedef struct { int near[4]; int rest[4]; } Node;
        kernel void k(global Node *node) { node->near[get_global_id(0)] = 1; }"""
    assert run(source, ints(), size=8, engine=engine).kinds == ["array-index"]
    assert run(source, ints(), size=9, engine=engine).kinds == ["out-of-bounds"]


def test_each_occurrence_of_a_race_names_its_reader_first(engine):
    source = "kernel void k(global int *v) { int i = get_global_id(0); v[i] = v[(i + 1) % 4]; }"
    (finding,) = run(source, ints(), size=4, local=4, engine=engine).findings
    seen = {
        (reader[0], writer[0], element)
        for reader, writer, element in (each[:3] for each in finding.occurrences)
    }
    assert seen == {(0, 1, 1), (1, 2, 2), (2, 3, 3), (3, 0, 0)}


def test_findings_about_api_calls_read_as_their_snapshot(request):
    command = ["run", "--check", "all,api", sys.executable, "host_bugs.py"]
    done = cli(*command, cwd=SNAPSHOTS.parent, env={"PYOPENCL_NO_CACHE": "1"})
    assert_snapshot("host", done.stderr.rpartition("clscope: ")[0], request)
