"""Rewrites functions: their hidden parameters, what they do first, and the types that they define."""

from __future__ import annotations

from clscope._tools.harden.nodes import AstNode
from clscope._tools.harden.plan import RewritePlan
from clscope._tools.harden.program import is_kernel, parameters
from clscope._tools.harden.statements import StatementRewriter, declaration_of
from clscope._tools.harden.temporaries import Temporaries
from clscope._tools.harden.text import TextEdit, generated

REPORT_PARAMETERS = ("_cls_report", "_cls_report_size")
_MOST_OFFSETS = 32  # with more, a kernel's arguments may pass the 1,024 bytes that every device takes


def size_parameter(plan: RewritePlan, parameter: AstNode) -> str:
    """Name the parameter through which the host gives a pointer's size."""
    function = parameter.parent
    assert function
    name = plan.spelling(parameter) if parameter.name else str(parameters(function).index(parameter))
    return f"_wcl_{name}_size" if plan.webcl else f"_cls_{name}_bytes"


def offset_parameters(plan: RewritePlan, kernel: AstNode) -> dict[AstNode, str]:
    """Name the parameters through which the host says how far each pointer is into its memory."""
    pointers = [p for p in _pointers(plan, kernel) if plan.syntax.type(p).target.space != "local"]
    if not plan.offsets or plan.webcl or len(pointers) > _MOST_OFFSETS:
        return {}
    return {each: size_parameter(plan, each).removesuffix("bytes") + "offset" for each in pointers}


def rewritten(plan: RewritePlan, function: AstNode, *, as_kernel: bool) -> list[TextEdit]:
    """Return the edits to a prototype or a definition."""
    temporaries = Temporaries(plan)
    edits = _kernel_head(plan, function) if as_kernel else _helper_head(plan, temporaries, function)
    for body in function.of_kind("CompoundStmt"):
        opening = (
            _kernel_opening(plan, temporaries, function) if as_kernel else _helper_opening(plan, function)
        )
        changes = StatementRewriter(plan, temporaries, function).edits()
        for prototype in body.walk():
            if prototype.kind == "FunctionDecl":
                changes += rewritten(plan, prototype, as_kernel=False)
        lines = "".join(f"\n  {line}" for line in (*temporaries.declarations, *opening))
        start = plan.syntax.text.tokens[plan.syntax.text.index_at(body.start)].end
        edits += [TextEdit(start, start, generated(lines)), *changes, *_closing(plan, function, body)]
    return edits


def hoisted_types(plan: RewritePlan, function: AstNode) -> str:
    """Return the structs and unions that a function defines, for its helpers to see."""
    records = [node for node in function.walk() if node.data.get("completeDefinition") and node.name]
    records = [record for record in records if record.kind == "RecordDecl"]
    return "".join(f"{_record(plan, record)};\n" for record in sorted(records, key=lambda record: record.end))


def _record(plan: RewritePlan, record: AstNode) -> str:
    members = [
        declaration_of(plan, child) if child.kind == "FieldDecl" else _record(plan, child)
        for child in record.of_kind("FieldDecl", "RecordDecl")
        if bool(child.name) == (child.kind == "FieldDecl")
    ]
    attributes = [
        f"__attribute__(({plan.syntax.source(a)}))" for a in record.of_kind("AlignedAttr", "PackedAttr")
    ]
    return " ".join([record.data["tagUsed"], *attributes, record.name, "{", *(f"{m};" for m in members), "}"])


def _pointers(plan: RewritePlan, function: AstNode) -> list[AstNode]:
    return [parameter for parameter in parameters(function) if plan.syntax.is_pointer(parameter)]


def _parameter_list(plan: RewritePlan, function: AstNode) -> tuple[int, int]:
    """Return the indices of the parentheses around a function's parameters."""
    text = plan.syntax.text
    opening = text.index_at(function.at) + 1
    while text.word(opening) == ")":
        opening += 1
    if text.word(opening) != "(":
        raise plan.syntax.refusal(function, "a function cannot be declared through a typedef")
    return opening, text.closing(opening)


def _appended(plan: RewritePlan, function: AstNode, added: list[str]) -> list[TextEdit]:
    opening, closing = (plan.syntax.text.tokens[index] for index in _parameter_list(plan, function))
    if not added:
        return []
    if parameters(function):
        return [TextEdit(closing.start, closing.start, "".join(f", {parameter}" for parameter in added))]
    return [TextEdit(opening.end, closing.start, ", ".join(added))]


def _kernel_head(plan: RewritePlan, kernel: AstNode) -> list[TextEdit]:
    text = plan.syntax.text
    edits = []
    added = []
    opening, _ = _parameter_list(plan, kernel)
    separators = (token for token in text.outer_tokens(opening + 1) if token.text in (",", ")"))
    for parameter, separator in zip(parameters(kernel), separators, strict=False):
        if not plan.syntax.is_pointer(parameter):
            continue
        if plan.webcl:
            edits.append(
                TextEdit(separator.start, separator.start, f", ulong {size_parameter(plan, parameter)}")
            )
        else:
            added.append(f"ulong {size_parameter(plan, parameter)}")
    added += [f"ulong {name}" for name in offset_parameters(plan, kernel).values()]
    if plan.report:
        added += [f"__global uint *{REPORT_PARAMETERS[0]}", f"ulong {REPORT_PARAMETERS[1]}"]
    return edits + _appended(plan, kernel, added)


