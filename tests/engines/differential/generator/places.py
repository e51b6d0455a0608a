"""Indices, and the places in private and shared memory that generated code reads and writes."""

SCALARS = {"u": "uint", "v": "uint", "s": "int", "w": "ulong", "h": "short", "c": "uchar"}
INPUTS = 16  # the length of the buffer `in`


def index(writer, length):
    if writer.slips("bounds"):
        value = writer.value(1)
        just_outside = f"(int)({value} % {length + 2}) - 1"
        return writer.choose([just_outside, just_outside, value])
    return f"{writer.value(1)} % {length}"


def private_place(writer):
    return writer.one_of(
        lambda: writer.choose(list(SCALARS)),
        lambda: writer.choose(list(SCALARS)),
        lambda: writer.choose(["q.x", "q.y", "q.w", "r.tag", "r.tail"]),
        lambda: f"list[{index(writer, 3)}]",
        lambda: f"r.part[{index(writer, 2)}]",
    )


def shared_place(writer, writing):
    """Return an element of a shared array, or a part of one, that may be accessed in this phase."""
    array, width = writer.choose(list(writer.uses)), writer.width
    use, slot = writer.uses[array]
    if writer.plain_ids and array == "mine" and use == "own":
        array, slot = "all", "id"
    if writer.slips("races"):
        slot = writer.choose([index(writer, width), "me", "id", f"(me + 1) % {width}", "0"])
        array = writer.choose([array, array, "all"])
    elif use == "read" and not writing:
        slot = index(writer, width)
    elif use != "own":
        return private_place(writer)
    elif writer.slips("bounds", 8):
        slot = f"{slot} + {writer.choose([-width, writer.shape.items])}"
    space = "local" if array == "tile" else "global"
    if writer.slips("bounds", 16):
        return f"*({space} uint *)(({space} uchar *)&{array}[{slot}] + 2)"
    if writer.plain_ids and writer.choose([True, True, False]):
        return f"{array}[{slot}]"
    type, pieces = writer.choose([("uint", 1), ("uint", 1), ("ushort", 2), ("uchar", 4)])
    return f"(({space} {type} *)&{array}[{slot}])[{index(writer, pieces) if pieces > 1 else 0}]"
