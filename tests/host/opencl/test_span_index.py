import random
from dataclasses import dataclass

from clscope._host.opencl.span_index import SpanIndex


@dataclass(eq=False)
class Item:
    start: int
    end: int


def test_it_gives_just_the_items_that_a_plain_search_would():
    chance, index, items = random.Random(1), SpanIndex(), []
    for _ in range(2000):
        start = chance.randrange(300)
        end = start + chance.randint(1, 1 << chance.randrange(8))
        assert set(index.overlapping(start, end)) == {i for i in items if i.start < end and start < i.end}
        assert index.has_overlapping(start, end) == any(index.overlapping(start, end))
        if items and chance.random() < 0.45:
            index.remove(items.pop(chance.randrange(len(items))))
        else:
            items.append(Item(start, end))
            index.add(items[-1])