def _helper_head(plan: RewritePlan, temporaries: Temporaries, function: AstNode) -> list[TextEdit]:
    text = plan.syntax.text
    added = [
        f"_cls_bounds {temporaries.parameter_bounds(parameter)}" for parameter in _pointers(plan, function)
    ]
    added += ["_cls_bounds *_cls_result"] if plan.program.returns_pointer(function) else []
    added += ["_cls_context *_cls"] if plan.has_context else []
    added += ["ulong _cls_living"] if plan.provenance.liveness_bits else []
    name = text.tokens[text.index_at(function.at)]
    edits = [TextEdit(name.start, name.end, plan.called_name(function)), *_appended(plan, function, added)]
    if is_kernel(function):
        return [TextEdit(function.start, function.at, "static void "), *edits]
    if function.parent is None and function.data.get("storageClass") != "static":
        # A function that is not exported cannot take the place of one of the driver's.
        externs = [token for token in text.between(function.start, function.at) if token.text == "extern"]
        edits += [
            TextEdit(function.start, function.start, "static "),
            *(TextEdit(t.start, t.end, "") for t in externs),
        ]
    return edits


def _local_variables(plan: RewritePlan, function: AstNode) -> list[AstNode]:
    return [n for n in function.walk() if n.kind == "VarDecl" and plan.syntax.type(n).space == "local"]


def _helper_opening(plan: RewritePlan, function: AstNode) -> list[str]:
    if variables := _local_variables(plan, function):
        raise plan.syntax.refusal(variables[0], "a kernel that is called cannot declare local variables")
    # The table may still hold the addresses that these variables had in an earlier call.
    own = [
        object_node
        for object_node in plan.provenance.published
        if object_node.enclosing("FunctionDecl") is function
    ]
    numbering = plan.numbering
    return [f"{numbering.publishing(each, '_CLS_NOTHING')};" for each in own if each in numbering.slots]


def _kernel_opening(plan: RewritePlan, temporaries: Temporaries, kernel: AstNode) -> list[str]:
    """Return a kernel's first statements, which set up bounds and clear local memory."""
    syntax = plan.syntax
    numbering = plan.numbering
    lines = []
    cleared = []
    objects = {}
    if plan.has_context:
        initial = ", ".join(REPORT_PARAMETERS) if plan.report else "0"
        lines.append(f"_cls_context _cls_state = {{{initial}}}, *_cls = &_cls_state;")
    if plan.provenance.liveness_bits:
        lines.append("const _cls_size _cls_living = 0;")
    for index, parameter in enumerate(parameters(kernel)):
        if not syntax.is_pointer(parameter) or not parameter.name:
            continue
        name = plan.name(parameter)
        size = size_parameter(plan, parameter)
        target = syntax.type(parameter).target
        if plan.webcl and target.name != "void":
            size += " * 2" if target.kind == "scalar" and target.name == "half" else f" * sizeof *{name}"
        objects[parameter] = bounds = temporaries.parameter_bounds(parameter)
        number = numbering.number(parameter, argument=index)
        start, whole = f"(_cls_size){name}", size
        if before := offset_parameters(plan, kernel).get(parameter):
            start, whole = f"{start} - {before}", f"{before} + {size}"
        lines.append(f"_cls_bounds {bounds} = _cls_argument({start}, {whole}, {number});")
        cleared += [f"{name}, {size}"] if target.space == "local" else []
    # Local variables come first, so that no work-item can return before the barrier after the clearing.
    for variable in _local_variables(plan, kernel):
        if any(
            token.text == plan.spelling(variable) for token in syntax.text.between(kernel.at, variable.at)
        ):
            plan.renamed[variable] = temporaries.unique_name(plan.spelling(variable))
        name = plan.name(variable)
        lines.append(f"{declaration_of(plan, variable)};")
        objects[variable] = numbering.bounds_of(variable, name)
        cleared.append(f"&{name}, sizeof {name}")
    lines += [f"{numbering.publishing(o, bounds)};" for o, bounds in objects.items() if o in numbering.slots]
    lines += ["_cls_publish_shared(_cls);"] if numbering.shared else []
    if cleared and plan.clear_local:
        lines += [*(f"_cls_clear({memory});" for memory in cleared), "_cls_cleared();"]
    return lines


def _closing(plan: RewritePlan, function: AstNode, body: AstNode) -> list[TextEdit]:
    """Return the edit that adds a last `return` of zero, without which a register could leak."""
    result = plan.syntax.type(function).target.value()
    if result.name == "void" or (body.children and body.children[-1].kind == "ReturnStmt"):
        return []
    end = plan.syntax.text.tokens[plan.syntax.text.index_at(body.end) - 1].start
    return [TextEdit(end, end, f"{{ {result.spelled('_cls_zero')} = {result.zero()}; return _cls_zero; }} ")]
