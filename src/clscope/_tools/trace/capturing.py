"""Saves a launch for `clscope kernel`, in the folder that `_tools/launchfile/capture_format.py` describes."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from weakref import WeakSet

from clscope._base.constants import AddressingMode, FilterMode, ImageQuery, MemFlag, SamplerInfo, name_of
from clscope._compiler.readers.spirv.specialisation import specialised
from clscope._device.profiles.files import profile_text
from clscope._tools.launchfile.capture_format import DEVICE, FORMAT, MANIFEST, svm_file
from clscope._tools.trace import contents
from clscope._tools.trace.calls import ENQUEUES, LAUNCHES, TracedCall
from clscope._tools.trace.devices.recording import record_device
from clscope._tools.trace.driver import RealDriver, status_name
from clscope._tools.trace.files import decode, encode
from clscope._tools.trace.headers import find_headers
from clscope._tools.trace.hooks import Feature, Steps, after, around
from clscope._tools.trace.objects import TracedKernel, TracedMemory, TracedProgram, TracedQueue
from clscope._tools.trace.process import TracedProcess
from clscope._tools.trace.tracking import memory_of, writes

_PROGRAM_FILES = {"source": "kernel{}.cl", "spirv": "kernel{}.spv", "binary": "DeviceBinary0{}.bin"}
_UNFILLED_MAKERS = (
    "clCreateBuffer",
    "clCreateBufferWithProperties",
    "clCreateImage",
    "clCreateImageWithProperties",
    "clCreateImage2D",
    "clCreateImage3D",
)


class Capturing(Feature):
    """Saves the chosen launches, with their memory before and after."""

    def __init__(self, process: TracedProcess) -> None:
        super().__init__(process)
        self._matched = self._refused = 0
        self._captured: list[tuple[str, bytes]] = []
        self._launched: set[str] = set()
        self._unfilled: WeakSet[TracedMemory] = WeakSet()  # nothing has had the chance to write these

    @after("clBuildProgram", "clCompileProgram", when="CaptureReplay")
    def keep_headers(self, call: TracedCall) -> None:
        if (program := self.objects.find(call["program"], TracedProgram)) and program.language == "source":
            program.headers |= find_headers(program, call.driver.host.directory())

    @after("clSetProgramSpecializationConstant", "clBuildProgram", "clCompileProgram", when="CaptureReplay")
    def keep_specialisations(self, call: TracedCall) -> None:
        if program := self.objects.find(call["program"], TracedProgram):
            if "spec_id" in call:
                program.specialisations[call["spec_id"]] = call.array("spec_value")
            else:
                program.built_with = dict(program.specialisations)

    @after(*_UNFILLED_MAKERS, when="CaptureReplay")
    def new_memory(self, call: TracedCall) -> None:
        memory = self.objects.find(call.result, TracedMemory)
        if memory and not memory.parent and not call.given("host_ptr"):
            self._unfilled.add(memory)

    @after(*(name for name in ENQUEUES if name not in LAUNCHES), when="CaptureReplay", passive=True)
    def transfer(self, call: TracedCall) -> None:
        for handle in (
            memory_of(call),
            call.get("dst_buffer"),
            call.get("dst_image"),
            *call.words("mem_list"),
        ):
            if (memory := self.objects.find(handle, TracedMemory)) and (
                "mem_list" in call or writes(call, memory)
            ):
                self._unfilled.discard(memory.root)

    @around(*LAUNCHES, when="CaptureReplay")
    def launch(self, call: TracedCall) -> Steps:
        if not (kernel := self.objects.find(call["kernel"], TracedKernel)):
            return
        folder = self._begin(call, kernel) if self._is_wanted(call, kernel) else None
        self._launched.add(kernel.title)
        self._unfilled -= {memory.root for _, memory in kernel.memory()}
        yield
        if folder and not call.status and contents.wait_for_earlier_commands(call, self.objects):
            self._save_memory(call, kernel, folder / "Post")
        elif folder and call.status:
            self._refused += 1
            self.files.warn(
                f"{kernel} (enqueue {call.enqueue}) was refused with {status_name(call.status)}, "
                "so its capture has no results, and does not count"
            )

    def finish(self) -> None:
        if self.controls.CaptureReplay and self._launched and not self._captured:
            self.files.warn(
                f"no launch was captured; {self.process.name} launched {', '.join(sorted(self._launched))}, "
                f"in enqueues up to {self.process.enqueues - 1}"
            )

    def _is_wanted(self, call: TracedCall, kernel: TracedKernel) -> bool:
        controls = self.controls
        identity = kernel.name, kernel.program.code + kernel.program.options if kernel.program else b""
        if (
            not controls.CaptureReplayMinEnqueue <= call.enqueue <= controls.CaptureReplayMaxEnqueue
            or controls.CaptureReplayKernelName not in ("", kernel.name, kernel.title)
            or (controls.CaptureReplayUniqueKernels and identity in self._captured)
            or len(self._captured) - self._refused >= controls.CaptureReplayNumKernelEnqueuesCapture
        ):
            return False
        self._matched += 1
        if self._matched > controls.CaptureReplayNumKernelEnqueuesSkip:
            self._captured.append(identity)
        return self._matched > controls.CaptureReplayNumKernelEnqueuesSkip

    def _begin(self, call: TracedCall, kernel: TracedKernel) -> Path | None:
        """Save all that the launch starts from. That is enough to replay one that then crashes."""
        if not contents.wait_for_earlier_commands(call, self.objects):
            self.files.warn(
                f"{kernel} (enqueue {call.enqueue}) waits for a user event, so it is not captured"
            )
            return None
        folder = self.files.claim(f"Replay/Enqueue_{call.enqueue}_{kernel.name}")
        self.log(f"Dumping kernel capture replay to directory: {folder}/")
        self.files.clear(folder)
        queue = self.objects.find(call["queue"], TracedQueue)
        manifest = {
            "format": FORMAT,
            "device": self.objects.device_name(call.driver, queue.device) if queue else "",
            "units": list(self._save_program(kernel, folder)),
            "memory": {index: self._describe(call.driver, memory) for index, memory in kernel.memory()},
            "other_svm": [self._describe(call.driver, memory) for memory in kernel.other_svm()],
        }
        whole = call.words("global_work_size") or (1,)
        group = call.words("local_work_size") if "work_dim" in call else (1,)
        rows = whole, group or [0] * len(whole), call.words("global_work_offset") or [0] * len(whole)
        texts = {
            MANIFEST: json.dumps(manifest, indent=1) + "\n",
            "kernelName.txt": kernel.name,
            "enqueueNumber.txt": f"{call.enqueue}\n",
            "buildOptions.txt": decode(kernel.program.options if kernel.program else b"") + "\n",
            "worksizes.txt": "".join(" ".join(map(str, row)) + " \n" for row in rows),
            **dict(_argument_texts(call.driver, kernel)),
        }
        if queue:
            texts[DEVICE] = profile_text(record_device(call.driver, queue.device, kernel.handle, group))
        for name, text in texts.items():
            self.files.save(folder / name, encode(text))
        for index, argument in kernel.arguments.items():
            if argument.value:
                self.files.save(folder / f"Argument{index}.bin", argument.value)
        self._save_memory(call, kernel, folder / "Pre")
        return folder

    def _save_program(self, kernel: TracedKernel, folder: Path) -> Iterator[dict[str, Any]]:
        units = kernel.program.units() if kernel.program else []
        if not units or any(unit.language not in ("source", "spirv") for unit in units):
            self.files.warn(
                f"{kernel} was not built from source, so another device cannot run its capture; "
                "if the program caches binaries, set CLI_RejectProgramBinaries=1"
            )
        for number, unit in enumerate(each for each in units if each.code):
            name = _PROGRAM_FILES[unit.language].format(f"-{number}" if number else "")
            self.files.save(
                folder / name, specialised(unit.code, unit.built_with) if unit.built_with else unit.code
            )
            headers = {decode(header): decode(text) for header, text in unit.headers.items()}
            yield {"file": name, "options": decode(unit.options), "headers": headers}

    def _describe(self, driver: RealDriver, memory: TracedMemory) -> dict[str, Any]:
        is_in_buffer = memory.is_image and not memory.root.is_image
        return {
            **(
                {"row_pitch": driver.number(ImageQuery.IMAGE_ROW_PITCH, memory.handle)}
                if is_in_buffer
                else {}
            ),
            "allocation": memory.root.number,
            "origin": memory.origin,
            "readable": not memory.flags & MemFlag.MEM_WRITE_ONLY,
            "writable": not memory.flags & MemFlag.MEM_READ_ONLY,
            "initialised": memory.root not in self._unfilled,
            **({"address": memory.handle} if memory.kind == "svm" else {}),
        }

    def _save_memory(self, call: TracedCall, kernel: TracedKernel, folder: Path) -> None:
        for index, memory in kernel.memory():
            self.files.save(
                folder / contents.file_name(call, kernel, index, memory), contents.read(call, memory)
            )
        for memory in kernel.other_svm():
            self.files.save(folder / svm_file(memory.number), contents.read(call, memory))


def _argument_texts(driver: RealDriver, kernel: TracedKernel) -> Iterator[tuple[str, str]]:
    for index, (size, value, target, offset) in kernel.arguments.items():
        if target and target.references < 1:
            continue
        if value is None:
            yield f"Local{index}.txt", str(size)
        elif isinstance(target, TracedMemory) and target.is_image:
            shape = contents.shape_of(driver, target)
            row = shape.region[0] * shape.pixel_size
            facts = *shape.region, shape.pixel_size, row, row * shape.region[1], shape.data_type, shape.order
            yield f"Image_MetaData_{index}.txt", "\n".join(map(str, (*facts, shape.kind)))
        elif isinstance(target, TracedMemory):
            yield f"SVM_Arg_Offset_{index}.txt", f"{offset}\n"
        elif target and target.kind == "sampler":
            queries = (
                SamplerInfo.SAMPLER_NORMALIZED_COORDS,
                SamplerInfo.SAMPLER_ADDRESSING_MODE,
                SamplerInfo.SAMPLER_FILTER_MODE,
            )
            normalized, addressing, filtering = (driver.number(query, target.handle) for query in queries)
            values = (
                ("CL_FALSE", "CL_TRUE")[normalized],
                name_of(addressing, AddressingMode),
                name_of(filtering, FilterMode),
            )
            yield (
                f"Sampler{index}.txt",
                ", ".join(f"CL_{q.name} = {v}" for q, v in zip(queries, values, strict=True)),
            )
