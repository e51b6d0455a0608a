"""Rectangles with many rows are moved and checked all together, with the results of one row at a time."""

import ctypes
import random
import struct

import pytest

from clscope._device.memory import Allocation
from clscope._device.spans import PackedSpans
from clscope._host.opencl import region_bytes
from clscope._host.opencl.regions import ByteRegion, overlap
from tests.host.opencl.binding import NO_EVENTS, Scene, cl, ints, outcome
from tests.host.opencl.hosting import hosted


def some_region(chance, shape=None):
    width, rows, slices = shape or (chance.randint(1, 9), chance.randint(1, 40), chance.randint(1, 3))
    row_pitch = width + chance.randrange(12)
    return ByteRegion(
        chance.randrange(60), width, rows, slices, row_pitch, row_pitch * (rows + chance.randrange(2))
    )


def places(region):
    return [start + n for start in region.row_starts() for n in range(region.width)]


def test_the_first_shared_bytes_are_found_in_packed_and_in_plain_lists():
    chance, packed = random.Random(1), 0
    for _ in range(400):
        one, other = some_region(chance), some_region(chance)
        packed += isinstance(one.spans(), PackedSpans)
        assert [n for span in one.spans() for n in range(*span)] == places(one)
        shared = overlap(one.spans(), other.spans())
        assert shared == overlap(tuple(one.spans()), tuple(other.spans()))
        assert (shared and shared[0]) == min(set(places(one)) & set(places(other)), default=None)
    assert 100 < packed < 300


def test_a_copy_moves_the_bytes_and_the_definedness_of_just_its_rows():
    chance = random.Random(2)
    for _ in range(100):
        source, target = (Allocation(4096, track_definedness=True) for _ in range(2))
        source.write(0, chance.randbytes(chance.choice((200, 4096))))
        region_bytes.fill(target, filled := some_region(chance), b"\x07")
        origin = some_region(chance)
        destination = some_region(chance, origin[1:4])
        expected = dict.fromkeys(places(filled), (7, True)) | {
            to: (source.read(at, 1)[0], source.is_defined(at, 1))
            for at, to in zip(places(origin), places(destination), strict=True)
        }
        region_bytes.copy(target, destination, source, origin)
        found = [(target.read(n, 1)[0], target.is_defined(n, 1)) for n in range(0, 4096, 3)]
        assert found == [expected.get(n, (0, False)) for n in range(0, 4096, 3)]


@pytest.mark.parametrize("rows", [8, 3000])
def test_a_column_goes_there_and_back_and_what_was_never_written_is_marked(rows):
    def host(rows):
        s, corner, column = Scene(), [0, 0, 0], [4, rows, 1]
        buffer, given = s.buffer(12 * rows), ints(*range(2 * rows))
        cl.EnqueueWriteBufferRect(
            s.queue, buffer, False, corner, corner, column, 12, 0, 8, 0, given, *NO_EVENTS
        )
        s.launch("fill", buffer, ints(0), size=1)
        for width in (4, 8):
            back = ints(*[-1] * 3 * rows)
            shape = [width, rows, 1]
            cl.EnqueueReadBufferRect(
                s.queue, buffer, False, corner, corner, shape, 12, 0, 12, 0, back, *NO_EVENTS
            )
            cl.Finish(s.queue)
            second = 0xFFF5_9E37 if width == 8 else 0xFFFF_FFFF
            assert back == b"".join(struct.pack("=iIi", 2 * row, second, -1) for row in range(rows))

    ran = hosted(host, rows)
    (hazard,) = ran.hazards
    assert not ran.findings
    assert f"{rows:,} of its {2 * rows:,} elements" in hazard["message"]
    assert "the first is element 1 of the buffer" in hazard["notes"][0]


def test_interleaved_columns_on_two_queues_race_only_where_they_meet():
    def host():
        s, rows = Scene(), 500
        buffer, given, other = s.buffer(16 * rows), ints(*range(rows)), s.new_queue()
        for queue, corner in ((s.queue, [0, 0, 0]), (other, [4, 0, 0]), (other, [2, 7, 0])):
            shape = [4, rows - corner[1], 1]
            cl.EnqueueWriteBufferRect(
                queue, buffer, False, corner, [0] * 3, shape, 16, 0, 4, 0, given, *NO_EVENTS
            )
        cl.Finish(s.queue), cl.Finish(other)

    (finding,) = hosted(host).findings
    assert (finding["count"], finding["notes"][0]) == (1, "both touch bytes 114 to 115")


def test_a_bad_row_in_the_host_fails_the_call_but_a_bad_gap_does_not():
    def host():
        import mmap

        s, corner, page = Scene(), [0, 0, 0], mmap.PAGESIZE
        pages, buffer = mmap.mmap(-1, 100 * page), s.buffer(bytearray(200))
        start = ctypes.addressof(ctypes.c_char.from_buffer(pages))
        ctypes.CDLL(None).mprotect(ctypes.c_void_p(start + 41 * page), page, 0)
        for move in (cl.EnqueueWriteBufferRect, cl.EnqueueReadBufferRect):
            for pitch, expected in ((2 * page, "SUCCESS"), (page, "INVALID_VALUE")):
                box = corner, corner, [4, 50, 1], 4, 0, pitch, 0
                assert outcome(move, s.queue, buffer, True, *box, start, *NO_EVENTS) == expected

    assert set(hosted(host).kinds) == {"host-pointer"}
