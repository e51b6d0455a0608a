"""The controls: their table, and how they are read from `CLI_*` variables and `clintercept.conf`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from clscope._base.errors import UserError

NO_LIMIT = 0xFFFFFFFF
TIMING_SWITCH = "CLI_ENABLE_PERFORMANCE_TIMING"
_CONFIG_NAME = "clintercept.conf"


class Controls(NamedTuple):
    """Every supported control, under the Intercept Layer's name. Limits on enqueues are inclusive."""

    CallLogging: Annotated[bool, "log each call as it is entered and left"] = False
    CallLoggingEnqueueCounter: Annotated[bool, "add the enqueue counter to logged calls"] = False
    CallLoggingThreadId: Annotated[bool, "add the thread's id to logged calls"] = False
    CallLoggingThreadNumber: Annotated[bool, "add the thread's number to logged calls"] = False
    CallLoggingElapsedTime: Annotated[bool, "add the microseconds since the start to logged calls"] = False
    ErrorLogging: Annotated[bool, "log each call that fails, and why"] = False
    ErrorAssert: Annotated[bool, "raise SIGTRAP in a call that fails"] = False
    BuildLogging: Annotated[bool, "log the time, status and log of each build"] = False
    KernelInfoLogging: Annotated[bool, "describe each new kernel"] = False
    QueueInfoLogging: Annotated[bool, "describe each new queue"] = False
    CLInfoLogging: Annotated[bool, "describe the platforms and devices once"] = False
    ContextCallbackLogging: Annotated[bool, "log the driver's messages, then pass them on"] = False
    EventChecking: Annotated[bool, "log null, invalid, failed and self-referring wait lists"] = False
    LeakChecking: Annotated[bool, "report the objects that are never released"] = False
    Advice: Annotated[bool, "warn of tiny groups and of discarded output"] = True

    LogToFile: Annotated[bool, "write the log to clintercept_log.txt, not standard error"] = False
    SuppressLogging: Annotated[bool, "write no log"] = False
    AppendFiles: Annotated[bool, "add to an earlier run's log and report"] = False
    FlushFiles: Annotated[bool, "write every record before the program goes on"] = False
    DumpDir: Annotated[str, "the folder for all files, in place of ~/CLIntercept_Dump/PROGRAM"] = ""
    AppendPid: Annotated[bool, "add the process id to that folder's name"] = False
    UniqueFiles: Annotated[bool, "number the log, report and trace, so as to keep earlier ones"] = False
    ReportToStderr: Annotated[bool, "print the report at exit"] = False
    ReportToFile: Annotated[bool, "write the report to clintercept_report.txt"] = True
    ReportInterval: Annotated[int, "also report after every N enqueues"] = 0
    DemangleKernelNames: Annotated[bool, "show C++ kernel names as they were written"] = False

    HostPerformanceTiming: Annotated[bool, "report the time spent in each function"] = False
    HostPerformanceTimingMinEnqueue: Annotated[int, "time calls from this enqueue"] = 0
    HostPerformanceTimingMaxEnqueue: Annotated[int, "time calls up to this enqueue"] = NO_LIMIT
    DevicePerformanceTiming: Annotated[bool, "report the device's time for each command"] = False
    DevicePerformanceTimingMinEnqueue: Annotated[int, "time commands from this enqueue"] = 0
    DevicePerformanceTimingMaxEnqueue: Annotated[int, "time commands up to this enqueue"] = NO_LIMIT
    DevicePerformanceTimeKernelInfoTracking: Annotated[bool, "add SIMD width and memory use to rows"] = False
    DevicePerformanceTimeGWOTracking: Annotated[bool, "split rows by global offset"] = False
    DevicePerformanceTimeGWSTracking: Annotated[bool, "split rows by global size"] = False
    DevicePerformanceTimeLWSTracking: Annotated[bool, "split rows by local size"] = False
    DevicePerformanceTimeTransferTracking: Annotated[bool, "split rows by bytes moved"] = False
    DevicePerformanceTimeLogging: Annotated[bool, "log each command's three intervals"] = False
    DevicePerformanceTimelineLogging: Annotated[bool, "log each command's four time stamps"] = False
    DevicePerformanceTimingHistogram: Annotated[bool, "report a histogram of commands' times"] = False
    PerformanceTimingConditional: Annotated[bool, f"time only while the program sets {TIMING_SWITCH}"] = False
    ChromeCallLogging: Annotated[bool, "put calls in clintercept_trace.json"] = False
    ChromePerformanceTiming: Annotated[bool, "put commands in clintercept_trace.json"] = False
    ChromePerformanceTimingPerKernel: Annotated[bool, "give each kernel a track"] = False
    ChromePerformanceTimingInStages: Annotated[bool, "show commands queued, submitted and running"] = False
    ChromeFlowEvents: Annotated[bool, "draw an arrow from each enqueue to its command"] = False

    DumpProgramSource: Annotated[bool, "save each program's source and options"] = False
    DumpProgramBinaries: Annotated[bool, "save each built binary"] = False
    DumpProgramSPIRV: Annotated[bool, "save each SPIR-V module"] = False
    DumpProgramBuildLogs: Annotated[bool, "save each build log"] = False
    OmitProgramNumber: Annotated[bool, "leave the program's number out of file names"] = False
    InjectProgramSource: Annotated[bool, "take source and options from Inject/"] = False
    InjectProgramBinaries: Annotated[bool, "take a binary from Inject/ in place of source"] = False
    PrependProgramSource: Annotated[bool, "put a file from Inject/ ahead of the source"] = False
    AppendBuildOptions: Annotated[str, "add these options to each build and compilation"] = ""
    AppendLinkOptions: Annotated[str, "add these options to each link"] = ""
    RejectProgramBinaries: Annotated[bool, "refuse binaries, so that programs are built from source"] = False

    DumpBuffersBeforeEnqueue: Annotated[bool, "save a kernel's buffers before it runs"] = False
    DumpBuffersAfterEnqueue: Annotated[bool, "save a kernel's buffers after it has run"] = False
    DumpBuffersForKernel: Annotated[str, "save buffers for this kernel only"] = ""
    DumpBuffersMinEnqueue: Annotated[int, "save buffers from this enqueue"] = 0
    DumpBuffersMaxEnqueue: Annotated[int, "save buffers up to this enqueue"] = NO_LIMIT
    DumpBufferHashes: Annotated[bool, "save a buffer's hash in place of its contents"] = False
    DumpImagesBeforeEnqueue: Annotated[bool, "save a kernel's images before it runs"] = False
    DumpImagesAfterEnqueue: Annotated[bool, "save a kernel's images after it has run"] = False
    DumpImagesForKernel: Annotated[str, "save images for this kernel only"] = ""
    DumpImagesMinEnqueue: Annotated[int, "save images from this enqueue"] = 0
    DumpImagesMaxEnqueue: Annotated[int, "save images up to this enqueue"] = NO_LIMIT
    DumpImageHashes: Annotated[bool, "save an image's hash in place of its contents"] = False
    DumpArgumentsOnSet: Annotated[bool, "save the bytes of each kernel argument as it is set"] = False
    InjectBuffers: Annotated[bool, "load a kernel's buffers from Inject/ before it runs"] = False
    InjectImages: Annotated[bool, "load a kernel's images from Inject/ before it runs"] = False
    InitializeBuffers: Annotated[bool, "zero new buffers that have no host data"] = False

    CaptureReplay: Annotated[bool, "save launches for `clscope kernel`"] = False
    CaptureReplayMinEnqueue: Annotated[int, "capture from this enqueue"] = 0
    CaptureReplayMaxEnqueue: Annotated[int, "capture up to this enqueue"] = NO_LIMIT
    CaptureReplayKernelName: Annotated[str, "capture this kernel only"] = ""
    CaptureReplayUniqueKernels: Annotated[bool, "capture each kernel once"] = False
    CaptureReplayNumKernelEnqueuesSkip: Annotated[int, "pass over this many matching launches"] = 0
    CaptureReplayNumKernelEnqueuesCapture: Annotated[int, "capture at most this many launches"] = NO_LIMIT

    FinishAfterEnqueue: Annotated[bool, "finish the queue after each enqueue"] = False
    FlushAfterEnqueue: Annotated[bool, "flush the queue after each enqueue"] = False
    InOrderQueue: Annotated[bool, "make every queue in-order"] = False
    NullEnqueue: Annotated[bool, "skip every command"] = False
    NoErrors: Annotated[bool, "report success whatever the driver says"] = False
    ExitOnEnqueueCount: Annotated[int, "end the program when it reaches this enqueue"] = 0
    NullLocalWorkSize: Annotated[bool, "discard each launch's local size"] = False
    NullLocalWorkSizeX: Annotated[int, "the local size to use for NULL, if it divides the global size"] = 0
    NullLocalWorkSizeY: Annotated[int, "the same for the second dimension"] = 0
    NullLocalWorkSizeZ: Annotated[int, "the same for the third dimension"] = 0

    PlatformName: Annotated[str, "the answer to CL_PLATFORM_NAME"] = ""
    PlatformVendor: Annotated[str, "the answer to CL_PLATFORM_VENDOR"] = ""
    PlatformVersion: Annotated[str, "the answer to CL_PLATFORM_VERSION"] = ""
    DeviceName: Annotated[str, "the answer to CL_DEVICE_NAME"] = ""
    DeviceVendor: Annotated[str, "the answer to CL_DEVICE_VENDOR"] = ""
    DeviceVersion: Annotated[str, "the answer to CL_DEVICE_VERSION"] = ""
    DeviceCVersion: Annotated[str, "the answer to CL_DEVICE_OPENCL_C_VERSION"] = ""
    DeviceExtensions: Annotated[str, "the answer to CL_DEVICE_EXTENSIONS"] = ""
    DeviceType: Annotated[int, "the answer to CL_DEVICE_TYPE"] = 0
    DeviceMaxComputeUnits: Annotated[int, "the answer to CL_DEVICE_MAX_COMPUTE_UNITS"] = 0
    DriverVersion: Annotated[str, "the answer to CL_DRIVER_VERSION"] = ""
    DeviceTypeFilter: Annotated[int, "hide devices whose type has none of these bits"] = NO_LIMIT

    def changed(self) -> Iterator[tuple[str, str]]:
        """Yield each control that is not at its default, with its value as the log spells it."""
        for name, value in self._asdict().items():
            if value != self._field_defaults[name]:
                yield name, str(value).lower() if isinstance(value, bool) else str(value)


