"""Controls that change what the driver is asked to do, or what the program is told."""

from __future__ import annotations

from clscope._base.constants import DEVICE_TYPE_ALL, DeviceInfo, PlatformInfo, QueueFlag, QueueInfo, Status
from clscope._host.shim.wire import LayerOrder
from clscope._tools.trace.calls import ENQUEUES, TracedCall
from clscope._tools.trace.controls import NO_LIMIT
from clscope._tools.trace.driver import pack, unpack
from clscope._tools.trace.files import encode
from clscope._tools.trace.hooks import Feature, Steps, after, around, before
from clscope._tools.trace.objects import TracedObject, TracedObjects, TracedQueue
from clscope._tools.trace.timing import DEVICE_TIMING

_PLATFORM_ANSWERS = {
    PlatformInfo.PLATFORM_NAME: "PlatformName",
    PlatformInfo.PLATFORM_VENDOR: "PlatformVendor",
    PlatformInfo.PLATFORM_VERSION: "PlatformVersion",
}
_DEVICE_ANSWERS = {
    DeviceInfo.DEVICE_NAME: "DeviceName",
    DeviceInfo.DEVICE_VENDOR: "DeviceVendor",
    DeviceInfo.DEVICE_VERSION: "DeviceVersion",
    DeviceInfo.DEVICE_OPENCL_C_VERSION: "DeviceCVersion",
    DeviceInfo.DEVICE_EXTENSIONS: "DeviceExtensions",
    DeviceInfo.DEVICE_TYPE: "DeviceType",
    DeviceInfo.DEVICE_MAX_COMPUTE_UNITS: "DeviceMaxComputeUnits",
    DeviceInfo.DRIVER_VERSION: "DriverVersion",
}
_ANSWERS: dict[int, str] = dict((*_PLATFORM_ANSWERS.items(), *_DEVICE_ANSWERS.items()))
# A program cannot go on without the pointer that a map returns.
_SKIPPABLE = tuple(name for name in ENQUEUES if "map" not in name.lower() and name != "clEnqueueMarker")
_LOCAL_SIZES = "NullLocalWorkSize NullLocalWorkSizeX NullLocalWorkSizeY NullLocalWorkSizeZ"


def stand_in_event(call: TracedCall, objects: TracedObjects, count: int = 0, wait_list: int = 0) -> None:
    """Give the program a marker's event, if it asks for that of a command that is not enqueued."""
    if call.get("event"):
        call.driver.call(
            "clEnqueueMarkerWithWaitList", call["queue"], count, wait_list, event := bytearray(8)
        )
        call.driver.host.write([(call["event"], event)])
        call.event = objects.add(TracedObject("event", unpack(event)[0], call.name)).handle


class ErrorHiding(Feature):
    """Makes every call seem to succeed, under NoErrors."""

    @around(when="NoErrors", passive=True)
    def report_success(self, call: TracedCall) -> Steps:
        yield
        if call.status:
            call.answer(result=call.result)
            if call.name in ENQUEUES and self.objects.find(call["queue"], TracedQueue):
                stand_in_event(call, self.objects)


class QueryOverrides(Feature):
    """Changes which devices the program sees, and what they and the platform say of themselves."""

    @before("clGetPlatformInfo", when=" ".join(_PLATFORM_ANSWERS.values()))
    def platform_query(self, call: TracedCall) -> None:
        if call["param_name"] in _PLATFORM_ANSWERS:
            self._answer(call)

    @before("clGetDeviceInfo", when=" ".join(_DEVICE_ANSWERS.values()))
    def device_query(self, call: TracedCall) -> None:
        if call["param_name"] in _DEVICE_ANSWERS:
            self._answer(call)

    @before("clGetDeviceIDs", "clCreateContextFromType")
    def filter_devices(self, call: TracedCall) -> None:
        wanted, shown = call["device_type"], self.controls.DeviceTypeFilter
        if self.controls.DeviceType & wanted:
            wanted = DEVICE_TYPE_ALL  # every device passes for that type
        if shown != NO_LIMIT:
            wanted &= shown
        if wanted != call["device_type"]:
            call.set("device_type", wanted)
            if not wanted:
                call.answer(Status.DEVICE_NOT_FOUND)
                if call.get("num_devices"):
                    call.driver.host.write([(call["num_devices"], bytes(4))])

    def _answer(self, call: TracedCall) -> None:
        if value := getattr(self.controls, _ANSWERS[call["param_name"]]):
            size = 8 if call["param_name"] == DeviceInfo.DEVICE_TYPE else 4
            call.answer_query(encode(value) + b"\0" if isinstance(value, str) else pack(value)[:size])


