"""What the instructions compute."""

import numpy as np
import pytest

from clscope._base.errors import BuildError
from clscope._compiler.builtins.expand import is_builtin
from clscope._compiler.readers.spirv.library import INSTRUCTIONS
from tests.compiler.frontend.helpers import launch, value_of
from tests.compiler.readers.spirv.assembly import assemble, build
from tests.support import cli, needs

pytestmark = needs("spirv-as")

FLOATS = "%a = OpConstant %float -7.5; %b = OpConstant %float 2; %nan = OpConstant %float 0x1.8p+128"
PAIR = "%pair = OpTypeStruct %int %int"
TRUTH = "; %r = OpSelect %int %t %n1 %n0"
ONE = "OpStore %out %n1"


@pytest.mark.parametrize(
    ("body", "declarations", "notes", "value"),
    [
        ("%r = OpSMod %int %minus7 %n3", "", "", 2),
        ("%r = OpSMod %int %n6 %minus7", "", "", -1),
        ("%r = OpSRem %int %minus7 %n3", "", "", -1),
        ("%r = OpSNegate %int %minus7", "", "", 7),
        ("%r = OpNot %int %n1", "", "", -2),
        ("%c = OpBitCount %char %minus7; %r = OpUConvert %int %c", "", "", 30),
        ("%r = OpShiftLeftLogical %int %n1 %c", "%c = OpConstant %long 4", "", 16),
        ("%r = OpExtInst %int %std ctz %n8", "", "", 3),
        ("%f = OpFMod %float %a %b; %g = OpFMul %float %f %b; %r = OpConvertFToS %int %g", FLOATS, "", 1),
        ("%f = OpFRem %float %a %b; %g = OpFMul %float %f %b; %r = OpConvertFToS %int %g", FLOATS, "", -3),
        ("%r = OpConvertFToS %int %a", FLOATS, "OpDecorate %r FPRoundingMode RTN", -8),
        (
            "%c = OpSConvert %char %most; %r = OpSConvert %int %c",
            "",
            "OpDecorate %c SaturatedConversion",
            127,
        ),
        ("%c = OpSatConvertUToS %char %minus1; %r = OpSConvert %int %c", "", "", 127),
        ("%t = OpFUnordLessThan %bool %nan %a" + TRUTH, FLOATS, "", 1),
        ("%t = OpFOrdNotEqual %bool %nan %a" + TRUTH, FLOATS, "", 0),
        ("%p = OpIAddCarry %pair %minus1 %n2; %r = OpCompositeExtract %int %p 1", PAIR, "", 1),
        ("%p = OpISubBorrow %pair %n2 %n1; %r = OpCompositeExtract %int %p 1", PAIR, "", 0),
        ("%p = OpSMulExtended %pair %minus7 %most; %r = OpCompositeExtract %int %p 1", PAIR, "", -4),
        ("%v = OpCompositeConstruct %int2 %n4 %n5; %r = OpVectorExtractDynamic %int %v %n1", "", "", 5),
        ("%p = OpPtrAccessChain %global %out %n5; %r = OpPtrDiff %int %p %out", "", "", 5),
        ("%v = OpVariable %private Function %n6; %r = OpLoad %int %v", "", "", 6),
        (
            "%r = OpCopyObject %int %s",
            "%d = OpSpecConstant %int 4; %s = OpSpecConstantOp %int IMul %d %n2",
            "",
            8,
        ),
        ("OpAtomicStore %out %n1 %n4 %n7; %r = OpAtomicLoad %int %out %n1 %n2", "", "", 7),
        (
            "%p = OpAccessChain %global %none %n1; %r = OpConvertPtrToU %int %p",
            "%s = OpTypeStruct %char %int; %ps = OpTypePointer CrossWorkgroup %s; %none = OpConstantNull %ps",
            "OpDecorate %group CPacked; %group = OpDecorationGroup; OpGroupDecorate %group %s",
            1,
        ),
        (
            "%p = OpAccessChain %one %ids %n2; %size = OpLoad %long %p; %r = OpUConvert %int %size",
            "%long3 = OpTypeVector %long 3; %all = OpTypePointer Input %long3; "
            "%one = OpTypePointer Input %long; %ids = OpVariable %all Input",
            "OpDecorate %ids BuiltIn GlobalSize",
            1,
        ),
        (
            "%v = OpLoad %long3 %ids; %z = OpCompositeExtract %long %v 2; %r = OpUConvert %int %z",
            "%long3 = OpTypeVector %long 3; %all = OpTypePointer UniformConstant %long3; "
            "%ids = OpVariable %all UniformConstant",
            "OpDecorate %ids BuiltIn GlobalSize",
            1,
        ),
        (
            # The loop swaps two values, and its exit stands before it.
            "OpBranch %loop; %exit = OpLabel; OpBranch %end; %loop = OpLabel"
            "; %r = OpPhi %int %n1 %entry %s %loop; %s = OpPhi %int %n2 %entry %r %loop"
            "; %t = OpIEqual %bool %r %n1; OpBranchConditional %t %loop %exit; %end = OpLabel",
            "",
            "",
            2,
        ),
    ],
)
def test_result(body, declarations, notes, value):
    assert value_of(build(assemble(f"{body}; OpStore %out %r", declarations, notes))) == value


