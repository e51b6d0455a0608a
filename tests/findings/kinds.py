"""A small launch for each kind of finding, and for each way in which a kind is worded."""

from typing import NamedTuple

import numpy as np

from clscope._device.launch import BufferArgument, Image, Mapped, SvmUse
from clscope._device.memory import Allocation
from tests.support import Local, Uninitialized


class Case(NamedTuple):
    """A kernel's `body` has `v`, which is 8 ints, and `i`, its global id."""

    kind: str
    body: str
    parameters: str = ""
    arguments: object = list  # makes the arguments after `v`
    size: object = 4
    local: object = 4
    before: str = ""
    checks: str = "all,overflow,uniform-writes"
    build_options: str = ""
    sub_group_size: int = 0

    @property
    def source(self):
        parameters = ", ".join(filter(None, ["global int *v", self.parameters]))
        body = "".join(f"  {line}\n" for line in ["int i = get_global_id(0);", *self.body.split("\n")])
        return f"{self.before}kernel void k({parameters})\n{{\n{body}}}\n"


def svm(state):
    live = buffer(address=0x7F00_0000_0000)
    return live._replace(size=0 if state == "freed" else live.size, svm=SvmUse(3, live.size, state))


def buffer(size=32, **fields):
    return BufferArgument(Allocation(size, track_definedness=False), 0, size, **fields)


def ints(count=8):
    return np.zeros(count, np.int32)


def in_c11(kind, body):
    """Return a case with two groups of one work-item, and an atomic `a`."""
    body = body.replace("GROUP", "memory_scope_work_group")
    return Case(kind, body, "global atomic_int *a", lambda: [ints()], 2, 1, build_options="-cl-std=CL3.0")


def c11_hand_off(write_order, read_order, scope):
    return (
        f"if (i == 0) {{\n  v[0] = 7;\n"
        f"  atomic_store_explicit(a, 1, memory_order_{write_order}, memory_scope_{scope});\n"
        f"}} else if (atomic_load_explicit(a, memory_order_{read_order}, memory_scope_{scope}))\n"
        "  v[1] = v[0];"
    )


def aliases():
    array = ints()
    return [array[:6], array[2:]]


def image():
    return [buffer(64, image=Image(2, 2, 1, 0x10B5, 0x10DE, 16, 32, 64))]  # CL_RGBA, CL_FLOAT


LOCAL = "barrier(CLK_LOCAL_MEM_FENCE);"
TILE = "local int tile[4];\n"
COPY = "event_t e = async_work_group_copy(tile, v, 4, 0);\n"
WAIT = "wait_group_events(1, &e);"
OTHER = "global int *w"
BOTH, PAINT = "read_write image2d_t both", "write_imagef(both, (int2)0, 1);"
PICTURE = "read_only image2d_t picture"
POINTS = "typedef struct { float weight[2]; int owner; } Point;\n"

