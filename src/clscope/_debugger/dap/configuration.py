"""What an editor asks to have debugged: the fields of its `launch` request."""

from __future__ import annotations

import os
import shutil
from typing import NamedTuple

from clscope._base.errors import UserError
from clscope._debugger.dap.wire import Fields

_KERNEL_SUFFIXES = (".sim", ".cl", ".spv", ".bc")


class Configuration(NamedTuple):
    """A program with its arguments, or a file for `clscope kernel`. `options` are clscope's own."""

    program: str
    arguments: list[str]
    options: list[str]

    @property
    def is_launch_file(self) -> bool:
        return self.program.endswith(_KERNEL_SUFFIXES)


def enter_configuration(fields: Fields) -> Configuration:
    """Give this process the folder and the variables that are asked for. Raises UserError if it cannot."""
    chosen = Configuration(fields.get("program", str), fields.strings("args"), fields.strings("options"))
    if chosen.is_launch_file and chosen.arguments:
        raise UserError("A launch file takes no `args`. clscope's own go in `options`.")
    folder = fields.get("cwd", str, ".")
    try:
        os.chdir(folder)
    except (OSError, ValueError):
        raise UserError(f"`cwd` is `{folder}`, which is not a folder that can be entered.") from None
    for name in fields.get("env", dict, {}):
        try:
            os.environ[name] = fields.object("env").get(name, str)
        except (OSError, ValueError):
            raise UserError(f"`{name}` in `env` cannot be a variable with that value.") from None
    if chosen.is_launch_file and not os.path.isfile(chosen.program):
        raise UserError(f"There is no file `{chosen.program}`.")
    if not chosen.is_launch_file and not shutil.which(chosen.program):
        raise UserError(
            f"`{chosen.program}` is neither a program that can be run nor a launch file. "
            "For a script, give its interpreter as `program` and the script in `args`."
        )
    return chosen
