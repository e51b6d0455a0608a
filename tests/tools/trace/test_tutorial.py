"""Follows the tutorial of docs/tracing.md: each `sh` block must print the `text` block after it."""

import json
import os
import re
import shutil
import subprocess
import sys

from tests.support import ROOT

STEP = re.compile(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


def test_the_tutorial_finds_and_mends_five_faults(home, dump):
    shutil.copytree(ROOT / "examples/tracing", home / "examples/tracing")
    tutorial = (ROOT / "docs/tracing.md").read_text().partition("\n## Tutorial")[2].partition("\n## ")[0]
    environment = {**os.environ, "PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]}
    steps, printed = STEP.findall(tutorial), ""
    assert len(steps) == tutorial.count("```sh") > 5
    for commands, shown in steps:
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        printed = subprocess.run(
            commands, shell=True, env=environment, text=True, timeout=300, **streams
        ).stdout
        lines = iter(printed.splitlines())
        for expected in shown.splitlines():
            pattern = ".*".join(map(re.escape, expected.split("…")))
            assert any(re.fullmatch(pattern, line) for line in lines), f"{commands}{printed}lacks {expected}"

    assert "warning" not in printed
    picture = (home / "ripples.pgm").read_bytes()
    assert picture == (home / "kernel.pgm").read_bytes()
    assert len(set(picture)) > 100
    names = [record["name"] for record in json.loads((dump / "clintercept_trace.json").read_text())]
    assert names.count("ripples") == names.count("clEnqueueNDRangeKernel( ripples )") == 4
