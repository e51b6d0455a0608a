import ctypes

from clscope._base.c_declarations import packer
from clscope._host.shim import wire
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
