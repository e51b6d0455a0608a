"""Reading and writing profiles."""

import codecs
import json

import pytest

from clscope._base.errors import UserError
from clscope._base.settings import DEVICE_PRESETS, Settings
from clscope._device.profiles import DeviceProfile, profile_of
from clscope._device.profiles.choosing import find_profile
from clscope._device.profiles.files import parse_profile, profile_text, read_profile

SMALL = '{\n"format": 1,\n"name": "Grafik\u00a0Ü",\n"local_mem_size": 1024\n}\n'


@pytest.mark.parametrize("preset", DEVICE_PRESETS)
def test_a_preset_names_its_source_and_survives_being_saved(preset):
    profile = find_profile(preset)
    assert profile.source and (preset == "gpu" or profile.source != DeviceProfile().source)
    assert parse_profile(profile_text(profile), "saved") == profile


@pytest.mark.parametrize(
    "content",
    [
        SMALL.encode(),
        SMALL.replace("\n", "\r\n").encode(),
        codecs.BOM_UTF8 + SMALL.encode(),
        SMALL.encode("utf-16"),
        SMALL.replace("1024", '1024.0, "type": "GPU"').encode(),
        SMALL.replace("\n", "\n\t").rstrip().encode(),
    ],
)
def test_a_file_changes_only_the_fields_that_it_gives_however_it_is_saved(tmp_path, content):
    (tmp_path / "d.json").write_bytes(content)
    expected = DeviceProfile(name="Grafik\u00a0Ü", local_mem_size=1024)
    assert read_profile(str(tmp_path / "d.json")) == expected


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"format": 2}, "has format 2, and this clscope reads format 1"),
        ({"format": True}, "has format true"),
        ({"local_memory_size": 1}, 'Did you mean "local_mem_size"'),
        ({"local_mem_size": "48K"}, '"local_mem_size" is "48K", and must be a whole number'),
        ({"max_work_group_size": 0}, "from 1 to 32,768"),
        ({"max_compute_units": True}, "must be a whole number"),
        ({"max_work_item_sizes": [4, 4]}, "must be three sizes"),
        ({"sub_group_size": 24}, "a power of two"),
        ({"sub_group_sizes": 8}, "a list of powers of two"),
        ({"mem_base_addr_align": 1000}, "a power of two"),
        ({"type": ["gpu"]}, 'one of "gpu", "cpu", "accelerator"'),
        ({"opencl_version": 3.0}, 'one of "1.2"'),
        ({"extensions": "cl_khr_fp64"}, "a list of names"),
        ({"extensions": ["cl_khr_fp64 cl_khr_fp16"]}, "a list of names"),
        ({"image_formats": ["RGBA"]}, "a channel order and its data types"),
        ({"image_formats": ["RGBA FLOAT32"]}, "a channel order and its data types"),
        ({"image_support": 1}, "true or false"),
        ({"name": "a\0b"}, "one line of plain text"),
        ({"vendor_queries": {"warp": 32}}, "no query that clscope knows"),
        ({"vendor_queries": {"warp_size_nv": 1 << 32}}, "from 0 to 4,294,967,295"),
    ],
)
def test_a_wrong_field_is_refused_by_name(fields, message):
    with pytest.raises(UserError, match=r"^d\.json: ") as refusal:
        parse_profile(json.dumps({"format": 1, **fields}), "d.json")
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "d.json:1: the device profile is not JSON"),
        (b"[]", 'a JSON object that has `"format": 1`'),
        (b'{"format": 1,\n}', "d.json:2: the device profile is not JSON"),
        (b'{"format": 1, "name": "\xdc"}', "not UTF-8"),
        (b'{"format": 1, "name": "a", "name": "b"}', '"name" is given twice'),
        pytest.param(b'{"format": ' + b"1" * 5000 + b"}", "5,000 digits", id="long"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(b" " * (2 << 20), "larger than the limit of 1 MiB", id="large"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(content, message):
    with pytest.raises(UserError) as refusal:
        parse_profile(content, "d.json")
    assert message in str(refusal.value)


def test_an_option_overrides_its_own_limit_and_leaves_the_rest():
    profile = profile_of(Settings(device="nvidia", local_mem_size=100, max_wgsize=128, sub_group_size=8))
    assert (profile.local_mem_size, profile.max_work_item_sizes) == (100, (128, 128, 128))
    assert (profile.sub_group_size, profile.sub_group_sizes) == (8, (8, 32))
    assert (profile.vendor, profile.max_constant_buffer_size) == ("NVIDIA Corporation", 65536)
