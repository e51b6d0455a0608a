"""The instructions that a group or a sub-group runs together, as the builtins that they stand for."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._compiler.readers.common.lanes import Lanes
from clscope._compiler.readers.common.layouts import Unreadable
from clscope._compiler.readers.spirv.atomics import GROUP_SCOPE, SUB_GROUP_SCOPE
from clscope._compiler.readers.spirv.operands import BodyStatement, SpirvOperands, handlers

_FAMILIES = {GROUP_SCOPE: "work_group", SUB_GROUP_SCOPE: "sub_group"}
_SCANS = ("reduce", "scan_inclusive", "scan_exclusive", "clustered_reduce")  # by GroupOperation
_BALLOT_COUNTS = ("bit_count", "inclusive_scan", "exclusive_scan")  # likewise

_ARITHMETIC = {
    "IAdd": "add", "FAdd": "add", "IMul": "mul", "FMul": "mul",
    "SMin": "min", "UMin": "min", "FMin": "min", "SMax": "max", "UMax": "max", "FMax": "max",
    "BitwiseAnd": "and", "BitwiseOr": "or", "BitwiseXor": "xor",
    "LogicalAnd": "logical_and", "LogicalOr": "logical_or", "LogicalXor": "logical_xor",
}  # fmt: skip
# The builtin's name, less its family, for each instruction that takes a scope and then the builtin's
# arguments.
_PLAIN = {
    "GroupAll": "all", "GroupAny": "any", "GroupBroadcast": "broadcast",
    "GroupNonUniformElect": "elect", "GroupNonUniformAllEqual": "non_uniform_all_equal",
    "GroupNonUniformAll": "non_uniform_all", "GroupNonUniformAny": "non_uniform_any",
    "GroupNonUniformBroadcast": "non_uniform_broadcast", "GroupNonUniformBroadcastFirst": "broadcast_first",
    "GroupNonUniformBallot": "ballot", "GroupNonUniformInverseBallot": "inverse_ballot",
    "GroupNonUniformBallotBitExtract": "ballot_bit_extract",
    "GroupNonUniformBallotFindLSB": "ballot_find_lsb", "GroupNonUniformBallotFindMSB": "ballot_find_msb",
    "GroupNonUniformShuffle": "shuffle", "GroupNonUniformShuffleXor": "shuffle_xor",
    "GroupNonUniformShuffleUp": "shuffle_up", "GroupNonUniformShuffleDown": "shuffle_down",
    "GroupNonUniformRotateKHR": "rotate",
}  # fmt: skip
_INTEL = {
    "SubgroupShuffleINTEL": "shuffle", "SubgroupShuffleXorINTEL": "shuffle_xor",
    "SubgroupShuffleUpINTEL": "shuffle_up", "SubgroupShuffleDownINTEL": "shuffle_down",
    "SubgroupBlockReadINTEL": "block_read", "SubgroupImageBlockReadINTEL": "block_read",
    "SubgroupBlockWriteINTEL": "block_write", "SubgroupImageBlockWriteINTEL": "block_write",
}  # fmt: skip


def _call(
    reader: SpirvOperands, step: BodyStatement, name: str, ids: Sequence[int], *, signed: bool = True
) -> Lanes:
    arguments = list(map(reader.typed, ids))
    shapes = [layout.shape(signed=signed) for layout, _ in arguments]
    return reader.body.builtin(
        name, shapes, step.type, tuple(lane for _, lanes in arguments for lane in lanes)
    )


def _family(reader: SpirvOperands, step: BodyStatement) -> str:
    family = _FAMILIES.get(reader.declared.number(step.words[0]))
    if family is None or ("NonUniform" in step.op and family != "sub_group"):
        raise Unreadable(f"`Op{step.op}` is not supported with this scope")
    return family


def _plain(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    return _call(reader, step, f"{_family(reader, step)}_{_PLAIN[step.op]}", step.words[1:])


def _count_ballot(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    name = f"{_family(reader, step)}_ballot_{_BALLOT_COUNTS[step.words[1]]}"
    return _call(reader, step, name, step.words[2:])


def _scan(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    operation = step.op.removeprefix("Group").removeprefix("NonUniform").removesuffix("KHR")
    family, scan = _family(reader, step), _SCANS[step.words[1]]
    if "NonUniform" in step.op and scan != "clustered_reduce":
        family += "_non_uniform"
    name = f"{family}_{scan}_{_ARITHMETIC[operation]}"
    return _call(reader, step, name, step.words[2:], signed=not operation.startswith("U"))


def _intel(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    return _call(reader, step, f"intel_sub_group_{_INTEL[step.op]}", step.words)


HANDLERS = handlers({
    " ".join(_PLAIN): _plain,
    " ".join(f"Group{name} Group{name}KHR GroupNonUniform{name}" for name in _ARITHMETIC): _scan,
    "GroupNonUniformBallotBitCount": _count_ballot,
    " ".join(_INTEL): _intel,
})  # fmt: skip
