"""The structs and fault kinds that Python defines and the C runtime is built with."""

import ctypes
import subprocess
import sys

import pytest

from clscope._base.c_declarations import CFields, SharedDefinitions
from clscope._base.errors import UserError
from clscope._engines.compiled.runtime import header, library, structs


def test_c_declarations_become_ctypes_fields():
    assert CFields("u32 one, many[3]", "u8 *bytes, *pair[2], byte", "RawParty who") == [
        ("one", ctypes.c_uint32),
        ("many", ctypes.c_uint32 * 3),
        ("bytes", ctypes.c_uint64),
        ("pair", ctypes.c_uint64 * 2),
        ("byte", ctypes.c_uint8),
        ("who", structs.RawParty),
    ]


@pytest.mark.parametrize(
    "change",
    [
        {"constants": {**structs.DEFINITIONS.constants, "NEW_KIND": 40}},
        {"structs": structs.DEFINITIONS.structs[1:]},
        {"enums": {}},
    ],
)
def test_a_library_built_from_other_definitions_is_refused(change):
    library.require_built_with(structs.DEFINITIONS)
    with pytest.raises(UserError, match="out of date"):
        library.require_built_with(SharedDefinitions(**vars(structs.DEFINITIONS) | change))


def test_the_headers_can_be_written_before_any_dependency_is_installed(tmp_path):
    source_folder = header.__file__.rpartition("/clscope/")[0]
    subprocess.run([sys.executable, "-S", "-m", header.__name__, tmp_path], cwd=source_folder, check=True)
    assert "#define OUT_OF_BOUNDS (0)" in (tmp_path / "structs.h").read_text()
