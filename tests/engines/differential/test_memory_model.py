"""Holds the compiled engine's hand-offs to the interpreter's clocks, on generated protocols."""

from random import Random

from tests.engines.differential.generator.protocols import protocol
from tests.engines.differential.running import Trial
from tests.engines.differential.seeds import seeds

_ORDERS_TRIED = 12


@seeds(12)
def test_both_engines_find_races_on_the_same_bytes_in_each_order(seed):
    case = protocol(Random(f"protocol {seed}"))
    trial = Trial(case, {"races", "uniform-writes"})
    for trial.seed in range(_ORDERS_TRIED):
        defined, compiled = trial.interpreted(), trial.compiled(optimised=False)
        assert compiled.buffers == defined.buffers, f"order {trial.seed}\n{case}"
        assert not trial.unreal(compiled.races), f"order {trial.seed}\n{case}"
        assert not trial.uncovered(compiled.races), f"order {trial.seed}\n{case}"
        assert compiled.raced_offsets == defined.raced_offsets, f"order {trial.seed}\n{case}"
