"""The state of a kernel that is being written, and the choice of what to write next.

A *form* is a function that writes one kind of expression, statement or stage. To add one, write the function
and mark it `@expression()`, `@statement()` or `@stage()`. It takes the `Writer` and the depth left to it.

- An expression is a string. Its type is `uint`, and it has no side effects.
- A statement is a list of lines, which any subset of a group may run.
- A stage is a list of lines, which the whole group runs together. It ends in a barrier.

A form writes correct code, except where `Writer.slips` says to make a mistake. It takes every choice from
`Writer.choose`, and how many it takes must depend neither on the launch's sizes nor on the text that other
forms return. Shrinking changes both, and relies on the rest of the kernel staying as it was.
"""

from collections.abc import Callable
from functools import partial
from itertools import count
from random import Random
from typing import NamedTuple

COMMUTATIVE = ["add", "sub", "min", "max", "and", "or", "xor"]
COUNTERS = 4


class Form(NamedTuple):
    """A function that writes code, how often it is chosen, and when it may be."""

    write: Callable
    kind: str
    weight: int
    min_depth: int
    hazard: str | None
    when: Callable


class Part(NamedTuple):
    """A piece of a kernel that shrinking can leave out, and the length of its text."""

    number: int
    length: int


def _form(kind, weight=1, min_depth=0, hazard=None, when=lambda writer: True):
    return lambda write: Form(write, kind, weight, min_depth, hazard, when)


expression = partial(_form, "expression", min_depth=1)
leaf = partial(_form, "leaf")  # an expression with no other inside it
statement = partial(_form, "statement")
stage = partial(_form, "stage")


def forms_in(*modules):
    return [each for module in modules for each in vars(module).values() if isinstance(each, Form)]


def braced(head, lines):
    return [f"{head} {{".strip(), *[f"  {line}" for line in lines], "}"]


class Writer:
    """Writes the kernel of one `Recipe`."""

    def __init__(self, recipe, forms):
        self._random, self._recipe = Random(recipe.seed), recipe
        self._forms = [form for form in forms if form.hazard is None or form.hazard in recipe.hazards]
        self._numbers = count()
        self.parts = []
        self.is_opencl_3 = recipe.is_opencl_3
        self.steady, self.shape, self.width = recipe.steady, recipe.shape, recipe.shape.group_size
        # Whether it indexes by plain ids, as in `all[id]`, which the compiled engine proves free of races.
        self.plain_ids = self.shape.dimensions == 1 and self.choose([True, True, False])
        self.uses_images = self.choose([True, False, False, False])  # seldom, as they are slow to compile
        self.uses = dict.fromkeys(["tile", "mine"], ("own", "me"))  # each shared array's use, and own slot
        self.receiver = "sink" if self.steady else "u"  # the variable for values read from shared memory
        self.counter_operations = [self.choose(COMMUTATIVE) for _ in range(COUNTERS)]
        self.loops = 0  # how many are open; their counters are `i0`, `i1` and so on

    def choose(self, options):
        # `Random.choice` would use up more or fewer random bits as the number of options changes.
        return options[int(self._random.random() * len(options))]

    def one_of(self, *writers):
        return self.choose(writers)()

    def slips(self, hazard, one_in=4):
        """Return whether to make a mistake of this kind here."""
        return hazard in self._recipe.hazards and self.choose(range(one_in)) == 0

    def part(self, write, simpler):
        """Return what `write` gives, or `simpler` of that if shrinking has left this part out.

        It is written either way, so that every later choice is the same. If the part is correct code, what
        takes its place must be too.
        """
        number, before = next(self._numbers), len(self.parts)
        written = write()
        if number in self._recipe.left_out:
            del self.parts[before:]  # those inside it
            return simpler(written)
        self.parts.append(Part(number, len(str(written))))
        return written

    def optional(self, write):
        """Return lines that shrinking may remove."""
        return self.part(write, lambda _: [])

    def guarded(self, head, lines):
        """Return lines under an `if` that shrinking may remove."""
        return self.part(lambda: braced(head, lines), lambda _: lines)

    def value(self, depth=2):
        return self.part(lambda: self._write("expression" if depth else "leaf", depth), lambda _: "1u")

    def operand(self, depth):
        """Return a value that nests less deeply than this."""
        return self.value(self.choose(range(depth)))

    def block(self, depth):
        statements = range(self.choose([1, 1, 2]))
        return [line for _ in statements for line in self.optional(lambda: self._write("statement", depth))]

    def stage(self):
        return self.optional(lambda: self._write("stage", 2))

    def loop(self, bound, write_body):
        counter = f"i{self.loops}"
        self.loops += 1
        lines = write_body()
        self.loops -= 1
        return braced(f"for (uint {counter} = 0; {counter} < {bound}; {counter}++)", lines)

    def _write(self, kind, depth):
        allowed = [
            form
            for form in self._forms
            if form.kind == kind and depth >= form.min_depth and form.when(self)
            for _ in range(form.weight)
        ]
        return self.choose(allowed).write(self, depth)
