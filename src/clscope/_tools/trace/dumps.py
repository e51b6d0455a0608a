"""Saves and replaces a kernel's arguments, buffers and images."""

from __future__ import annotations

from clscope._base.constants import MemFlag
from clscope._tools.trace import contents
from clscope._tools.trace.calls import LAUNCHES, TracedCall
from clscope._tools.trace.hashing import content_hash
from clscope._tools.trace.hooks import Feature, Steps, after, around, before
from clscope._tools.trace.objects import TracedKernel, TracedMemory

_SWITCHES = " ".join(
    f"Dump{things}BeforeEnqueue Dump{things}AfterEnqueue Inject{things}" for things in ("Buffers", "Images")
)
_HOST_DATA = MemFlag.MEM_USE_HOST_PTR | MemFlag.MEM_COPY_HOST_PTR


class Dumps(Feature):
    """Saves and replaces a launch's arguments and memory."""

    @before("clCreateBuffer", "clCreateBufferWithProperties", when="InitializeBuffers")
    def zero(self, call: TracedCall) -> None:
        has_data = call["host_ptr"] or call["flags"] & _HOST_DATA or call.get("properties")
        if not has_data and (zeros := call.driver.zeros(call["size"])):
            call.set("host_ptr", zeros)
            call.set("flags", call["flags"] | MemFlag.MEM_COPY_HOST_PTR)

    @after("clSetKernelArg", when="DumpArgumentsOnSet", passive=True)
    def argument(self, call: TracedCall) -> None:
        if (kernel := self.objects.find(call["kernel"], TracedKernel)) and call["arg_value"]:
            name = f"SetKernelArg_{call.enqueue:04}_Kernel_{kernel.name}_Arg_{call['arg_index']}.bin"
            self.files.save(f"SetKernelArg/{name}", call.array("arg_value"))

    @around(*LAUNCHES, when=_SWITCHES)
    def launch(self, call: TracedCall) -> Steps:
        if kernel := self.objects.find(call["kernel"], TracedKernel):
            self._dump(call, kernel, "Before", "memDumpPreEnqueue")
            self._inject(call, kernel)
            yield
            if not call.status:
                self._dump(call, kernel, "After", "memDumpPostEnqueue")

    def _dump(self, call: TracedCall, kernel: TracedKernel, moment: str, folder: str) -> None:
        chosen = [
            (i, memory) for i, memory in kernel.memory() if self._is_dumped(call, kernel, memory, moment)
        ]
        for index, memory in chosen if chosen and self._settled(call, kernel) else ():
            content = bytes(contents.read(call, memory))
            if self.controls.DumpImageHashes if memory.is_image else self.controls.DumpBufferHashes:
                content = b"%x\n" % content_hash(content)
            self.files.save(f"{folder}/{contents.file_name(call, kernel, index, memory)}", content)

    def _is_dumped(self, call: TracedCall, kernel: TracedKernel, memory: TracedMemory, moment: str) -> bool:
        prefix = "DumpImages" if memory.is_image else "DumpBuffers"
        endings = (f"{moment}Enqueue", "ForKernel", "MinEnqueue", "MaxEnqueue")
        wanted, name, first, last = (getattr(self.controls, prefix + ending) for ending in endings)
        return bool(wanted and name in ("", kernel.name, kernel.title) and first <= call.enqueue <= last)

    def _inject(self, call: TracedCall, kernel: TracedKernel) -> None:
        for index, memory in kernel.memory():
            if not (self.controls.InjectImages if memory.is_image else self.controls.InjectBuffers):
                continue
            name, what = (
                contents.file_name(call, kernel, index, memory),
                "image" if memory.is_image else "buffer",
            )
            if not (content := self.files.load(name)):
                continue
            self.log(f"Injecting {what} file: {self.files.inject / name}")
            size = contents.shape_of(call.driver, memory).size if memory.is_image else memory.size
            if len(content) > size or (memory.is_image and len(content) < size):
                relation = "is less than" if size < len(content) else "is more than"
                self.log(
                    f"Skipping injection: {what} size ({size} bytes) {relation} "
                    f"file size ({len(content)} bytes)!"
                )
            elif self._settled(call, kernel):
                contents.write(call, memory, content)

    def _settled(self, call: TracedCall, kernel: TracedKernel) -> bool:
        if not (settled := contents.wait_for_earlier_commands(call, self.objects)):
            self.files.warn(
                f"{kernel} (enqueue {call.enqueue}) waits for a user event, so its memory is left alone"
            )
        return settled
