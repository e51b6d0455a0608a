"""Whatever cannot be shown to be safe is refused, with its file, line and reason."""

import re

import pytest

from clscope import BuildError
from clscope._tools.harden.expressions import ExpressionRewriter
from tests.tools.harden.running import harden

KERNEL = "{before}\nkernel void k(global int *p, int i) {{\n  {body}\n}}\n"


@pytest.mark.parametrize(
    ("before", "body", "line", "reason"),
    [
        ("int f(int n) { return n ? f(n - 1) : 0; }", "*p = f(i);", 1, "`f` calls `f`"),
        ("int g(int); int f(int n) { return g(n); } int g(int n) { return f(n); }", "", 1, "recursion"),
        ("int f(global int *p);", "f(p);", 3, "`f` is declared but not defined"),
        (";", '__asm__("nop");', 3, "inline assembly"),
        (";", "*p = ({ p[i]; });", 3, "a statement expression"),
        (";", "__builtin_memset(&i, 0, i);", 3, "belongs to the compiler"),
        (";", "if (i) __builtin_unreachable();", 3, "belongs to the compiler"),
        (";", 'printf("%d %d", i);', 3, "`%d` has no argument"),
        (";", 'printf("%s", p);', 3, "must be a string literal"),
        (";", "int x __attribute__((uninitialized));", 3, "the attribute `uninitialized`"),
        (";", "int x = x;", 3, "used in its own initialiser"),
        (";", "int _cls_p_bytes = 99;", 3, "reserved prefix"),
        (";", "*p = missing;", 3, "undeclared identifier"),
    ],
)
def test_the_unsafe_is_refused(before, body, line, reason):
    with pytest.raises(BuildError, match=rf"(?m)^test\.cl:{line}:.*{re.escape(reason)}"):
        harden(KERNEL.format(before=before, body=body))


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("i = p[i];", "this access"),
        ("int a[2] = {0}; i = a[i];", "this access"),
        ("int a[2] = {0}; i = a[2];", "this access"),
        ("while (i) i = *(i > 1 ? p : p++);", "this access"),
        ("i = 7 / i;", "this division"),
        ("atomic_inc(p);", "this call to `atomic_inc`"),
    ],
)
def test_the_audit_catches_what_a_broken_rewriter_misses(body, reason, monkeypatch):
    monkeypatch.setattr(ExpressionRewriter, "value", lambda self, node, used=True: self._syntax.source(node))
    with pytest.raises(BuildError, match=rf"test\.cl:3: error: {reason} cannot be shown to be safe"):
        harden(KERNEL.format(before=";", body=body))


def test_a_refusal_names_the_header_that_it_is_in(tmp_path):
    (tmp_path / "sum.h").write_text("\nint f(int n) { return f(n); }\n")
    with pytest.raises(BuildError, match=r"sum\.h:2: error: recursion"):
        harden('#include "sum.h"\n', options=["-I", str(tmp_path)])


def test_a_programs_own_function_cannot_stand_in_for_a_builtin_that_the_checks_use():
    source = """
        __attribute__((overloadable)) size_t get_local_size(uint d) { return 999; }
        kernel void k(local int *p) { p[0] = get_local_size(0); }"""
    assert "size_t get_local_size" not in harden(source).source
