"""Replaying a folder that is laid out as the Intercept Layer's own captures are."""

import io
import json
import struct

import pytest

from clscope._base.errors import UserError
from clscope._base.settings import Settings, parse_checks
from clscope._session.session import Session
from clscope._tools.launchfile.running import run_file

SOURCE = b"""kernel void add(global float *to, global const float *from, float step, global int *unused) {
    to[get_global_id(0)] = from[get_global_id(0) + SHIFT] + step;
}\n\0"""
TO, FROM = "Enqueue_0007_Kernel_add_Arg_0_Buffer_0002.bin", "Enqueue_0007_Kernel_add_Arg_1_Buffer_0005.bin"
MANIFEST = {"format": 1, "device": "Big GPU", "units": [], "memory": {}}


def floats(*values):
    return struct.pack(f"<{len(values)}f", *values)


FILES = {
    "kernel.cl": SOURCE,
    "DeviceBinary0.bin": b"a vendor's own",
    "kernelName.txt": b"add",
    "buildOptions.txt": b"-DSHIFT=0 -cl-kernel-arg-info -cl-nv-verbose\n",
    "worksizes.txt": b"2 \n0 \n1 \n",
    "Argument0.bin": struct.pack("<Q", 0x5500),
    "Argument1.bin": struct.pack("<Q", 0x6600),
    "Argument2.bin": floats(0.5),
    "Argument3.bin": bytes(8),
    f"Pre/{TO}": floats(9, 9, 9, 9),
    f"Pre/{FROM}": floats(1, 2, 3, 4),
    f"Post/{TO}": floats(9, 2.5, 3.5, 9),
}


@pytest.fixture
def replay(tmp_path):
    """Return a function that changes or, for None, removes files, and gives the output and the findings."""

    def run(changes):
        for name, content in (FILES | changes).items():
            if content is not None:
                (tmp_path / name).parent.mkdir(exist_ok=True)
                (tmp_path / name).write_bytes(content)
        session, output = Session(Settings(parse_checks("all")), io.StringIO()), io.BytesIO()
        run_file(str(tmp_path), session.device, output)
        return output.getvalue().decode(), [finding.check for finding in session.reporter.summary().findings]

    return run


def test_results_are_compared_where_the_capture_has_them(replay):
    assert replay({}) == (
        "Argument 'to': 16 bytes, the same as on the captured device\n"
        "Argument 'from': not compared, as the capture has no result for it\n",
        [],
    )


def test_text_files_may_be_saved_as_on_windows(replay):
    texts = {
        name: b"\xef\xbb\xbf" + FILES[name].replace(b"\n", b"\r\n")
        for name in FILES
        if name.endswith((".txt", ".cl"))
    }
    assert replay(texts) == replay({})


def test_a_difference_is_shown_in_the_arguments_type(replay):
    output, _ = replay({f"Post/{TO}": floats(9, 2.5, 3.25, 9), "capture.json": json.dumps(MANIFEST).encode()})
    assert output.splitlines()[0] == (
        "Argument 'to': 1 of 4 float values differs; value 2 is 3.5 here and 3.25 on Big GPU; "
        "the largest difference is 0.25, among values up to 9"
    )


def test_arguments_that_were_one_buffer_stay_one(replay):
    aliased = {f"Pre/{FROM}": None, f"Pre/{FROM.replace('0005', '0002')}": floats(9, 9, 9, 9)}
    assert replay(aliased | {"buildOptions.txt": b"-DSHIFT=1"})[1] == ["races"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"capture.json": json.dumps(MANIFEST | {"format": 2}).encode()},
            "has format 2, and this clscope reads",
        ),
        ({"capture.json": b'{"format": 1'}, "capture.json: the manifest is damaged"),
        ({"capture.json": b'{"format": 1}'}, "the manifest has no 'device'"),
        ({"capture.json": json.dumps(MANIFEST | {"memory": {"0": []}}).encode()}, "the manifest is damaged"),
        ({"worksizes.txt": b"2 x 0"}, "worksizes.txt: this should hold 3 or 6 or 9 whole numbers"),
        ({"worksizes.txt": b"4\n3\n0\n"}, "does not divide"),
        ({"worksizes.txt": b"0\n0\n0\n"}, "at least 1"),
        ({"kernelName.txt": b"sub"}, "there is no kernel `sub`"),
        ({"kernelName.txt": "add".encode("utf-16")}, "UTF-16"),
        ({"Argument2.bin": None}, "Argument2.bin: No such file"),
        ({"Argument2.bin": bytes(8)}, "`float` has 4 bytes, not 8"),
        ({f"Pre/{FROM}": None}, r"nothing here holds argument 1 \(`from`\)"),
        ({f"Post/{TO}": bytes(4)}, "not the size of the same argument in Pre"),
        ({"SVM_Arg_Offset_1.txt": b"16"}, "points outside this buffer"),
        ({"kernel.cl": None}, "only the captured device can run this binary"),
    ],
)
def test_a_damaged_capture_is_refused_by_file(replay, changes, message):
    with pytest.raises(UserError, match=message):
        replay(changes)
