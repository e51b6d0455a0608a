"""Debugged programs, and visits to their pages."""

import os
import re
import signal
import subprocess
import textwrap
from contextlib import suppress
from pathlib import Path

import pytest

from tests.debugger.browsing import User
from tests.support import CLSCOPE

PROGRAMS = Path(__file__).with_name("programs")


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    program = tmp_path_factory.mktemp("host") / "host"
    subprocess.run(["cc", Path(__file__).with_name("host.c"), "-lOpenCL", "-o", program], check=True)
    return program


@pytest.fixture
def launch_file(tmp_path):
    """Return a function that saves a kernel named `k` with its launch, and returns the launch file."""

    def save(source, sizes, *arguments):
        (tmp_path / "k.cl").write_text(textwrap.dedent(source).removeprefix("\n"), encoding="utf-8")
        (tmp_path / "k.sim").write_text("\n".join(["k.cl k", sizes, *arguments, ""]))
        return tmp_path / "k.sim"

    return save


@pytest.fixture
def start():
    """Return a function that starts clscope, or with `env` a bare program. The process has a `url`."""
    processes = []

    def begin(command, *words, address="127.0.0.1:0", env=None):
        line = [command, *words] if env else [*CLSCOPE, command, "--debug-address", address, *words]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.append(
            process := subprocess.Popen(line, env=os.environ | (env or {}), process_group=0, **pipes)
        )
        said = process.stderr.readline()
        assert "the debugger is at" in said, said
        process.url = re.search(r"http://\S+", said)[0]
        return process

    yield begin
    for process in processes:
        with process, suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def visit(browser):
    """Return a function that opens a process's page. No script may fail, and nothing else may be fetched."""
    context, problems = browser.new_context(viewport={"width": 1400, "height": 900}), []
    context.set_default_timeout(20_000)

    def open_page(process):
        page, origin = context.new_page(), process.url.partition("?")[0]
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url.startswith(origin) or problems.append(request.url))
        page.goto(process.url)
        page.wait_for_selector(".line[aria-current]")
        return User(page)

    yield open_page
    context.close()
    assert not problems
