"""Describes a hardened program's kernels to the host, and writes that as the program's opening comment."""

from __future__ import annotations

import json
from typing import Any

from clscope._tools.harden import runtime
from clscope._tools.harden.functions import REPORT_PARAMETERS, offset_parameters, size_parameter
from clscope._tools.harden.nodes import AstNode
from clscope._tools.harden.plan import RewritePlan
from clscope._tools.harden.program import parameters
from clscope._tools.harden.text import decoded

FORMAT = 1


def describe(plan: RewritePlan) -> dict[str, Any]:
    if plan.webcl:
        kernels = {kernel.name: _webcl_arguments(plan, kernel) for kernel in plan.program.kernels}
        description: dict[str, Any] = {"version": "1.0", "kernels": kernels}
    else:
        kernels = {kernel.name: {"arguments": _arguments(plan, kernel)} for kernel in plan.program.kernels}
        description = {"format": FORMAT, "kernels": kernels}
        if plan.target.language_option:
            description["build_options"] = plan.target.language_option
        if "global" in plan.provenance.lookup_spaces:
            description["follows_stored_pointers"] = True
    if plan.report:
        description["report"] = {
            "bytes": runtime.RECORD_BYTES * (1 + len(plan.numbering.sites)),
            "record": list(runtime.RECORD),
            "sites": [{"site": n, **site} for n, site in enumerate(plan.numbering.sites, 1)],
            "objects": [
                {"object": n, **object_node} for n, object_node in enumerate(plan.numbering.objects, 1)
            ],
        }
    return description


def header(description: dict[str, Any]) -> str:
    if "version" in description:
        title = "WebCL Validator JSON header"
        text = _webcl_layout(description, "")
    else:
        title = "Hardened by clscope"
        text = _compact_layout(description, "")
    # JSON may escape a slash, and so no name can end the comment.
    return f"/* {title}\n{text.replace('*/', '*' + chr(92) + '/')}\n*/\n"


def _compact_layout(value: Any, indent: str) -> str:
    """Lay JSON out with a line for each innermost object or list."""
    entries = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    parts = dict(entries)
    if not any(isinstance(part, dict | list) for part in parts.values()):
        return json.dumps(value)
    inner = f"{indent}  "
    keyed = isinstance(value, dict)
    lines = [
        f"{inner}{f'{json.dumps(k)}: ' if keyed else ''}{_compact_layout(v, inner)}" for k, v in parts.items()
    ]
    return ("{\n%s\n%s}" if keyed else "[\n%s\n%s]") % (",\n".join(lines), indent)


def _webcl_layout(value: dict[str, Any], indent: str) -> str:
    inner = f"{indent}    "
    lines = []
    for key, part in value.items():
        nested = isinstance(part, dict)
        shown = f"\n{_webcl_layout(part, inner + '    ')}" if nested else f" {json.dumps(part)}"
        lines.append(f"{inner}{json.dumps(key)} :{shown}")
    return "%s{\n%s\n%s}" % (indent, ",\n".join(lines), indent)  # noqa: UP031


def _facts(plan: RewritePlan, parameter: AstNode) -> dict[str, Any]:
    type = plan.syntax.type(parameter)
    if type.kind == "pointer":
        name = type.target.value()._replace(alias="").spelled("*")
        return {"type": name, "address_space": type.target.space}
    if type.is_image:
        access = next((each for each in ("write_only", "read_write") if f"__{each}" in type.qualifiers), None)
        return {"type": type.name, "access": access or "read_only"}
    return {"type": type.value()._replace(alias="").spelled()}


def _arguments(plan: RewritePlan, kernel: AstNode) -> list[dict[str, Any]]:
    own = parameters(kernel)
    arguments = [{"index": index, "name": p.name, **_facts(plan, p)} for index, p in enumerate(own)]
    for index, parameter in enumerate(own):
        if plan.syntax.is_pointer(parameter):
            name = decoded(size_parameter(plan, parameter))
            arguments.append({"index": len(arguments), "name": name, "type": "ulong", "size_of": index})
    for parameter, name in offset_parameters(plan, kernel).items():
        entry = {"name": decoded(name), "type": "ulong", "offset_of": own.index(parameter)}
        arguments.append({"index": len(arguments), **entry})
    if plan.report:
        index = len(arguments)
        (buffer, size) = REPORT_PARAMETERS
        arguments.append(
            {"index": index, "name": buffer, "type": "uint *", "address_space": "global", "report": True}
        )
        arguments.append({"index": index + 1, "name": size, "type": "ulong", "size_of": index})
    return arguments


def _webcl_arguments(plan: RewritePlan, kernel: AstNode) -> dict[str, Any]:
    listed: list[tuple[str, dict[str, Any]]] = []
    for number, parameter in enumerate(parameters(kernel)):
        facts = {key.replace("_", "-"): value for key, value in _facts(plan, parameter).items()}
        listed.append((parameter.name or str(number), facts))
        if plan.syntax.is_pointer(parameter):
            facts["size-parameter"] = size = decoded(size_parameter(plan, parameter))
            listed.append((size, {"type": "ulong"}))
    if plan.report:
        buffer, size = REPORT_PARAMETERS
        listed += [(buffer, {"type": "uint *", "address-space": "global"}), (size, {"type": "ulong"})]
    return {name: {"index": index, **facts} for index, (name, facts) in enumerate(listed)}
