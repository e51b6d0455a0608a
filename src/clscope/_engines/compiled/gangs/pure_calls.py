"""Calls a function of the runtime or of the C library, such as `sinf`, for each member of a gang."""

from __future__ import annotations

from clscope._engines.compiled.codegen.text import PURE, Writer
from clscope._engines.compiled.gangs.shape import GangShape
from clscope._engines.compiled.runtime.gang_structs import USUAL_MEMBERS

_ROUNDED = "rounded_"  # the functions of `runtime/maths.c`, which can be estimated for many members at once
_ESTIMATING = "nounwind willreturn memory(argmem: readwrite)"


def for_each_member(
    declarations: dict[str, str], shape: GangShape, result: str, name: str, type: str, count: int
) -> str:
    """Define a function of the active members and `count` vectors, and return its name."""
    function = f"each.{name}"
    if function not in declarations:
        declarations[function] = _definition(Writer(declarations), shape, function, result, name, type, count)
    return function


def _definition(
    write: Writer, shape: GangShape, function: str, result: str, name: str, type: str, count: int
) -> str:
    members, given, returned = f"i{shape.width}", f"<{shape.width} x {type}>", f"<{shape.width} x {result}>"
    room = max(shape.width, USUAL_MEMBERS)
    results = write(f"alloca [{room} x {result}], align 64")
    arrays = [write(f"alloca [{room} x {type}], align 64") for _ in range(count)]
    for place, array in enumerate(arrays):
        write.do(f"store <{room} x {type}> zeroinitializer, ptr {array}, align 8")
        write.do(f"store {given} %x{place}, ptr {array}, align 8")

    wanted = "%active"
    if name.startswith(_ROUNDED):
        estimate = f"estimate_{name.removeprefix(_ROUNDED)}_{shape.instruction_set}"
        for first in range(0, shape.width, USUAL_MEMBERS):
            places = (f"ptr {write.past(each, 4 * first)}" for each in (results, arrays[0], arrays[-1]))
            write.do(write.calling("void", estimate, _ESTIMATING, *places))
        estimates = write(f"load {returned}, ptr {results}, align 8")
        unsure = write.binary("fcmp uno", returned, estimates, estimates)
        wanted = write.binary(
            "and", members, write.cast("bitcast", f"<{shape.width} x i1>", unsure, members), wanted
        )
    else:
        write.do(f"store {returned} zeroinitializer, ptr {results}, align 8")
    write.do("br label %test")

    write.begin("test")
    write.do(f"%left = phi {members} [{wanted}, %entry], [%rest, %one]")
    write.branch(write.binary("icmp ne", members, "%left", 0), "one", "leave")
    write.begin("one")
    member = write.cast("zext", members, write.intrinsic("cttz", members, "%left", flag="true"), "i64")
    places = (write(f"getelementptr {type}, ptr {array}, i64 {member}") for array in arrays)
    value = write.pure_call(result, name, type, *(write(f"load {type}, ptr {place}") for place in places))
    write.do(f"store {result} {value}, ptr {write(f'getelementptr {result}, ptr {results}, i64 {member}')}")
    write.do(f"%rest = and {members} %left, {write.binary('sub', members, '%left', 1)}")
    write.do("br label %test")
    write.begin("leave")
    write.do(f"ret {returned} {write(f'load {returned}, ptr {results}, align 8')}")

    # As a call that touches no memory, it can be moved out of a loop.
    parameters = ", ".join([f"{members} %active", *(f"{given} %x{place}" for place in range(count))])
    head = f"define internal fastcc {returned} @{function}({parameters}) noinline speculatable {PURE} {{"
    return "\n".join([head, "entry:", *write.lines, "}"])
