"""What the tests of batches share."""

import json
import os
import time
from pathlib import Path

from tests.support import cli

CLEAN = "kernel void k(global int *out) { out[get_global_id(0)] = 7; }\n"
RACY = "kernel void k(global int *out) { out[0] = get_global_id(0); }\n"
ENDLESS = "kernel void k(global int *out) { for (;;) {} }\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def by_case(text):
    lines = [json.loads(line) for line in text.splitlines()]
    assert len({line["case"] for line in lines}) == len(lines)
    return {line["case"]: line for line in lines}


def batch(*words, **options):
    """Return the finished process, and its lines by case."""
    done = cli("kernel", *words, **options)
    return done, by_case(done.stdout)


def statuses(lines):
    return {case: line["status"] for case, line in lines.items()}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def announcing_plugin(folder):
    """Return a plugin's source, and a function. It gives the processes in which kernel `hold` has begun.

    Such a launch waits for as long as the file `held` exists.
    """
    (folder / "held").touch()
    source = f"""
import os, pathlib, time
from clscope.plugins import Plugin

class Announce(Plugin):
    def launch_began(self, launch):
        if launch.kernel == "hold":
            pathlib.Path({str(folder)!r}, f"began {{os.getpid()}} {{os.getppid()}}").touch()
            while os.path.exists({str(folder / "held")!r}):
                time.sleep(0.02)
"""
    return source, lambda: [
        int(pid) for name in os.listdir(folder) if name.startswith("began") for pid in name.split()[1:]
    ]
