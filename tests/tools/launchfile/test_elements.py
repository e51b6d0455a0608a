"""The runtime reads lists of values, and must agree with `Element.read`, which reads one."""

from hypothesis import example, given, settings
from hypothesis import strategies as st

from clscope._base.errors import UserError
from clscope._base.scalars import SCALAR_TYPES
from clscope._tools.launchfile.elements import Element, ValueList

ELEMENTS = st.builds(Element, st.sampled_from(list(SCALAR_TYPES)), st.booleans())
EDGES = [
    sign * (1 << bits) + step
    for bits in (7, 8, 15, 16, 31, 32, 63, 64)
    for sign in (1, -1)
    for step in (-1, 0, 1)
]
PARTS = [
    "+",
    "-",
    ".",
    "0",
    "1",
    "9",
    "e",
    "E",
    "f",
    "0x",
    "p",
    "inf",
    "inity",
    "nan",
    "NAN",
    "(",
    ")",
    "_",
    "0" * 39,
]
WORDS = st.one_of(
    st.sampled_from(EDGES).flatmap(lambda number: st.sampled_from([str(number), hex(number), f"{number:X}"])),
    st.sampled_from([16, 32, 64]).flatmap(lambda width: st.floats(width=width)).map(repr),
    st.lists(st.sampled_from(PARTS), min_size=1, max_size=4).map("".join),
)


@settings(max_examples=1000, deadline=None)
@given(ELEMENTS, WORDS, st.sampled_from(["", " 1", "\r\n", "<"]))
@example(Element("half"), "65519.9", "")
@example(Element("half"), "65520", "")
@example(Element("float"), "3.5e38", "")
@example(Element("float"), "1e999", "")
@example(Element("float"), "-nan", "")
@example(Element("double"), "0x1p3", "")
@example(Element("uchar"), "-0", "")
def test_the_runtime_reads_just_the_words_that_are_values(element, word, after):
    values = ValueList(element, 1)
    place = values.read(f"\t {word}{after}".encode(), 0)
    try:
        expected = element.pack(element.read(word))
    except UserError:
        assert (len(values), place) == (0, 0)
    else:
        assert (len(values), place, values.packed()) == (1, 2 + len(word), expected)
