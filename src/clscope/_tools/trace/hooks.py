"""Features, and how their methods wrap calls.

A feature is a class with marked methods. For each function of the API, the marked methods of all enabled
features form a chain: the first feature's is entered first and left last, and the real call is innermost.

A hook marked `passive` promises to use only the call's own record, unless the call fails. If all the hooks
of a function are passive, and it takes no strings or lists, the layer goes on without waiting for them.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from typing import Any, NamedTuple, TypeVar

from clscope._host.shim.signatures import ApiSignature
from clscope._host.shim.wire import LayerMode
from clscope._tools.trace.calls import TracedCall
from clscope._tools.trace.driver import RealDriver
from clscope._tools.trace.journal import JournalRecord
from clscope._tools.trace.process import TracedProcess

Steps = Generator[None, None, None]
_Method = TypeVar("_Method", bound=Callable[..., Any])


class Hook(NamedTuple):
    """A method, the functions that it wraps (all of them, if none is named) and when it runs."""

    method: Callable[[TracedCall], Any]
    moment: str
    functions: tuple[str, ...]
    passive: bool


def _marker(moment: str) -> Callable[..., Callable[[_Method], _Method]]:
    def mark(*functions: str, when: str = "", passive: bool = False) -> Callable[[_Method], _Method]:
        def decorate(method: _Method) -> _Method:
            method.__dict__["mark"] = moment, functions, when.split(), passive
            return method

        return decorate

    return mark


# Each takes function names, `passive`, and `when`: the names of controls, of which one must be set.
before = _marker("before")
after = _marker("after")  # runs only if the call succeeded
around = _marker("around")  # a generator, which yields once, for the call to be made


class Feature:
    """One job of the tracer, in one traced process."""

    def __init__(self, process: TracedProcess) -> None:
        self.process = process
        self.controls = process.controls
        self.objects = process.objects
        self.files = process.files
        self.log = process.files.log

    def hooks(self) -> Iterator[Hook]:
        """Yield the enabled hooks, in the order in which the class defines them."""
        for name, method in vars(type(self)).items():
            if hasattr(method, "mark"):
                moment, functions, when, passive = method.mark
                if not when or any(getattr(self.controls, control) for control in when):
                    yield Hook(getattr(self, name), moment, functions, passive)

    def mode(self, signature: ApiSignature) -> LayerMode:
        """Return what the layer must do about a function, beyond what the hooks imply."""
        return LayerMode(0)

    def take_record(self, record: JournalRecord, driver: RealDriver | None) -> None:
        """Take a record that is not of a call."""

    def report(self) -> list[str]:
        """Return this feature's lines of the report."""
        return []

    def finish(self) -> None:
        """End the work. The process has gone, and its driver with it."""
