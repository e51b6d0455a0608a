"""The forms that use the atomics and fences of C11. Each word of the buffer `locked` has one use."""

from tests.engines.differential.generator.places import index
from tests.engines.differential.generator.writer import COMMUTATIVE, braced, statement

_FLAG, _GUARDED, _FLOAT_SUM, _FLOAT_MAXIMUM, _LONG_SUM, _PRODUCT, LOCKED_WORDS = 0, 1, 2, 3, 4, 6, 7
ORDERS = ["relaxed", "acquire", "release", "acq_rel", "seq_cst"]


def _in_opencl_3(writer):
    return writer.is_opencl_3


def _scope(writer, needed="device"):
    narrower = writer.choose(["sub_group", "work_group"])
    return f"memory_scope_{narrower if writer.slips('races') else needed}"


def _ordering(writer, needed="device"):
    return f"memory_order_{writer.choose(ORDERS)}, {_scope(writer, needed)}"


def _word(number, type="uint"):
    return f"(global atomic_{type} *)&locked[{number}]"


@statement(when=_in_opencl_3)
def c11_update(writer, depth):
    array = writer.choose(list(writer.uses))
    use, _ = writer.uses[array]
    space = writer.choose(["", "local" if array == "tile" else "global"])
    arguments = f"({space} atomic_uint *)&{array}[{index(writer, writer.width)}], {writer.value(1)}"
    call = f"atomic_fetch_{use}_explicit({arguments}, {_ordering(writer, 'work_group')});"
    return [call] if use in COMMUTATIVE else []


@statement(when=_in_opencl_3)
def wide_or_float_update(writer, depth):
    """The floats are small whole numbers, so that their sum is exact in any order."""
    value = writer.value(1)
    name, arguments = writer.choose([
        ("add", f"{_word(_FLOAT_SUM, 'float')}, (float)({value} % 16)"),
        ("sub", f"{_word(_FLOAT_SUM, 'float')}, (float)({value} % 16)"),
        ("max", f"{_word(_FLOAT_MAXIMUM, 'float')}, (float)({value} % 999)"),
        ("add", f"{_word(_LONG_SUM, 'ulong')}, (ulong){value} << 9"),
    ])  # fmt: skip
    return [f"atomic_fetch_{name}_explicit({arguments}, {_ordering(writer)});"]


@statement(when=lambda writer: writer.is_opencl_3 and not writer.steady)
def exchange_loop(writer, depth):
    """`x + y + x * y` is associative and commutative, and 0 is its identity."""
    strength, order, word = writer.choose(["weak", "strong"]), writer.choose(ORDERS), _word(_PRODUCT)
    orders = f"memory_order_{order}, memory_order_relaxed, {_scope(writer)}"
    combined = "found + term + found * term"
    lines = [
        f"uint found = atomic_load({word}), term = 2 * {writer.value(1)};",
        f"while (!atomic_compare_exchange_{strength}_explicit({word}, &found, {combined}, {orders})) {{}}",
    ]
    return braced("", lines)


@statement(weight=2, when=lambda writer: writer.is_opencl_3 and not writer.steady)
def critical_section(writer, depth):
    """Only one work-item of each group takes the lock, since a driver may run a group's in step."""

    def side(order):
        """Return the order and scope for an atomic, and the fence that goes with it, if any."""
        order = "relaxed" if writer.slips("hand-offs") else writer.choose([order, order, "seq_cst"])
        ordering = f"memory_order_{order}, {_scope(writer)}"
        fence = f"atomic_work_item_fence(GLOBAL, {ordering});"
        return writer.choose([(ordering, []), ("memory_order_relaxed, memory_scope_device", [fence])])

    (taking, after), (giving, before), flag = side("acquire"), side("release"), _word(_FLAG, "flag")
    lines = [
        f"while (atomic_flag_test_and_set_explicit({flag}, {taking})) {{}}",
        *after,
        f"locked[{_GUARDED}] += id + 1;",
        *before,
        f"atomic_flag_clear_explicit({flag}, {giving});",
    ]
    return braced("if (me == 0)", lines)
