"""Every name, flag, variable, exit status and debugger command that a release had still works."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.released import surface
from tests.released.comparing import losses
from tests.released.debugger_page import debugging_a_race, view_at_the_race
from tests.support import cli

# All but `detach`, in an order in which each can be done at the race of `cases/race.sim`.
PAGE_COMMANDS = (
    ("set_option", "singly", True),
    ("choose_launch", 1),
    ("choose_item", 1),
    ("choose_frame", 0),
    ("choose_file", "cases/bugs.cl"),
    ("add_expression", "v[0]"),
    ("toggle_value", "v"),
    ("remove_expression", "v[0]"),
    ("choose_memory", 1),
    ("show_element", 0, True),
    ("watch_element", 5),
    ("delete_breakpoint", 1),
    ("step", "over"),
    ("go_to_write", "v[0]"),
    ("go_back",),
    ("go_to_element_write", 0),
    ("step_back",),
    ("run_back",),
    ("find_item", "2"),
    ("choose_group", 0),
    ("pause",),
    ("resume",),
)


@pytest.fixture
def promised(release):
    return json.loads(Path("surface.json").read_text())


def test_public_names_keep_their_members_and_parameters(promised):
    assert not losses(promised["names"], {module: surface.names(module) for module in promised["names"]})


def test_parameters_that_were_added_are_optional(promised):
    def required(described):
        return {name for name, how in described.items() if "optional" not in how and "var " not in how}

    for module, names in promised["names"].items():
        today = surface.names(module)
        for name, released in names.items():
            if isinstance(getattr(importlib.import_module(module), name), type):
                pairs = [(member, today[name][key]) for key, member in released.items()]
            else:
                pairs = [(released, today[name])]
            for before, now in pairs:
                if isinstance(before, dict):
                    assert required(now) <= required(before), name


def test_commands_keep_their_flags(promised):
    assert not losses(promised["flags"], {command: surface.flags(command) for command in promised["flags"]})


def test_variables_choose_the_same_settings(promised):
    for assignment, settings in promised["variables"].items():
        assert set(settings) <= surface.exports(*assignment.split("=")), assignment


def test_the_tracer_keeps_its_controls(promised):
    assert not losses(promised["trace_controls"], surface.trace_controls())


def test_the_library_stays_where_users_have_linked_to_it(promised):
    assert surface.library() == promised["library"]


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["kernel", "cases/twice.sim"], 0),
        (["kernel", "cases/race.sim"], 1),
        (["kernel", "--error-exitcode", "9", "cases/race.sim"], 9),
        (["kernel", "cases/broken.cl"], 2),
        (["kernel", "--no-such-flag"], 2),
        (["harden", "cases/broken.cl"], 2),
        (["run", "--", "sh", "-c", "exit 5"], 5),
        (["run", "--", "sh", "-c", "kill -TERM $$"], 128 + 15),
        (["trace", "--dump-dir", "dump", "--", "sh", "-c", "exit 5"], 5),
        (["--version"], 0),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else None,
)
def test_exit_statuses_keep_their_meanings(release, words, status):
    assert cli(*words).returncode == status


def test_pytest_keeps_its_option(tmp_path):
    test = "import pyopencl\ndef test_platform(): assert pyopencl.get_platforms()[0].name == 'clscope'\n"
    (tmp_path / "test_host.py").write_text(test)
    command = [sys.executable, "-m", "pytest", "--clscope", "-p", "no:hypothesispytest"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_terminal_keeps_its_commands_and_aliases(release):
    usages = Path("terminal-commands.txt").read_text().splitlines()
    words = [word.rstrip(",") for usage in usages for word in usage.split()[: 1 + ("," in usage)]]
    done = cli("kernel", "-i", "cases/twice.sim", input="".join(f"help {word}\n" for word in words))
    explained = {word.rstrip(",") for line in done.stdout.splitlines() for word in line[:42].split()}
    assert set(words) <= explained
    assert "There is no command" not in done.stdout + done.stderr


def test_the_page_keeps_its_routes_its_commands_and_the_fields_of_its_view(release):
    with debugging_a_race() as page:
        assert b"<html" in page.fetch("/")
        assert b"get_global_id" in page.fetch("/source?launch=1&file=cases/bugs.cl")
        released = json.loads(Path("debugger-view.json").read_text())
        assert not losses(released, view_at_the_race(page), same_values=False)
        for command in PAGE_COMMANDS:
            assert page.do(*command)["error"] == "", command
        page.submit("detach")
