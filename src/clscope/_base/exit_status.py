"""What a program's exit status says."""

import signal

_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP)


def crashed(status: int) -> bool:
    """Say whether an exit status is that of a program which a fault of its own ended."""
    return status - 128 in _CRASHES
