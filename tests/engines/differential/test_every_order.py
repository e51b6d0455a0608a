"""Holds the seeded search to one that tries every order, on tiny generated kernels."""

from random import Random
from unittest.mock import patch

from clscope._base.settings import ALL
from clscope._device.launch import BufferArgument, Control, EngineOptions, Launch, Range
from clscope._device.memory import Allocation
from clscope._engines.compiled.engine import CompiledEngine
from clscope._engines.interpreter import machine
from clscope._engines.interpreter.engine import Interpreter
from tests.engines.differential.seeds import scaled
from tests.support import build

_SEEDS = range(101)
_OPTIONS = EngineOptions(ALL)


class ScriptedTurns:
    """Keeps every group resident, and switches at every atomic to the work-item that a script names.

    Past the script's end it takes the first that is ready. `choices` has how many were ready at each turn.
    """

    is_stuck = False

    def __init__(self, script, choices, schedule, groups, start):
        self._script, self._choices = script, choices
        self.running = [start(number) for number in groups]

    def begin(self):
        ready = [item for group in self.running for item in group.items if item.is_ready]
        if not ready:
            return None
        turn = len(self._choices)
        self._choices.append(len(ready))
        self._item = ready[self._script[turn] if turn < len(self._script) else 0]
        return self._item.group, [self._item]

    def switches_out(self, step, kind):
        return True

    def group_ended(self):
        self.running.remove(self._item.group)

    def group_met(self, group): ...

    def switched(self, group): ...


def faults_of(engine, program, shape, seed=0):
    buffers = [Allocation(16, track_definedness=False) for _ in range(2)]
    arguments = tuple(BufferArgument(each, 0, each.size) for each in buffers)
    run = engine.run(Launch(program, "k", shape, arguments, seed=seed), Control())
    return {(each.kind, frozenset({each.party.site, (each.other or each.party).site})) for each in run.faults}


def in_every_order(program, shape):
    found, script = set(), []
    while True:
        choices = []
        with patch.object(machine, "Turns", lambda *rest: ScriptedTurns(script, choices, *rest)):  # noqa: B023
            found |= faults_of(Interpreter(_OPTIONS), program, shape)
        script += [0] * (len(choices) - len(script))
        while script and script[-1] + 1 == choices[len(script) - 1]:
            script.pop()
        if not script:
            return found
        script[-1] += 1


def tiny_kernel(random):
    """Return a kernel whose bugs depend on what two atomics give, and its range."""

    def atomic():
        value = random.choice(["1", "id", "id + 1", "2 - id"])
        call = random.choice(["add", "xchg", "max", "or", "cmpxchg"])
        return f"atomic_{call}(&cells[{random.choice('001')}], {'0, ' * (call == 'cmpxchg')}{value})"

    def use(names):
        test = " && ".join(
            f"{name} {random.choice(['==', '==', '>', '!='])} {random.randrange(3)}" for name in names
        )
        return random.choice([
            f"if ({test}) data[0] = id + 1;",
            f"if ({test}) data[1 + id] = data[0];",
            f"if ({test} && id == {random.randrange(3)}) data[4] = 1;",
            f"data[1 + id] = 6 / ({names[-1]} + id - {random.randrange(1, 5)});",
        ])  # fmt: skip

    fence = random.choice(["", "mem_fence(CLK_GLOBAL_MEM_FENCE);"])
    items, local = random.choice([(2, 1), (2, 2), (3, 1), (3, 3)])
    second = (
        f"int b = {atomic()};" if items == 2 else f"int b = id == {random.randrange(3)} ? {atomic()} : a;"
    )
    lines = [f"int a = {atomic()};", fence, use("a"), fence, second, fence, use("ab"), use("b")]
    body = "\n".join(["int id = get_global_id(0);", *lines])
    return f"kernel void k(global int *cells, global int *data) {{\n{body}\n}}", Range(
        1, (items, 1, 1), (local, 1, 1)
    )


def test_the_search_finds_only_what_some_order_shows_and_nearly_all_of_that():
    shown = found = by_default = 0
    for number in range(scaled(8)):
        source, shape = tiny_kernel(Random(f"tiny {number}"))
        program = build(source)
        every = in_every_order(program, shape)
        searched, compiled = (
            [faults_of(engine, program, shape, seed) for seed in _SEEDS]
            for engine in (Interpreter(_OPTIONS), CompiledEngine(_OPTIONS))
        )
        assert set().union(*searched, *compiled) <= every, source
        shown, found = shown + len(every), found + len(set().union(*searched))
        by_default += len(searched[0])
    print(f"of {shown} faults, the default order shows {by_default}, and 100 more show {found}")
    assert by_default < found >= 0.97 * shown
