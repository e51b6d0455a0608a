"""Keeps standard input and output for the protocol, and sends what anybody prints to the editor."""

from __future__ import annotations

import codecs
import os
import sys
import threading

from clscope._debugger.dap.wire import Connection

_LAST_OUTPUT_SECONDS = 1.0  # a process that the program has left behind may never close its end


class StandardStreams:
    """This process's standard streams, which the program inherits. Its input is empty."""

    def __init__(self) -> None:
        self.connection = Connection(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
        self._errors = os.dup(2)
        _replace(0, os.open(os.devnull, os.O_RDONLY))
        self._relays = [self._relay(1, "stdout"), self._relay(2, "stderr")]

    def finish(self) -> None:
        """Send the last of the output, and give standard error back."""
        sys.stdout.flush()
        sys.stderr.flush()
        os.dup2(self._errors, 1)
        os.dup2(self._errors, 2)
        for thread in self._relays:
            thread.join(_LAST_OUTPUT_SECONDS)

    def _relay(self, descriptor: int, category: str) -> threading.Thread:
        read_end, write_end = os.pipe()
        _replace(descriptor, write_end)

        def relay() -> None:
            chunks = iter(lambda: os.read(read_end, 1 << 16), b"")
            for text in codecs.iterdecode(chunks, "utf-8", "replace"):
                self.connection.tell("output", category=category, output=text)

        thread = threading.Thread(target=relay, name=f"clscope {category}", daemon=True)
        thread.start()
        return thread


def _replace(descriptor: int, new: int) -> None:
    os.dup2(new, descriptor)
    os.close(new)
