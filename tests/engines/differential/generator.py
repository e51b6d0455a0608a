"""Hypothesis strategies for kernels with random arithmetic, control flow, barriers, atomics and indices.

With no hazards a kernel is correct by construction, and no schedule can change its results. It runs in
phases that end in a barrier, and in each phase a shared array is used in one way: every work-item keeps to a
slot of its own, or all only read, or all apply one commutative atomic. Each hazard lets the writer break one
of its rules now and then, so the bugs lie among correct code and some turn out to be harmless.

In a *steady* kernel nothing read from shared memory decides a branch or an address, so that it makes the same
accesses, and has the same races, under every schedule.
"""

from typing import NamedTuple

from hypothesis import strategies as st

HAZARDS = ("races", "hand-offs", "bounds", "divergence", "uninit", "arithmetic")
SHAPES = [((4, 1), (2, 1)), ((8, 1), (1, 1)), ((2, 2), (1, 2)), ((2, 1), (2, 2)), ((1, 1), (3, 1))]
INPUTS, COUNTERS, OUTPUTS = 16, 4, 4

SCALARS = {"u": "uint", "v": "uint", "s": "int", "w": "ulong", "h": "short", "c": "uchar"}
INTEGERS = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"]
NUMBERS = [0, 1, 2, 3, 5, 8, 31, 32, 0xFF, 0xF0F0, 0x7FFFFFFF, 0x80000000, 0xFFFF0000, 0xFFFFFFFF]
BUILTINS = ["min", "max", "rotate", "mul_hi", "add_sat", "sub_sat", "hadd", "rhadd"]
COMMUTATIVE = ["add", "sub", "min", "max", "and", "or", "xor"]
FLAGS = ["LOCAL | GLOBAL", "LOCAL", "GLOBAL"]

PRELUDE = """\
#pragma OPENCL FP_CONTRACT OFF
#define LOCAL CLK_LOCAL_MEM_FENCE
#define GLOBAL CLK_GLOBAL_MEM_FENCE
typedef struct { uchar tag; uint part[2]; ushort tail; } Record;
void mix_into(uint *target, uint value) { *target = *target * 31 + value; }
void meet(void) { barrier(LOCAL | GLOBAL); }
"""


class Case(NamedTuple):
    source: str
    local_size: tuple[int, int]
    groups: tuple[int, int]

    @property
    def global_size(self):
        return self.local_size[0] * self.groups[0], self.local_size[1] * self.groups[1]

    def __repr__(self):
        return f"local size {self.local_size}, groups {self.groups}:\n{self.source}"


