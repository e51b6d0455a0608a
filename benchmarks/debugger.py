"""Times the debugger's page on a million work-items whose only race is in the last group.

    python benchmarks/debugger.py

Each time runs from a key press in Chromium to the frame that shows its result. The plain run is the same
launch with every check and every core, in a process that has run it before. Processor time is that of
clscope and of the page's main thread together.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import numpy as np
import psutil
from playwright.sync_api import Error, Page, sync_playwright

import clscope

Sample = tuple[float, float]  # milliseconds elapsed, and of processor time

ITEMS, GROUP, REPEATS, STEPS = 1 << 20, 256, 5, 10
WAITS = [0, 1000]  # milliseconds from the page's first frame to Continue
SOURCE = """\
kernel void reduce(global uint *sums, global const uint *in) {
  local uint part[256];
  uint me = get_local_id(0);
  part[me] = in[get_global_id(0)];
  for (uint gap = 128; gap > 0; gap /= 2) {
    if (gap != 2 || get_group_id(0) + 1 < get_num_groups(0))
      barrier(CLK_LOCAL_MEM_FENCE);
    if (me < gap)
      part[me] += part[me + gap];
  }
  if (me == 0)
    sums[get_group_id(0)] = part[0];
}
"""
LAUNCH = f"""\
reduce.cl reduce {ITEMS} 1 1 {GROUP} 1 1
<size={4 * ITEMS // GROUP} fill=0>
<size={4 * ITEMS} fill=1>
"""
PRESS = """async (key) => {
  const began = performance.now();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  do await new Promise(requestAnimationFrame); while (document.body.ariaBusy === "true");
  await new Promise(setTimeout);
  return performance.now() - began;
}"""


def plain_run() -> list[Sample]:
    program, samples = clscope.build(SOURCE), []
    for _ in range(REPEATS):
        sums, values = np.zeros(ITEMS // GROUP, np.uint32), np.ones(ITEMS, np.uint32)
        began, used = time.perf_counter(), time.process_time()
        assert program.launch("reduce", ITEMS, GROUP, sums, values).findings
        samples.append((1000 * (time.perf_counter() - began), 1000 * (time.process_time() - used)))
    return samples


def session(page: Page, folder: str, wait: int) -> dict[str, list[Sample]]:
    command = [sys.executable, "-m", "clscope", "kernel", "--debug-address", "127.0.0.1:0", "reduce.sim"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        tools, server = page.context.new_cdp_session(page), psutil.Process(process.pid)

        def used() -> float:
            metrics = {
                each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]
            }
            return float(1000 * (metrics["TaskDuration"] + sum(server.cpu_times()[:2])))

        def press(key: str) -> Sample:
            before = used()
            return page.evaluate(PRESS, key), used() - before

        try:
            assert process.stderr
            page.goto(process.stderr.readline().split()[-1])
            tools.send("Performance.enable", {"timeDomain": "threadTicks"})
            page.wait_for_selector(".line[aria-current]")
            page.wait_for_timeout(wait)
            samples = {f"Continue after {wait} ms": [press("c")]}
            page.wait_for_selector("#stop.finding")
            for name, key in (("Step back", "b"), ("Step into", "s")):
                samples[name] = [press(key) for _ in range(STEPS)]
            return samples
        except Error:
            print(f"clscope's status is {process.poll()}, and the page says:", page.inner_text("body")[:600])
            raise
        finally:
            process.kill()


def main() -> None:
    results: dict[str, list[Sample]] = defaultdict(list, {"Plain checked run": plain_run()})
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        Path(folder, "reduce.cl").write_text(SOURCE)
        Path(folder, "reduce.sim").write_text(LAUNCH)
        quiet = ["--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        for wait in WAITS * REPEATS:
            with browser.new_page() as page:
                for name, samples in session(page, folder, wait).items():
                    results[name] += samples
    print(f"{'median, in ms':<24}{'elapsed':>10}{'processor':>12}")
    for name, samples in results.items():
        elapsed, processor = map(median, zip(*samples, strict=True))
        print(f"{name:<24}{elapsed:10.0f}{processor:12.0f}")


if __name__ == "__main__":
    main()
