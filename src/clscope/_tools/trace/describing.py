"""Describes platforms, queues and kernels as the program meets them, and logs the driver's own messages."""

from __future__ import annotations

from collections.abc import Iterator

from clscope._base.constants import (
    DEVICE_TYPE_ALL,
    DeviceInfo,
    KernelInfo,
    PlatformInfo,
    ProgramInfo,
    WorkGroupInfo,
)
from clscope._host.shim.wire import RecordKind
from clscope._tools.trace.call_log import extents, flag_names, pointer
from clscope._tools.trace.calls import TracedCall
from clscope._tools.trace.driver import DriverError, RealDriver
from clscope._tools.trace.files import decode
from clscope._tools.trace.hooks import Feature, after, before
from clscope._tools.trace.journal import JournalRecord
from clscope._tools.trace.objects import TracedQueue
from clscope._tools.trace.process import TracedProcess
from clscope._tools.trace.tracking import KERNEL_MAKERS, handles_made, makers

_PLATFORM_FACTS = {
    "Name": PlatformInfo.PLATFORM_NAME,
    "Vendor": PlatformInfo.PLATFORM_VENDOR,
    "Driver Version": PlatformInfo.PLATFORM_VERSION,
    "Profile": PlatformInfo.PLATFORM_PROFILE,
}
_DEVICE_FACTS = {
    "Name": DeviceInfo.DEVICE_NAME,
    "Vendor": DeviceInfo.DEVICE_VENDOR,
    "Version": DeviceInfo.DEVICE_VERSION,
    "Driver Version": DeviceInfo.DRIVER_VERSION,
}
_KERNEL_FACTS = {
    "Preferred Work Group Size Multiple": WorkGroupInfo.KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
    "Max Work Group Size": WorkGroupInfo.KERNEL_WORK_GROUP_SIZE,
    "Required Work Group Size": WorkGroupInfo.KERNEL_COMPILE_WORK_GROUP_SIZE,
    "Private Mem Size": WorkGroupInfo.KERNEL_PRIVATE_MEM_SIZE,
    "Local Mem Size": WorkGroupInfo.KERNEL_LOCAL_MEM_SIZE,
}


class Descriptions(Feature):
    """Logs what platforms, queues and kernels are like, and the driver's own messages."""

    def __init__(self, process: TracedProcess) -> None:
        super().__init__(process)
        self._platforms_described = False
        self._callbacks: list[tuple[int, int]] = []  # the program's own, each with its user_data

    @after("clGetPlatformIDs", when="CLInfoLogging")
    def platforms(self, call: TracedCall) -> None:
        if not self._platforms_described:
            self._platforms_described = True
            self.log("\n".join(_platforms(call.driver)))

    @after(*makers("queue"), when="QueueInfoLogging")
    def queue(self, call: TracedCall) -> None:
        if queue := self.objects.find(call.result, TracedQueue):
            self.log(
                f"Queue Info for {queue.handle:#x}:\n"
                f"    For device: {self.objects.device_name(call.driver, queue.device)}\n"
                f"    Queue properties: {flag_names(queue.properties, 'queue_flags') or '(None)'}"
            )

    @after(*KERNEL_MAKERS, when="KernelInfoLogging")
    def kernels(self, call: TracedCall) -> None:
        for kernel in handles_made(call):
            lines = [f"Kernel Info for: {self.objects.kernel_title(kernel)}"]
            program = call.driver.number(KernelInfo.KERNEL_PROGRAM, kernel)
            for device in call.driver.words(ProgramInfo.PROGRAM_DEVICES, program):
                lines.append(f"    For device: {self.objects.device_name(call.driver, device)}")
                lines += (f"        {fact}" for fact in _kernel_facts(call.driver, kernel, device))
            self.log("\n".join(lines))

    @before(*makers("context"), when="ContextCallbackLogging")
    def listen_to_context(self, call: TracedCall) -> None:
        if call["pfn_notify"] or not call["user_data"]:  # or else the call must fail
            self._callbacks.append(own := (call["pfn_notify"], call["user_data"]))
            call.set("pfn_notify", self.process.context_callback)
            call.set("user_data", self._callbacks.index(own))

    def take_record(self, record: JournalRecord, driver: RealDriver | None) -> None:
        if record.kind == RecordKind.DRIVER_MESSAGE and driver:
            text, private_info, size, index = record.args[:4]
            self.log(
                f"=======> Context Callback (private_info = {pointer(private_info)}, cb = {size}):\n"
                f"{decode(driver.host.string(text)) if text else ''}\n<======= End of Context Callback"
            )
            function, user_data = self._callbacks[index]
            if function:
                driver.host.invoke(function, text, private_info, size, user_data)


def _kernel_facts(driver: RealDriver, kernel: int, device: int) -> Iterator[str]:
    yield f"Num Args: {driver.number(KernelInfo.KERNEL_NUM_ARGS, kernel)}"
    try:
        for label, query in _KERNEL_FACTS.items():
            answer = driver.words(query, kernel, device)
            if len(answer) == 1:
                yield f"{label}: {answer[0]}"
            elif any(answer):
                yield f"{label}: < {extents(answer, ', ')} >"
    except DriverError as error:  # the program need not be built for every device
        yield str(error)


def _platforms(driver: RealDriver) -> Iterator[str]:
    platforms = driver.listed("clGetPlatformIDs")
    yield f"\nEnumerated {len(platforms)} platform{'s' * (len(platforms) > 1)}.\n"
    for number, platform in enumerate(platforms):
        yield f"Platform {number}:"
        yield from (_fact(label, driver.text(query, platform)) for label, query in _PLATFORM_FACTS.items())
        yield from _extensions("Platform", driver.text(PlatformInfo.PLATFORM_EXTENSIONS, platform))
        devices = driver.listed("clGetDeviceIDs", platform, DEVICE_TYPE_ALL)
        yield f"\tPlatform has {len(devices)} device{'s' * (len(devices) > 1)}.\n"
        for index, device in enumerate(devices):
            yield f"Device {index}:"
            yield from (_fact(label, driver.text(query, device)) for label, query in _DEVICE_FACTS.items())
            yield _fact("Type", flag_names(driver.number(DeviceInfo.DEVICE_TYPE, device), "device_type"))
            yield from _extensions("Device", driver.text(DeviceInfo.DEVICE_EXTENSIONS, device))
            yield ""


def _fact(label: str, text: str) -> str:
    return f"\t{label + ':':16}{text}"


def _extensions(owner: str, names: str) -> list[str]:
    return [
        "\tExtensions:",
        *(f"\t\t{name}" for name in names.split()),
        f"\t\t{len(names.split())} {owner} Extensions Found",
    ]