def describe_controls() -> Iterator[tuple[str, str, str]]:
    """Yield each control's name, its default and what it does."""
    for name, default in Controls._field_defaults.items():
        shown = "no limit" if default == NO_LIMIT else '""' if default == "" else str(int(default))
        yield name, shown, Controls.__annotations__[name].__metadata__[0]


def config_files() -> list[Path]:
    """Return the configuration files, the one that wins last."""
    return [Path("/etc/OpenCL") / _CONFIG_NAME, Path.home() / _CONFIG_NAME]


def read_controls(environment: Mapping[str, str], files: Sequence[Path]) -> tuple[Controls, list[str]]:
    """Return the controls that the files and then the environment set, and warnings about them."""
    warnings: list[str] = []
    texts: dict[str, tuple[str, str]] = {}
    for path in files:
        texts |= {name: (text, origin) for name, text, origin in _read_file(path, warnings)}
    for variable, text in environment.items():
        if variable.startswith("CLI_") and variable != TIMING_SWITCH:
            texts[variable.removeprefix("CLI_")] = text, variable

    values: dict[str, Any] = {}
    for name, (text, origin) in texts.items():
        if name not in Controls._fields:
            warnings.append(f"{origin}: the control {name} is not supported and has no effect{_hint(name)}")
            continue
        kind = type(Controls._field_defaults[name])
        if kind is not str and not re.fullmatch(r"\s*[-+]?[0-9]+\s*", text):
            warnings.append(f"{origin}: {name} takes a decimal number, so `{text}` is read as {atoi(text)}")
        values[name] = text if kind is str else kind(atoi(text) & NO_LIMIT)
    return Controls(**values), warnings


def atoi(text: str) -> int:
    """Read a number as C does, which is how the Intercept Layer reads its controls."""
    digits = re.match(r"\s*[-+]?[0-9]{1,20}", text)
    return int(digits[0]) if digits else 0


def _read_file(path: Path, warnings: list[str]) -> Iterator[tuple[str, str, str]]:
    try:
        content = path.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        content = "\0"
    if "\0" in content:
        raise UserError(f"cannot read {path}: it is not UTF-8 text")
    for number, line in enumerate(map(str.strip, content.splitlines()), 1):
        if line and not line.startswith((";", "#", "//")):
            name, equals, text = line.partition("=")
            if equals:
                yield name.strip(), text.strip(), f"{path}:{number}"
            else:
                warnings.append(f"{path}:{number}: `{line}` is ignored, as it is not of the form Name=value")


def _hint(name: str) -> str:
    meant = [known for known in Controls._fields if known.lower() == name.removeprefix("CLI_").lower()]
    return f"; did you mean {meant[0]}?" if meant else ""
