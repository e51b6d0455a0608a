"""The hooks of `pytest --clscope`.

Each pytest process has a device, which is asked after every phase of a test what it has found. The answer
travels with that phase's report, so with pytest-xdist the first process gets them all, and it alone writes
the summary and the report files.
"""

from __future__ import annotations

import base64
import io
import pickle
from collections.abc import Generator
from typing import Any

import pytest

from clscope._base.errors import UserError
from clscope._base.settings import from_environment
from clscope._entry.pytest_plugin.device import DeviceProcess
from clscope._findings.reports.as_text import render_finding, render_hazard
from clscope._findings.reports.reporter import Reporter
from clscope._findings.reports.summary import Summary
from clscope._host.shim.library import device_variables

Phase = Generator[None, Any, Any]


class CheckingPlugin:
    """The pytest plugin that starts a device, and fails each test that causes a finding."""

    def __init__(self, config: pytest.Config) -> None:
        try:
            self._settings = from_environment()
            self._device = DeviceProcess(self._settings)
            variables = device_variables(self._device.address)
        except UserError as error:
            raise pytest.UsageError(f"clscope: {error}") from None
        patch = pytest.MonkeyPatch()
        config.add_cleanup(patch.undo)
        for name, value in variables.items():
            if value is None:
                patch.delenv(name, raising=False)
            else:
                patch.setenv(name, value)
        self._reporter: Reporter | None = None
        self._reporter_text = io.StringIO()
        self._unsent: list[tuple[Summary, bool]] = []  # each with whether a test is to blame
        self._outside_tests: dict[str, None] = {}
        self._used = False

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if not hasattr(session.config, "workerinput"):
            try:
                self._reporter = Reporter(self._settings._replace(color="never"), self._reporter_text)
            except UserError as error:
                raise pytest.UsageError(f"clscope: {error}") from None

    def pytest_report_header(self) -> str:
        return f"clscope: checking {', '.join(Summary(self._settings.checks).check_names) or 'nothing'}"

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Phase:
        self._unsent.append((self._drain(begins_test=True), False))
        return (yield from self._check(item, "setup"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Phase:
        return (yield from self._check(item, "call"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Phase:
        return (yield from self._check(item, "teardown"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        # pytest-xdist carries only plain values from a worker, so the summaries go as text.
        vars(report)["clscope"] = base64.b64encode(pickle.dumps(self._unsent)).decode()
        self._unsent = []
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._reporter and hasattr(report, "clscope"):
            for summary, blamed in pickle.loads(base64.b64decode(report.clscope)):
                self._absorb(self._reporter, summary, blamed)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._reporter is None or session.config.option.collectonly:
            return
        for summary, blamed in [*self._unsent, (self._drain(), False)]:
            self._absorb(self._reporter, summary, blamed)
        self._reporter_text.seek(self._reporter_text.truncate(0))  # each finding has been shown with its test
        self._reporter.close(used=self._used)
        if (self._outside_tests or self._reporter.summary().errors) and not session.exitstatus:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._outside_tests:
            terminalreporter.section("clscope: outside any test", red=True)
            terminalreporter.line("\n\n".join(self._outside_tests))
        if hazards := self._reporter.summary().hazards if self._reporter else ():
            terminalreporter.section("clscope: hazards", yellow=True)
            terminalreporter.line("\n\n".join(map(render_hazard, hazards)))
        for text in self._reporter.summary().notices if self._reporter else ():
            terminalreporter.line(f"clscope: warning: {text}", yellow=True)
        for text in self._reporter.summary().notes.values() if self._reporter else ():
            terminalreporter.line(f"clscope: note: {text}")
        for line in self._reporter_text.getvalue().splitlines():
            terminalreporter.line(line, bold=True)

    def _check(self, item: pytest.Item, phase: str) -> Phase:
        """Fail a phase that has findings. If it has failed already, they are shown beside its own error."""
        __tracebackhide__ = True
        try:
            result = yield
        except pytest.skip.Exception:
            if not (text := self._blame()):
                raise
        except KeyboardInterrupt:
            self._unsent.append((self._drain(), False))
            raise
        except BaseException:
            item.add_report_section(phase, "clscope", self._blame())
            raise
        else:
            if not (text := self._blame()):
                return result
        raise pytest.fail.Exception(text, pytrace=False) from None

    def _blame(self) -> str:
        """Charge the running test with what the device has found since it was last asked, and word that."""
        self._unsent.append((summary := self._drain(), True))
        return "\n\n".join(_complaints(summary))

    def _drain(self, *, begins_test: bool = False) -> Summary:
        try:
            return self._device.drain(begins_test=begins_test)
        except UserError as error:
            return Summary(self._settings.checks, errors=(str(error),))

    def _absorb(self, reporter: Reporter, summary: Summary, blamed: bool) -> None:
        reporter.absorb(summary)
        self._used |= summary.used
        if not blamed:
            self._outside_tests |= dict.fromkeys(_complaints(summary))


def _complaints(summary: Summary) -> list[str]:
    return [*map(render_finding, summary.findings), *(f"clscope: error: {text}" for text in summary.errors)]
