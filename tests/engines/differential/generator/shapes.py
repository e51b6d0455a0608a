"""The sizes of generated launches."""

from math import prod
from typing import NamedTuple

_SIZES = [1, 1, 2, 2, 3, 4, 4, 5, 8, 16, 32, 33, 64]
_GROUPS = [1, 2, 2, 3, 4, 7, 17]
# Limits on a launch's work-items. Most are low, since the interpreter takes milliseconds for each.
_LIMITS = [8, 8, 24, 24, 72]


class Shape(NamedTuple):
    """An ND-range. Each field has three dimensions, of which the launch uses the first `dimensions`."""

    dimensions: int
    local_size: tuple[int, int, int]
    groups: tuple[int, int, int]
    offset: tuple[int, int, int] = (0, 0, 0)
    missing: tuple[int, int, int] = (0, 0, 0)  # how many work-items the last group lacks, if it keeps one

    @property
    def global_size(self):
        sizes = zip(self.local_size, self.groups, self.missing, strict=True)
        return tuple(size * count - min(missing, size - 1) for size, count, missing in sizes)

    @property
    def group_size(self):
        return prod(self.local_size)

    @property
    def group_count(self):
        return prod(self.groups)

    @property
    def items(self):
        return self.group_size * self.group_count

    def smaller(self):
        """Yield the shapes that have one number lower than this one's, the boldest change first."""
        if any(self.offset):
            yield self._replace(offset=(0, 0, 0))
        if any(self.missing):
            yield self._replace(missing=(0, 0, 0))
        for field in ("groups", "local_size"):
            sizes = getattr(self, field)
            for axis, size in enumerate(sizes):
                for lower in sorted({1, 2, size // 2, size - 1}):
                    if 0 < lower < size:
                        yield self._replace(**{field: (*sizes[:axis], lower, *sizes[axis + 1 :])})


# These are rare, as the interpreter's time grows with the square of the work-items that race on one place.
_LARGE = [
    Shape(1, (256, 1, 1), (1, 1, 1)),
    Shape(1, (65, 1, 1), (3, 1, 1)),
    Shape(1, (1, 1, 1), (130, 1, 1)),
    Shape(2, (16, 8, 1), (1, 2, 1)),
    Shape(2, (2, 1, 1), (8, 8, 1)),
    Shape(3, (4, 4, 4), (1, 1, 2)),
    Shape(3, (2, 2, 2), (3, 2, 3)),
]


def draw_shape(random, least_groups=1):
    """Return a shape of random sizes or, now and then, a large one."""
    if random.randrange(20) == 0:
        return random.choice([shape for shape in _LARGE if shape.group_count >= least_groups])
    return draw_small_shape(random, random.choice(_LIMITS), least_groups=least_groups)


def draw_small_shape(random, limit, least_size=1, least_groups=1):
    """Return a shape whose work-items are more than a quarter of the limit, and within it."""
    dimensions = random.choice([1, 1, 1, 2, 2, 3])

    def draw(options, unused):
        return tuple(random.choice(options) if axis < dimensions else unused for axis in range(3))

    # A launch of one dimension has no offset, so that kernels can index by `get_global_id(0)`.
    offset = draw([0, 0, 5], 0) if dimensions > 1 else (0, 0, 0)
    while True:
        shape = Shape(dimensions, draw(_SIZES, 1), draw(_GROUPS, 1), offset)
        is_enough = shape.group_size >= least_size and shape.group_count >= least_groups
        if is_enough and limit // 4 < shape.items <= limit:
            return shape
