"""The forms of statements that use atomics."""

from tests.engines.differential.generator.places import index
from tests.engines.differential.generator.writer import COMMUTATIVE, COUNTERS, statement


@statement()
def atomic(writer, depth):
    array = writer.choose(list(writer.uses))
    use, _ = writer.uses[array]
    if writer.slips("races"):
        place = f"&{array}[{index(writer, writer.width)}]"
        call = writer.choose(["atomic_add({}", "atomic_xchg({}", "atomic_cmpxchg({}, u"]).format(place)
        return [f"{writer.receiver} = {call}, {writer.value(1)});"]
    if use in COMMUTATIVE:
        return [f"atomic_{use}(&{array}[{index(writer, writer.width)}], {writer.value(1)});"]
    counter = writer.choose(range(COUNTERS))
    return [f"atomic_{writer.counter_operations[counter]}(&counter[{counter}], {writer.value(1)});"]


@statement(weight=7, hazard="hand-offs")
def hand_off(writer, depth):
    """Pass a cell from one work-item to the next under a ticket, with fences that may not be enough."""
    ticket = writer.choose(["&counter[0]", "&counter[1]", "&gate"])
    cell = writer.choose(["all[0]", "tile[0]", "mine[0]", "counter[1]"])

    def fence():
        name = writer.choose(["mem_fence"] * 4 + ["read_mem_fence", "write_mem_fence"])
        return f"{name}({writer.choose(['LOCAL | GLOBAL', 'LOCAL | GLOBAL', 'LOCAL', 'GLOBAL'])});"

    def unless_forgotten(line):
        return writer.optional(lambda: [] if writer.slips("hand-offs", 12) else [line])

    take = writer.choose([f"atomic_or({ticket}, 0)", f"atomic_cmpxchg({ticket}, 77, 77)"])
    use = writer.choose([f"{cell} += id + 1;", f"{cell} += id + 1;", f"u ^= {cell};"])
    lines = [f"v += {take};", fence(), use, fence(), f"atomic_inc({ticket});"]
    return [kept for line in lines for kept in unless_forgotten(line)]
