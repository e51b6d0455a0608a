"""Lines, text and variables from each kind of debug information."""

import subprocess

import numpy as np
import pytest

from clscope._compiler.frontend.build import Translator, build_source
from tests.compiler.frontend.helpers import launch
from tests.compiler.readers.spirv.assembly import assemble, build
from tests.support import cli, needs

pytestmark = needs("spirv-as")

TEXT = "kernel void k(global int *out) {\n  int pair[2];\n  pair[2] = 1;\n}"
STRINGS = (
    f'%file = OpString "k.cl"; %text = OpString "{TEXT}"; %s_k = OpString "k"; %s_int = OpString "int"'
    '; %s_pair = OpString "pair"; %s_sum = OpString "0123456789abcdef"'
)
TYPES = "%n32 = OpConstant %int 32; %array = OpTypeArray %int %n2; %to_array = OpTypePointer Function %array"
VARIABLE = "%pair = OpVariable %to_array Function"
OVERRUN = "%p = OpAccessChain %private %pair %n2; OpStore %p %n1"


def non_semantic(version):
    """The assembler knows no records of these sets by name. 35 is a source, and 110 a subrange."""
    records = {
        "none": "0",
        "source": "35 %file %text" if version == 100 else "35 %file %n0 %s_sum %text",
        "t_int": "2 %s_int %n32 %n4 %n0",
        **({} if version == 100 else {"range": "110 %none %none %n2"}),
        "t_array": "5 %t_int " + ("%n2" if version == 100 else "%range"),
        "function": "20 %s_k %none %source %n1 %n0 %none %s_k %n0 %n1",
        "local": "26 %s_pair %t_array %source %n2 %n0 %function %n0",
    }
    steps = {"def": "101 %function %k", "scope": "23 %function", "declare": "28 %local %pair %none"}
    steps["line"] = "103 %source %n3 %n3 %n3 %n4"
    declarations, body = (
        "; ".join(f"%{id} = OpExtInst %void %debug {words}" for id, words in table.items())
        for table in (records, steps)
    )
    imports = '%debug = OpExtInstImport "NonSemantic.Hidden.DebugInfo.xxx"'
    code = assemble(f"{VARIABLE}; {body}; {OVERRUN}", f"{TYPES}; {declarations}", STRINGS, imports)
    return code.replace(b"Hidden.DebugInfo.xxx", b"Shader.DebugInfo.%d" % version)


def only_finding(code):
    (finding,) = launch(build(code), np.zeros(1, np.int32)).findings
    return finding


def test_line_instructions_give_positions_and_text():
    notes = f'{STRINGS}; OpSource OpenCL_C 102000 %file "{TEXT[:20]}"; OpSourceContinued "{TEXT[20:]}"'
    at = only_finding(assemble(f"{VARIABLE}; OpLine %file 3 3; {OVERRUN}", TYPES, notes)).locations[0]
    assert (at.file, at.line, at.column, at.source) == ("k.cl", 3, 3, "  pair[2] = 1;")


@pytest.mark.parametrize("version", [100, 200])
def test_non_semantic_records_give_positions_text_and_variables(version):
    finding = only_finding(non_semantic(version))
    at = finding.locations[0]
    assert (at.file, at.line, at.function, at.source) == ("k.cl", 3, "k", "  pair[2] = 1;")
    assert "`pair[2]`" in finding.message


def test_records_that_make_no_sense_do_not_stop_a_module():
    records = "%a = OpExtInst %void %debug DebugTypeQualifier %a ConstType"
    records += "; %b = OpExtInst %void %debug DebugSource %n1"
    body = f"{VARIABLE}; %c = OpExtInst %void %debug DebugDeclare %a %pair %b; OpLine %n1 1 1; {OVERRUN}"
    code = assemble(body, f"{TYPES}; {records}", imports='%debug = OpExtInstImport "OpenCL.DebugInfo.100"')
    assert only_finding(code).check == "mem"


@needs("clang-15", "llvm-spirv-15")
def test_the_translators_records_describe_variables_as_the_source_does():
    source = """
        typedef struct Node {
            global struct Node *next; uchar4 colour; union { float f; short s[2][3]; } u;
        } Node;
        enum Side { LEFT, RIGHT };
        kernel void k(global Node *nodes) { Node first = nodes[0]; enum Side side = LEFT; bool seen[3]; }"""

    def shown(type, depth=4):
        parts = [
            (member.name, member.offset, shown(member.type, depth - 1)) for member in type.members if depth
        ]
        return type.kind, type.name, type.size, type.count, parts, type.element and shown(type.element, 0)

    def variables(road):
        function = build_source(source, via_spirv=road).module.functions["k"]
        return [(v.name, v.declared, shown(v.source_type)) for v in function.variables]

    assert variables(Translator()) == variables(None)


def test_without_a_translator_the_bundled_clang_serves_and_says_that_lines_are_missing(tmp_path):
    (tmp_path / "k.cl").write_text(
        "inline int one() { return 1; }\nkernel void k(global int *o) { o[0] = o[1] + one(); }"
    )
    (tmp_path / "k.sim").write_text("k.cl\nk\n1 1 1\n1 1 1\n<size=4 int fill=0 dump>\n")
    done = cli("kernel", "--via-spirv", tmp_path / "k.sim", env={"PATH": str(tmp_path)})
    assert "o[0] = 1" in done.stdout
    assert "no source lines" in done.stderr
    assert "error[mem]" in done.stderr
    missing = cli("kernel", "--via-spirv", tmp_path / "k.sim", env={"VODD_CLANG": str(tmp_path / "clang")})
    assert (missing.returncode, "is not a program that can be run" in missing.stderr) == (2, True)


@needs("clang-15", "llvm-spirv-15")
@pytest.mark.parametrize("module", ["k.bc", "k.spv"])
@pytest.mark.parametrize(
    ("later", "shown"), [(TEXT, "  pair[2] = 1;"), ("\n" + TEXT, "")], ids=["same", "edited"]
)
def test_the_source_is_shown_from_its_file_only_if_that_is_unchanged(tmp_path, module, later, shown):
    (source := tmp_path / "k.cl").write_text(TEXT)
    compile = "clang-15 --target=spir64 -Xclang -no-opaque-pointers -O0 -gdwarf-5 -c -emit-llvm k.cl"
    for command in (compile, "llvm-spirv-15 k.bc"):
        subprocess.run(command.split(), cwd=tmp_path, check=True)
    source.write_text(later)
    at = only_finding((tmp_path / module).read_bytes()).locations[0]
    assert (at.file, at.line, at.source) == (str(source), 3, shown)
