"""The file and line that are shown for a call in a native host."""

import re
import subprocess

import pytest

from clscope._host.opencl.source_lines import source_line
from tests.support import needs

FILES = {
    "my include/first.h": "int api(int);\n\nstatic int first(void) {\n  return api(1) + 1;\n}\n",
    "second.h": "static int second(void) { return api(2) + 2; }\n",
    "host.c": '#include "first.h"\n#include "second.h"\nint main() { return first() + second() + api(3); }',
    "api.c": "int api(int n) { return n; }\n",
}


@needs("addr2line", "readelf", "objdump", "gcc", "clang-15")
@pytest.mark.parametrize(
    "compiler",
    [
        "gcc -g",
        "gcc -g -O2",
        "gcc -g -ffunction-sections -no-pie",
        "gcc -gdwarf-4",
        "gcc -g -gz",
        "clang-15 -g",
    ],
)
def test_a_call_in_a_header_is_at_the_headers_line(tmp_path, compiler):
    (tmp_path / "my include").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    subprocess.run([*compiler.split(), "-Imy include", "host.c", "api.c"], cwd=tmp_path, check=True)
    listing = subprocess.run(["objdump", "-d", "a.out"], cwd=tmp_path, capture_output=True, text=True).stdout
    calls = re.findall(r"(?m)^ *(\w+):.*(?:call|bl)\s.*<api>$", listing)
    found = [source_line(str(tmp_path / "a.out"), int(call, 16)) for call in calls]
    assert {(tmp_path / file, line) for file, line in found} == {
        (tmp_path / "my include/first.h", 4),
        (tmp_path / "second.h", 1),
        (tmp_path / "host.c", 3),
    }
