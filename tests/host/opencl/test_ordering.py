from hypothesis import given, settings
from hypothesis import strategies as st

from clscope._host.opencl.ordering import VectorClock
from clscope._host.opencl.regions import ByteRegion, overlap

_STEPS = st.lists(st.tuples(st.lists(st.integers(0, 99), max_size=3), st.booleans()), max_size=25)
_SMALL = st.integers(1, 3)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(_STEPS)
def test_a_stamp_follows_exactly_its_ancestors_and_what_the_host_knows(steps):
    stamps, ancestors, known = [], [], set()
    for picks, waited in steps:
        parents = [pick % len(stamps) for pick in picks if stamps]
        before = set(parents).union(*(ancestors[parent] for parent in parents))
        stamp = VectorClock([stamps[parent] for parent in parents])
        assert {n for n, earlier in enumerate(stamps) if stamp.follows(earlier)} == before | known
        if waited:
            stamp.make_known()
            known |= {*before, len(stamps)}
        stamps.append(stamp)
        ancestors.append(before)


@st.composite
def regions(draw):
    width, rows, slices = draw(_SMALL), draw(_SMALL), draw(_SMALL)
    row_pitch = width + draw(_SMALL) - 1
    return ByteRegion(
        draw(st.integers(0, 20)), width, rows, slices, row_pitch, row_pitch * (rows + draw(_SMALL) - 1)
    )


@settings(derandomize=True, max_examples=150, deadline=None)
@given(regions(), regions())
def test_regions_overlap_at_the_first_byte_that_they_share(one, other):
    first, second = (
        {row + x for row in each.row_starts() for x in range(each.width)} for each in (one, other)
    )
    shared = overlap(one.spans(), other.spans())
    assert (shared and shared[0]) == min(first & second, default=None)
