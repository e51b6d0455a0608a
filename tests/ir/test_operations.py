from typing import get_args

import pytest
from mypy import api as mypy

from clscope._ir import code, operations
from clscope._ir.details import Access, AsyncElements, CopySides
from clscope._ir.operations import OPERATIONS, is_needed, memory_accesses, polls
from clscope._ir.types import I8, I32, I64, NOWHERE, PTR, Space
from clscope._ir.values import Register, constant
from tests.support import ROOT

TO, SOURCE = Register(PTR), Register(PTR)


def test_the_table_has_a_row_for_each_operation_and_no_other():
    named = {kind.op for kind in get_args(code.Instruction) if kind is not code.Compute}
    assert OPERATIONS.keys() == named | set(get_args(code.ComputeOp))


def test_every_kind_of_instruction_is_in_the_union():
    kinds = {kind for kind in vars(code).values() if isinstance(kind, type) and "op" in vars(kind)}
    assert kinds == set(get_args(code.Instruction))


def test_an_operation_without_a_row_is_refused_by_name():
    class Shuffle(code.InstructionBase):
        op = "shuffle"

    with pytest.raises(NotImplementedError, match="Shuffle has no row"):
        operations._require_rows([Shuffle])


def test_the_type_checker_refuses_a_load_that_carries_a_fence():
    program = """
from clscope._ir.builder import Builder
from clscope._ir.code import Load
from clscope._ir.details import Access; from clscope._ir.memory_orders import FenceOrder
from clscope._ir.types import NOWHERE, Space
Builder().emit(Load, (), (), Access(Space.GLOBAL, 4))
Builder().emit(Load, (), (), FenceOrder())
Load((), (), FenceOrder(), NOWHERE)
"""
    report, _, _ = mypy.run(["--config-file=", f"--cache-dir={ROOT}/.pytest_cache/mypy", "-c", program])
    assert [line.split(":")[1] for line in report.splitlines() if ": error: " in line] == ["7", "8"], report


def test_lanes_that_lie_side_by_side_have_no_boundary_between_them():
    load = code.Load((Register(I32),) * 3, (SOURCE,), Access(Space.LOCAL, 16, (0, 4, 12)), NOWHERE)
    ((action, pointer, space, extent, boundaries),) = memory_accesses(load)
    assert (action, pointer, space, extent) == ("read", SOURCE, Space.LOCAL, 16)
    assert set(boundaries) == {0, 8, 12, 16}


def test_a_copy_reads_its_source_and_then_writes_its_target():
    sides = CopySides(to=Access(Space.GLOBAL, 4), source=Access(Space.PRIVATE, 1))
    copy = code.Copy((), (TO, SOURCE, constant(I64, 24)), sides, NOWHERE)
    assert [access[:4] for access in memory_accesses(copy)] == [
        ("read", SOURCE, Space.PRIVATE, 24),
        ("write", TO, Space.GLOBAL, 24),
    ]


def test_an_extent_that_is_known_only_at_run_time_is_none():
    fill = code.Fill((), (TO, constant(I8, 0), Register(I64)), Access(Space.LOCAL, 4), NOWHERE)
    copy = code.AsyncCopy((), (TO, SOURCE), AsyncElements(Space.LOCAL, 16, 12), NOWHERE)
    assert [(each.space, each.extent) for each in (*memory_accesses(fill), *memory_accesses(copy))] == [
        (Space.LOCAL, None),
        (Space.GLOBAL, None),
        (Space.LOCAL, None),
    ]


@pytest.mark.parametrize(
    ("kind", "op", "check"), [(code.Compute, "urem", "arith"), (code.SignedArithmetic, "mul", "overflow")]
)
def test_unused_arithmetic_is_kept_only_for_the_check_that_judges_it(kind, op, check):
    instruction = kind((Register(I32),), (Register(I32), Register(I32)), op, NOWHERE)
    assert is_needed(instruction, {check})
    assert not is_needed(instruction, {"mem", "arith", "overflow"} - {check})


def test_only_a_volatile_load_of_shared_memory_polls():
    def load(space, volatile):
        return code.Load((Register(I32),), (SOURCE,), Access(space, 4, volatile=volatile), NOWHERE)

    assert polls(load(Space.GLOBAL, True))
    assert not polls(load(Space.GLOBAL, False))
    assert not polls(load(Space.PRIVATE, True))
