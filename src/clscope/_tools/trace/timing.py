"""Host and device timing, for the report, the log and the Chrome trace.

The layer reads the clock on either side of the real call, so tracing is no part of a host time. It also
holds each command's event, and sends the four time stamps once the command has finished.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from clscope._base.constants import DeviceInfo, MapFlag, ProgramInfo, QueueFlag, WorkGroupInfo
from clscope._base.words import counted
from clscope._host.shim.signatures import ApiSignature
from clscope._host.shim.wire import LayerMode, LayerOrder, RecordKind
from clscope._tools.trace.call_log import extents
from clscope._tools.trace.calls import ENQUEUES, LAUNCHES, TracedCall
from clscope._tools.trace.chrome import ChromeTrace, Track
from clscope._tools.trace.driver import RealDriver, status_name
from clscope._tools.trace.hooks import Feature, Steps, after, around
from clscope._tools.trace.journal import JournalRecord
from clscope._tools.trace.objects import TracedKernel, TracedQueue
from clscope._tools.trace.process import TracedProcess
from clscope._tools.trace.tables import Timings
from clscope._tools.trace.tracking import KERNEL_MAKERS, handles_made, makers

DEVICE_TIMING = (
    "DevicePerformanceTiming DevicePerformanceTimeLogging DevicePerformanceTimelineLogging "
    "DevicePerformanceTimingHistogram ChromePerformanceTiming"
)
_WITHOUT_EVENTS = ("clEnqueueBarrier", "clEnqueueWaitForEvents")
_COMMANDS = tuple(name for name in ENQUEUES if name not in _WITHOUT_EVENTS)
_WAITS = ("clFinish", "clWaitForEvents", "clReleaseCommandQueue", "clReleaseContext")
_MAP_TAGS: dict[int, str] = {MapFlag.MAP_READ: "R", MapFlag.MAP_WRITE_INVALIDATE_REGION: "WI"}


class _TimedCommand(NamedTuple):
    name: str
    row: str
    queue: TracedQueue
    enqueue: int
    call: tuple[int, int]  # its start and its end


class Timing(Feature):
    """Times calls on the host and commands on the device."""

    def __init__(self, process: TracedProcess) -> None:
        super().__init__(process)
        self._times_commands = any(getattr(self.controls, name) for name in DEVICE_TIMING.split())
        self._host = Timings()
        self._devices: defaultdict[int, Timings] = defaultdict(Timings)
        self._device_titles: dict[int, str] = {}
        self._kernel_facts: WeakKeyDictionary[TracedKernel, str] = WeakKeyDictionary()
        self._pending: dict[int, _TimedCommand] = {}  # by event
        self._offsets: dict[int, int] = {}  # from each device's clock to the host's
        self._untimed: Counter[str] = Counter()  # by the reason
        self._trace: ChromeTrace | None = None
        if self.controls.ChromeCallLogging or self.controls.ChromePerformanceTiming:
            self._trace = ChromeTrace(self.files, process.name, process.pid, process.started)

    def mode(self, signature: ApiSignature) -> LayerMode:
        mode = LayerMode.CONDITIONAL if self.controls.PerformanceTimingConditional else LayerMode(0)
        if self._times_commands and signature.name in _COMMANDS:
            mode |= LayerMode.TIME
        if self._times_commands and signature.name in _WAITS:
            mode |= LayerMode.SWEEP
        return mode

    @around(when="HostPerformanceTiming ChromeCallLogging", passive=True)
    def time_call(self, call: TracedCall) -> Steps:
        yield
        controls = self.controls
        first, last = controls.HostPerformanceTimingMinEnqueue, controls.HostPerformanceTimingMaxEnqueue
        tag = self.objects.kernel_title(call["kernel"]) if call.name in LAUNCHES else _map_tag(call)
        tags = "; ".join(filter(None, (tag, "blocking" if call.get("blocking") else "")))
        row = f"{call.name}( {tags} )" if tags else call.name
        if controls.HostPerformanceTiming and call.timed and first <= call.enqueue <= last:
            self._host.add(row, call.end - call.start)
        if self._trace and controls.ChromeCallLogging:
            self._trace.name_thread(call.thread, self.process.thread_number(call.thread))
            self._trace.span(
                call.thread, row, call.start, call.end, call.enqueue if call.name in ENQUEUES else None
            )
            if controls.ChromeFlowEvents and call.event:
                self._trace.flow("s", call.thread, call.start, call.enqueue)

    @after(*makers("queue"), when=DEVICE_TIMING)
    def describe_device(self, call: TracedCall) -> None:
        driver, device = call.driver, call["device"]
        units = driver.number(DeviceInfo.DEVICE_MAX_COMPUTE_UNITS, device)
        clock = driver.number(DeviceInfo.DEVICE_MAX_CLOCK_FREQUENCY, device)
        self._device_titles[device] = f"{self.objects.device_name(driver, device)} ({units}CUs, {clock}MHz)"

    @after(*KERNEL_MAKERS, when="DevicePerformanceTimeKernelInfoTracking")
    def describe_kernels(self, call: TracedCall) -> None:
        for kernel in (self.objects.find(handle, TracedKernel) for handle in handles_made(call)):
            if kernel and kernel.program:
                device = call.driver.words(ProgramInfo.PROGRAM_DEVICES, kernel.program.handle)[0]
                facts = {
                    " SIMD": WorkGroupInfo.KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
                    " SLM=": WorkGroupInfo.KERNEL_LOCAL_MEM_SIZE,
                    " TPM=": WorkGroupInfo.KERNEL_PRIVATE_MEM_SIZE,
                }
                answers = {label: call.driver.number(q, kernel.handle, device) for label, q in facts.items()}
                self._kernel_facts[kernel] = "".join(f"{label}{n}" for label, n in answers.items() if n)

    @after(*_COMMANDS, when=DEVICE_TIMING, passive=True)
    def note_command(self, call: TracedCall) -> None:
        first, last = (
            self.controls.DevicePerformanceTimingMinEnqueue,
            self.controls.DevicePerformanceTimingMaxEnqueue,
        )
        if call.timed and call.event and first <= call.enqueue <= last and not call.orders & LayerOrder.SKIP:
            if queue := self.objects.find(call["queue"], TracedQueue):
                kernel = self.objects.find(call.get("kernel"), TracedKernel)
                row = self._launch_row(call, kernel) if kernel else self._transfer_row(call)
                name = kernel.title if kernel else call.name
                self._pending[call.event] = _TimedCommand(
                    name, row, queue, call.enqueue, (call.start, call.end)
                )
            else:
                self._untimed["went to a queue from an extension's function"] += 1

    def take_record(self, record: JournalRecord, driver: RealDriver | None) -> None:
        if record.kind != RecordKind.TIME_STAMPS or not (command := self._pending.pop(record.event, None)):
            return
        if record.status:
            self._untimed[f"gave {status_name(record.status)} in place of time stamps"] += 1
            return
        queued, submitted, start, end = record.args[:4]
        self._devices[command.queue.device].add(command.row, max(end - start, 0))
        subject = f"{command.row} (enqueue {command.enqueue})"
        if self.controls.DevicePerformanceTimeLogging:
            self.log(
                f"Device Time for {subject} = {submitted - queued} ns (queued -> submit), "
                f"{start - submitted} ns (submit -> start), {end - start} ns (start -> end)"
            )
        if self.controls.DevicePerformanceTimelineLogging:
            self.log(
                f"Device Timeline for {subject} = {queued} ns (queued), {submitted} ns (submit), "
                f"{start} ns (start), {end} ns (end)"
            )
        if self._trace and self.controls.ChromePerformanceTiming:
            self._draw(self._trace, command, self._on_host_clock(command, record.args[:4]))

    def report(self) -> list[str]:
        lines = ["", "Host Performance Timing Results:", *self._host.table()] if self._host else []
        for device, timings in list(self._devices.items()):
            title = self._device_titles[device]
            if self.controls.DevicePerformanceTiming:
                lines += ["", f"Device Performance Timing Results for {title}:", *timings.table()]
            if self.controls.DevicePerformanceTimingHistogram:
                lines += ["", f"Device Performance Timing Histogram for {title}:", *timings.histogram()]
        return lines

    def finish(self) -> None:
        self._untimed["had not been waited for when the program ended"] = len(self._pending)
        for why, count in (+self._untimed).items():
            self.files.warn(f"the device timing leaves out {counted(count, 'command')} that {why}")
        if self._trace:
            self._trace.close()

    def _launch_row(self, call: TracedCall, kernel: TracedKernel) -> str:
        row = kernel.title + self._kernel_facts.get(kernel, "")
        for label, name, separator in (
            ("GWO", "global_work_offset", ", "),
            ("GWS", "global_work_size", " x "),
            ("LWS", "local_work_size", " x "),
        ):
            if getattr(self.controls, f"DevicePerformanceTime{label}Tracking"):
                row += f" {label}[ {extents(call.words(name), separator)} ]"
        return row

    def _transfer_row(self, call: TracedCall) -> str:
        tracked = self.controls.DevicePerformanceTimeTransferTracking and "size" in call
        tags = "; ".join(filter(None, (_map_tag(call), f"{call['size']} bytes" if tracked else "")))
        return f"{call.name}( {tags} )" if tags else call.name

    def _on_host_clock(self, command: _TimedCommand, stamps: Sequence[int]) -> list[int]:
        """A command is queued during its call. The offset between the clocks moves only to keep that true."""
        least, most = (moment - stamps[0] for moment in command.call)
        device = command.queue.device
        offset = self._offsets[device] = min(max(self._offsets.get(device, least), least), most)
        return [stamp + offset for stamp in stamps]

    def _draw(self, trace: ChromeTrace, command: _TimedCommand, stamps: list[int]) -> None:
        queue, controls = command.queue, self.controls
        track: Track = command.name
        title = command.name
        if not controls.ChromePerformanceTimingPerKernel:
            order = "OOQ" if queue.properties & QueueFlag.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE else "IOQ"
            track, title = queue.number + 0.1, f"{order} {queue.handle:#x}"
            trace.name_track(track, f"{title} {self._device_titles[queue.device]}", queue.number)
        staged = controls.ChromePerformanceTimingInStages
        track = trace.free_lane(track, title, stamps[0 if staged else 2], stamps[3])
        if controls.ChromeFlowEvents:
            trace.flow("f", track, stamps[2], command.enqueue)
        if staged:
            trace.stages(track, command.row, stamps, command.enqueue)
        else:
            trace.span(track, command.row, stamps[2], stamps[3], command.enqueue)


def _map_tag(call: TracedCall) -> str:
    return _MAP_TAGS.get(call["map_flags"], "RW") if "map_flags" in call else ""
