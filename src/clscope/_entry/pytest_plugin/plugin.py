"""The entry point. pytest loads it wherever clscope is installed, so it imports nothing until it is asked."""

from __future__ import annotations

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("clscope").addoption(
        "--clscope",
        action="store_true",
        help="run OpenCL on the checking device, and fail a test that causes a finding; "
        "the CLSCOPE_ variables choose checks, suppressions and reports",
    )


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A loader looks for drivers only once, and a conftest may be what makes it look."""
    if early_config.known_args_namespace.clscope:
        from clscope._entry.pytest_plugin.checking import CheckingPlugin

        early_config.pluginmanager.register(CheckingPlugin(early_config), "clscope-checking")
