"""Holds a launch file to the labels in its kernel and to the dump beside it."""

import io
import re

import pytest

from clscope._base.settings import Settings, parse_checks
from clscope._session.session import Session
from clscope._tools.launchfile.running import run_file

DUMPED = re.compile(r"^\s+(\w+\[\d+\]) = (\S+)$", re.MULTILINE)


def labels(path):
    """Return the check that each marked line expects, by the line's number."""
    lines = enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
    return {number: mark[1] for number, line in lines if (mark := re.search(r"expect: ([\w-]+)", line))}


def dumped(text):
    """Return a dump's elements by name. Integers stay text, so that they compare exactly."""
    return {
        name: value if re.fullmatch(r"-?\d+|0x.*", value) else float(value)
        for name, value in DUMPED.findall(text)
    }


def assert_right(case, **settings):
    session = Session(Settings(parse_checks("all,overflow"), **settings), text := io.StringIO())
    run_file(str(case), session.device, output := io.BytesIO())
    status, findings = session.close(), session.reporter.summary().findings
    expected = labels(case.with_suffix(".cl"))
    assert {"mem" if f.check == "type" else f.check for f in findings} == set(expected.values()), (
        text.getvalue()
    )
    assert status == bool(expected), text.getvalue()
    for finding in findings:
        assert {at.line for at in finding.locations} & expected.keys(), text.getvalue()
    if case.with_suffix(".out").exists():
        ours, theirs = dumped(output.getvalue().decode()), dumped(case.with_suffix(".out").read_text())
        assert list(ours) == list(theirs)
        for name, value in theirs.items():
            if ours[name] != value:
                assert float in (type(value), type(ours[name])), name
                assert float(ours[name]) == pytest.approx(float(value), rel=1e-4, abs=1e-6), name
