"""Reads a module: names its functions, fills in its variables and describes its kernels."""

from __future__ import annotations

from clscope._compiler.readers.common.absent import CONSTRUCTORS
from clscope._compiler.readers.common.files import SourceFiles
from clscope._compiler.readers.common.layouts import DAMAGE_ERRORS, Unreadable
from clscope._compiler.readers.common.mangling import KERNEL_BODY
from clscope._compiler.readers.common.signatures import DeclaredParameter, signature
from clscope._compiler.readers.spirv.debug import DebugInfo
from clscope._compiler.readers.spirv.declarations import Declarations
from clscope._compiler.readers.spirv.function import SpirvFunctionReader, passed_by_value
from clscope._compiler.readers.spirv.grammar import Decoration
from clscope._compiler.readers.spirv.initialisers import SpirvInitialiser
from clscope._compiler.readers.spirv.words import statements
from clscope._ir.module import Module, Signature
from clscope._ir.types import Space
from clscope._ir.values import Variable

# Execution modes.
_GROUP_SIZE = 17
_GROUP_SIZE_HINT = 18
_TYPE_HINT = 30
_RUN_BY_THE_DRIVER = {33, 34}  # Initializer and Finalizer
_BY_ID = 21  # how much larger the first two modes' numbers are when their operands are ids
_SUB_GROUP_SIZE = 35  # an execution mode too
_HINTED_TYPES = ("char", "short", "int", "long", "half", "float", "double")
_QUALIFIERS: dict[tuple[int, ...], str] = {(4,): "restrict", (6,): "const"}  # by parameter attribute


def read_spirv(code: bytes, files: SourceFiles) -> Module:
    declared = Declarations(statements(code))
    debug = DebugInfo(declared, files)
    exports = _fill_variables(declared)
    callees, internal, bodies, kernels = {}, set(), {}, {}
    for id, routine in declared.routines.items():
        name, exported = declared.linkage(id)
        callees[id] = name.removeprefix(KERNEL_BODY)
        if routine.blocks and not exported:
            # Such names need not differ, so each gets its id. The linker shows what is before the space.
            callees[id] = f"{name or declared.names.get(id, 'function')} {id}"
            internal.add(callees[id])
        if routine.blocks and (KERNEL_BODY in name or callees[id] not in bodies):
            bodies[callees[id]] = id
    functions = {}
    for name, entry in declared.entries.items():
        if not _RUN_BY_THE_DRIVER.isdisjoint(declared.modes[entry]):
            raise Unreadable(CONSTRUCTORS)
        try:
            chain = _unwrapped(declared, entry, name)
            kernels[name] = _signature(declared, debug, name, entry, chain[-1])
        except DAMAGE_ERRORS as error:
            raise declared.routines[entry].head.damaged(error) from None
        for id in chain:
            bodies.pop(callees[id], None)
            callees[id] = name
        bodies[name] = chain[-1]
    for name, id in bodies.items():
        functions[name] = SpirvFunctionReader(declared, debug, callees, id).read()._replace(name=name)
    return Module(functions, kernels, files.texts, exports, frozenset(internal))


def _fill_variables(declared: Declarations) -> dict[str, Variable]:
    """Give the variables their initial values, and return those that take part in linking."""
    initialiser, exports = SpirvInitialiser(declared), {}
    for statement, variable in declared.variables:
        if variable.space is Space.LOCAL:
            continue
        (name, exported), initial = declared.linkage(statement.words[1]), statement.words[3:]
        try:
            if not initial and variable.space is Space.GLOBAL and (exported or not name):
                variable.initial = b""
            elif initial or exported or not name:
                initialiser.fill(variable, initial[0])
        except DAMAGE_ERRORS as error:
            raise statement.damaged(error) from None
        if name and (exported or not initial):
            exports[name] = variable
    return exports


def _unwrapped(declared: Declarations, entry: int, name: str) -> list[int]:
    """Return an entry point and the functions that compilers wrap it around. The last is the kernel."""
    chain = [entry]
    while True:
        _, parameters, blocks = declared.routines[chain[-1]]
        if not blocks:
            raise ValueError
        calls = [s.words[2] for block in blocks.values() for s in block if s.op == "FunctionCall"]
        if len(blocks) > 1 or len(calls) != 1 or calls[0] in chain:
            return chain
        inner = declared.linkage(calls[0])[0] or declared.names.get(calls[0], "")
        if inner.removeprefix(KERNEL_BODY) != name or len(declared.routines[calls[0]].parameters) != len(
            parameters
        ):
            return chain
        chain.append(calls[0])


def _signature(declared: Declarations, debug: DebugInfo, name: str, entry: int, body: int) -> Signature:
    described = debug.parameters(body)
    type_names, qualifiers = (
        _kept_metadata(declared, f"kernel_arg_{key}.{name}.") for key in ("type", "type_qual")
    )
    parameters = []
    for n, formal in enumerate(declared.routines[body].parameters):
        type, id = formal.words
        layout, (given_name, source_type) = declared.types[type], described.get(n, ("", None))
        attributes = declared.decorations(id, Decoration.PARAMETER_ATTRIBUTE)
        stated = [_QUALIFIERS.get(attribute, "") for attribute in attributes]
        stated += ["volatile"] * len(declared.decorations(id, Decoration.VOLATILE))
        parameters.append(
            DeclaredParameter(
                given_name or declared.names.get(id) or f"arg{n}",
                layout,
                passed_by_value(declared, formal),
                type_names.get(n, ""),
                source_type,
                declared.image_accesses.get(layout, ""),
                qualifiers[n].split() if n in qualifiers else stated,
            )
        )
    modes = declared.modes[entry]
    required, hint = (
        modes.get(mode) or list(map(declared.number, modes.get(mode + _BY_ID, ())))
        for mode in (_GROUP_SIZE, _GROUP_SIZE_HINT)
    )
    type_hint = ""
    for word in modes.get(_TYPE_HINT, ()):
        lanes, scalar = divmod(word, 1 << 16)  # the two halves of the word
        type_hint = f"{_HINTED_TYPES[scalar]}{lanes if lanes > 1 else ''}"
    return signature(name, parameters, required, hint, type_hint, modes.get(_SUB_GROUP_SIZE, ()))


def _kept_metadata(declared: Declarations, prefix: str) -> dict[int, str]:
    """The translator can keep what clGetKernelArgInfo tells in a string, with a comma after each item."""
    text = next((text for text in declared.strings.values() if text.startswith(prefix)), prefix)
    return dict(enumerate(text.removeprefix(prefix).split(",")[:-1]))
