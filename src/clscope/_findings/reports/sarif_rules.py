"""Describes each kind of finding as a SARIF rule, with the help that GitHub shows beside an alert."""

from __future__ import annotations

from typing import Any

from clscope._base.settings import CHECKS
from clscope._findings.record import FindingRecord

_DESCRIPTIONS = {**CHECKS, "timeout": "a launch that was stopped", "plugin": "a finding of a plugin"}
_HELP = {
    "mem": "On a GPU such an access may crash, or read or damage other data. Compare the index with the size "
    "of the memory, above all in the last group, where the range is often rounded up.",
    "type": "The access stays inside its object, but not inside what its type declares, so a compiler may "
    "assume that it never happens. Check the index, or the format, against the declaration.",
    "divergence": "On a GPU the group may hang, or carry on without waiting. Move the call out of any "
    "branch or loop whose condition differs between the work-items that must reach it.",
    "races": "The result depends on which access comes first, which differs between devices and runs. "
    "Order the two with a barrier, an atomic or an event, or give each work-item its own element.",
    "uninit": "On a GPU the value is whatever was left in that memory or register. Set it on every path "
    "before it is used.",
    "arith": "The result differs between devices, and some of them stop the program. Test the divisor first.",
    "hazards": "This may be intended. Check that the code does not rely on what one device happens to do.",
    "uniform-writes": "Writes of one value are a race all the same. Use an atomic, or only one writer.",
    "cas-seeds": "The exchange tests the value, so the result is right. To be strict, use an atomic read.",
    "overflow": "A compiler may assume that signed arithmetic never overflows. Use a wider type.",
    "api": "Check the status of each call, and release each object that the program creates.",
    "timeout": "The launch may be in a loop that never ends, or may only need a longer `--timeout`.",
}
_SILENCING = "If it is deliberate, end the line with the comment `// clscope: ignore[{kind}] REASON`."


def rule_id(finding: FindingRecord) -> str:
    return f"{finding.check}/{finding.kind}"


def describe_rule(finding: FindingRecord) -> dict[str, Any]:
    level = "warning" if finding.is_hazard else "error"
    description = _DESCRIPTIONS.get(finding.check, finding.check)
    parts = (f"The check `{finding.check}` reports {description}.", _HELP.get(finding.check))
    help = "\n\n".join(filter(None, (*parts, _SILENCING.format(kind=finding.kind))))
    return {
        "id": rule_id(finding),
        "name": rule_id(finding)[:255],
        "shortDescription": {"text": f"{finding.check}: {finding.kind.replace('-', ' ')}"[:1024]},
        "fullDescription": {"text": description},
        "help": {"text": help, "markdown": help},
        "defaultConfiguration": {"level": level},
        "properties": {
            "tags": ["opencl", finding.check],
            "precision": "medium" if finding.is_hazard else "very-high",
            "problem.severity": level,
        },
    }
