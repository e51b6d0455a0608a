"""Writes random kernels, with arithmetic, control flow, barriers, atomics, async copies and images.

With no hazards a kernel is correct by construction, and no schedule can change its results. Each hazard lets
the writer break one of its rules now and then, so bugs lie among correct code, and some turn out harmless.

In a *steady* kernel nothing read from shared memory decides a branch or an address, so that it makes the same
accesses, and has the same races, under every schedule.
"""

from typing import NamedTuple

from tests.engines.differential.generator import (
    address_spaces,
    atomics,
    c11_atomics,
    collectives,
    expressions,
    images,
    stages,
    statements,
)
from tests.engines.differential.generator.declarations import complete_kernel
from tests.engines.differential.generator.planted import Planting, two_bugs
from tests.engines.differential.generator.shapes import Shape, draw_shape, draw_small_shape
from tests.engines.differential.generator.writer import Part, Writer, forms_in

HAZARDS = ("races", "hand-offs", "bounds", "divergence", "uninit", "arithmetic")
FORMS = forms_in(expressions, statements, atomics, images, stages, address_spaces, c11_atomics, collectives)
_NOT_FOR_GANGS = [
    stages.async_copy,
    atomics.hand_off,
    collectives.group_collective,
    collectives.exchange_in_sub_group,
    *forms_in(c11_atomics),
]
FORMS_FOR_GANGS = [form for form in FORMS if form not in _NOT_FOR_GANGS]


class Recipe(NamedTuple):
    """All that decides a kernel. `left_out` has the numbers of the parts that shrinking has removed."""

    seed: int
    shape: Shape
    hazards: tuple[str, ...] = ()
    steady: bool = False
    planting: Planting | None = None
    left_out: frozenset[int] = frozenset()
    is_opencl_3: bool = False
    suits_gangs: bool = False

    def smaller_launches(self):
        """Yield this recipe with fewer work-items. Planted races need two in a group."""
        least = 2 if self.planting else 1
        return (self._replace(shape=shape) for shape in self.shape.smaller() if shape.group_size >= least)


class Case(NamedTuple):
    """A kernel named `run`, and its launch."""

    recipe: Recipe
    source: str
    parameters: list[str]
    parts: list[Part]

    @property
    def shape(self):
        return self.recipe.shape

    @property
    def options(self):
        return "-w -cl-std=CL3.0" if self.recipe.is_opencl_3 else "-w"

    def __str__(self):
        return f"{self.shape}\n{self.source}"


def write_case(recipe):
    writer = Writer(recipe, FORMS_FOR_GANGS if recipe.suits_gangs else FORMS)
    if recipe.planting:
        body = two_bugs(writer, recipe.planting)
    else:
        body = [line for _ in range(writer.choose([1, 2, 3])) for line in writer.stage()]
    return Case(recipe, *complete_kernel(writer, body), writer.parts)


def correct(random):
    return Recipe(random.getrandbits(32), draw_shape(random))


def faulty(random):
    return correct(random)._replace(hazards=tuple(random.sample(HAZARDS, random.randint(1, 3))))


def in_opencl_3(recipe):
    """Return a recipe that may use the features of OpenCL C 3.0 too."""
    return recipe._replace(is_opencl_3=True)


def with_short_groups(random, recipe):
    """Return a recipe whose last groups are short. Its code expects whole ones, so it has their mistakes."""
    missing = tuple(random.choice([0, 1, 1, 3]) for _ in range(3))
    return in_opencl_3(recipe)._replace(shape=recipe.shape._replace(missing=missing))


def for_gangs(random, recipe):
    """Return a recipe without the forms that gangs cannot run, and mostly with more work-items in a row."""
    (width, *rest), (across, *down) = recipe.shape.local_size, recipe.shape.groups
    if not recipe.steady:  # those are interpreted too, which is slow
        width, across = random.choice([width, 8, 16, 20, 32, 64]), max(across, random.choice([1, 3]))
    shape = recipe.shape._replace(local_size=(width, *rest), groups=(across, *down))
    return recipe._replace(suits_gangs=True, shape=shape if shape.group_size <= 256 else recipe.shape)


def steady(random):
    hazards = ("races", random.choice(["races", "bounds", "divergence"]))
    return Recipe(random.getrandbits(32), draw_shape(random, least_groups=2), hazards, steady=True)


def with_two_bugs(random, planting):
    return Recipe(random.getrandbits(32), draw_small_shape(random, 8, least_size=2), planting=planting)
