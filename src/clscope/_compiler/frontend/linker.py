"""Reads units into the IR and joins them into one module."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from clscope._base.collector import collector_paused
from clscope._base.errors import BuildError
from clscope._compiler.frontend import limits
from clscope._compiler.frontend.program_variables import number_program_variables
from clscope._compiler.frontend.units import CompiledUnit
from clscope._compiler.readers.common.files import SourceFiles
from clscope._compiler.readers.common.layouts import DAMAGE_ERRORS, Unreadable
from clscope._compiler.readers.common.mangling import plain_name
from clscope._compiler.readers.common.verify import verify
from clscope._ir.code import Call
from clscope._ir.module import Function, Module, Signature
from clscope._ir.types import NOWHERE, Position
from clscope._ir.values import Variable


def link_units(units: Sequence[CompiledUnit], *, executable: bool) -> Module:
    """Return the units as one module. In an executable, everything that is used must be defined."""
    texts: dict[str, str] = {}
    with collector_paused():
        modules = [_read(unit, SourceFiles(unit.sources, texts, unit.zero_divisions)) for unit in units]
    functions = _join_functions(modules)
    kernels: dict[str, Signature] = {name: k for module in modules for name, k in module.kernels.items()}
    exported = [item for module in modules for item in module.exports.items()]
    definitions = _resolve_externs(exported)
    if not executable:
        return Module(functions, kernels, texts)
    _check_calls(functions)
    _check_private_memory(functions)
    _check_defined(functions, {variable for _, variable in exported if variable.initial is None})
    variables = number_program_variables(functions.values(), (each for _, each in exported), definitions)
    is_uniform = not all(unit.allows_short_groups for unit in units)
    return Module(functions, kernels, texts, variables=variables, needs_uniform_groups=is_uniform)


def _read(unit: CompiledUnit, files: SourceFiles) -> Module:
    try:
        if unit.language == "spirv":
            from clscope._compiler.readers.spirv.module import read_spirv

            module = read_spirv(unit.code, files)
        else:
            from clscope._compiler.readers.llvm.module import read_llvm

            module = read_llvm(unit.code, files)
        verify(module)
        return module
    except Unreadable as error:
        raise _error(*error.args) from None
    except DAMAGE_ERRORS as error:
        raise _error(f"the module is not valid ({type(error).__name__}: {error})") from None
    except RecursionError:
        raise _error("the program's types or constants are nested too deeply") from None


def _error(message: str, at: Position = NOWHERE) -> BuildError:
    if at.line:
        return BuildError(f"{at.file}:{at.line}:{at.column or 1}: error: {message}\n")
    return BuildError(f"error: {message}" + (f", in `{at.function}`\n" if at.function else "\n"))


def _join_functions(modules: Sequence[Module]) -> dict[str, Function]:
    """Return all the functions by name. A `static` one gains its module's number, to keep it apart."""
    joined: dict[str, Function] = {}
    for number, module in enumerate(modules):
        renamed = {name: f"{name} {number}" for name in module.internal} if len(modules) > 1 else {}
        for function in module.functions.values():
            if renamed:
                function = _renamed(function, renamed)
            if function.name in joined:
                raise _error(f"`{_shown(function.name)}` is defined more than once", function.declared)
            joined[function.name] = function
    return joined


def _renamed(function: Function, names: Mapping[str, str]) -> Function:
    blocks = tuple(
        tuple(i.with_detail(names[i.detail]) if i.op == "call" and i.detail in names else i for i in block)
        for block in function.blocks
    )
    return function._replace(name=names.get(function.name, function.name), blocks=blocks)


def _shown(name: str) -> str:
    return plain_name(name.partition(" ")[0])


def _resolve_externs(named: Sequence[tuple[str, Variable]]) -> dict[Variable, Variable]:
    """Make each `extern` variable a copy of its definition, if it has one, and return those pairs."""
    defined: dict[str, Variable] = {}
    for name, variable in named:
        if variable.initial is not None and defined.setdefault(name, variable) is not variable:
            raise _error(f"`{name}` is defined more than once", variable.declared)
    definitions = {each: defined[name] for name, each in named if each.initial is None and name in defined}
    for variable, definition in definitions.items():
        for field in Variable.__slots__:
            setattr(variable, field, getattr(definition, field))
    return definitions


def _check_defined(functions: Mapping[str, Function], missing: set[Variable]) -> None:
    if not missing:
        return
    code = (i for function in functions.values() for block in function.blocks for i in block)
    uses = {arg: i.at for i in code for arg in i.args if isinstance(arg, Variable)}
    waiting = list(uses)
    for variable in waiting:
        if variable in missing:
            raise _error(f"`{variable.name}` is declared but never defined", uses[variable])
        for _, target, _ in variable.pointers:
            if target not in uses:
                uses[target] = variable.declared
                waiting.append(target)


def _check_private_memory(functions: Mapping[str, Function]) -> None:
    for name, function in functions.items():
        if (size := sum(variable.size or 0 for variable in function.variables)) > limits.PRIVATE_BYTES:
            excess = f"{size:,} bytes of private memory, and the limit is {limits.PRIVATE_BYTES >> 20} MiB"
            raise _error(f"`{_shown(name)}` needs {excess}", function.declared)


def _check_calls(functions: Mapping[str, Function]) -> None:
    calls: dict[str, dict[str, Call]] = {name: {} for name in functions}
    for name, function in functions.items():
        for call in (i for block in function.blocks for i in block if i.op == "call"):
            calls[name][call.detail] = call
            callee = functions.get(call.detail)
            if callee is None:
                raise _error(f"`{_shown(call.detail)}` is declared but never defined", call.at)
            given = [arg.type for arg in call.args], tuple(result.type for result in call.results)
            if given != ([parameter.type for parameter in callee.parameters], callee.returns):
                raise _error(f"the call of `{_shown(call.detail)}` does not match its definition", call.at)
    try:
        TopologicalSorter(calls).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        steps = ", ".join(
            f"`{_shown(caller)}` calls `{_shown(callee)}`" for caller, callee in pairwise(cycle)
        )
        raise _error(f"OpenCL C does not allow recursion: {steps}", calls[cycle[0]][cycle[1]].at) from None
