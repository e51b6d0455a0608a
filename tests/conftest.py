"""Keeps the user's settings and cache away from the tests, and has the fixtures that they all share."""

import os
import shutil
import signal

import pytest

from tests.support import ENGINES, ROOT


def pytest_configure(config):
    for name in [name for name in os.environ if name.startswith(("CLSCOPE_", "OCLGRIND_", "VODD_"))]:
        del os.environ[name]
    os.environ["CLSCOPE_CACHE_DIR"] = str(ROOT / ".pytest_cache" / "clscope")
    # A shell starts a background job with SIGINT ignored, which the programs under test would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--update-snapshots", action="store_true", help="rewrite the expected texts of reports")


@pytest.fixture(params=ENGINES)
def engine(request):
    """Each engine's name in turn."""
    return request.param


@pytest.fixture(scope="module")
def browser():
    """Chromium. It is defined once for all tests, since a process can run only one Playwright at a time."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI every tool is installed, so a skip would hide a test that never runs."""
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr[-1]}"
    return report
