"""Ill-formed and awkward kernels. HOSTILE_SCALE=25 damages 2,000 kernels, and runs the switches 200 times."""

import os
import random
import re
import shutil
from collections import Counter

from tests.support import ROOT
from tests.tools.batch.batching import batch, write

SCALE = int(os.environ.get("HOSTILE_SCALE", 1))
TOKEN = re.compile(r"\d[\w.]*|\w+|<<=?|>>=?|[-+*/&|^<>=!]=|\+\+|--|&&|\|\||->|\S")
KINDRED = [
    "char uchar short int uint long ulong half float double bool void size_t float3 float4 int2 uchar16",
    "global local constant private const volatile restrict kernel static inline",
    "+ - * / % << >> & | ^ && || < > <= == != ,",
    "= += -= *= /= %= <<= |=",
    "if while switch",
    "break continue return",
    "0 1 2 3 -1 64 65536 0x7fffffff 0xffffffffffffffff 1e39f 0.5",
]
FAMILIES = {word: family.split() for family in KINDRED for word in family.split()}


def damaged(source, chance):
    """Drop, double or replace one token. Most replacements are of a like kind, so that many still compile."""
    source = re.sub(r"//.*", "", source)
    tokens = list(TOKEN.finditer(source))
    words = [token[0] for token in tokens]
    how = chance.choice(["drop", "double", "any", "kindred", "kindred", "kindred", "name"])
    if how == "kindred":
        token = chance.choice([token for token in tokens if token[0] in FAMILIES or token[0][0].isdigit()])
        new = chance.choice(FAMILIES.get(token[0], FAMILIES["0"]))
    elif how == "name":
        names = [token for token in tokens if token[0].isidentifier() and token[0] not in FAMILIES]
        token, new = chance.choice(names), chance.choice(names)[0]
    else:
        token = chance.choice(tokens)
        new = {"drop": "", "double": f"{token[0]} {token[0]}", "any": chance.choice(words)}[how]
    return f"{source[: token.start()]} {new} {source[token.end() :]}"


def write_damaged(folder, count):
    """Every fourth kernel is left without its launch file, and so gets generated arguments."""
    originals, chance = sorted((ROOT / "tests/corpus/cases").glob("*.sim")), random.Random(1)
    for number in range(count):
        original, place = chance.choice(originals), folder / f"{number:04}"
        write(place, {f"{original.stem}.cl": damaged(original.with_suffix(".cl").read_text(), chance)})
        if number % 4:
            shutil.copy(original, place)


def test_damaged_kernels_give_no_crash_and_the_same_lines_twice(tmp_path):
    write_damaged(tmp_path / "cases", 80 * SCALE)
    options = {"cwd": tmp_path, "env": {"CLSCOPE_CACHE_DIR": str(tmp_path / "cache")}, "timeout": 300 * SCALE}
    first, second = (batch("cases", "--timeout", 2, **options)[1] for _ in range(2))
    counts = Counter(line["status"] for line in first.values())
    assert counts.total() == 80 * SCALE
    assert [line for line in first.values() if line["status"] == "crash"] == []
    assert counts.keys() >= {"clean", "findings", "build-error"}
    for case, line in first.items():
        assert "Traceback" not in line["message"]
        if "timeout" not in (line["status"], second[case]["status"]):
            assert line == second[case]


def test_a_kernel_heavy_in_switch_gives_one_result_on_all_threads(tmp_path):
    arms = "\n".join(
        f"case {n}: switch (x >> {n % 7} & 3) {{ case 0: x += {n}; case 1: x ^= x << 5; break; "
        f"case 2: continue; default: x = x * {2 * n + 1} + 1; }} {'break;' * (n % 3 > 0)}"
        for n in range(48)
    )
    source = f"""
        kernel void k(global uint *out) {{
          uint x = get_global_id(0);
          for (uint turn = 0; turn < 64; turn++) switch ((x + turn) % 53) {{ {arms} default: x = ~x; }}
          out[get_global_id(0)] = x;
        }}"""
    launches = {f"{n}.sim": "k.cl k 8192 1 1 32 1 1 <size=32768 noinit dump>" for n in range(8 * SCALE)}
    write(tmp_path, {"k.cl": source, **launches})
    _, lines = batch(".", "--jobs", 1, "--threads", max(os.cpu_count(), 2), cwd=tmp_path, timeout=120 * SCALE)
    _, alone = batch("0.sim", "--jobs", 1, "--check", "none", cwd=tmp_path)
    assert len(lines) == 8 * SCALE
    assert {(line["status"], line["output_sha256"]) for line in lines.values()} == {
        ("clean", alone["0.sim"]["output_sha256"])
    }
