"""Reads and writes a profile as JSON. A field that a file leaves out has the value of the `gpu` preset."""

from __future__ import annotations

import json
import re
from typing import Any

from clscope._base.capabilities import OPENCL_VERSIONS
from clscope._base.constants import ChannelOrder, ChannelType
from clscope._base.errors import UserError
from clscope._base.settings import SUB_GROUP_SIZES
from clscope._device.profiles.profile import DEVICE_TYPES, NUMBERS, SWITCHES, DeviceProfile
from clscope._device.profiles.vendors import VENDOR_QUERIES

FORMAT = 1
_MOST_BYTES = 1 << 20
_VERSIONS = {f"{major}.{minor}": (major, minor) for major, minor in OPENCL_VERSIONS}
_LISTS_OF_NAMES = ("extensions", "opencl_c_features", "unlisted", "svm_capabilities", "spirv_versions")


def read_profile(path: str) -> DeviceProfile:
    try:
        with open(path, "rb") as file:
            content = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise UserError(f"the device profile {path} cannot be read: {error.strerror}") from None
    return parse_profile(content, path)


def parse_profile(content: bytes | str, origin: str) -> DeviceProfile:
    """Return the profile in a JSON text. `origin` names the text in an error."""
    try:
        if len(content) > _MOST_BYTES:
            raise ValueError(f"it is larger than the limit of {_MOST_BYTES >> 20} MiB")
        return _from_document(
            json.loads(content, parse_int=_integer, parse_float=_real, object_pairs_hook=_object)
        )
    except json.JSONDecodeError as error:
        raise UserError(f"{origin}:{error.lineno}: the device profile is not JSON: {error.msg}") from None
    except UnicodeDecodeError:
        raise UserError(f"{origin}: the device profile is not UTF-8 text") from None
    except RecursionError:
        raise UserError(f"{origin}: the device profile is nested too deeply") from None
    except ValueError as error:
        raise UserError(f"{origin}: {error}") from None


def profile_text(profile: DeviceProfile) -> str:
    """Return the JSON that `parse_profile` reads as this profile."""
    fields = profile._asdict() | {
        "opencl_version": "{}.{}".format(*profile.opencl_version),
        "vendor_queries": dict(profile.vendor_queries),
    }
    return json.dumps({"format": FORMAT, **fields}, indent=2) + "\n"


def _integer(digits: str) -> int:
    if len(digits) > 30:
        raise ValueError(f"a number has {len(digits):,} digits, which no field takes")
    return int(digits)


def _real(text: str) -> float:
    """Return a number that has a point or an exponent, as an `int` if it is whole."""
    return int(number) if (number := float(text)).is_integer() else number


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"the field {_shown(name)} is given twice")
        fields[name] = value
    return fields


def _from_document(document: Any) -> DeviceProfile:
    if not isinstance(document, dict) or "format" not in document:
        raise ValueError(f'a device profile is a JSON object that has `"format": {FORMAT}`')
    if not _is_number(version := document.pop("format"), FORMAT, FORMAT):
        raise ValueError(f"the profile has format {_shown(version)}, and this clscope reads format {FORMAT}")
    return DeviceProfile(**{name: _field(name, value) for name, value in document.items()})


def _field(name: str, value: Any) -> Any:
    """Return a field's value as the profile holds it."""
    if name not in DeviceProfile._fields:
        import difflib

        close = difflib.get_close_matches(name[:80].lower(), DeviceProfile._fields, 1)
        advice = f'. Did you mean "{close[0]}"?' if close else ""
        raise ValueError(f"a device profile has no field {_shown(name)}{advice}")
    if name == "vendor_queries" and isinstance(value, dict):
        return tuple((query, _vendor_answer(query, answer)) for query, answer in value.items())
    if name == "image_formats" and isinstance(value, list):
        return tuple(map(_format_line, value))
    if name == "type" and isinstance(value, str):
        value = value.lower()
    is_valid, wanted = _judge(name, value)
    if not is_valid:
        raise ValueError(f'"{name}" is {_shown(value)}, and must be {wanted}')
    if name == "opencl_version":
        return _VERSIONS[value]
    return tuple(value) if isinstance(value, list) else value


def _vendor_answer(name: str, answer: Any) -> Any:
    if name not in VENDOR_QUERIES:
        raise ValueError(f'"vendor_queries" has {_shown(name)}, which is no query that clscope knows')
    most = (1 << 8 * VENDOR_QUERIES[name].size) - 1
    if not (_is_number(answer, 0, most) if most else _is_text(answer)):
        wanted = f"a whole number from 0 to {most:,}" if most else "one line of plain text"
        raise ValueError(f'"{name}" is {_shown(answer)}, and must be {wanted}')
    return answer


def _format_line(line: Any) -> Any:
    order, *types = (line.split() if isinstance(line, str) else None) or [""]
    if order not in ChannelOrder.__members__ or not types or not set(types) <= ChannelType.__members__.keys():
        wanted = 'a channel order and its data types, as in "RGBA UNORM_INT8 FLOAT"'
        raise ValueError(f'"image_formats" has {_shown(line)}, and each must be {wanted}')
    return line


def _judge(name: str, value: Any) -> tuple[bool, str]:
    """Return whether a field may have a value, and a description of those that it may have."""
    items: list[Any] = value if isinstance(value, list) else [None]
    if name == "sub_group_size":
        return _is_sub_group_size(value), "a power of two up to 128"
    if name == "sub_group_sizes":
        return all(map(_is_sub_group_size, items)), "a list of powers of two up to 128"
    if name == "mem_base_addr_align":
        _, least, most = NUMBERS[name]
        is_power = _is_number(value, least, most) and value.bit_count() == 1
        return is_power, f"a power of two from {least:,} to {most:,}, in bits"
    if name in NUMBERS:
        _, least, most = NUMBERS[name]
        return _is_number(value, least, most), f"a whole number from {least:,} to {most:,}"
    if name in SWITCHES:
        return isinstance(value, bool), "true or false"
    if name == "max_work_item_sizes":
        return len(items) == 3 and all(_is_number(each, 1, 1 << 32) for each in items), "three sizes"
    if name == "vendor_queries":
        return False, "an object"
    if name == "image_formats":
        return value is None, "a list, or null for all"
    if name in _LISTS_OF_NAMES:
        are_names = all(_is_text(each) and each.split() == [each] for each in items)
        return value is None or are_names, "a list of names, or null for all"
    if name in ("type", "opencl_version"):
        choices = DEVICE_TYPES if name == "type" else tuple(_VERSIONS)
        return value in choices, "one of " + ", ".join(map(_shown, choices))
    return _is_text(value), "one line of plain text"


def _is_number(value: Any, least: int, most: int) -> bool:
    return type(value) is int and least <= value <= most


def _is_sub_group_size(value: Any) -> bool:
    return type(value) is int and value in SUB_GROUP_SIZES


def _is_text(value: Any) -> bool:
    """Say whether a value is text with no control character and no half of a surrogate pair."""
    return isinstance(value, str) and not re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", value)


def _shown(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
