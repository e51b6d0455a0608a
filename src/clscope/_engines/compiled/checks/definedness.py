"""Which bits of a result are undefined. The interpreter's module of the same name states each rule."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._engines.compiled.codegen.arithmetic import as_integer, on_integers
from clscope._engines.compiled.codegen.text import BITS_TYPE, LlvmValue, Writer
from clscope._engines.compiled.codegen.undefined import all_defined, any_undefined
from clscope._ir.types import INTEGERS, PTR, Type

_BIT_FOR_BIT = frozenset({"move", "bitcast", "ptrtoint", "fneg", "fabs"})


class ShadowRules:
    """Works out a result's shadow from its arguments. A shadow has a bit set for each undefined bit."""

    def __init__(self, write: Writer) -> None:
        self.write = write

    def shadow(self, op: str, type: Type, args: Sequence[LlvmValue]) -> str:
        """Return the shadow of a result of this type."""
        write, name, first = self.write, BITS_TYPE[type], args[0]
        if op in _BIT_FOR_BIT:
            return first.shadow
        if op == "select":
            return self._select(type, *args)
        if op in ("trunc", "zext", "sext"):
            return on_integers(write, op, type, _shadow_of(first))
        if op in ("and", "or"):
            return self._masked(op, *args)
        if op == "xor":
            return self._either(name, first.shadow, args[1].shadow)
        if op in ("add", "sub"):
            return self._carried(name, first.shadow, args[1].shadow)
        if op == "mul":
            return self._carried(name, self._scaled(*args), self._scaled(*reversed(args)))
        if op in ("udiv", "urem"):
            return self._divided(op, *args)
        if op in ("shl", "lshr", "ashr"):
            moved = on_integers(write, op, type, _shadow_of(first), args[1]) if first.shadow != "0" else "0"
            if args[1].shadow == "0":
                return moved
            count = write(f"and {name} {args[1].shadow}, {type.bits - 1}")
            return write.select(write(f"icmp ne {name} {count}, 0"), name, "-1", moved)
        if op in ("eq", "ne"):
            return self._equality(*args)
        return self.whole(type, *args)

    def whole(self, type: Type, *args: LlvmValue) -> str:
        """Return a shadow in which every bit is undefined if any bit of an argument is."""
        return self.write.select(any_undefined(self.write, *args), BITS_TYPE[type], "-1", "0")

    def _either(self, name: str, left: str, right: str) -> str:
        return (
            right
            if left in ("0", right)
            else left
            if right == "0"
            else self.write(f"or {name} {left}, {right}")
        )

    def _masked(self, op: str, left: LlvmValue, right: LlvmValue) -> str:
        """Return the shadow of `and` or `or`, where a defined 0 or 1 hides the other side's bit."""
        name = BITS_TYPE[left.type]
        shadow = self._either(name, left.shadow, right.shadow)
        for side, other in ((left, right), (right, left)):
            if other.shadow != "0":
                passes = side.bits if op == "and" else self.write(f"xor {side.typed}, -1")
                shadow = self.write(f"and {name} {shadow}, {self._either(name, passes, side.shadow)}")
        return shadow

    def _carried(self, name: str, left: str, right: str) -> str:
        """Return the shadow of a sum: `x | -x` sets every bit from the lowest undefined one up."""
        either = self._either(name, left, right)
        return self.write(f"or {name} {either}, {self.write(f'sub {name} 0, {either}')}")

    def _scaled(self, value: LlvmValue, factor: LlvmValue) -> str:
        if value.shadow == "0":
            return "0"
        name = BITS_TYPE[value.type]
        return self.write(f"mul {name} {value.shadow}, {self._either(name, factor.bits, factor.shadow)}")

    def _divided(self, op: str, dividend: LlvmValue, divisor: LlvmValue) -> str:
        """Return the shadow of an unsigned division, which is exact for a defined power of two."""
        write, type, name = self.write, dividend.type, BITS_TYPE[dividend.type]
        is_power = write(f"icmp eq {name} {on_integers(write, 'popcount', type, divisor)}, 1")
        below = write(f"sub {divisor.typed}, 1")
        if op == "urem":
            moved = write(f"and {name} {dividend.shadow}, {below}")
        else:
            count = LlvmValue(type, write.intrinsic("ctpop", name, below))
            moved = on_integers(write, "lshr", type, _shadow_of(dividend), count)
        is_exact = write.all(is_power, all_defined(self.write, divisor))
        return write.select(is_exact, name, moved, self.whole(type, dividend, divisor))

    def _difference(self, left: LlvmValue, right: LlvmValue) -> str:
        write = self.write
        return write(f"xor {BITS_TYPE[left.type]} {as_integer(write, left)}, {as_integer(write, right)}")

    def _equality(self, left: LlvmValue, right: LlvmValue) -> str:
        """Return the shadow of `==` or `!=`, which is defined if the two differ in a defined bit."""
        write, name = self.write, BITS_TYPE[left.type]
        either = self._either(name, left.shadow, right.shadow)
        covered = write(f"or {name} {self._difference(left, right)}, {either}")
        return write.all(write(f"icmp ne {name} {either}, 0"), write(f"icmp eq {name} {covered}, {either}"))

    def _select(self, type: Type, condition: LlvmValue, then: LlvmValue, otherwise: LlvmValue) -> str:
        write, name = self.write, BITS_TYPE[type]
        chosen = write.select(condition.bits, name, then.shadow, otherwise.shadow)
        if condition.shadow == "0":
            return chosen
        doubt = self._either(
            name, self._difference(then, otherwise), self._either(name, then.shadow, otherwise.shadow)
        )
        if type is PTR:
            doubt = self.whole(PTR, then._replace(shadow=doubt))
        return write.select(condition.shadow, name, doubt, chosen)


def _shadow_of(value: LlvmValue) -> LlvmValue:
    return LlvmValue(INTEGERS[value.type.bits], value.shadow)
