"""What is shared while a program is rewritten."""

from __future__ import annotations

from clscope._tools.harden.builtins import is_relied_on
from clscope._tools.harden.helpers import HelperFunctions
from clscope._tools.harden.nodes import AstNode
from clscope._tools.harden.numbering import Numbering
from clscope._tools.harden.program import ParsedProgram, is_kernel
from clscope._tools.harden.provenance import Provenance
from clscope._tools.harden.target import Target


class RewritePlan:
    """The facts about a program that decide how it is rewritten.

    With `has_context`, every function is passed `_cls`, which holds the report buffer and the table of
    objects.
    """

    def __init__(
        self,
        program: ParsedProgram,
        target: Target,
        *,
        report: bool,
        webcl: bool,
        offsets: bool,
        clear_local: bool,
    ) -> None:
        self.program = program
        self.syntax = program.syntax
        self.target = target
        self.report = report
        self.offsets = offsets
        self.webcl = webcl
        self.clear_local = clear_local
        self.provenance = Provenance(program)
        self.numbering = Numbering(program, self.provenance)
        self.helpers = HelperFunctions(report, offsets)
        self.has_context = report or bool(self.provenance.lookup_spaces)
        self.renamed: dict[AstNode, str] = dict(self.numbering.strings)

    def name(self, object_node: AstNode) -> str:
        """Return what a variable or a string is called in the output."""
        return self.renamed.get(object_node) or self.spelling(object_node)

    def spelling(self, declaration: AstNode) -> str:
        """Return the name that a declaration has in the source."""
        text = self.syntax.text
        return text.word(text.index_at(declaration.at))

    def called_name(self, function: AstNode) -> str:
        """Return the name under which a function is called.

        A kernel that is called gets a copy, because a call passes bounds where the host passes sizes.
        """
        name = self.spelling(function)
        return f"_cls_own_{name}" if is_kernel(function) or is_relied_on(name) else name