def test_every_library_instruction_is_a_builtin():
    names = {name.removeprefix("s_").removeprefix("u_") for name in INSTRUCTIONS.values()}
    assert {name for name in names if not is_builtin(name) and not name.startswith("v")} == {"printf"}


@pytest.mark.parametrize(("notes", "checks"), [("", set()), ("OpDecorate %r NoSignedWrap", {"overflow"})])
def test_overflow_is_a_bug_only_where_the_module_says_so(notes, checks):
    built = build(assemble("%r = OpIAdd %int %most %n1; OpStore %out %r", notes=notes))
    assert launch(built, np.zeros(1, np.int32), checks="overflow").checks == checks


@pytest.mark.parametrize(("operands", "checks"), [("Aligned 4", set()), ("Aligned 8", {"mem"})])
def test_an_access_must_have_the_alignment_that_it_states(operands, checks):
    built = build(assemble(f"%p = OpPtrAccessChain %global %out %n1; OpStore %p %n1 {operands}"))
    assert launch(built, np.zeros(2, np.int32)).checks == checks


@pytest.mark.parametrize("version", ["1.0", "1.1", "1.2", "1.3", "1.4"])
def test_each_version_reads_in_either_byte_order(version):
    code = assemble(ONE, version=version)
    assert value_of(build(code)) == 1
    assert value_of(build(np.frombuffer(code, np.uint32).byteswap().tobytes())) == 1


def test_a_launch_file_can_name_a_module(tmp_path):
    (tmp_path / "k.spv").write_bytes(assemble(ONE))
    (tmp_path / "k.sim").write_text("k.spv\nk\n1 1 1\n1 1 1\n<size=4 int fill=0 dump>\n")
    assert "out[0] = 1" in cli("kernel", tmp_path / "k.sim").stdout


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: assemble(ONE, imports="OpCapability Pipes"), "capability `Pipes`"),
        (lambda: assemble(ONE, imports="OpMemoryModel Physical32 OpenCL"), "not for a 64-bit"),
        (lambda: assemble("%r = OpDPdx %int %n1"), "opcode 207"),
        (lambda: assemble("OpControlBarrier %n1 %n1 %n0"), "work-group"),
        (lambda: assemble(ONE, "%g = OpVariable %private Function"), "program-scope variable"),
        (lambda: assemble("OpStore %out %missing"), r"damaged at byte \d+, in `OpStore`"),
        (lambda: assemble("%r = OpFAdd %int %n1 %n1"), "`fadd` has operands that it cannot take"),
        (lambda: assemble("%r = OpExtInst %int %std sin %n1"), "no builtin `sin`"),
        (lambda: assemble("%r = OpFunctionCall %void %k %out"), "recursion"),
        (lambda: assemble(ONE)[:-4], "cut short"),
        (lambda: assemble(ONE)[:-1], "cut short"),
        (lambda: assemble(ONE).replace(b"\0\4\1\0", b"\0\0\2\0", 1), "SPIR-V 2.0 is not supported"),
    ],
)
def test_a_refusal_names_the_cause(change, message):
    with pytest.raises(BuildError, match=message):
        build(change())
