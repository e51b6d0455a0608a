"""The protocol's messages: JSON objects, each after a header that gives its length."""

from __future__ import annotations

import json
import threading
from contextlib import suppress
from itertools import count
from typing import Any, BinaryIO, NamedTuple, TypeVar

from clscope._base.errors import UserError

Body = dict[str, Any]
_Value = TypeVar("_Value")

_LONGEST_HEADER = 1024  # bytes
_LONGEST_MESSAGE = 1 << 24
_KINDS = {int: "a whole number", str: "a string", bool: "true or false", list: "a list", dict: "an object"}


class Fields:
    """A JSON object from the editor. Each method raises UserError if a field is not of the wanted type."""

    def __init__(self, given: object) -> None:
        if not isinstance(given, dict):
            raise UserError("Expected a JSON object.")
        self._given = given

    def get(self, name: str, kind: type[_Value], default: _Value | None = None) -> _Value:
        """Return a field. Without a `default`, it must be there."""
        value = self._given.get(name)
        value = default if value is None else value
        if type(value) is not kind:
            raise UserError(f"`{name}` must be {_KINDS[kind]}.")
        return value

    def object(self, name: str) -> Fields:
        return Fields(self.get(name, dict, {}))

    def objects(self, name: str) -> list[Fields]:
        return list(map(Fields, self.get(name, list, [])))

    def strings(self, name: str) -> list[str]:
        found = self.get(name, list, [])
        if not all(isinstance(each, str) for each in found):
            raise UserError(f"`{name}` must be a list of strings.")
        return found


class Request(NamedTuple):
    """What the editor asks for. Its response repeats `number`."""

    number: int
    command: str
    arguments: Fields


class Connection:
    """The two streams to an editor. One thread receives, and any may send."""

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._numbers = count(1)
        self._sending = threading.Lock()

    def receive(self) -> Request | None:
        """Return the next request, or None at the end of the input. Raises UserError for anything else."""
        length = b""
        while (line := self._incoming.readline(_LONGEST_HEADER)).strip():
            name, _, value = line.partition(b":")
            if name.lower() == b"content-length":
                length = value.strip()
        if not line:
            return None
        if not length.isdigit() or int(length) > _LONGEST_MESSAGE:
            raise UserError(f"A message needs a Content-Length of at most {_LONGEST_MESSAGE:,}.")
        try:
            message = Fields(json.loads(self._incoming.read(int(length))))
        except (ValueError, RecursionError):
            raise UserError("A message is not JSON.") from None
        return Request(message.get("seq", int), message.get("command", str), message.object("arguments"))

    def respond(self, request: Request, body: Body | None = None, *, problem: str = "") -> None:
        """Answer a request: with a `problem` if it has failed, and otherwise with a body."""
        head = {"type": "response", "request_seq": request.number, "command": request.command}
        self._send(
            head | {"success": not problem, "body": body or {}} | ({"message": problem} if problem else {})
        )

    def tell(self, event: str, **body: object) -> None:
        self._send({"type": "event", "event": event, "body": body})

    def say(self, line: str) -> None:
        """Show a line in the editor's debug console."""
        self.tell("output", category="console", output=f"{line}\n")

    def _send(self, message: Body) -> None:
        with self._sending, suppress(OSError):  # if the editor has gone, its input ends too
            text = json.dumps({"seq": next(self._numbers)} | message).encode()
            self._outgoing.write(b"Content-Length: %d\r\n\r\n%s" % (len(text), text))
            self._outgoing.flush()
