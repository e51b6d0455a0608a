"""Turns a flat kernel into an LLVM module for gangs."""

from __future__ import annotations

from clscope._base.collector import collector_paused
from clscope._engines.compiled.analysis.sharing import Sharing
from clscope._engines.compiled.codegen.body import context_for
from clscope._engines.compiled.codegen.routine import write_helper
from clscope._engines.compiled.codegen.text import module_of
from clscope._engines.compiled.gangs.kernel import GangKernelWriter
from clscope._engines.compiled.gangs.routine import write_gang_helper
from clscope._engines.compiled.gangs.shape import GangShape
from clscope._engines.compiled.gangs.suitability import require_suited
from clscope._engines.compiled.gangs.text import GangWriter
from clscope._engines.compiled.variant import Variant
from clscope._ir.module import Kernel


@collector_paused()
def emit_for_gangs(kernel: Kernel, variant: Variant, shape: GangShape) -> tuple[str, int]:
    """Return the module's text and the size of a gang's frame, or raise `Unsuited`."""
    declarations: dict[str, str] = {}
    write = GangWriter(declarations, shape)
    context = context_for(kernel, variant, write, pausing={"barrier"})
    sharing = Sharing(context.flow, context.facts, variant)
    require_suited(context, sharing)
    writer = GangKernelWriter(context, write, sharing)
    functions = [writer.text()]
    for helper in kernel.helpers.values():
        functions += [write_helper(helper, declarations), write_gang_helper(helper, declarations, shape)]
    return module_of(functions, declarations), writer.loop.frame_size
