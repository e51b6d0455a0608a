import codecs
import json

import pytest

import clscope
from tests.support import cli

SOURCE = '#include "step.h"\nkernel void k(global int *a) {\n\t/* é */ a[N] = STEP;\n}\n'


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my headers").mkdir()
    (tmp_path / "my headers" / "step.h").write_text("#define STEP 41\n")
    (tmp_path / "k.cl").write_text(SOURCE, encoding="utf-8")
    return tmp_path


def test_the_output_needs_no_headers_or_macros(folder):
    done = cli(
        "harden", "k.cl", "-DN=7", "-I", "my headers", "-o", "out.cl", "--json", "out.json", cwd=folder
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    comment, _, code = (folder / "out.cl").read_text().partition("*/")
    assert "a, 7, 41);" in code
    description = json.loads((folder / "out.json").read_text())
    assert description == json.loads(comment.partition("\n")[2])
    assert description["kernels"]["k"]["arguments"][1]["size_of"] == 0


def test_a_file_saved_on_windows_gives_the_same_output(folder):
    words = ("harden", "k.cl", "--reporting", "--build-options", '-DN=7 -I "my headers"')
    clean = cli(*words, cwd=folder).stdout
    (folder / "k.cl").write_bytes(codecs.BOM_UTF8 + SOURCE.rstrip().replace("\n", "\r\n").encode())
    assert '"line": 3' in clean
    assert cli(*words, cwd=folder).stdout == clean


def test_the_devices_extensions_decide_the_ifdefs():
    source = "#ifdef cl_khr_fp64\nkernel void wide(void) {}\n#else\nkernel void narrow(void) {}\n#endif\n"
    assert "void wide" in cli("harden", "-", input=source).stdout
    assert "void narrow" in cli("harden", "-", "--disable=cl_khr_fp64", input=source).stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["none.cl"], "none.cl: No such file"),
        (["k.cl"], "'step.h' file not found"),
        (["k.cl", "--disable=cl_what"], "`cl_what` cannot be disabled"),
        (["k.cl", "-DN=1", "-Imy headers", "-o", "no/out.cl"], "cannot write no/out.cl"),
        (["k.cl", "-DN=1", "-Imy headers", "-o", "./k.cl"], "./k.cl is the input"),
    ],
)
def test_unusable_input_is_status_2_with_no_output(words, message, folder):
    done = cli("harden", *words, cwd=folder)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_header_that_an_option_includes_is_hardened_with_the_program(tmp_path):
    header = "#ifndef cl_khr_fp64\nint third(global int *p) { return p[2]; }\n#endif\n"
    (tmp_path / "first.h").write_text(header)
    source = "kernel void k(global int *a) { a[0] = third(a); }"
    done = cli("harden", "-include", "first.h", "--disable=cl_khr_fp64", "-", input=source, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert "static int third(global int *p, _cls_bounds" in done.stdout


def test_source_with_no_kernel_gets_a_warning():
    assert cli("harden", "-", input="").stderr == "clscope: warning: the source has no kernel\n"


def test_python_takes_a_path_and_the_extensions_as_the_driver_lists_them(tmp_path):
    (tmp_path / "k.cl").write_text("#ifdef cl_khr_fp64\nkernel void k(global int *c) { *c = 1; }\n#endif\n")
    hardened = clscope.harden(tmp_path / "k.cl", extensions="cl_khr_fp16 cl_khr_fp64")
    assert hardened.description["kernels"]["k"]["arguments"][0]["name"] == "c"
    with pytest.raises(TypeError, match="a pointer needs a buffer"):
        hardened.arguments("k", 32)
    with pytest.raises(clscope.BuildError, match="only OpenCL C can be hardened"):
        clscope.harden(b"\x03\x02\x23\x07" + bytes(40))