class CommandOverrides(Feature):
    """Changes queues and commands: their order, their local sizes, and whether they run at all."""

    @before(
        "clCreateCommandQueue", "clCreateCommandQueueWithProperties", when=f"InOrderQueue {DEVICE_TIMING}"
    )
    def queue_properties(self, call: TracedCall) -> None:
        if call.name == "clCreateCommandQueue":
            call.set("properties", self._flags(call["properties"]))
            return
        words = call.driver.host.properties(call["properties"])
        given = dict(zip(words[:-1:2], words[1::2], strict=True))
        flags = given.get(QueueInfo.QUEUE_PROPERTIES, 0)
        if not flags & QueueFlag.QUEUE_ON_DEVICE:
            given[QueueInfo.QUEUE_PROPERTIES] = self._flags(flags)
            call.set("properties", pack(*(word for pair in given.items() for word in pair), 0))

    @before(*ENQUEUES, when="ExitOnEnqueueCount")
    def exit(self, call: TracedCall) -> None:
        if call.enqueue >= self.controls.ExitOnEnqueueCount:
            self.log(
                f"Exit enqueue counter {self.controls.ExitOnEnqueueCount} reached - exiting the application."
            )
            call.answer()
            call.orders |= LayerOrder.EXIT

    @after(*ENQUEUES, when="ReportInterval", passive=True)
    def report_so_far(self, call: TracedCall) -> None:
        if (call.enqueue + 1) % self.controls.ReportInterval == 0:
            self.process.report()

    @after(*ENQUEUES, when="FinishAfterEnqueue FlushAfterEnqueue")
    def synchronise(self, call: TracedCall) -> None:
        call.driver.call("clFinish" if self.controls.FinishAfterEnqueue else "clFlush", call["queue"])

    @before(*_SKIPPABLE, when="NullEnqueue")
    def skip(self, call: TracedCall) -> None:
        stand_in_event(call, self.objects, call.get("num_events_in_wait_list"), call.get("event_wait_list"))
        call.answer()

    @before("clEnqueueNDRangeKernel", when=_LOCAL_SIZES)
    def local_size(self, call: TracedCall) -> None:
        controls, whole = self.controls, call.words("global_work_size")
        if controls.NullLocalWorkSize:
            call.set("local_work_size", 0)
        group = (controls.NullLocalWorkSizeX, controls.NullLocalWorkSizeY, controls.NullLocalWorkSizeZ)
        if call["local_work_size"] or not any(group) or not 1 <= len(whole) <= len(group):
            return
        sides = [side or 1 for side in group[: len(whole)]]
        if all(total % side == 0 for total, side in zip(whole, sides, strict=True)):
            call.set("local_work_size", pack(*sides))

    def report(self) -> list[str]:
        distorting = ("FinishAfterEnqueue", "FlushAfterEnqueue", "NullEnqueue")
        return [f"*** WARNING *** {name} Enabled!\n" for name in distorting if getattr(self.controls, name)]

    def _flags(self, flags: int) -> int:
        if self.controls.InOrderQueue:
            flags &= ~QueueFlag.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
        if any(getattr(self.controls, name) for name in DEVICE_TIMING.split()):
            flags |= QueueFlag.QUEUE_PROFILING_ENABLE
        return flags
