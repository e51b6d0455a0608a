"""Variables, accesses to memory, and the parts of composite values."""

from __future__ import annotations

from clscope._compiler.readers.common.body import access_to, space_of
from clscope._compiler.readers.common.lanes import Lanes, shuffled
from clscope._compiler.readers.spirv.declarations import Words
from clscope._compiler.readers.spirv.grammar import Decoration
from clscope._compiler.readers.spirv.operands import BodyStatement, SpirvOperands, handlers, pointee
from clscope._ir.code import Begin, End
from clscope._ir.details import Access
from clscope._ir.types import I64, Space
from clscope._ir.values import Constant, Variable, constant, undefined

_VOLATILE, _ALIGNED = 1, 2
_FENCE_FLAGS_SHIFT = 8  # memory semantics hold the flags of a fence, this far up


def _hints(reader: SpirvOperands, pointer: int, words: Words) -> tuple[int, bool, Words]:
    """Return the alignment and the volatility that memory operands state, and the words that follow them."""
    mask, rest = (words[0], words[1:]) if words else (0, ())
    align, rest = (rest[0], rest[1:]) if mask & _ALIGNED else (0, rest)
    volatile = bool(mask & _VOLATILE) or reader.declared.decoration(pointer, Decoration.VOLATILE) is not None
    return align, volatile, rest


def _variable(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    layout = pointee(step.type)
    if step.type.space is not Space.PRIVATE:
        raise KeyError(step.words[0])
    variable = reader.body.variable(layout, reader.declared.alignment(step.id))
    for initial in step.words[1:]:
        reader.body.store(layout, variable, reader.joined(layout, (initial,)), access_to(layout, step.type))
    return (variable,)


def _load(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    source = step.words[0]
    if source in reader.declared.inputs:
        return reader.read_input(source, step.type)
    pointer, (address,) = reader.typed(source)
    align, volatile, _ = _hints(reader, source, step.words[1:])
    return reader.body.load(step.type, address, access_to(step.type, pointer, align, volatile=volatile))


def _store(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    (pointer, (address,)), (layout, value) = map(reader.typed, step.words[:2])
    align, volatile, _ = _hints(reader, step.words[0], step.words[2:])
    reader.body.store(layout, address, value, access_to(layout, pointer, align, volatile=volatile))
    return ()


def _copy(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    (target, (to,)), (origin, (source,)) = map(reader.typed, step.words[:2])
    sized = step.op == "CopyMemorySized"
    size = reader.scalar(step.words[2]) if sized else constant(I64, pointee(target).size)
    align, volatile, rest = _hints(reader, step.words[0], step.words[2 + sized :])
    # Translators state the target's alignment alone, although it then counts for the source as well.
    source_align, source_volatile, _ = _hints(reader, step.words[1], rest) if rest else (1, volatile, ())
    writing = Access(space_of(target), align or 1, (0,), volatile)
    reading = Access(space_of(origin), source_align or 1, (0,), source_volatile)
    reader.body.copy(to, writing, source, reading, size)
    return ()


def _access_chain(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    pointer, (base,) = reader.typed(step.words[0])
    first = [] if "Ptr" in step.op else [Constant(I64, 0)]
    return (
        reader.body.element_pointer(base, pointee(pointer), [*first, *map(reader.scalar, step.words[1:])]),
    )


def _lifetime(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    if isinstance(variable := reader.scalar(step.words[0]), Variable) and variable.space is Space.PRIVATE:
        reader.body.emit(Begin if step.op == "LifetimeStart" else End, (), (variable,), None)
    return ()


def _size_of(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    return (constant(step.type.scalar, pointee(reader.typed(step.words[0])[0]).size),)


def _cast_from_generic(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    pointer, value = reader.typed(step.words[0])
    return reader.body.builtin(f"to_{step.type.space}", [pointer.shape()], step.type, value)


def _semantics_of(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    pointer, value = reader.typed(step.words[0])
    (flags,) = reader.body.builtin("get_fence", [pointer.shape()], step.type, value)
    return (reader.body.apply("shl", flags, _FENCE_FLAGS_SHIFT),)


def _extract(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    layout, value = reader.typed(step.words[0])
    return value[layout.part(step.words[1:])[0]]


def _insert(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    part, (layout, whole) = reader.lanes(step.words[0]), reader.typed(step.words[1])
    lanes, _ = layout.part(step.words[2:])
    return (*whole[: lanes.start], *part, *whole[lanes.stop :])


def _extract_lane(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    vector, (index,) = map(reader.lanes, step.words)
    if query := reader.queried.get(vector):  # as in OpenCL C, any dimension has an answer
        return (reader.query(query, index, step.type),)
    return (reader.body.extract(vector, index),)


def _insert_lane(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    vector, (value,), (index,) = map(reader.lanes, step.words)
    return reader.body.insert(vector, value, index)


def _shuffle(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    return shuffled(reader.lanes(step.words[0]) + reader.lanes(step.words[1]), step.words[2:])


HANDLERS = handlers({
    "Variable": _variable,
    "Load": _load,
    "Store": _store,
    "CopyMemory CopyMemorySized": _copy,
    "AccessChain InBoundsAccessChain PtrAccessChain InBoundsPtrAccessChain": _access_chain,
    "LifetimeStart LifetimeStop": _lifetime,
    "SizeOf": _size_of,
    "GenericCastToPtrExplicit": _cast_from_generic,
    "GenericPtrMemSemantics": _semantics_of,
    "CompositeConstruct SampledImage": lambda reader, step: reader.joined(step.type, step.words),
    "CompositeExtract": _extract,
    "CompositeInsert": _insert,
    "VectorExtractDynamic": _extract_lane,
    "VectorInsertDynamic": _insert_lane,
    "VectorShuffle": _shuffle,
    "CopyObject CopyLogical ExpectKHR": lambda reader, step: reader.lanes(step.words[0]),
    "Undef": lambda reader, step: tuple(map(undefined, step.type.types)),
})  # fmt: skip
