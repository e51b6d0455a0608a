"""The variables that rewriting adds to a function."""

from __future__ import annotations

from collections import Counter

from clscope._tools.harden.c_types import CType
from clscope._tools.harden.nodes import AstNode
from clscope._tools.harden.plan import RewritePlan


class Temporaries:
    """The variables that rewriting adds to one function.

    They are declared at the top of the function, so that no jump can skip their initialisers.
    """

    def __init__(self, plan: RewritePlan) -> None:
        self._plan = plan
        self.declarations: list[str] = []
        self._bounds: dict[AstNode, str] = {}
        self._used: Counter[str] = Counter()

    def unique_name(self, hint: str) -> str:
        self._used[hint] += 1
        return f"_cls_{hint}_{self._used[hint]}"

    def temporary(self, type: CType) -> str:
        name = self.unique_name("t")
        self.declarations.append(f"{type.value().spelled(name)};")
        return name

    def new_bounds(self, hint: str = "t") -> str:
        name = self.unique_name(f"{hint}_bounds")
        self.declarations.append(f"_cls_bounds {name} = _CLS_NOTHING;")
        return name

    def parameter_bounds(self, parameter: AstNode) -> str:
        """Name a parameter's bounds, which the caller of this method declares."""
        self._bounds[parameter] = self.unique_name(
            f"{self._plan.spelling(parameter) if parameter.name else 'p'}_bounds"
        )
        return self._bounds[parameter]

    def bounds(self, variable: AstNode) -> str:
        """Return the variable that holds a pointer variable's bounds."""
        owner = self._plan.provenance.owner(variable)
        if owner not in self._bounds:
            self._bounds[owner] = self.new_bounds(self._plan.spelling(owner))
        return self._bounds[owner]

    def living(self, at: AstNode) -> str:
        """Return an expression for the mask of the short-lived objects that are alive at a node."""
        if not self._plan.provenance.liveness_bits:
            return "0"
        here = self._plan.provenance.living(at.start)
        return f"_cls_living | {here:#x}" if here else "_cls_living"

    def site(self, node: AstNode, access: str) -> list[str]:
        """Return the arguments that tell a helper where it is called from.

        An empty `access` gives site 0, which is never reported.
        """
        if not self._plan.report:
            return []
        return ["_cls", *map(str, self._plan.numbering.site(node, access) if access else (0, 0))]
