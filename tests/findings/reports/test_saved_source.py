"""`--save-source`: the places in findings are files that hold the quoted lines."""

import json
from pathlib import Path

import pytest

from clscope._base.errors import UserError
from clscope._base.settings import Settings
from clscope._device.saved_sources import save_sources
from clscope._findings.reports.reporter import Reporter
from tests.host.opencl.binding import NO_EVENTS, Scene, cl
from tests.host.opencl.hosting import hosted


def host():
    s = Scene()
    for text in (
        "void put(global int *v) {\n  v[9] = 1;\n}\nkernel void k(global int *v) { put(v); }",
        "// generated\r\n#line 40\r\nkernel void k(global int *v) {\r\n  v[8] = 2;\r\n}",
    ):
        program = s.source(text)
        cl.BuildProgram(program, 0, None, None, None, None)
        kernel = cl.CreateKernel(program, b"k")
        cl.SetKernelArg(kernel, 0, 8, [s.buffer(8)])
        cl.EnqueueTask(s.queue, kernel, *NO_EVENTS)
    cl.Finish(s.queue)


def test_each_place_opens_at_the_line_that_is_quoted(tmp_path):
    ran = hosted(host, options=["--save-source", tmp_path / "my sources"])
    places = [finding["locations"][0] for finding in ran.findings]
    assert [at["line"] for at in places] == [2, 41]
    for at in places:
        assert Path(at["file"]).read_text().splitlines()[at["line"] - 1] == at["source"]
        assert f"--> {at['file']}:{at['line']}" in ran.text
    assert "<source>" not in ran.text + json.dumps(ran.findings)


def test_a_suppression_still_names_the_source(tmp_path):
    (tmp_path / "known.toml").write_text('format = 1\n[[suppress]]\nsource = "<source>:2"\n')
    ran = hosted(host, options=["--save-source", tmp_path, "--suppressions", tmp_path / "known.toml"])
    assert [finding["locations"][0]["line"] for finding in ran.findings] == [41]


def test_a_name_from_a_line_directive_cannot_leave_the_folder(tmp_path):
    save_sources(str(tmp_path / "saved"), "ab12", {"../../k.cl": "one", "/no/such.h": "two", "..": "three"})
    saved = [path.relative_to(tmp_path).as_posix() for path in sorted(tmp_path.rglob("*.*"))]
    assert saved == ["saved/ab12/k.cl", "saved/ab12/no_such.h", "saved/ab12/source.cl"]


def test_a_folder_that_cannot_be_made_is_refused_at_the_start(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="--save-source cannot make the folder"):
        Reporter(Settings(save_source=str(tmp_path / "file" / "below")))
