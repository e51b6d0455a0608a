"""Writes small kernels that do little but synchronise, with every order and scope.

Nothing makes them correct. Each access has a word of its own to share with one other access, and depends on
what an atomic has read, so whether the two race turns on one path through the memory model.
"""

from tests.engines.differential.generator.c11_atomics import ORDERS
from tests.engines.differential.generator.kernels import Case, Recipe
from tests.engines.differential.generator.shapes import Shape

_SHAPES = [(1, 6), (2, 3), (4, 2), (3, 3), (6, 1)]  # the size of a group, and how many there are
_FLAGS = ["GLOBAL", "GLOBAL", "LOCAL", *["LOCAL | GLOBAL"] * 4]
_START = """#define LOCAL CLK_LOCAL_MEM_FENCE
#define GLOBAL CLK_GLOBAL_MEM_FENCE
kernel void run(global uint *counter, global uint *out) {
  local uint gate[2], tile[24];
  uint id = get_global_id(0), me = get_local_id(0), seen = 0, expected;
  if (me == 0) gate[0] = gate[1] = 9;
  barrier(LOCAL);
"""


class _Protocol:
    def __init__(self, random):
        self.random, self.pick = random, random.choice
        self.size, self.groups = self.pick(_SHAPES)
        # Few styles in each kernel make long hand-offs likely, and leave the compiled engine work to skip.
        self.scopes = self.pick(
            [["device"], ["device"] * 3 + ["work_group"], ["device", "work_group", "sub_group"]]
        )
        self.orders = self.pick([ORDERS, ["acq_rel", "seq_cst"], ["relaxed"], ["relaxed", "acq_rel"]])
        self.words = self.pick([["counter"], ["counter"], ["counter", "gate"], ["gate"]])
        self.legacy_share = self.pick([0, 0, 0, 0.3, 1])

    def is_legacy(self):
        return self.random.random() < self.legacy_share

    def ordering(self, orders=None):
        return f"memory_order_{self.pick(orders or self.orders)}, memory_scope_{self.pick(self.scopes)}"

    def someone(self):
        return self.pick(
            [*[""] * 9, "if (me == 0) ", f"if (id % 3 != {self.pick(range(3))}) ", "if (seen & 1) "]
        )

    def atomic(self):
        array = self.pick(self.words)
        word, use = f"&{array}[{self.pick([0] * 7 + [1])}]", self.pick(["seen += "] * 5 + [""])
        if self.is_legacy():
            return use + self.pick([f"atomic_inc({word});", f"atomic_cmpxchg({word}, 10, 9);"])
        word = f"({'local' if array == 'gate' else 'global'} atomic_uint *){word}"
        orders = f"memory_order_{self.pick(self.orders)}, {self.ordering(['relaxed', 'acquire'])}"
        return self.pick([
            f"{use}atomic_fetch_add_explicit({word}, 1, {self.ordering()});",
            f"{use}atomic_fetch_add_explicit({word}, 1, {self.ordering()});",
            f"{use}atomic_load_explicit({word}, {self.ordering(['relaxed', 'acquire', 'seq_cst'])});",
            f"atomic_store_explicit({word}, id, {self.ordering(['relaxed', 'release', 'seq_cst'])});",
            f"expected = 10, {use}atomic_compare_exchange_strong_explicit({word}, &expected, 9, {orders});",
        ])  # fmt: skip

    def fence(self):
        flags = self.pick(_FLAGS)
        if self.is_legacy():
            return f"{self.pick(['', '', 'read_', 'write_'])}mem_fence({flags});"
        return f"atomic_work_item_fence({flags}, {self.ordering([*ORDERS, 'acq_rel', 'acq_rel'])});"

    def barrier(self):
        return f"work_group_barrier({self.pick(_FLAGS)}{self.pick(['', '', ', memory_scope_device'])});"

    def synchronise(self):
        for write in self.pick([[self.fence]] * 3 + [[self.barrier], []]) + [self.atomic] * self.pick(
            [1, 1, 2]
        ):
            yield ("" if write == self.barrier else self.someone()) + write()
        for write in self.pick([[self.fence]] * 3 + [[self.barrier], [self.barrier, self.fence], []]):
            yield ("" if write == self.barrier else self.someone()) + write()

    def round(self, number):
        """Yield a write by each work-item to a word of its own, and later an access to another's."""
        is_local = self.size > 1 and self.pick([False, False, True])
        array, own, count = ("tile", "me", self.size) if is_local else ("out", "id", self.size * self.groups)
        ours = f"{array}[{number * count} + {own}]"
        theirs = f"{array}[{number * count} + ({own} + {self.pick([1, count - 1, count - 2])}) % {count}]"
        yield self.pick(
            [f"{ours} = id + 1;", f"{ours} = id + 1;", f"{ours} = 1;", f"atomic_inc(&{ours});"][
                : 3 + self.is_legacy()
            ]
        )
        for _ in range(self.pick([1, 2, 3])):
            yield from self.synchronise()
        access = self.pick([f"seen ^= {theirs} << 8;", f"seen ^= {theirs} << 8;", f"{theirs} = 77;"])
        yield self.pick(["", "", "if (seen > 10) "]) + access
        if self.pick([False, False, False, True]):
            yield f"if (id == {self.pick(range(count))}) seen += {self.pick(self.words)}[0];"


def protocol(random):
    writer = _Protocol(random)
    lines = [line for number in range(3) for line in writer.round(number)]
    lines.append("out[3 * get_global_size(0) + id] = seen;")
    source = _START + "".join(f"  {line}\n" for line in lines) + "}\n"
    shape = Shape(1, (writer.size, 1, 1), (writer.groups, 1, 1))
    return Case(Recipe(0, shape, is_opencl_3=True), source, ["counter", "out"], [])
