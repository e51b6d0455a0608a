"""Checks that code is well typed, which engines rely on. Files get damaged, and compilers have bugs."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from functools import lru_cache

from clscope._base.errors import BuildError
from clscope._compiler.builtins.expand import expand
from clscope._compiler.readers.common.layouts import Unreadable
from clscope._ir.builder import Builder
from clscope._ir.code import Builtin, Compute, Instruction
from clscope._ir.details import Access, Overload, operand_count
from clscope._ir.module import Function, Module
from clscope._ir.operations import OPERATIONS
from clscope._ir.types import F16, F32, F64, I1, I8, I16, I32, I64, PTR, Type
from clscope._ir.values import Register

_Types = tuple[Type, ...]
_INTEGERS, _FLOATS = (I8, I16, I32, I64), (F16, F32, F64)
_WIDTHS = (I1, *_INTEGERS)

# The types of the results and then the arguments that some operations can have.
_FORMS: dict[str, Iterable[_Types]] = {
    "add sub mul sdiv udiv srem urem smulh umulh shl lshr ashr": [(t, t, t) for t in _INTEGERS],
    "and or xor": [(t, t, t) for t in _WIDTHS],
    "clz popcount": [(t, t) for t in _INTEGERS],
    "eq ne slt sle ult ule": [(I1, t, t) for t in (*_WIDTHS, PTR)],
    "feq fne flt fle": [(I1, t, t) for t in _FLOATS],
    "fadd fsub fmul fdiv": [(t, t, t) for t in _FLOATS],
    "fma": [(t, t, t, t) for t in _FLOATS],
    "fneg fabs sqrt floor ceil ftrunc rint": [(t, t) for t in _FLOATS],
    "libm": [(t,) * count for t in (F32, F64) for count in (2, 3)],
    "trunc": [(a, b) for a in _WIDTHS for b in _WIDTHS if a.bits < b.bits],
    "zext sext": [(a, b) for a in _WIDTHS for b in _WIDTHS if a.bits > b.bits],
    "fconvert": [(a, b) for a in _FLOATS for b in _FLOATS if a is not b],
    "sitofp uitofp": [(a, b) for a in _FLOATS for b in _INTEGERS],
    "fptosi fptoui": [(a, b) for a in _INTEGERS for b in _FLOATS],
    "bitcast": [(I16, F16), (F16, I16), (I32, F32), (F32, I32), (I64, F64), (F64, I64)],
    "ptrtoint": [(I64, PTR)],
    "inttoptr": [(PTR, I64)],
    "move": [(t, t) for t in Type],
    "select": [(t, I1, t, t) for t in Type],
    "offset": [(PTR, PTR, I64)],
    "space_of": [(I32, PTR)],
    "work_item": [(I64, I32)],
    "copy": [(PTR, PTR, I64)],
    "fill": [(PTR, I8, I64)],
    "atomic": [(t, PTR, *[t] * count) for t in (I16, I32, I64) for count in (0, 1, 2)],
    "begin end": [(PTR,)],
    "barrier fence": [(I32,)],
    "async_copy": [(I64, PTR, PTR, I64, I64, I64, I64)],
    "wait": [(I32, PTR)],
    "image_info": [(I32, PTR)],
    "load_texel": [(I64, I64, PTR, I32, I32, I32)],
    "store_texel": [(PTR, I32, I32, I32, I64, I64)],
    "jump unreachable": [()],
    "branch": [(I1,)],
}
_VALID = frozenset((op, form) for ops, forms in _FORMS.items() for op in ops.split() for form in forms)
_PASSED_AS: dict[str, _Types] = {"value": (*_INTEGERS, *_FLOATS), "sampler": (I64,)}


def verify(module: Module) -> None:
    for function in module.functions.values():
        _verify_code(function)
    for name, kernel in module.kernels.items():
        function = module.functions[name]
        given = [_PASSED_AS.get(p.kind, (PTR,)) for p in kernel.parameters for _ in range(p.lanes)]
        taken = [register.type for register in function.parameters]
        if len(given) != len(taken) or not all(map(operator.contains, given, taken)):
            raise Unreadable(f"the kernel `{name}` takes a type that the host cannot pass", function.declared)


def _verify_code(function: Function) -> None:
    for block in function.blocks:
        if not block or not OPERATIONS[block[-1].op].ends_block:
            raise Unreadable("the code is not valid: a block has no end", function.declared)
        for instruction in block:
            if instruction.op == "builtin":
                _require_overload(instruction)
            elif not _is_valid(instruction, function.returns):
                message = f"the code is not valid: `{instruction.op}` has operands that it cannot take"
                raise Unreadable(message, instruction.at)


def _require_overload(call: Builtin) -> None:
    """A program can declare any function with a builtin's name, so the name alone proves nothing."""
    args, results = (tuple(lane.type for lane in lanes) for lanes in (call.args, call.results))
    if not _expands(call.detail, args, results):
        raise Unreadable(
            f"no builtin `{call.detail.name}` takes these types, and the program defines none", call.at
        )


def _is_valid(instruction: Instruction, returns: _Types) -> bool:
    args = instruction.args
    types = tuple([operand.type for operand in (*instruction.results, *args)])
    if isinstance(instruction, Compute):  # most are, so they skip the cases below
        return (instruction.op, types) in _VALID
    match instruction.op:
        case "load" | "store":
            access = instruction.detail
            return args[0].type is PTR and len(types) == len(access.offsets) + 1 and _is_aligned(access)
        case "copy" if not (_is_aligned(instruction.detail.to) and _is_aligned(instruction.detail.source)):
            return False
        case "atomic" if len(args) != 1 + operand_count(instruction.detail.operation):
            return False
        case "switch":
            has_distinct_cases = len(set(args[1:])) == len(instruction.detail) - 1
            return types[0] in _WIDTHS and len(set(types)) == 1 and has_distinct_cases
        case "return":
            return types == returns
        case "printf":
            lanes = sum(1 if shape.space else shape.lanes for shape in instruction.detail.parameters)
            return types[:2] == (I32, PTR) and len(args) == lanes
        case "collective":
            return types[0] is I64 and len(set(types[1:])) <= 1 and set(types) <= set(_INTEGERS)
        case "receive":
            return True  # it is made with its `collective`
        case "fault_if":
            return types[0] is I1 and len(types) <= 3
        case "call":
            return True  # the linker compares it with the definition
    return (instruction.op, types) in _VALID


def _is_aligned(access: Access) -> bool:
    """Say whether an access's alignment is one that can be: a power of two."""
    return access.align.bit_count() == 1


@lru_cache(maxsize=4096)
def _expands(builtin: Overload, args: _Types, results: _Types) -> bool:
    builder, helpers = Builder(), dict[str, Function]()
    try:
        lanes = expand(builder, builtin, list(map(Register, args)), helpers)
    except (BuildError, LookupError, ValueError, TypeError, ArithmeticError):
        return False
    code = [(i, f.returns) for f in helpers.values() for block in f.blocks for i in block]
    code += [(i, ()) for block in builder.blocks for i in block]
    valid = all(_is_valid(instruction, returns) for instruction, returns in code)
    return valid and tuple(lane.type for lane in lanes) == results
