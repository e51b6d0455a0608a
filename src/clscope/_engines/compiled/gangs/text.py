"""Writes LLVM text in which a value is one scalar that all members share, or a vector with one for each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from clscope._engines.compiled.codegen.text import PURE, Writer, suffix_for
from clscope._engines.compiled.gangs import pure_calls
from clscope._engines.compiled.gangs.progressions import Progression, Progressions
from clscope._engines.compiled.gangs.shape import GangShape


def is_wide(*operands: str | int) -> bool:
    """Say whether any of these operands is a vector."""
    return any(str(operand).startswith(("%w", "<")) for operand in operands)


class GangWriter(Writer):
    """A writer whose operations give a vector if any operand is one. Types are always given as scalars.

    `active` is an integer with a bit for each member that is running, and `mask` is the same as a vector.
    What the other members hold is arbitrary.
    """

    def __init__(self, declarations: dict[str, str], shape: GangShape) -> None:
        super().__init__(declarations)
        self.shape, self.width, self.members_type = shape, shape.width, f"i{shape.width}"
        self.active = self.mask = ""
        self.progressions = Progressions(self, self.width, is_wide)
        self.progressions[self.steps("i64")] = Progression(1, lambda: ("0", "true"))

    def wide(self, expression: str) -> str:
        """Append an expression that gives a vector."""
        name = f"%w{len(self.lines)}"
        self.lines.append(f"{name} = {expression}")
        return name

    def vector(self, type: str) -> str:
        return f"<{self.width} x {type}>"

    def constants(self, type: str, numbers: Iterable[int]) -> str:
        return f"<{', '.join(f'{type} {number}' for number in numbers)}>"

    def steps(self, type: str, stride: int = 1) -> str:
        """Return each member's place in the gang, times `stride`."""
        return self.constants(type, range(0, self.width * stride, stride))

    def spread(self, type: str, operand: str | int) -> str:
        """Return an operand as a vector."""
        if is_wide(operand):
            return str(operand)
        if not str(operand).startswith("%"):
            return f"splat ({type} {operand})"
        first = self(f"insertelement {self.vector(type)} poison, {type} {operand}, i64 0")
        return self.wide(f"shufflevector {self.vector(type)} {first}, {self.vector(type)} poison, "
                         f"{self.vector('i32')} zeroinitializer")  # fmt: skip

    def typed(self, type: str, operand: str | int) -> str:
        """Return an operand as a vector, after its type."""
        return f"{self.vector(type)} {self.spread(type, operand)}"

    def shuffled(self, type: str, first: str, second: str, places: Iterable[int]) -> str:
        """Return the elements at some places of two vectors that are laid end to end."""
        chosen = list(places)
        selector = f"<{len(chosen)} x i32> {self.constants('i32', chosen)}"
        return self.wide(f"shufflevector {self.typed(type, first)}, {self.typed(type, second)}, {selector}")

    @contextmanager
    def widened(self, factor: int) -> Iterator[None]:
        """Make the vectors of the `with` block this many times as long."""
        self.width *= factor
        yield
        self.width //= factor

    def activate(self, members: str) -> None:
        self.active, self.mask = (
            members,
            self.wide(f"bitcast {self.members_type} {members} to {self.vector('i1')}"),
        )

    def members_where(self, condition: str) -> str:
        """Return the active members for which a condition holds."""
        bits = self(f"bitcast {self.typed('i1', condition)} to {self.members_type}")
        return self.binary("and", self.members_type, bits, self.active)

    def for_any(self, condition: str) -> str:
        """Return whether a condition holds for some active member."""
        if not is_wide(condition):
            return condition
        return self.binary("icmp ne", self.members_type, self.members_where(condition), 0)

    def of_member(self, type: str, operand: str, member: str) -> str:
        """Return one member's value. `member` has its type before it."""
        return self(f"extractelement {self.typed(type, operand)}, {member}") if is_wide(operand) else operand

    def of_first_active(self, type: str, operand: str) -> str:
        if not is_wide(operand):
            return operand
        first = self.intrinsic("cttz", self.members_type, self.active, flag="true")
        return self.of_member(type, operand, f"{self.members_type} {first}")

    def binary(self, op: str, type: str, left: str, right: str | int) -> str:
        if not is_wide(left, right):
            return super().binary(op, type, left, right)
        result = self.wide(f"{op} {self.typed(type, left)}, {self.spread(type, right)}")
        self.progressions.note_binary(result, op, type, left, str(right))
        return result

    def negated(self, type: str, operand: str) -> str:
        if not is_wide(operand):
            return super().negated(type, operand)
        return self.wide(f"fneg {self.typed(type, operand)}")

    def cast(self, op: str, source: str, operand: str, target: str) -> str:
        if source == target:
            return operand
        if not is_wide(operand):
            return super().cast(op, source, operand, target)
        result = self.wide(f"{op} {self.typed(source, operand)} to {self.vector(target)}")
        self.progressions.note_cast(result, op, source, operand, target)
        return result

    def saturated(self, op: str, source: str, operand: str, target: str) -> str:
        """LLVM's own takes one member at a time. This converts all, and then mends those out of range."""
        if not is_wide(operand):
            return super().saturated(op, source, operand, target)
        bits, is_signed = int(target[1:]), op == "fptosi"
        least, end = (-(1 << bits - 1), 1 << bits - 1) if is_signed else (0, 1 << bits)
        is_low = self.binary("fcmp olt", source, operand, f"{least}.0")
        is_high = self.binary("fcmp oge", source, operand, f"{end}.0")
        is_odd = self.any(is_low, is_high, self.binary("fcmp uno", source, operand, operand))
        result = self.cast(op, source, self.select(is_odd, source, "0.0", operand), target)
        result = self.select(is_low, target, str(least), result)
        return self.select(is_high, target, str(end - 1) if is_signed else "-1", result)

    def intrinsic(self, name: str, type: str, *operands: str, flag: str | None = None) -> str:
        if not is_wide(*operands):
            return super().intrinsic(name, type, *operands, flag=flag)
        typed = [self.typed(type, each) for each in operands] + ([f"i1 {flag}"] if flag else [])
        return self.wide(self.calling(self.vector(type), f"llvm.{name}.{self.suffix(type)}", "", *typed))

    def overflows(self, op: str, type: str, left: str, right: str) -> str:
        if not is_wide(left, right):
            return super().overflows(op, type, left, right)
        pair, name = (
            f"{{{self.vector(type)}, {self.vector('i1')}}}",
            f"llvm.s{op}.with.overflow.{self.suffix(type)}",
        )
        both = self(self.calling(pair, name, "", self.typed(type, left), self.typed(type, right)))
        return self.wide(f"extractvalue {pair} {both}, 1")

    def store_where(self, mask: str, type: str, new: str, old: str, address: str, tag: str) -> None:
        """Store the `new` elements for which a mask is set, in a vector that has been loaded as `old`."""
        # LLVM would make a masked store of this, which is very slow on AMD's processors that lack AVX-512.
        store = "store" if self.shape.has_fast_masked_stores else "store volatile"
        blended = self.typed(type, self.select(mask, type, new, old))
        self.do(f"{store} {blended}, ptr {address}, align 1, {tag}")

    def gathered(self, type: str, base: str, offsets: str) -> str:
        """Load a value for each active member. `offsets` has its type before it."""
        pointers = self.typed("ptr", self.wide(f"getelementptr i8, ptr {base}, {offsets}"))
        name = f"llvm.masked.gather.{self.suffix(type)}.v{self.width}p0"
        arguments = pointers, "i32 1", self.typed("i1", self.mask), self.typed(type, 0)
        return self.wide(self.calling(self.vector(type), name, "", *arguments))

    def gathered_from_words(self, type: str, base: str, offsets: str) -> str:
        """Gather bytes, or shorts at even addresses, out of their words. No processor gathers less."""
        excess = self.binary("and", "i64", self(f"ptrtoint ptr {base} to i64"), 3)
        base, offsets = self.past(base, self.binary("sub", "i64", "0", excess)), self.add(offsets, excess)
        words = self.gathered("i32", base, self.typed("i64", self.binary("and", "i64", offsets, -4)))
        shifts = self.binary(
            "shl", "i32", self.binary("and", "i32", self.cast("trunc", "i64", offsets, "i32"), 3), 3
        )
        return self.cast("trunc", "i32", self.binary("lshr", "i32", words, shifts), type)

    def scatter(self, type: str, values: str, base: str, offsets: str) -> None:
        """Store a value for each active member. `offsets` has its type before it."""
        pointers = self.typed("ptr", self.wide(f"getelementptr i8, ptr {base}, {offsets}"))
        name = f"llvm.masked.scatter.{self.suffix(type)}.v{self.width}p0"
        self.do(
            self.calling(
                "void", name, "", self.typed(type, values), pointers, "i32 1", self.typed("i1", self.mask)
            )
        )

    def suffix(self, type: str) -> str:
        """Return a vector type as it is written in the names of intrinsics."""
        return f"v{self.width}{suffix_for(type)}"

    def pure_call(self, result: str, name: str, type: str, *operands: str) -> str:
        if not is_wide(*operands):
            return super().pure_call(result, name, type, *operands)
        function = pure_calls.for_each_member(
            self._declarations, self.shape, result, name, type, len(operands)
        )
        passed = ", ".join(
            [f"{self.members_type} {self.active}", *(self.typed(type, each) for each in operands)]
        )
        return self.wide(f"call fastcc {self.vector(result)} @{function}({passed}) {PURE}")

    def _chosen(self, condition: str, type: str, then: str, otherwise: str) -> str:
        if not is_wide(condition, then, otherwise):
            return super()._chosen(condition, type, then, otherwise)
        chooser = self.typed("i1", condition) if is_wide(condition) else f"i1 {condition}"
        return self.wide(f"select {chooser}, {self.typed(type, then)}, {self.typed(type, otherwise)}")
