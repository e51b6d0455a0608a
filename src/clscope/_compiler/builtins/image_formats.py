"""The image formats that the device supports. Orders and data types go by the API's numbers."""

from __future__ import annotations

from typing import Literal, NamedTuple


class Order(NamedTuple):
    """A channel order, such as CL_BGRA.

    `stored` names the component in each channel of a pixel. `read` is what a read gives, as r, g, b, a.
    """

    name: str
    stored: str
    read: str
    is_srgb: bool = False  # whether r, g and b are stored on the sRGB curve


class DataType(NamedTuple):
    """A channel data type, such as CL_UNORM_INT8.

    `size` is the bytes in a channel. In a packed type it is the bytes in a pixel, and `packed` gives the
    bits of r, g and b.
    """

    name: str
    kind: Literal["snorm", "unorm", "signed", "unsigned", "float"]
    size: int
    packed: tuple[int, ...] = ()


ORDERS = {
    0x10B0: Order("CL_R", "r", "r001"),
    0x10B1: Order("CL_A", "a", "000a"),
    0x10B2: Order("CL_RG", "rg", "rg01"),
    0x10B3: Order("CL_RA", "ra", "r00a"),
    0x10B4: Order("CL_RGB", "rgb", "rgb1"),
    0x10B5: Order("CL_RGBA", "rgba", "rgba"),
    0x10B6: Order("CL_BGRA", "bgra", "rgba"),
    0x10B7: Order("CL_ARGB", "argb", "rgba"),
    0x10B8: Order("CL_INTENSITY", "r", "rrrr"),
    0x10B9: Order("CL_LUMINANCE", "r", "rrr1"),
    0x10BD: Order("CL_DEPTH", "r", "r001"),
    0x10C1: Order("CL_sRGBA", "rgba", "rgba", is_srgb=True),
    0x10C2: Order("CL_sBGRA", "bgra", "rgba", is_srgb=True),
    0x10C3: Order("CL_ABGR", "abgr", "rgba"),
}
DATA_TYPES = {
    0x10D0: DataType("CL_SNORM_INT8", "snorm", 1),
    0x10D1: DataType("CL_SNORM_INT16", "snorm", 2),
    0x10D2: DataType("CL_UNORM_INT8", "unorm", 1),
    0x10D3: DataType("CL_UNORM_INT16", "unorm", 2),
    0x10D4: DataType("CL_UNORM_SHORT_565", "unorm", 2, (5, 6, 5)),
    0x10D5: DataType("CL_UNORM_SHORT_555", "unorm", 2, (5, 5, 5)),
    0x10D6: DataType("CL_UNORM_INT_101010", "unorm", 4, (10, 10, 10)),
    0x10D7: DataType("CL_SIGNED_INT8", "signed", 1),
    0x10D8: DataType("CL_SIGNED_INT16", "signed", 2),
    0x10D9: DataType("CL_SIGNED_INT32", "signed", 4),
    0x10DA: DataType("CL_UNSIGNED_INT8", "unsigned", 1),
    0x10DB: DataType("CL_UNSIGNED_INT16", "unsigned", 2),
    0x10DC: DataType("CL_UNSIGNED_INT32", "unsigned", 4),
    0x10DD: DataType("CL_HALF_FLOAT", "float", 2),
    0x10DE: DataType("CL_FLOAT", "float", 4),
}
# The sRGB curve is a line up to a knee, which is given on both scales, and then a power.
SRGB_LINEAR_KNEE, SRGB_STORED_KNEE = 0.0031308, 0.04045
SRGB_SLOPE, SRGB_OFFSET, SRGB_POWER = 12.92, 0.055, 2.4


def _go_together(order: Order, data_type: DataType) -> bool:
    if data_type.packed or order.name == "CL_RGB":
        return bool(data_type.packed) and order.name == "CL_RGB"
    if order.is_srgb:
        return data_type.name == "CL_UNORM_INT8"
    if order.name == "CL_DEPTH":
        return data_type.name in ("CL_UNORM_INT16", "CL_FLOAT")
    if order.name in ("CL_BGRA", "CL_ARGB", "CL_ABGR"):
        return data_type.size == 1
    if order.name in ("CL_INTENSITY", "CL_LUMINANCE"):
        return data_type.kind not in ("signed", "unsigned")
    return True


# The bytes in a pixel, for each (order, data type) that is supported.
PIXEL_SIZES = {
    (order_number, type_number): data_type.size * (1 if data_type.packed else len(order.stored))
    for order_number, order in ORDERS.items()
    for type_number, data_type in DATA_TYPES.items()
    if _go_together(order, data_type)
}
