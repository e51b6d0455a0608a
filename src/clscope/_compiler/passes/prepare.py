"""Runs the passes, in order."""

from __future__ import annotations

from clscope._base.collector import collector_paused
from clscope._compiler.builtins.expand import check_cast, expand
from clscope._compiler.passes.convergence import keep_in_lockstep, rank_meetings
from clscope._compiler.passes.deciding import mark_deciding
from clscope._compiler.passes.flatten import Flattener
from clscope._compiler.passes.forward import forward_moves
from clscope._compiler.passes.image_fences import check_image_fences
from clscope._compiler.passes.iterations import count_iterations, is_collective
from clscope._compiler.passes.lifetimes import complete_lifetimes
from clscope._compiler.passes.promote import promote
from clscope._compiler.passes.punning import check_punning
from clscope._compiler.passes.spaces import resolve_generic_accesses
from clscope._compiler.passes.spins import mark_spins
from clscope._compiler.passes.subscripts import mark_subscripts
from clscope._compiler.passes.synchronisation import settle_synchronisation
from clscope._ir.builder import Builder
from clscope._ir.code import Begin, Block, Copy, Load
from clscope._ir.details import Access, CopySides
from clscope._ir.module import Function, Kernel, Module, Parameter, ProgramVariable, callees_first
from clscope._ir.types import I64, Position, Space
from clscope._ir.values import Constant, Operand, Variable

_ARGUMENT_ALIGNMENT = 128


@collector_paused()
def prepare(module: Module, name: str, *, debug: bool = False, lockstep: bool = False) -> Kernel:
    """Return one kernel of a linked module in flat form."""
    helpers: dict[str, Function] = {}
    functions: dict[str, Function] = {}
    collective: set[str] = set()
    for function in callees_first(module, name):
        function = mark_subscripts(complete_lifetimes(_expand_builtins(function, helpers)))
        function = promote(function, mirror=True) if debug else forward_moves(promote(function, mirror=False))
        function = mark_spins(function)
        if any(is_collective(instruction, collective) for block in function.blocks for instruction in block):
            collective.add(function.name)
            function = count_iterations(function, collective)
        functions[function.name] = function

    signature, entry = module.kernels[name], module.functions[name]
    variables = [_variable_for(p, index, entry.declared) for index, p in enumerate(signature.parameters)]
    builder = Builder()
    builder.at = entry.declared
    arguments: list[Operand] = []
    for parameter, variable in zip(signature.parameters, variables, strict=True):
        arguments += _fetch(builder, parameter, variable, entry, len(arguments))
    if name in collective:
        arguments.append(Constant(I64, 0))
    Flattener(builder, functions, functions if lockstep else collective).run(name, arguments)
    read_write = [v for v, p in zip(variables, signature.parameters, strict=True) if p.access == "read_write"]
    blocks = mark_deciding(check_punning(check_image_fences(builder.finish(), read_write)))
    if module.variables:
        owned = [_program_variable(each, n, len(variables) + n) for n, each in enumerate(module.variables)]
        variables, blocks = variables + owned, _naming(owned, blocks)
    blocks = resolve_generic_accesses(blocks)
    blocks = settle_synchronisation(blocks)
    blocks = rank_meetings(keep_in_lockstep(blocks) if lockstep else blocks)
    return Kernel(signature, blocks, _objects(variables, blocks), helpers)


def _expand_builtins(function: Function, helpers: dict[str, Function]) -> Function:
    builder = Builder(len(function.blocks))
    for builder.current, block in enumerate(function.blocks):
        for instruction in block:
            if instruction.op in ("fptosi", "fptoui"):
                builder.at = instruction.at
                check_cast(builder, instruction)
            if instruction.op != "builtin":
                builder.append(instruction)
                continue
            builder.at = instruction.at
            values = expand(builder, instruction.detail, instruction.args, helpers)
            for result, value in zip(instruction.results, values, strict=True):
                builder.assign(result, value)
    return function._replace(blocks=builder.finish())


def _variable_for(parameter: Parameter, index: int, declared: Position) -> Variable:
    by_value = parameter.kind in ("value", "struct", "sampler")
    space = Space.CONSTANT if by_value else Space.GLOBAL if parameter.kind == "image" else parameter.space
    size = parameter.size if by_value else None
    source_type = parameter.source_type
    return Variable(parameter.name, space, size, _ARGUMENT_ALIGNMENT, source_type, declared, argument=index)


def _program_variable(owned: ProgramVariable, index: int, argument: int) -> Variable:
    """Return the argument through which a kernel reaches one of the program's variables."""
    variable = Variable(
        owned.name, owned.space, None, _ARGUMENT_ALIGNMENT, owned.source_type, owned.declared, None, argument
    )
    variable.program_index = index
    return variable


def _naming(owned: list[Variable], blocks: tuple[Block, ...]) -> tuple[Block, ...]:
    """Return code that names these arguments wherever it named the program's variables."""

    def replaced(arg: Operand) -> Operand:
        if isinstance(arg, Variable) and arg.program_index is not None:
            return owned[arg.program_index]
        return arg

    return tuple(
        tuple(each.rewritten(each.results, tuple(map(replaced, each.args)), each.at) for each in block)
        for block in blocks
    )


def _fetch(
    builder: Builder, parameter: Parameter, variable: Variable, entry: Function, first: int
) -> list[Operand]:
    """Return the operands that pass one argument to the kernel's function, from its register `first` on."""
    if variable.size is None:
        return [variable]
    if parameter.kind == "struct":
        private = Variable("", Space.PRIVATE, variable.size, variable.align, variable.source_type)
        builder.emit(Begin, (), (private,), None)
        detail = CopySides(Access(Space.PRIVATE, 1), Access(Space.CONSTANT, 1))
        builder.emit(Copy, (), (private, variable, Constant(I64, variable.size)), detail)
        return [private]
    lane = entry.parameters[first].type
    offsets = tuple(range(0, parameter.lanes * lane.size, lane.size))
    return list(builder.emit(Load, [lane] * parameter.lanes, (variable,), Access(Space.CONSTANT, 1, offsets)))


def _objects(arguments: list[Variable], blocks: tuple[Block, ...]) -> tuple[Variable, ...]:
    named = (
        a for block in blocks for instruction in block for a in instruction.args if isinstance(a, Variable)
    )
    found = list(dict.fromkeys([*arguments, *named]))
    seen = set(found)
    for variable in found:  # the list grows as constants lead to others
        for _, target, _ in variable.pointers:
            if target not in seen:
                seen.add(target)
                found.append(target)
    return tuple(found)
