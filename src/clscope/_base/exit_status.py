"""What a program's exit status says."""

import signal

_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP)


def crashed(status: int) -> bool:
    """Say whether an exit status means a crash. As in a shell, signal N gives the status 128 + N."""
    return status - 128 in _CRASHES
