"""Says why a call failed. A driver gives only a code, so each rule here looks for a cause that fits the code.

A rule speaks only if it finds its cause. None hands the driver a handle that the driver has just refused.
"""

# Importing these adds their rules.
from clscope._tools.trace.reasons import general, kernels, memory, missing, optional  # noqa: F401
from clscope._tools.trace.reasons.rules import reason_for, wait_list

__all__ = ["reason_for", "wait_list"]
