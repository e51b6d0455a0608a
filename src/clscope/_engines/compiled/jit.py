"""Compiles LLVM's text to object code."""

from __future__ import annotations

from functools import cache
from typing import Any

import llvmlite.binding as llvm

from clscope._engines.compiled.linking import ObjectCode, processor
from clscope._engines.compiled.runtime import library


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


@cache
def _machine(optimise: bool) -> Any:
    _, name, features = processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(name, features, opt=2 * optimise, reloc="pic", codemodel="small")
