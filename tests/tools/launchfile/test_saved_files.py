"""Files as people really save them give the clean file's results."""

import json

import pytest

from tests.support import cli

FILES = {
    "k.cl": (
        "// note\nkernel void k(global int *v)\n{\n  int i = get_global_id(0);\n  v[i + 1] = i;\n"
        "  v[0] = i; // note\n  v[5] = 1 / i; // clscope: ignore[arith, mem]\n}\n"
    ),
    "k.sim": "# note\nk.cl\nk\n4 1 1\n4 1 1\n  <size=16 fill=0 dump> # note\n",
    "quiet.toml": 'format = 1 # note\n[[suppress]]\n  check = "races"\n  source = "k.cl:6"\n',
}
WAYS = {
    "clean": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "tabs": lambda text: text.replace("  ", "\t").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "non-ascii comments": lambda text: text.replace("note", "größe 大小 \u2028").encode(),
    "latin-1 comments": lambda text: text.replace("note", "größe").encode("latin-1"),
}


@pytest.mark.parametrize("way", WAYS)
def test_the_findings_the_silencing_and_the_dump_are_the_same(way, tmp_path):
    folder = tmp_path / "my kernels (é)"
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_bytes(WAYS[way](text))
    report = folder / "the report.json"
    done = cli("kernel", "--suppressions", folder / "quiet.toml", "--report", report, folder / "k.sim")
    found = json.loads(report.read_text())
    assert [(f["kind"], f["locations"][0]["line"]) for f in found["findings"]] == [("out-of-bounds", 5)]
    assert {f["locations"][0]["line"] for f in found["silenced"]} == {6, 7}
    assert done.stdout == "\nArgument 'v': 16 bytes\n  v[0] = 3\n  v[1] = 0\n  v[2] = 1\n  v[3] = 2\n\n"
    indent = "    " if way == "tabs" else "  "
    assert f"   5 | {indent}v[i + 1] = i;\n     | {indent}^^^^^^^^ written by local id (3)\n" in done.stderr


def test_a_program_whose_name_has_spaces_fills_its_line(tmp_path):
    (tmp_path / "my kernel.cl").write_text("kernel void k(global int *v) { *v = 7; }")
    (tmp_path / "k.sim").write_text("my kernel.cl # the program\nk 1 1 1 1 1 1 <size=4 noinit dump>")
    assert "v[0] = 7" in cli("kernel", tmp_path / "k.sim").stdout
