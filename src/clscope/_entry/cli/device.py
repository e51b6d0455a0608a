"""`clscope device`: lists the presets, describes a profile, and records a real device as one."""

from __future__ import annotations

import argparse
import shlex
import textwrap
from collections.abc import Sequence
from pathlib import Path

from clscope._base.errors import UserError
from clscope._base.settings import DEVICE_PRESETS, parse_device
from clscope._device.profiles import DeviceProfile, dialect_of, support_of
from clscope._device.profiles.choosing import find_profile
from clscope._device.profiles.files import profile_text
from clscope._device.profiles.support import lacking
from clscope._entry.cli.options import CommandParser

_DESCRIPTION = """\
A profile says which device clscope is: its type, name, limits, extensions and sub-group size. Libraries
choose their kernels by these, so check a program as the device that it really runs on.

  clscope device                      list the presets
  clscope device nvidia               describe a preset or a .json file, and what of it clscope lacks
  clscope device --save mine.json     record this machine's GPU
  clscope device amd --save my.json   save a preset, to edit it
  clscope run --device mine.json -- ./app"""

_WIDTH = 100


def main(argv: Sequence[str]) -> int:
    options = _parser().parse_args(argv)
    if options.driver is not None and (options.profile or not options.save):
        raise UserError("--from chooses the device that --save records, so it needs --save and no profile")
    if options.save is not None and not options.save.lower().endswith(".json"):
        raise UserError(f"--save: `{options.save}` must end in .json, for --device to take it as a file")
    if not (options.profile or options.save):
        print(_list_of_presets())
        return 0
    profile = _named(options.profile) if options.profile else _record(options.driver)
    print(_description(profile))
    if options.save:
        try:
            Path(options.save).write_text(profile_text(profile), encoding="utf-8")
        except OSError as error:
            raise UserError(f"{options.save} cannot be written: {error.strerror}") from None
        print(f"\nSaved. Use it as in `clscope run --device {shlex.quote(options.save)} -- ./app`.")
    return 0


def _parser() -> CommandParser:
    parser = CommandParser("device", "[PROFILE] [--save FILE.json [--from NAME]]", _DESCRIPTION)
    parser.add_argument("profile", nargs="?", help=argparse.SUPPRESS)
    parser.add_argument("--save", metavar="FILE.json", help="write the profile of a real driver's device")
    parser.add_argument(
        "--from",
        dest="driver",
        metavar="NAME",
        help="part of that device's or its platform's name (default: the first GPU, else the first device)",
    )
    return parser


def _named(text: str) -> DeviceProfile:
    try:
        return find_profile(parse_device(text))
    except ValueError as error:
        raise UserError(str(error)) from None


def _record(wanted: str | None) -> DeviceProfile:
    from clscope._tools.trace.devices.installed import InstalledDriver
    from clscope._tools.trace.devices.probing import probe_device
    from clscope._tools.trace.driver import DriverError

    driver = InstalledDriver()
    try:
        devices = {f"{each.name} ({each.platform})": each for each in driver.devices()}
    except DriverError as error:
        raise UserError(f"a driver failed to describe its device: {error}") from None
    if not devices:
        raise UserError(
            "the OpenCL loader finds no real device. Install its driver, and unset OCL_ICD_VENDORS if "
            "`clscope env` has set it"
        )
    matching = [title for title in devices if (wanted or "").lower() in title.lower()]
    if not matching:
        raise UserError(f"--from: no device has `{wanted}` in its name; there is {', '.join(devices)}")
    chosen = max(matching, key=lambda title: devices[title].is_gpu)
    if others := [title for title in devices if title != chosen]:
        print(f"Recording {chosen}. `--from` can choose {', '.join(others)}.\n")
    return probe_device(driver, devices[chosen].handle)


def _list_of_presets() -> str:
    rows = [("preset", "type", "OpenCL", "group", "sub-group", "local memory", "device")]
    for name in DEVICE_PRESETS:
        profile = find_profile(name)
        version = "{}.{}".format(*profile.opencl_version)
        sizes = str(profile.max_work_group_size), str(profile.sub_group_size), _bytes(profile.local_mem_size)
        title = f"{profile.name} (the default)" if name == "gpu" else profile.name
        rows.append((name, profile.type, version, *sizes, title))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    advice = "`clscope device NAME` describes one, and `clscope device --save FILE.json` records your own."
    return "\n".join((*lines, "", advice))


def _description(profile: DeviceProfile) -> str:
    support, lacks = support_of(profile), lacking(profile)
    sides = " x ".join(map(str, profile.max_work_item_sizes))
    rows = {
        "device": f"{profile.name} ({profile.vendor})",
        "source": profile.source,
        "type": "{}, OpenCL {}.{}".format(profile.type, *profile.opencl_version),
        "compute units": str(profile.max_compute_units),
        "group size": f"{profile.max_work_group_size}, within {sides}",
        "sub-group size": str(profile.sub_group_size),
        "global memory": _bytes(profile.global_mem_size),
        "largest buffer": _bytes(profile.max_mem_alloc_size),
        "constant buffer": _bytes(profile.max_constant_buffer_size),
        "local memory": _bytes(profile.local_mem_size),
        "2D images": f"{profile.image2d_max_width} x {profile.image2d_max_height}" * profile.image_support,
        "extensions": " ".join(support.extensions),
        "features": " ".join(support.features),
        "also accepts": " ".join(dialect_of(profile).unlisted),
        "clscope lacks": " ".join(lacks),
    }
    lines = [
        textwrap.fill(text or "none", _WIDTH, initial_indent=f"{label:17}", subsequent_indent=" " * 17)
        for label, text in rows.items()
    ]
    note = "\nA program is not shown what clscope lacks, so it may take another path than on the real device."
    return "\n".join([*lines, note] if lacks else lines)


def _bytes(size: int) -> str:
    for unit, shift in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if size >> shift:
            return f"{size / (1 << shift):.4g} {unit}"
    return f"{size} bytes"
