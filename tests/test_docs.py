"""Holds the README and the manual to the product.

Each page's `console` blocks run in order, in a folder that has `examples/`, and must print what they show;
a line of `...` stands for any lines. A block whose first line is a comment that holds just a file's name is
saved there first. `pytest --update-snapshots` writes the real output into the pages.
"""

import os
import re
import shutil
import subprocess
import sys
from functools import cache

import pytest

from tests.support import ROOT, cli

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?://|#) ([\w-]+\.\w+)\n")
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def printed_by(command, folder):
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    environment = {**os.environ, "PATH": path, "XDG_DATA_HOME": str(folder), "CLSCOPE_THREADS": "1"}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(
        command, shell=True, cwd=folder, env=environment, text=True, timeout=120, **streams
    ).stdout


def matches(shown, printed):
    lines = (r"(?:.*\n)*?" if line == "..." else re.escape(line + "\n") for line in shown.splitlines())
    return re.fullmatch("".join(lines), printed)


@each_page
def test_the_commands_print_what_the_page_shows(page, tmp_path, request):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    text = page.read_text()
    for language, body in BLOCK.findall(text):
        if name := FILE_NAME.match(body):
            (tmp_path / name[1]).write_text(body)
        for command, shown in COMMAND.findall(body) if language == "console" else ():
            printed = printed_by(command, tmp_path)
            if request.config.getoption("--update-snapshots") and not matches(shown, printed):
                text = text.replace(f"$ {command}\n{shown}", f"$ {command}\n{printed}")
                page.write_text(text)
            else:
                assert matches(shown, printed), f"$ {command}\n{printed}"


@cache
def flags_of(command):
    return set(re.findall(r"--[\w-]+", cli(command, "--help").stdout))


@each_page
def test_every_flag_in_a_command_exists(page):
    for _, body in BLOCK.findall(page.read_text()):
        for command, options in re.findall(r"\bclscope (run|kernel|trace|harden|env) ((?:(?!-- ).)*)", body):
            assert set(re.findall(r"(?<!\S)--[\w-]+", options)) <= flags_of(command)


@each_page
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", BLOCK.sub("", page.read_text())):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
