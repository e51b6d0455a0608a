"""The numbers that SPIR-V gives to instructions, capabilities and decorations."""

from __future__ import annotations

from enum import IntEnum


def numbered(runs: dict[int, str]) -> dict[int, str]:
    """Number the words of each run, counting from its key."""
    return {number: word for first, run in runs.items() for number, word in enumerate(run.split(), first)}


_NON_UNIFORM = """Elect All Any AllEqual Broadcast BroadcastFirst Ballot InverseBallot BallotBitExtract
    BallotBitCount BallotFindLSB BallotFindMSB Shuffle ShuffleXor ShuffleUp ShuffleDown IAdd FAdd IMul FMul
    SMin UMin FMin SMax UMax FMax BitwiseAnd BitwiseOr BitwiseXor LogicalAnd LogicalOr LogicalXor"""
OPCODES = numbered({
    0: "Nop Undef SourceContinued Source SourceExtension Name MemberName String Line",
    10: "Extension ExtInstImport ExtInst",
    14: "MemoryModel EntryPoint ExecutionMode Capability",
    19: """TypeVoid TypeBool TypeInt TypeFloat TypeVector TypeMatrix TypeImage TypeSampler TypeSampledImage
        TypeArray TypeRuntimeArray TypeStruct TypeOpaque TypePointer TypeFunction TypeEvent TypeDeviceEvent
        TypeReserveId TypeQueue TypePipe TypeForwardPointer""",
    41: "ConstantTrue ConstantFalse Constant ConstantComposite ConstantSampler ConstantNull",
    48: "SpecConstantTrue SpecConstantFalse SpecConstant SpecConstantComposite SpecConstantOp",
    54: "Function FunctionParameter FunctionEnd FunctionCall",
    59: """Variable ImageTexelPointer Load Store CopyMemory CopyMemorySized AccessChain InBoundsAccessChain
        PtrAccessChain ArrayLength GenericPtrMemSemantics InBoundsPtrAccessChain Decorate MemberDecorate
        DecorationGroup GroupDecorate GroupMemberDecorate""",
    77: """VectorExtractDynamic VectorInsertDynamic VectorShuffle CompositeConstruct CompositeExtract
        CompositeInsert CopyObject""",
    86: "SampledImage ImageSampleImplicitLod ImageSampleExplicitLod",
    98: """ImageRead ImageWrite Image ImageQueryFormat ImageQueryOrder ImageQuerySizeLod ImageQuerySize
        ImageQueryLod ImageQueryLevels ImageQuerySamples""",
    109: """ConvertFToU ConvertFToS ConvertSToF ConvertUToF UConvert SConvert FConvert QuantizeToF16
        ConvertPtrToU SatConvertSToU SatConvertUToS ConvertUToPtr PtrCastToGeneric GenericCastToPtr
        GenericCastToPtrExplicit Bitcast""",
    126: "SNegate FNegate IAdd FAdd ISub FSub IMul FMul UDiv SDiv FDiv UMod SRem SMod FRem FMod",
    142: "VectorTimesScalar",
    148: "Dot IAddCarry ISubBorrow UMulExtended SMulExtended",
    154: """Any All IsNan IsInf IsFinite IsNormal SignBitSet LessOrGreater Ordered Unordered LogicalEqual
        LogicalNotEqual LogicalOr LogicalAnd LogicalNot Select IEqual INotEqual UGreaterThan SGreaterThan
        UGreaterThanEqual SGreaterThanEqual ULessThan SLessThan ULessThanEqual SLessThanEqual FOrdEqual
        FUnordEqual FOrdNotEqual FUnordNotEqual FOrdLessThan FUnordLessThan FOrdGreaterThan FUnordGreaterThan
        FOrdLessThanEqual FUnordLessThanEqual FOrdGreaterThanEqual FUnordGreaterThanEqual""",
    194: """ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd Not
        BitFieldInsert BitFieldSExtract BitFieldUExtract BitReverse BitCount""",
    224: "ControlBarrier MemoryBarrier",
    227: """AtomicLoad AtomicStore AtomicExchange AtomicCompareExchange AtomicCompareExchangeWeak
        AtomicIIncrement AtomicIDecrement AtomicIAdd AtomicISub AtomicSMin AtomicUMin AtomicSMax AtomicUMax
        AtomicAnd AtomicOr AtomicXor""",
    245: """Phi LoopMerge SelectionMerge Label Branch BranchConditional Switch Kill Return ReturnValue
        Unreachable LifetimeStart LifetimeStop""",
    259: """GroupAsyncCopy GroupWaitEvents GroupAll GroupAny GroupBroadcast GroupIAdd GroupFAdd GroupFMin
        GroupUMin GroupSMin GroupFMax GroupUMax GroupSMax""",
    317: "NoLine AtomicFlagTestAndSet AtomicFlagClear",
    321: "SizeOf",
    330: "ModuleProcessed ExecutionModeId DecorateId",
    333: " ".join(f"GroupNonUniform{name}" for name in _NON_UNIFORM.split()),
    400: "CopyLogical PtrEqual PtrNotEqual PtrDiff",
    4431: "GroupNonUniformRotateKHR",
    4433: "ExtInst",  # the form that may refer forwards
    4450: "SDot UDot SUDot SDotAccSat UDotAccSat SUDotAccSat",
    5571: """SubgroupShuffleINTEL SubgroupShuffleDownINTEL SubgroupShuffleUpINTEL SubgroupShuffleXorINTEL
        SubgroupBlockReadINTEL SubgroupBlockWriteINTEL SubgroupImageBlockReadINTEL
        SubgroupImageBlockWriteINTEL""",
    5614: "AtomicFMinEXT AtomicFMaxEXT",
    5630: "AssumeTrueKHR ExpectKHR DecorateString MemberDecorateString",
    6035: "AtomicFAddEXT",
    6401: """GroupIMulKHR GroupFMulKHR GroupBitwiseAndKHR GroupBitwiseOrKHR GroupBitwiseXorKHR
        GroupLogicalAndKHR GroupLogicalOrKHR GroupLogicalXorKHR""",
})  # fmt: skip

