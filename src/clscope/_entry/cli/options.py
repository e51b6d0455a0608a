"""Turns the table of settings into command-line options."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from clscope._base.errors import UserError
from clscope._base.settings import ALL, CHECKS, SETTINGS, TABLE, Settings, from_environment
from clscope._base.version import VERSION

_TAKE_DASHED_VALUES = ("--build-options", "--check")


class CommandParser(argparse.ArgumentParser):
    """A command's parser. A bad option is a UserError."""

    def __init__(
        self, command: str, usage: str, description: str, epilog: str = "", *, add_help: bool = True
    ) -> None:
        super().__init__(
            f"clscope {command}",
            f"clscope {command} {usage}",
            description,
            epilog,
            # Each option is checked with a formatter, and finding the terminal's width imports a lot.
            formatter_class=partial(argparse.HelpFormatter, width=80),
            allow_abbrev=False,
            add_help=add_help,
        )
        self.add_argument("-v", "--version", action="version", version=f"clscope {VERSION}")

    def format_help(self) -> str:
        self.formatter_class = partial(argparse.RawDescriptionHelpFormatter, max_help_position=30)
        return super().format_help()

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message} (see `{self.prog} --help`)")

    def split(self, argv: Sequence[str]) -> tuple[list[str], list[str]]:
        """Return the options, up to `--` or the first word that is none, and the program, untouched."""
        takes_value = {
            flag for action in self._actions if action.nargs != 0 for flag in action.option_strings
        }
        end = 0
        while end < len(argv) and argv[end].startswith("-") and argv[end] != "--":
            end += 2 if argv[end] in takes_value else 1
        return list(argv[:end]), list(argv[end + 1 :] if list(argv[end : end + 1]) == ["--"] else argv[end:])


def device_parser(command: str, usage: str, description: str) -> CommandParser:
    """Return a parser that has every setting's flags. The command adds its own."""
    checks = "".join(f"\n  {name:15}{'*' if name in ALL else ' '} {what}" for name, what in CHECKS.items())
    epilog = (
        f"checks (* is in `all`):{checks}\n\n"
        "Each option of `run` is also a variable, as in CLSCOPE_MAX_ERRORS, or Oclgrind's or vodd's.\n"
        "Exit status: the program's own if not 0, else 1 for findings, 2 for unusable input, and else 0."
    )
    parser = CommandParser(command, usage, description, epilog)
    for title, section in TABLE.items():
        group = parser.add_argument_group(title)
        for each in section:
            if each.metavar:
                group.add_argument(
                    *each.flags, dest=each.name, action="append", metavar=each.metavar, help=each.help
                )
            else:
                group.add_argument(
                    *each.flags, dest=each.name, action="append_const", const="1", help=each.help
                )
    return parser


def parse(parser: CommandParser, argv: Sequence[str]) -> tuple[Settings, argparse.Namespace]:
    """Read a command line whose options and operands may come in any order."""
    namespace = parser.parse_intermixed_args(join_dashed_values(argv))
    return _settings(namespace), namespace


def parse_with_program(
    parser: CommandParser, argv: Sequence[str]
) -> tuple[Settings, argparse.Namespace, list[str]]:
    words, program = parser.split(argv)
    namespace = parser.parse_args(join_dashed_values(words))
    return _settings(namespace), namespace, program


def _settings(namespace: argparse.Namespace) -> Settings:
    return from_environment(os.environ, flags={s.name: getattr(namespace, s.name, []) for s in SETTINGS})


def join_dashed_values(argv: Sequence[str]) -> list[str]:
    """Spell `--build-options -DN=4` as one word, or argparse takes the value for an option."""
    words: list[str] = []
    for word in argv:
        if words and words[-1] in _TAKE_DASHED_VALUES:
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words
