import ctypes
import select
from itertools import count

from clscope._base.c_declarations import packer
from clscope._host.shim import waiting, wire
from clscope._host.shim.signatures import SIGNATURES


def attachment(address, content):
    return bytes(wire.AttachmentHeader(address, len(content))) + content


def test_a_packer_reads_the_fields_that_ctypes_wrote():
    record = wire.LayerRecord(kind=1, slot=2, status=-30, attached_size=7)
    record.args[wire.MAX_ARGS - 1] = 1 << 63
    words = packer(wire.LayerRecord, before="attached")
    assert words.size == wire.LayerRecord.attached.offset
    assert words.unpack_from(record) == (1, 2, *[0] * 7, -30, *[0] * (wire.MAX_ARGS - 1), 1 << 63, 7)


def test_a_packer_covers_fields_of_different_widths():
    layout = packer(wire.MessageHeader)
    assert layout.size == ctypes.sizeof(wire.MessageHeader)
    assert layout.unpack(wire.MessageHeader(1, 0xFFFF, 1 << 31)) == (1, 0xFFFF, 1 << 31)


def test_a_record_has_room_for_the_arguments_of_every_call():
    assert max(len(signature.parameters) for signature in SIGNATURES) == wire.MAX_ARGS


def test_of_two_arrays_at_one_address_the_longer_is_kept():
    content = b"head" + attachment(16, b"abcdef") + attachment(16, b"abc") + attachment(32, b"z")
    assert wire.read_attachments(content, 4) == {16: b"abcdef", 32: b"z"}


def test_a_waiter_stops_looking_after_a_call_whose_successor_is_always_late(monkeypatch):
    timeouts = []

    class Poller:
        def register(self, *_):
            pass

        def poll(self, timeout=None):
            timeouts.append(timeout)
            return [] if timeout == 0 and is_late else [(0, select.POLLIN)]

    def looks(slot):
        timeouts.clear()
        waiter.wait(slot)
        return 0 in timeouts

    monkeypatch.setattr(select, "poll", Poller)
    monkeypatch.setattr(waiting, "monotonic_ns", count(0, wire.SPIN_NANOSECONDS // 3).__next__)
    waiter, is_late = waiting.MessageWaiter(None), True
    assert sum(looks(1) for _ in range(1000)) < 15
    is_late = False
    assert all(looks(2) for _ in range(10))
    assert [looks(1) for _ in range(wire.MOST_SLEEPS + 10)][-10:] == [True] * 10
