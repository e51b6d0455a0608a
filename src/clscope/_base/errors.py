"""The errors that bad input causes. Any other exception is a bug in clscope."""


class UserError(Exception):
    """Unusable input. The message is shown as it is, with no traceback, and the exit status is 2."""


class BuildError(UserError):
    """A program that cannot be compiled, read or linked. The message is its build log."""


class OptionsError(BuildError):
    """Build, compile or link options that are not OpenCL's."""


class CompilerCrash(BuildError):
    """The compiler crashed, or ran out of time or memory. The program itself may be valid."""
