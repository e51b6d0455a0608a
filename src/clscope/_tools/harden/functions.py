"""Rewrites functions: their hidden parameters, what they do first, and the types that they define."""

from __future__ import annotations

from clscope._tools.harden.frame import Frame, Plan
from clscope._tools.harden.program import is_kernel, parameters
from clscope._tools.harden.statements import Statements, declaration_of
from clscope._tools.harden.syntax import Node
from clscope._tools.harden.text import Edit, generated

REPORT_PARAMETERS = ("_cls_report", "_cls_report_size")


def size_parameter(plan: Plan, parameter: Node) -> str:
    """Name the parameter through which the host gives a pointer's size."""
    function = parameter.parent
    assert function
    name = plan.spelling(parameter) if parameter.name else str(parameters(function).index(parameter))
    return f"_wcl_{name}_size" if plan.webcl else f"_cls_{name}_bytes"


def rewritten(plan: Plan, function: Node, *, as_kernel: bool) -> list[Edit]:
    """Return the edits to a prototype or a definition."""
    frame = Frame(plan)
    edits = _kernel_head(plan, function) if as_kernel else _helper_head(plan, frame, function)
    for body in function.of_kind("CompoundStmt"):
        opening = _kernel_opening(plan, frame, function) if as_kernel else _helper_opening(plan, function)
        changes = Statements(plan, frame, function).edits()
        for prototype in body.walk():
            if prototype.kind == "FunctionDecl":
                changes += rewritten(plan, prototype, as_kernel=False)
        lines = "".join(f"\n  {line}" for line in (*frame.declarations, *opening))
        start = plan.syntax.text.tokens[plan.syntax.text.index_at(body.start)].end
        edits += [Edit(start, start, generated(lines)), *changes, *_closing(plan, function, body)]
    return edits


def hoisted_types(plan: Plan, function: Node) -> str:
    """Return the structs and unions that a function defines, for its helpers to see."""
    records = [node for node in function.walk() if node.data.get("completeDefinition") and node.name]
    records = [record for record in records if record.kind == "RecordDecl"]
    return "".join(f"{_record(plan, record)};\n" for record in sorted(records, key=lambda record: record.end))


def _record(plan: Plan, record: Node) -> str:
    members = [
        declaration_of(plan, child) if child.kind == "FieldDecl" else _record(plan, child)
        for child in record.of_kind("FieldDecl", "RecordDecl")
        if bool(child.name) == (child.kind == "FieldDecl")
    ]
    attributes = [
        f"__attribute__(({plan.syntax.source(a)}))" for a in record.of_kind("AlignedAttr", "PackedAttr")
    ]
    return " ".join([record.data["tagUsed"], *attributes, record.name, "{", *(f"{m};" for m in members), "}"])


def _pointers(plan: Plan, function: Node) -> list[Node]:
    return [parameter for parameter in parameters(function) if plan.syntax.is_pointer(parameter)]


def _parameter_list(plan: Plan, function: Node) -> tuple[int, int]:
    """Return the indices of the parentheses around a function's parameters."""
    text = plan.syntax.text
    opening = text.index_at(function.at) + 1
    while text.word(opening) == ")":
        opening += 1
    if text.word(opening) != "(":
        raise plan.syntax.refusal(function, "a function cannot be declared through a typedef")
    return opening, text.closing(opening)


def _appended(plan: Plan, function: Node, added: list[str]) -> list[Edit]:
    opening, closing = (plan.syntax.text.tokens[index] for index in _parameter_list(plan, function))
    if not added:
        return []
    if parameters(function):
        return [Edit(closing.start, closing.start, "".join(f", {parameter}" for parameter in added))]
    return [Edit(opening.end, closing.start, ", ".join(added))]


def _kernel_head(plan: Plan, kernel: Node) -> list[Edit]:
    text, edits, added = plan.syntax.text, [], []
    opening, _ = _parameter_list(plan, kernel)
    separators = (token for token in text.outer_tokens(opening + 1) if token.text in (",", ")"))
    for parameter, separator in zip(parameters(kernel), separators, strict=False):
        if not plan.syntax.is_pointer(parameter):
            continue
        if plan.webcl:
            edits.append(Edit(separator.start, separator.start, f", ulong {size_parameter(plan, parameter)}"))
        else:
            added.append(f"ulong {size_parameter(plan, parameter)}")
    if plan.report:
        added += [f"__global uint *{REPORT_PARAMETERS[0]}", f"ulong {REPORT_PARAMETERS[1]}"]
    return edits + _appended(plan, kernel, added)


