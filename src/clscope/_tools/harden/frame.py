"""What is shared while a program is rewritten, and while one of its functions is."""

from __future__ import annotations

from collections import Counter

from clscope._tools.harden.builtins import is_relied_on
from clscope._tools.harden.c_types import CType
from clscope._tools.harden.helpers import Helpers
from clscope._tools.harden.ledger import Ledger
from clscope._tools.harden.program import Program, is_kernel
from clscope._tools.harden.provenance import Provenance
from clscope._tools.harden.syntax import Node


class Plan:
    """The facts about a program that decide how it is rewritten."""

    def __init__(self, program: Program, *, report: bool, webcl: bool, clear_local: bool) -> None:
        self.program, self.syntax = program, program.syntax
        self.report, self.webcl, self.clear_local = report, webcl, clear_local
        self.provenance = Provenance(program)
        self.ledger = Ledger(program, self.provenance)
        self.helpers = Helpers(report)
        self.has_context = report or bool(self.provenance.lost_spaces)
        self.renamed: dict[Node, str] = dict(self.ledger.strings)

    def name(self, thing: Node) -> str:
        """Return what a variable or a string is called in the output."""
        return self.renamed.get(thing) or self.spelling(thing)

    def spelling(self, declaration: Node) -> str:
        text = self.syntax.text
        return text.word(text.index_at(declaration.at))

    def called_name(self, function: Node) -> str:
        """Return the name under which a function is called. A kernel that is called has a twin for that."""
        name = self.spelling(function)
        return f"_cls_own_{name}" if is_kernel(function) or is_relied_on(name) else name


class Frame:
    """The variables that rewriting adds to one function. They are declared first, out of any jump's way."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.declarations: list[str] = []
        self._bounds: dict[Node, str] = {}
        self._used: Counter[str] = Counter()

    def fresh(self, hint: str) -> str:
        self._used[hint] += 1
        return f"_cls_{hint}_{self._used[hint]}"

    def temporary(self, type: CType) -> str:
        name = self.fresh("t")
        self.declarations.append(f"{type.value().spelled(name)};")
        return name

    def new_bounds(self, hint: str = "t") -> str:
        name = self.fresh(f"{hint}_bounds")
        self.declarations.append(f"_cls_bounds {name} = _CLS_NOTHING;")
        return name

    def parameter_bounds(self, parameter: Node) -> str:
        """Name a parameter's bounds, which the caller of this method declares."""
        self._bounds[parameter] = self.fresh(
            f"{self._plan.spelling(parameter) if parameter.name else 'p'}_bounds"
        )
        return self._bounds[parameter]

    def bounds(self, variable: Node) -> str:
        """Return the variable that holds the bounds of a followed pointer."""
        owner = self._plan.provenance.owner(variable)
        if owner not in self._bounds:
            self._bounds[owner] = self.new_bounds(self._plan.spelling(owner))
        return self._bounds[owner]

    def living(self, at: Node) -> str:
        """Return an expression for the mortal objects that are alive at a node."""
        if not self._plan.provenance.bits:
            return "0"
        here = self._plan.provenance.living(at.start)
        return f"_cls_living | {here:#x}" if here else "_cls_living"

    def site(self, node: Node, access: str) -> list[str]:
        """Return the arguments that tell a helper where it is called from. No `access` keeps it quiet."""
        if not self._plan.report:
            return []
        return ["_cls", *map(str, self._plan.ledger.site(node, access) if access else (0, 0))]
