"""The forms of statements that assign, and of those that branch and loop."""

from tests.engines.differential.generator.expressions import condition
from tests.engines.differential.generator.places import INPUTS, index, private_place, shared_place
from tests.engines.differential.generator.writer import braced, statement


@statement()
def private_assignment(writer, depth):
    return [f"{private_place(writer)} {writer.choose(['=', '=', '^=', '|='])} {writer.value()};"]


@statement(weight=3)
def shared_store(writer, depth):
    return [f"{shared_place(writer, writing=True)} = {writer.value()};"]


@statement(weight=2)
def shared_load(writer, depth):
    return [f"{writer.receiver} ^= {shared_place(writer, writing=False)} * 3u;"]


@statement()
def shared_update(writer, depth):
    return [f"{shared_place(writer, writing=True)} ^= {writer.value(0)};"]


@statement()
def call_with_a_pointer(writer, depth):
    return [f"mix_into(&list[{index(writer, 3)}], {writer.value(1)});"]


@statement()
def vector_load(writer, depth):
    return [f"q = q.wzxy {writer.choose('+&^')} vload4(0, in + {index(writer, INPUTS - 3)});"]


@statement()
def struct_copy(writer, depth):
    return [f"{{ Record copy = r; copy.part[{index(writer, 2)}] = {writer.value(1)}; r = copy; }}"]


@statement(min_depth=1)
def if_alone(writer, depth):
    return writer.guarded(f"if {condition(writer, 2)}", writer.block(depth - 1))


@statement(min_depth=1)
def if_else(writer, depth):
    head, first, second = f"if {condition(writer, 2)}", writer.block(depth - 1), writer.block(depth - 1)
    return writer.part(lambda: braced(head, first) + braced("else", second), lambda _: first + second)


@statement(min_depth=1)
def switch(writer, depth):
    first, second, third = (writer.block(depth - 1) for _ in range(3))
    head = f"switch ({writer.value(1)} % 4)"
    arms = ["case 0:", *first, "break;", "case 2:", *second, "default:", *third, "break;"]
    return writer.part(lambda: braced(head, arms), lambda _: first + second + third)


@statement(weight=2, min_depth=1, when=lambda writer: writer.loops < 2)
def loop(writer, depth):
    def escape():
        line = f"if {condition(writer)} {writer.choose(['break', 'continue'])};"
        return writer.choose([[], [line]])

    return writer.loop(f"{writer.value(0)} % 4", lambda: writer.optional(escape) + writer.block(depth - 1))


@statement(hazard="divergence")
def divergent_exit_or_barrier(writer, depth):
    return [f"if {condition(writer)} {writer.choose(['return;', 'meet();', 'barrier(LOCAL);'])}"]