class Writer:
    """Writes one kernel. Every expression is a `uint` and has no side effects."""

    def __init__(self, choose, hazards, width, steady, flat):
        """In a `flat` launch of one dimension, a kernel may index by its plain ids, as `all[id]` does."""
        self.plain = flat and choose([True, True, False])
        self.choose, self.hazards, self.width, self.steady = choose, hazards, width, steady
        self.uses = dict.fromkeys(["tile", "mine"], ("own", "me"))  # how this phase uses each shared array
        self.gatherer = "sink" if steady else "u"  # what takes the values that are read from them
        self.loops = 0
        self.counters = [choose(COMMUTATIVE) for _ in range(COUNTERS)]

    def slips(self, hazard, one_in=4):
        return hazard in self.hazards and self.choose(range(one_in)) == one_in - 1

    def one_of(self, *writers):
        return self.choose(writers)()

    def index(self, length):
        if self.slips("bounds"):
            return f"(int)({self.value(1)} % {length + 2}) - 1" if self.choose([1, 1, 0]) else self.value(1)
        return f"{self.value(1)} % {length}"

    def shared(self, writing):
        """Return an element of a shared array, or a part of one, that may be accessed in this phase."""
        array = self.choose(list(self.uses))
        use, slot = self.uses[array]
        if self.plain and (array, slot) == ("mine", "me"):
            array, slot = "all", "id"
        if self.slips("races"):
            slot = self.choose([self.index(self.width), "me", "id", f"(me + 1) % {self.width}", "0"])
            array = self.choose([array, array, "all"])
        elif use == "read" and not writing:
            slot = self.index(self.width)
        elif use != "own":
            return self.private()
        elif self.slips("bounds", 8):
            slot = f"{slot} + {self.width} * {self.choose([-1, 4])}"
        space = "local" if array == "tile" else "global"
        if self.slips("bounds", 16):
            return f"*({space} uint *)(({space} uchar *)&{array}[{slot}] + 2)"
        if self.plain and self.choose([True, True, False]):
            return f"{array}[{slot}]"
        part, parts = self.choose([("uint", 1), ("uint", 1), ("ushort", 2), ("uchar", 4)])
        return f"(({space} {part} *)&{array}[{slot}])[{self.index(parts) if parts > 1 else 0}]"

    def private(self):
        return self.one_of(
            lambda: self.choose(list(SCALARS)),
            lambda: self.choose(list(SCALARS)),
            lambda: self.choose(["q.x", "q.y", "q.w", "r.tag", "r.tail"]),
            lambda: f"list[{self.index(3)}]",
            lambda: f"r.part[{self.index(2)}]",
        )

    def leaf(self):
        if self.slips("uninit", 8):
            return self.choose(["fresh[id]", "fresh[0]", "unset", "(unset & 0xf0)", "(unset << 8 | 1)"])
        return self.one_of(
            lambda: self.choose(["me", "id", "group", *[f"i{n}" for n in range(self.loops)]]),
            lambda: f"{self.choose(NUMBERS):#x}u",
            lambda: f"(uint){self.choose([*SCALARS, 'q.x', 'q.z'])}",
        )

    def value(self, depth=2):
        if depth == 0:
            return self.leaf()

        def x():
            return self.value(self.choose(range(depth)))

        def typed(name, arity):
            type = self.choose(INTEGERS)
            return f"(uint){name}({', '.join(f'({type}){x()}' for _ in range(arity))})"

        def real():
            return f"((float)(int){x()} {self.choose('+-*')} (float){x()} * 0.375f)"

        if self.slips("arithmetic"):
            type = self.choose(["int", "int", "long", "uint"])
            return f"(uint)(({type}){x()} {self.choose('+-*/%')} ({type})({x()} ^ v))"
        forms = [
            self.leaf,
            lambda: f"({x()} {self.choose('+-*&|^')} {x()})",
            lambda: f"({x()} {self.choose(['<<', '>>'])} ({x()} & 63))",
            lambda: f"(uint)((int){x()} >> ({x()} & 31))",
            lambda: f"({x()} {self.choose('/%')} ({x()} | 1))",
            lambda: f"(uint)((int){x()} {self.choose('/%')} (-2 - (int)({x()} & 7)))",
            lambda: f"(uint)({self.choose(INTEGERS)}){x()}",
            lambda: f"(uint)((w {self.choose('+*^')} (ulong)(int){x()}) >> {self.choose([7, 32, 45])})",
            lambda: f"(uint){self.condition(depth - 1)}",
            lambda: f"({self.condition(depth - 1)} ? {x()} : {x()})",
            lambda: f"select({x()}, {x()}, {x()})",
            lambda: typed(self.choose(BUILTINS), 2),
            lambda: typed(self.choose(["clz", "popcount"]), 1),
            lambda: f"(uint)convert_int_sat{self.choose(['', '_rte', '_rtn'])}({real()})",
            lambda: f"in[{x()} % {INPUTS}]",
        ]
        if depth > 1:
            forms += [lambda: f"(uint){self.private()}", lambda: f"in[{self.index(INPUTS)}]"]
            forms += [lambda: f"(uint){self.shared(writing=False)}"] * (0 if self.steady else 8)
        return self.one_of(*forms)

    def condition(self, depth=1):
        cast, sign = self.choose(["", "(int)"]), self.choose(["<", ">=", "==", "!="])
        test = f"({cast}{self.value(depth)} {sign} {cast}{self.value(0)})"
        return self.one_of(
            lambda: test,
            lambda: f"(me % 2 == {self.choose([0, 1])})",
            lambda: f"({test} {self.choose(['&&', '||'])} ({self.value(0)} & 1))",
        )

    def atomic(self):
        array = self.choose(list(self.uses))
        use, _ = self.uses[array]
        if self.slips("races"):
            place = f"&{array}[{self.index(self.width)}]"
            call = self.choose(["atomic_add({}", "atomic_xchg({}", "atomic_cmpxchg({}, u"]).format(place)
            return [f"{self.gatherer} = {call}, {self.value(1)});"]
        if use in COMMUTATIVE:
            return [f"atomic_{use}(&{array}[{self.index(self.width)}], {self.value(1)});"]
        counter = self.choose(range(COUNTERS))
        return [f"atomic_{self.counters[counter]}(&counter[{counter}], {self.value(1)});"]

    def hand_off(self):
        """Pass a cell from one work-item to the next under a ticket, with fences that may not be enough."""
        ticket = self.choose(["&counter[0]", "&counter[1]", "&gate"])
        cell = self.choose(["all[0]", "tile[0]", "mine[0]", "counter[1]"])

        def fence():
            name = self.choose(["mem_fence"] * 4 + ["read_mem_fence", "write_mem_fence"])
            return f"{name}({self.choose([FLAGS[0], *FLAGS])});"

        take = self.choose([f"atomic_or({ticket}, 0)", f"atomic_cmpxchg({ticket}, 77, 77)"])
        use = self.choose([f"{cell} += id + 1;", f"{cell} += id + 1;", f"u ^= {cell};"])
        lines = [f"v += {take};", fence(), use, fence(), f"atomic_inc({ticket});"]
        return [line for line in lines if self.choose(range(12)) != 11]

    def loop(self, bound, body):
        counter = f"i{self.loops}"
        self.loops += 1
        lines = body()
        self.loops -= 1
        return _braced(f"for (uint {counter} = 0; {counter} < {bound}; {counter}++)", lines)

    def statement(self, depth):
        if self.slips("divergence", 12):
            return [f"if {self.condition()} {self.choose(['return;', 'meet();', 'barrier(LOCAL);'])}"]
        if self.slips("hand-offs", 3):
            return self.hand_off()

        def assign(target):
            return [f"{target} {self.choose(['=', '=', '^=', '|='])} {self.value()};"]

        def inner():
            return self.block(depth - 1)

        def escape():
            return [f"if {self.condition()} {self.choose(['break', 'continue'])};"] * self.choose([0, 1])

        def switch():
            arms = ["case 0:", *inner(), "break;", "case 2:", *inner(), "default:", *inner()]
            return _braced(f"switch ({self.value(1)} % 4)", arms)

        forms = [
            lambda: assign(self.private()),
            *[lambda: [f"{self.shared(writing=True)} = {self.value()};"]] * 3,
            *[lambda: [f"{self.gatherer} ^= {self.shared(writing=False)} * 3u;"]] * (3 if self.steady else 1),
            lambda: [f"{self.shared(writing=True)} ^= {self.leaf()};"],
            self.atomic,
            lambda: [f"mix_into(&list[{self.index(3)}], {self.value(1)});"],
            lambda: [f"q = q.wzxy {self.choose('+&^')} vload4(0, in + {self.index(INPUTS - 3)});"],
            lambda: [f"{{ Record copy = r; copy.part[{self.index(2)}] = {self.value(1)}; r = copy; }}"],
        ]
        if depth:
            forms += [
                lambda: _braced(f"if {self.condition(2)}", inner()),
                lambda: _braced(f"if {self.condition(2)}", inner()) + _braced("else", inner()),
                switch,
            ]
        if depth and self.loops < 2:
            forms += [lambda: self.loop(f"{self.leaf()} % 4", lambda: escape() + inner())] * 2
        return self.one_of(*forms)

    def block(self, depth):
        return [line for _ in range(self.choose([1, 1, 2])) for line in self.statement(depth)]

    def barrier(self):
        if self.slips("races", 3):
            return [f"barrier({self.choose([*FLAGS[1:], '0'])});"]
        if self.slips("divergence", 8):
            return [f"barrier(me == 1 ? LOCAL : {FLAGS[0]});"]
        return [self.choose([f"barrier({FLAGS[0]});", "meet();"])]

    def phase(self):
        for array in ("tile", "mine"):
            use = self.choose(["own", "own", "read", self.choose(COMMUTATIVE)])
            self.uses[array] = (
                use,
                "me"
                if self.plain
                else f"(me * {self.choose([1, 3])} + {self.choose([0, 1])}) % {self.width}",
            )
        return self.block(2) + self.block(1) + self.barrier()

    def copy(self):
        ends = self.choose(["tile, mine", "mine, tile", "tile, in"])
        count = f"{self.width} - me % 2" if self.slips("divergence") else self.width + self.slips("bounds")
        lines = [f"event_t copied = async_work_group_copy({ends}, {count}, 0);"]
        if self.slips("races", 2):
            lines += self.block(0)
        if not self.slips("divergence"):
            lines += ["wait_group_events(1, &copied);"]
        return _braced("", lines) + self.barrier()

    def stage(self):
        """Return phases that the whole group goes through together."""
        uniform = "me" if self.slips("divergence") else "group"
        return self.one_of(
            self.phase,
            self.phase,
            lambda: self.loop(f"{uniform} % 2 + {self.choose([1, 2])}", self.phase),
            lambda: _braced(f"if (in[{uniform}] & {self.choose([1, 2, 4])})", self.phase()),
            self.copy,
        )

    def kernel(self):
        starts = [f"{name} = in[(id + {n}) % {INPUTS}];" for n, name in enumerate(SCALARS)]
        starts += ["q = (uint4)(id, 7, me, 9);", "r.tag = 1; r.tail = id;", "r.part[0] = 2; r.part[1] = me;"]
        starts += ["list[0] = 4; list[1] = id;", "list[2] = 6;", "tile[me] = id;"]
        body = [
            f"local uint tile[{self.width}], gate;",
            f"const uint me = get_local_id(0){' + get_local_id(1) * get_local_size(0)' * (not self.plain)};",
            "const uint group = get_group_id(0) + get_group_id(1) * get_num_groups(0);",
            f"const uint id = {'get_global_id(0)' if self.plain else f'group * {self.width} + me'};",
            f"global uint *mine = all + group * {self.width};",
            " ".join(f"{type} {name};" for name, type in SCALARS.items()),
            "uint unset, sink = 0, list[3]; uint4 q; Record r;",
            "for (uint idle = me ? delay : 0; idle < delay; idle++) {}",
            *[line for line in starts if not self.slips("uninit", 16)],
            "if (me == 0) gate = 0;",
            "meet();",
            *[line for _ in range(self.choose([1, 2, 3])) for line in self.stage()],
            "uint kept = list[0] ^ list[1] * 3 ^ list[2] * 5 ^ r.tag ^ r.tail << 8 ^ r.part[0] + r.part[1];",
            "uint narrow = s ^ h ^ c << 16 ^ (uint)w ^ (uint)(w >> 32);",
            "vstore4(q + (uint4)(u ^ v * 3 ^ sink, narrow, kept, tile[me]), id, out);",
        ]
        buffers = "global uint *all, global const uint *in, global uint *counter, global uint *fresh"
        head = f"kernel void run({buffers}, global uint *out, uint delay)"
        return PRELUDE + "\n".join(_braced(head, body)) + "\n"


def _braced(head, lines):
    return [f"{head} {{".strip(), *[f"  {line}" for line in lines], "}"]


def write_case(random, hazards=(), steady=False):
    local_size, groups = random.choice([shape for shape in SHAPES if shape[1] != (1, 1) or not steady])
    writer = Writer(
        random.choice, hazards, local_size[0] * local_size[1], steady, local_size[1] * groups[1] == 1
    )
    return Case(writer.kernel(), local_size, groups)


# Hypothesis's own choices lean to the first option, which leaves most kernels tiny and harmless.
_RANDOMS = st.randoms(use_true_random=True)
CORRECT = _RANDOMS.map(write_case)
FAULTY = _RANDOMS.map(lambda random: write_case(random, random.sample(HAZARDS, random.randint(1, 3))))
STEADY = _RANDOMS.map(
    lambda random: write_case(
        random, ["races", random.choice(["races", "bounds", "divergence"])], steady=True
    )
)
