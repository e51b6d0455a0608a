"""A module that was damaged at random is refused with a message, or else is fit to run.

Set `MUTATIONS` for a longer run.
"""

import os
import random
import struct

import pytest

from clscope._base.errors import BuildError
from clscope._compiler.frontend.build import Translator, compile_source
from clscope._compiler.frontend.linker import link_units
from clscope._compiler.frontend.units import CompiledUnit
from clscope._compiler.passes.prepare import prepare
from clscope._compiler.readers.spirv.grammar import OPCODES
from clscope._compiler.readers.spirv.words import statements
from tests.support import needs

MUTATIONS = int(os.environ.get("MUTATIONS", "400"))
SOURCES = {
    "memory": """
        typedef struct Node { char tag; float3 at; global struct Node *next; } Node;
        constant int table[2][2] = {{1, 2}, {3, 4}};
        constant int *constant row = table[1];
        static Node moved(Node node, float by) { node.at.xy += by; return node; }
        kernel void k(global Node *nodes, int n) {
            int seen[4] = {0};
            for (int i = 0; i < n && seen[i & 3] < row[i & 1]; i++)
                switch (nodes[i].tag) { case 1: seen[i & 3]++; break; default: nodes[i] = moved(*nodes, i); }
        }""",
    "builtins": r"""
        constant sampler_t nearest = CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP;
        kernel void k(global float *v, local float *tile, read_only image2d_t in, write_only image2d_t out) {
            int i = get_global_id(0), exponent;
            event_t event = async_work_group_copy(tile, v, 4, 0);
            wait_group_events(1, &event);
            float4 colour = fmax(read_imagef(in, nearest, (int2)(i)), vload4(0, tile));
            barrier(CLK_LOCAL_MEM_FENCE);
            write_imagef(out, get_image_dim(out) - 1, frexp(colour.x, &exponent) * colour);
            printf("%d %v4hlf", atomic_cmpxchg((global int *)v, convert_int_sat_rte(colour.y), 2), colour);
        }""",
}


def mutated(code, chance):
    """Change an operand, an opcode or a bit, or move or drop an instruction."""
    words = list(struct.unpack(f"<{len(code) // 4}I", code))
    starts = [statement.place // 4 for statement in statements(code)]
    start, other = chance.choice(starts), chance.choice(starts)
    end = start + (words[start] >> 16)
    place = chance.randrange(start, end)
    match chance.randrange(8):
        case 0:
            words[place] ^= 1 << chance.randrange(32)
        case 1:
            words[start] = words[start] & ~0xFFFF | chance.choice(list(OPCODES))
        case 2:
            del words[start:end]
        case 3:
            words[other:other] = words[start:end]
        case 4:
            words[start:end] = [words[start] - 0x10000, *words[start + 1 : end - 1]]
        case 5:
            words[place] = chance.choice((0, 1, 2, 3, 64, 2**31, 2**32 - 1))
        case _:
            words[place] = chance.randrange(words[3])
    return struct.pack(f"<{len(words)}I", *words)


@needs("clang-15", "llvm-spirv-15")
@pytest.mark.parametrize("name", SOURCES)
def test_a_mutated_module_gives_only_clean_errors(name):
    (unit,), refused = compile_source(SOURCES[name], via_spirv=Translator()).units, 0
    for seed in range(MUTATIONS):
        try:
            module = link_units(
                [CompiledUnit("spirv", mutated(unit.code, random.Random(seed)))], executable=True
            )
            for kernel in module.kernels:
                prepare(module, kernel)
        except BuildError:
            refused += 1
    assert MUTATIONS / 5 < refused < MUTATIONS