# fmt: off
CASES = {
    "past-the-end": Case("out-of-bounds", "v[i + 5] = i;"),
    "before-the-start": Case("out-of-bounds", "v[i + 4] = v[i - 1];"),
    "unsigned-index": Case("out-of-bounds", "uint left = i - 1;\nv[i + 4] = v[left];"),
    "far-index": Case("out-of-bounds", "v[(ulong)(i == 2) << 50 | i] = 1;"),
    "in-a-helper": Case("out-of-bounds", "v[i] = outer(v, i);", before=(
        "int inner(global int *p, int at) { return p[at + 5]; }\n"
        "int outer(global int *p, int at) { return inner(p, at) + 1; }\n")),
    "outside-an-image": Case("out-of-bounds", "write_imagef(picture, (int2)(i, 1), 0.5f);",
                             "write_only image2d_t picture", image),
    "null-pointer": Case("null-pointer", "v[i] = w[i];", OTHER, lambda: [None]),
    "wild-pointer": Case("wild-pointer", "v[i] = *(global int *)(0x7ffful << 48);"),
    "dead-pointer": Case("dead-pointer", "int *kept;\n{ int scratch = i; kept = &scratch; }\nv[i] = *kept;"),
    "misaligned": Case("misaligned", "v[i] = ((global int2 *)(w + 1))[i % 2].x;", OTHER, lambda: [ints()]),
    "read-only": Case("read-only", "w[i] = i;", OTHER, lambda: [buffer(writable=False)]),
    "write-only": Case("write-only", "v[i] = w[i];", OTHER, lambda: [buffer(readable=False)]),
    "mapped": Case("mapped", "w[i] = i;", OTHER, lambda: [buffer(mapped=(Mapped(8, 16, False),))]),
    "freed-svm": Case("freed-svm", "v[i] = w[i];", OTHER, lambda: [svm("freed")]),
    "undeclared-svm": Case("undeclared-svm", "v[i] = w[i];", OTHER, lambda: [svm("undeclared")]),
    "unreachable": Case("unreachable", "if (i == 2) __builtin_unreachable();"),
    "array-index": Case("array-index", "points[i].weight[i % 3] = 1;", "global Point *points",
                        lambda: [ints(12)], before=POINTS),
    "barrier-mismatch": Case("barrier-mismatch", f"if (i < 2)\n  {LOCAL}\nelse\n  {LOCAL}"),
    "barrier-through-calls": Case("barrier-mismatch", "if (i < 2)\n  meet();\nelse\n  meet();",
                                  before=f"void meet(void) {{ {LOCAL} }}\n"),
    "barrier-iteration": Case("barrier-iteration", f"for (int n = 0; n < 2; n++)\n  if (n == i % 2) {LOCAL}"),
    "barrier-flags": Case("barrier-flags", "barrier(i ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);"),
    "barrier-missed": Case("barrier-missed", f"if (i == 3) return;\n{LOCAL}"),
    "copy-mismatch": Case("copy-mismatch", TILE + COPY.replace("v,", "v + i,") + WAIT),
    "copy-missed": Case("copy-missed",
                        f"{TILE}event_t e = 0;\nif (i == 0) async_work_group_copy(tile, v, 2, 0);"),
    "wait-mismatch": Case("wait-mismatch", (
        TILE + "event_t e[2];\ne[0] = async_work_group_copy(tile, v, 2, 0);\n"
        "e[1] = async_work_group_copy(tile + 2, v, 2, 0);\nwait_group_events(1, e + i % 2);")),
    "wait-missing": Case("wait-missing", f"{TILE}{COPY}v[i + 4] = tile[i];"),
    "wait-invalid": Case("wait-invalid", f"{TILE}{COPY}{WAIT}\n{WAIT}"),
    "read-write": Case("read-write", f"part[i] = i;\n{LOCAL}\nif (i < 3) part[i] += part[i + 1];",
                       "local uint *part", lambda: [Local(16)]),
    "update": Case("read-write", "v[0] += i;"),
    "different-groups": Case("read-write", "v[i] = i;\nbarrier(CLK_GLOBAL_MEM_FENCE);\nw[i] = v[i ^ 4];",
                             OTHER, lambda: [ints()], size=8),
    "hand-off-without-fence": Case("read-write", (
        "if (i == 0) { v[1] = 7; atomic_xchg(v, 1); }\nelse if (atomic_or(v, 0)) v[2] = v[1];"),
        size=2, local=1),
    "wrong-fence": Case("read-write", f"v[i] = i;\n{LOCAL}\nv[i + 4] = v[3 - i];"),
    "before-the-wait": Case("read-write", f"{TILE}{COPY}v[i + 4] = tile[i];\n{WAIT}"),
    "aliased-arguments": Case("read-write", "a[i] = b[i];", "global int *a, global int *b", aliases),
    "struct-copy": Case("read-write", "Point moved = points[(i + 1) % 4];\npoints[i] = moved;",
                        "global Point *points", lambda: [ints(12)], before=POINTS),
    "write-write": Case("write-write", "v[get_global_id(1)] = i;", size=(2, 2), local=(2, 2)),
    "atomic-plain": Case("atomic-plain", "if (i == 0) v[0] = 0;\natomic_inc(v);"),
    "atomic-scope": in_c11("atomic-scope", "atomic_fetch_or_explicit(a, 1, memory_order_relaxed, GROUP);"),
    "relaxed-hand-off": in_c11("read-write", c11_hand_off("relaxed", "relaxed", "device")),
    "narrow-hand-off": in_c11("read-write", c11_hand_off("release", "acquire", "work_group")),
    "collective-missed": Case("collective-missed", "if (i < 3) v[i] = sub_group_reduce_add(i);"),
    "collective-argument": Case("collective-argument", "v[i] = sub_group_broadcast(v[i], i / 2);"),
    "absent-lane": Case("undefined-store", "int next = sub_group_shuffle_down(i, 1);\nv[i] = next - i;"),
    "sub-group-barrier": Case("read-write", f"{TILE}tile[i] = i;\nsub_group_barrier(CLK_LOCAL_MEM_FENCE);\n"
                              "v[i] = tile[3 - i];", sub_group_size=2),
    "same-value": Case("same-value", "v[0] = 1;"),
    "next-iteration": Case("read-write", (
        f"{TILE}for (int n = 0; n < 2; n++) {{\n  tile[i] = n;\n  {LOCAL}\n  v[i] = tile[0] + tile[1];\n}}")),
    "cas-seed": Case("cas-seed", "int old;\ndo old = *v;\nwhile (atomic_cmpxchg(v, old, old + 1) != old);",
                     checks="cas-seeds"),
    "undefined-branch": Case("undefined-branch", "int best;\nif (i) best = i;\nif (best > 1) v[i] = 1;"),
    "undefined-address": Case("undefined-address", f"{TILE}int at = tile[i];\nv[i] = v[4 + (at & 3)];"),
    "undefined-store": Case("undefined-store", "int sum = w[i] + 1;\nv[i] = sum;", OTHER,
                            lambda: [Uninitialized(ints())]),
    "undefined-print": Case("undefined-print", 'float2 p;\np.x = 1;\nprintf("%v2hlf\\n", p);'),
    "divide-by-zero": Case("divide-by-zero", "v[i] = 12 / i;"),
    "divide-overflow": Case("divide-overflow", "v[i] = (INT_MIN + v[i]) / (i - 4);"),
    "signed-overflow": Case("signed-overflow", "v[i] = INT_MAX - 2 + i;"),
    "image-format": Case("image-format", "v[i] = read_imageui(picture, (int2)(0, 1)).x;", PICTURE, image),
    "image-sampler": Case("image-sampler", "v[i] = read_imagef(picture, smooth, (int2)(0, 1)).x;", PICTURE,
                          image, before="const sampler_t smooth = CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;\n"),
    "image-alias": Case("image-alias", "int2 at = (int2)(i % 2, i / 2);\n"
                        "write_imagef(to, at, read_imagef(picture, at.yx));",
                        f"{PICTURE}, write_only image2d_t to", lambda: image() * 2),
    "image-fence": Case("image-fence", f"if (i) return;\n{PAINT}\nv[i] = read_imagef(both, (int2)0).x;", BOTH,
                        image, build_options="-cl-std=CL3.0"),
    "pixel-race": Case("read-write", f"if (i == 1) {PAINT}\nbarrier(CLK_GLOBAL_MEM_FENCE);\n"
                       "if (i == 2) v[i] = read_imagef(both, (int2)0).x;", BOTH, image,
                       build_options="-cl-std=CL3.0"),
    "printf-format": Case("printf-format", 'if (i == 0) printf("%d %v2f\\n", get_global_id(0), (float2)1);'),
    "deciding-overflow": Case("deciding-overflow", "int n = (i + 50000) * 50000;\nif (n < 0) v[i] = 1;",
                              checks="all"),
    "mul24-range": Case("mul24-range", "v[i] = mad24(i, i << 22, 1);"),
    "conversion-range": Case("conversion-range", "v[i] = (uchar)(i * 100.5f);"),
    "builtin-domain": Case("builtin-domain", "v[i] = clamp(v[i], i, 2);"),
    "type-punning": Case("type-punning", "float x = i;\nv[i] = *(int *)&x;"),
    "buffer-size": Case("buffer-size", "v[i] = points[0].owner;", "global Point *points", lambda: [ints(8)],
                        before=POINTS),
    "packed-triples": Case("out-of-bounds", "v[i] = w[i].x;", "global int3 *w", lambda: [ints(12)]),
    "timeout": Case("timeout", f"if (i == 1)\n  for (;;) {{}}\n{LOCAL}"),
}
# fmt: on
