"""Turns how often each site ran into a profile."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from clscope._device.launch import Launch
from clscope._findings.profile import Profile
from clscope._ir.code import Atomic, Call, Collective, Instruction, Libm, Load, Store
from clscope._ir.dependence import sites_for_checks
from clscope._ir.module import Kernel

# These exist only in clscope's IR, and a real device would run nothing for them.
_NOT_COUNTED = frozenset({"move", "jump", "begin", "end", "subscript", "receive"})


def make_profile(launch: Launch, kernel: Kernel, counts: Mapping[int, int]) -> Profile:
    program = launch.program
    profile = Profile(launch.kernel, program.digest, Counter(), Counter(), Counter(), program.module.sources)
    code = list(kernel.instructions())
    for_checks = sites_for_checks(code)
    for site, instruction in enumerate(code):
        if (count := counts.get(site)) and instruction.op not in _NOT_COUNTED and site not in for_checks:
            name, size = _describe(instruction)
            profile.instructions[name] += count
            profile.moved[name] += count * size
            if instruction.at.line:
                profile.lines[instruction.at.file, instruction.at.line] += count
    return profile


def _describe(instruction: Instruction) -> tuple[str, int]:
    """Return an instruction's name in the histogram, and the bytes that it moves."""
    match instruction:
        case Load() | Store():
            lanes = instruction.results or instruction.args[1:]
            return f"{instruction.op} {instruction.detail.space}", sum(lane.type.size for lane in lanes)
        case Atomic():
            update = instruction.detail
            return f"atomic {update.operation} {update.space}", instruction.results[0].type.size
        case Collective() if instruction.detail.name:
            return f"call {instruction.detail.name}()", 0
        case Call() | Libm():
            return f"call {instruction.detail}()", 0
    return instruction.op, 0
