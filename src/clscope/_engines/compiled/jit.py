"""The one place that calls LLVM: text to object code, and object code to an address."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import llvmlite
import llvmlite.binding as llvm

from clscope._engines.compiled.runtime import library

_library_numbers = itertools.count()
_linking = threading.Lock()  # or two threads could each make the first linker, and one be freed while in use


class ObjectCode(NamedTuple):
    """CompiledKernel with no addresses in it, and the functions of the runtime that it calls."""

    image: bytes
    imports: Sequence[str]


class LoadedCode(NamedTuple):
    """The address of a kernel's body, which stays valid while `keeper` lives."""

    address: int
    keeper: object


@cache
def processor() -> tuple[str, str, str]:
    """Return all that object code depends on besides its text."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvmlite.__version__, llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def compile_text(text: str, *, optimise: bool) -> ObjectCode:
    machine = _machine(optimise)
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        if optimise:
            tuning = llvm.create_pipeline_tuning_options(speed_level=2)
            tuning.loop_vectorization = tuning.slp_vectorization = True
            builder = llvm.create_pass_builder(machine, tuning)
            with builder, builder.getModulePassManager() as passes:
                passes.run(module, builder)
        imports = [each.name for each in module.functions if each.is_declaration]
        return ObjectCode(machine.emit_object(module), [n for n in imports if library.exports(n)])


def load(code: ObjectCode) -> LoadedCode:
    builder = llvm.JITLibraryBuilder().add_object_img(code.image).add_current_process().export_symbol("body")
    for name in code.imports:
        builder.import_symbol(name, library.address_of(name))
    with _linking:
        tracker = builder.link(_linker(), f"kernel{next(_library_numbers)}")
    return LoadedCode(tracker["body"], tracker)


@cache
def _machine(optimise: bool) -> Any:
    _, name, features = processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(name, features, opt=2 * optimise, reloc="pic", codemodel="small")


@cache
def _linker() -> Any:
    processor()
    return llvm.create_lljit_compiler(use_jit_link=True)
