"""The forms of expressions."""

from tests.engines.differential.generator.places import INPUTS, SCALARS, index, private_place, shared_place
from tests.engines.differential.generator.writer import expression, leaf

NUMBERS = [0, 1, 2, 3, 5, 8, 31, 32, 0xFF, 0xF0F0, 0x7FFFFFFF, 0x80000000, 0xFFFF0000, 0xFFFFFFFF]
_INTEGERS = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"]
_BINARY = ["min", "max", "rotate", "mul_hi", "add_sat", "sub_sat", "hadd", "rhadd"]
_QUERIES = ["global_id", "local_id", "group_id", "global_size", "local_size", "num_groups", "global_offset"]


def condition(writer, depth=1):
    """Return a test, in brackets."""
    cast, sign = writer.choose(["", "(int)"]), writer.choose(["<", ">=", "==", "!="])
    test = f"({cast}{writer.value(depth)} {sign} {cast}{writer.value(0)})"
    return writer.one_of(
        lambda: test,
        lambda: f"(me % 2 == {writer.choose([0, 1])})",
        lambda: f"({test} {writer.choose(['&&', '||'])} ({writer.value(0)} & 1))",
    )


@leaf(weight=3)
def an_id_or_a_loop_counter(writer, depth):
    return writer.choose(["me", "id", "group", *[f"i{n}" for n in range(writer.loops)]])


@leaf()
def work_item_query(writer, depth):
    return f"(uint)get_{writer.choose(_QUERIES)}({writer.choose(range(3))})"


@leaf(weight=3)
def number(writer, depth):
    return f"{writer.choose(NUMBERS):#x}u"


@leaf(weight=3)
def variable(writer, depth):
    return f"(uint){writer.choose([*SCALARS, 'q.x', 'q.z'])}"


@leaf(hazard="uninit")
def undefined_value(writer, depth):
    return writer.choose(["fresh[id]", "fresh[0]", "unset", "(unset & 0xf0)", "(unset << 8 | 1)"])


@expression()
def a_leaf(writer, depth):
    return writer.value(0)


@expression()
def wrapping_arithmetic(writer, depth):
    return f"({writer.operand(depth)} {writer.choose('+-*&|^')} {writer.operand(depth)})"


@expression(weight=6, hazard="arithmetic")
def unguarded_arithmetic(writer, depth):
    type, sign = writer.choose(["int", "int", "long", "uint"]), writer.choose("+-*/%")
    return f"(uint)(({type}){writer.operand(depth)} {sign} ({type})({writer.operand(depth)} ^ v))"


@expression()
def shift(writer, depth):
    return f"({writer.operand(depth)} {writer.choose(['<<', '>>'])} ({writer.operand(depth)} & 63))"


@expression()
def signed_shift(writer, depth):
    return f"(uint)((int){writer.operand(depth)} >> ({writer.operand(depth)} & 31))"


@expression()
def division(writer, depth):
    return f"({writer.operand(depth)} {writer.choose('/%')} ({writer.operand(depth)} | 1))"


@expression()
def signed_division(writer, depth):
    divisor = f"(-2 - (int)({writer.operand(depth)} & 7))"
    return f"(uint)((int){writer.operand(depth)} {writer.choose('/%')} {divisor})"


@expression()
def cast(writer, depth):
    return f"(uint)({writer.choose(_INTEGERS)}){writer.operand(depth)}"


@expression()
def wide_arithmetic(writer, depth):
    wide = f"(w {writer.choose('+*^')} (ulong)(int){writer.operand(depth)})"
    return f"(uint)({wide} >> {writer.choose([7, 32, 45])})"


@expression()
def comparison(writer, depth):
    return f"(uint){condition(writer, depth - 1)}"


@expression()
def conditional(writer, depth):
    return f"({condition(writer, depth - 1)} ? {writer.operand(depth)} : {writer.operand(depth)})"


@expression()
def selection(writer, depth):
    return f"select({writer.operand(depth)}, {writer.operand(depth)}, {writer.operand(depth)})"


@expression(weight=2)
def integer_builtin(writer, depth):
    name, arity = writer.choose([(writer.choose(_BINARY), 2), (writer.choose(["clz", "popcount"]), 1)])
    type = writer.choose(_INTEGERS)
    return f"(uint){name}({', '.join(f'({type}){writer.operand(depth)}' for _ in range(arity))})"


@expression()
def float_arithmetic(writer, depth):
    left, right = f"(float)(int){writer.operand(depth)}", f"(float){writer.operand(depth)} * 0.375f"
    return (
        f"(uint)convert_int_sat{writer.choose(['', '_rte', '_rtn'])}({left} {writer.choose('+-*')} {right})"
    )


@expression()
def input_read(writer, depth):
    return f"in[{writer.operand(depth)} % {INPUTS}]"


@expression(min_depth=2)
def input_read_that_may_stray(writer, depth):
    return f"in[{index(writer, INPUTS)}]"


@expression(min_depth=2)
def private_read(writer, depth):
    return f"(uint){private_place(writer)}"


@expression(weight=8, min_depth=2, when=lambda writer: not writer.steady)
def shared_read(writer, depth):
    return f"(uint){shared_place(writer, writing=False)}"
