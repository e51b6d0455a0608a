"""Timing, the Chrome trace and leak checking."""

import json
import re
from itertools import pairwise

from tests.tools.trace.conftest import HOSTS


def table(report, title):
    """Return a table's rows by name: calls, total, average, least and most."""
    lines = report.partition(title)[2].split("\n\n")[2].splitlines()
    assert lines[0].split(", ")[1:3] == [" Calls", "    Time (ns)"]
    rows = (line.rsplit(", ", 6) for line in lines[1:])
    return {name.strip(): [int(cell) for cell in cells if "%" not in cell] for name, *cells in rows}


def calls(report, title):
    return {name: row[0] for name, row in table(report, title).items()}


def records(dump, phase):
    return [each for each in json.loads((dump / "clintercept_trace.json").read_text()) if each["ph"] == phase]


def test_host_and_device_times_are_reported(usual, dump):
    traced = usual(HostPerformanceTiming=1, DevicePerformanceTiming=1, DevicePerformanceTimingHistogram=1)
    report = (dump / "clintercept_report.txt").read_text()
    assert report.startswith("Total Enqueues: 7\n")
    assert report in traced.log
    host = table(report, "Host Performance Timing Results:")
    assert list(host) == sorted(host)
    count, total, average, least, most = host["clEnqueueNDRangeKernel( scale )"]
    assert (count, total, average) == (2, least + most, total // 2)
    assert least > 0
    assert calls(report, f"Device Performance Timing Results for {traced.facts['DeviceName']} (") == {
        "clEnqueueReadBuffer": 2,
        "clEnqueueReadImage": 1,
        "clEnqueueWriteBuffer": 1,
        "mirror": 1,
        "scale": 2,
    }
    assert sum(map(int, re.findall(r" ns: +(\d+) :", report))) == 7
    assert not traced.lines("warning")


def test_device_rows_are_split_by_size_and_logged(usual):
    traced = usual(
        "-d",
        DevicePerformanceTimeKernelInfoTracking=1,
        DevicePerformanceTimeGWOTracking=1,
        DevicePerformanceTimeGWSTracking=1,
        DevicePerformanceTimeLWSTracking=1,
        DevicePerformanceTimeTransferTracking=1,
        DevicePerformanceTimeLogging=1,
        DevicePerformanceTimelineLogging=1,
    )
    rows = "\n".join(table(traced.log, "Device Performance Timing Results"))
    assert re.search(r"mirror SIMD\d+.* GWO\[ 0, 0 \] GWS\[ 4 x 2 \] LWS\[ NULL \]", rows)
    assert "clEnqueueReadBuffer( 32 bytes )\nclEnqueueReadBuffer( 4 bytes )" in rows
    intervals = re.search(r"Device Time for mirror .*\(enqueue 3\) = (.*)", traced.log)[1]
    stamps = re.search(r"Device Timeline for mirror .*\(enqueue 3\) = (.*)", traced.log)[1]
    queued, submit, start, end = map(int, re.findall(r"\d+", stamps))
    assert list(map(int, re.findall(r"\d+", intervals))) == [submit - queued, start - submit, end - start]


def test_timing_keeps_to_its_window(usual):
    traced = usual(
        "-h",
        "-d",
        HostPerformanceTimingMinEnqueue=4,
        HostPerformanceTimingMaxEnqueue=5,
        DevicePerformanceTimingMinEnqueue=2,
        DevicePerformanceTimingMaxEnqueue=3,
    )
    enqueues = {name: count for name, count in calls(traced.log, "Host Performance").items() if "Enq" in name}
    assert enqueues == {"clEnqueueReadBuffer( blocking )": 2}
    assert calls(traced.log, "Device Performance") == {"mirror": 1, "scale": 1}


def test_the_program_can_switch_timing_on_and_off(usual):
    traced = usual("-h", "-d", PerformanceTimingConditional=1)
    assert calls(traced.log, "Device Performance") == {"scale": 1}
    assert "clBuildProgram" not in calls(traced.log, "Host Performance")


def test_the_report_goes_where_and_when_it_is_told(usual, dump):
    traced = usual("-h", ReportInterval=3, ReportToFile=0)
    assert len(traced.lines("Total Enqueues")) == 3
    assert not dump.exists()
    assert "Total Enqueues" not in usual("-h", ReportToStderr=0).log


def test_the_chrome_trace_links_calls_to_commands(usual, dump):
    usual(ChromeCallLogging=1, ChromePerformanceTiming=1, ChromeFlowEvents=1)
    spans = {span["name"]: span for span in records(dump, "X") if span.get("args") == {"id": 3}}
    call, command = spans["clEnqueueNDRangeKernel( mirror )"], spans["mirror"]
    assert call["ts"] <= command["ts"]
    tracks = {m["tid"]: m["args"]["name"] for m in records(dump, "M") if m["name"] == "thread_name"}
    assert tracks[call["tid"]].startswith("Host Thread")
    assert tracks.get(command["tid"], command["tid"]).startswith("IOQ")
    for phase in "sf":
        assert sorted(flow["id"] for flow in records(dump, phase)) == list(range(7))


def test_the_chrome_trace_can_show_stages_by_kernel(usual, dump):
    usual("-cdt", ChromePerformanceTimingPerKernel=1, ChromePerformanceTimingInStages=1)
    stages = [span["name"] for span in records(dump, "X") if span["tid"] == "mirror"]
    assert stages == ["mirror (Queued)", "mirror (Submitted)", "mirror (Execution)"]


def test_commands_that_overlap_get_tracks_of_their_own(usual, dump):
    usual("-cds")
    spans = sorted((str(span["tid"]), span["ts"], span["dur"]) for span in records(dump, "X"))
    assert len(spans) == 7 * 3
    for (track, start, duration), (next_track, next_start, _) in pairwise(spans):
        assert track != next_track or round(start + duration, 3) <= next_start


def test_the_chrome_trace_is_whole_after_a_crash(odd, dump):
    odd("crashes", "-ccl")
    assert "clCreateKernel" in [span["name"] for span in records(dump, "X")]


def test_a_leak_is_named_with_the_line_that_made_it(usual):
    traced = usual(LeakChecking=1, extra="leaks")
    assert traced.lines("Possible leak") == ["Possible leak of type cl_mem!"]
    assert "No cl_event leaks detected." in traced.log
    leak = r"buffer 0x\w+ \(32 bytes\) lacks 1 release; clCreateBuffer made it at .*(usual\.\w+):(\d+)"
    ((file, line),) = re.findall(leak, traced.log)
    assert "numbers = " in (HOSTS / file).read_text().splitlines()[int(line) - 1]
