"""Modules that llvm-spirv wrote, one for each of its kinds of debug information."""

from pathlib import Path

import numpy as np
import pytest

from clscope._compiler.frontend.build import build_source
from tests.compiler.frontend.helpers import launch
from tests.compiler.readers.spirv.assembly import build

FOLDER = Path(__file__).with_name("translated")
each_module = pytest.mark.parametrize("path", sorted(FOLDER.glob("*.spv")), ids=lambda path: path.stem)


def shown(type, depth=4):
    parts = [(each.name, each.offset, shown(each.type, depth - 1)) for each in type.members if depth]
    return type.kind, type.name, type.size, type.count, parts, type.element and shown(type.element, 0)


def described(module):
    variables = [each for each in module.functions["k"].variables if each.name not in ("", "n", "pair")]
    return (
        [(each.name, each.type_name, shown(each.source_type)) for each in module.kernels["k"].parameters],
        {each.name: (each.declared.line, shown(each.source_type)) for each in variables},
    )


@each_module
def test_parameters_and_variables_are_described_as_the_source_has_them(path):
    parameters, variables = described(build(path.read_bytes()).module)
    expected_parameters, expected_variables = described(
        build_source((FOLDER / "nodes.cl").read_text()).module
    )
    assert parameters == expected_parameters
    assert variables == expected_variables


@each_module
def test_findings_have_names_lines_and_callers(path):
    arguments = np.zeros(6, np.int32), np.int32(2), np.zeros(4, np.float32)
    pair, tile = launch(build(path.read_bytes()), *arguments).findings
    assert "`pair[2]`" in pair.message
    assert [(at.line, at.function) for at in (pair.locations[0], *pair.locations[0].stack)] == [
        (7, "pick"),
        (10, "k"),
    ]
    assert "`tile[4]" in tile.message