# The instructions of a function's body that do not start with a result's type and id.
WITHOUT_RESULT = frozenset((
    "Nop", "Line", "NoLine", "Store", "CopyMemory", "CopyMemorySized", "ImageWrite", "ControlBarrier",
    "MemoryBarrier", "AtomicStore", "LoopMerge", "SelectionMerge", "Branch",
    "BranchConditional", "Switch", "Return", "ReturnValue", "Unreachable", "LifetimeStart", "LifetimeStop",
    "GroupWaitEvents", "AssumeTrueKHR", "AtomicFlagClear", "SubgroupBlockWriteINTEL",
    "SubgroupImageBlockWriteINTEL",
))  # fmt: skip

# Translators declare GenericPointer for `wait_group_events`, and Groups for async copies.
CAPABILITIES = numbered({
    4: "Addresses Linkage Kernel Vector16 Float16Buffer Float16 Float64 Int64 Int64Atomics",
    13: "ImageBasic ImageReadWrite",
    18: "Groups",
    20: "LiteralSampler",
    22: "Int16",
    38: "GenericPointer Int8",
    43: "Sampled1D Image1D",
    46: "SampledBuffer ImageBuffer",
    58: "SubgroupDispatch",
    61: """GroupNonUniform GroupNonUniformVote GroupNonUniformArithmetic GroupNonUniformBallot
        GroupNonUniformShuffle GroupNonUniformShuffleRelative GroupNonUniformClustered""",
    71: "UniformDecoration",
    5568: "SubgroupShuffleINTEL SubgroupBufferBlockIOINTEL SubgroupImageBlockIOINTEL",
    5612: "AtomicFloat32MinMaxEXT AtomicFloat64MinMaxEXT",
    5616: "AtomicFloat16MinMaxEXT",
    5629: "ExpectAssumeKHR",
    6016: "DotProductInputAll DotProductInput4x8Bit DotProductInput4x8BitPacked DotProduct",
    6025: "BitInstructions GroupNonUniformRotateKHR",
    6033: "AtomicFloat32AddEXT AtomicFloat64AddEXT",
    6094: "OptNoneEXT AtomicFloat16AddEXT",
    6400: "GroupUniformArithmeticKHR",
})  # fmt: skip
MISSING_CAPABILITIES = numbered({
    0: "Matrix Shader Geometry Tessellation",
    15: "ImageMipmap",
    17: "Pipes",
    19: "DeviceEnqueue",
    59: "NamedBarrier PipeStorage",
    4473: "UntypedPointersKHR",
})  # fmt: skip

ROUNDINGS = {0: "_rte", 1: "_rtz", 2: "_rtp", 3: "_rtn"}


class Decoration(IntEnum):
    SPEC_ID = 1
    PACKED = 10
    BUILT_IN = 11
    RESTRICT = 19
    VOLATILE = 21
    SATURATED = 28
    PARAMETER_ATTRIBUTE = 38
    ROUNDING = 39
    LINKAGE = 41
    ALIGNMENT = 44
    ALIGNMENT_ID = 46
    NO_SIGNED_WRAP = 4469