def _helper_head(plan: Plan, frame: Frame, function: Node) -> list[Edit]:
    text = plan.syntax.text
    added = [f"_cls_bounds {frame.parameter_bounds(parameter)}" for parameter in _pointers(plan, function)]
    added += ["_cls_bounds *_cls_result"] if plan.program.returns_pointer(function) else []
    added += ["_cls_context *_cls"] if plan.has_context else []
    added += ["ulong _cls_living"] if plan.provenance.bits else []
    name = text.tokens[text.index_at(function.at)]
    edits = [Edit(name.start, name.end, plan.called_name(function)), *_appended(plan, function, added)]
    if is_kernel(function):
        return [Edit(function.start, function.at, "static void "), *edits]
    if function.parent is None and function.data.get("storageClass") != "static":
        # A function that is not exported cannot take the place of one of the driver's.
        externs = [token for token in text.between(function.start, function.at) if token.text == "extern"]
        edits += [
            Edit(function.start, function.start, "static "),
            *(Edit(t.start, t.end, "") for t in externs),
        ]
    return edits


def _local_variables(plan: Plan, function: Node) -> list[Node]:
    return [n for n in function.walk() if n.kind == "VarDecl" and plan.syntax.type(n).space == "local"]


def _helper_opening(plan: Plan, function: Node) -> list[str]:
    if variables := _local_variables(plan, function):
        raise plan.syntax.refusal(variables[0], "a kernel that is called cannot declare local variables")
    # The table may still hold the addresses that these variables had in an earlier call.
    own = [thing for thing in plan.provenance.published if thing.enclosing("FunctionDecl") is function]
    slots = plan.ledger.slots
    return [f"_cls_publish(_cls, {slots[thing]}, _CLS_NOTHING);" for thing in own if thing in slots]


def _kernel_opening(plan: Plan, frame: Frame, kernel: Node) -> list[str]:
    syntax, ledger = plan.syntax, plan.ledger
    lines, cleared, objects = [], [], {}
    if plan.has_context:
        initial = ", ".join(REPORT_PARAMETERS) if plan.report else "0"
        lines.append(f"_cls_context _cls_state = {{{initial}}}, *_cls = &_cls_state;")
    if plan.provenance.bits:
        lines.append("const _cls_size _cls_living = 0;")
    for index, parameter in enumerate(parameters(kernel)):
        if not syntax.is_pointer(parameter) or not parameter.name:
            continue
        name, size, target = (
            plan.name(parameter),
            size_parameter(plan, parameter),
            syntax.type(parameter).target,
        )
        if plan.webcl and target.name != "void":
            size += " * 2" if target.kind == "scalar" and target.name == "half" else f" * sizeof *{name}"
        objects[parameter] = bounds = frame.parameter_bounds(parameter)
        number = ledger.number(parameter, argument=index)
        lines.append(f"_cls_bounds {bounds} = _cls_argument((_cls_size){name}, {size}, {number});")
        cleared += [f"{name}, {size}"] if target.space == "local" else []
    # Local variables come first, so that no work-item can return before the barrier after the clearing.
    for variable in _local_variables(plan, kernel):
        if any(
            token.text == plan.spelling(variable) for token in syntax.text.between(kernel.at, variable.at)
        ):
            plan.renamed[variable] = frame.fresh(plan.spelling(variable))
        name = plan.name(variable)
        lines.append(f"{declaration_of(plan, variable)};")
        objects[variable] = ledger.bounds_of(variable, name)
        cleared.append(f"&{name}, sizeof {name}")
    lines += [f"_cls_publish(_cls, {ledger.slots[o]}, {b});" for o, b in objects.items() if o in ledger.slots]
    lines += ["_cls_publish_constants(_cls);"] if "constant" in ledger.ranges else []
    if cleared and plan.clear_local:
        lines += [*(f"_cls_clear({memory});" for memory in cleared), "_cls_cleared();"]
    return lines


def _closing(plan: Plan, function: Node, body: Node) -> list[Edit]:
    """A function that runs off its end would give whatever a register holds."""
    result = plan.syntax.type(function).target.value()
    if result.name == "void" or (body.children and body.children[-1].kind == "ReturnStmt"):
        return []
    end = plan.syntax.text.tokens[plan.syntax.text.index_at(body.end) - 1].start
    return [Edit(end, end, f"{{ {result.spelled('_cls_zero')} = {result.zero()}; return _cls_zero; }} ")]
