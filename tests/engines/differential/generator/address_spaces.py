"""The forms of statements that use generic pointers and variables at program scope."""

from functools import partial

from tests.engines.differential.generator.places import index
from tests.engines.differential.generator.writer import statement

later_statement = partial(statement, when=lambda writer: writer.is_opencl_3)


def _address(writer, array, writing):
    """Return the address of an element of a shared array that may be used, or else a private one."""
    use, slot = writer.uses[array]
    if writer.slips("races") or (use == "read" and not writing):
        slot = index(writer, writer.width)
    elif use != "own":
        return f"&list[{index(writer, 3)}]"
    return f"&{array}[{slot}]"


def _pointer_to_any_space(writer, writing):
    """Declare `any`, whose space is decided as the kernel runs, in a register or by way of memory."""
    choices = [_address(writer, array, writing) for array in writer.uses] + [f"&list[{index(writer, 3)}]"]
    choices.append("NULL" if writer.slips("bounds") else "&kept[id]")
    if writer.choose([True, False]):
        return f"uint *cells[] = {{{', '.join(choices)}}}, *any = cells[{writer.value(1)} % 4];"
    first, second = writer.choose(choices), writer.choose(choices)
    return f"uint *any = {first}; if ({writer.value(1)} & 1) any = {second};"


@later_statement(weight=2)
def helper_with_a_shared_pointer(writer, depth):
    return [f"mix_into({_address(writer, writer.choose(list(writer.uses)), True)}, {writer.value(1)});"]


@later_statement(weight=2)
def store_to_any_space(writer, depth):
    store = writer.choose(["mix_into(any, {});", "*any = {};", "((uchar *)any)[1] = {};"])
    return [f"{{ {_pointer_to_any_space(writer, True)} {store.format(writer.value(1))} }}"]


@later_statement(weight=2)
def load_from_any_space(writer, depth):
    load = writer.choose(
        [
            "*any",
            "vload2(0, (ushort *)any).y",
            "*(uint *)(uintptr_t)any",
            "to_local(any) ? *to_local(any) : *any",
        ]
    )
    return [f"{{ {_pointer_to_any_space(writer, False)} {writer.receiver} ^= {load}; }}"]


@later_statement(weight=2)
def update_of_a_program_variable(writer, depth):
    slot = "me" if writer.slips("races") else "id"
    return [f"{writer.receiver} ^= kept[{slot}] += {writer.value(1)};"]


@later_statement()
def load_through_a_pointer_at_program_scope(writer, depth):
    return [f"u ^= tail_of_table[{index(writer, 3)}];"]
