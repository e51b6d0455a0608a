"""Talks to `clscope dap` as an editor does, over its real streams."""

import itertools
import json


class Editor:
    """`output` is all that the debug console has been sent, and `stop` the latest `stopped` event."""

    def __init__(self, process):
        self.process = process
        self.output = ""
        self.stop = None
        self._events = []
        self._numbers = itertools.count(1)

    def attempt(self, command, **arguments):
        """Make a request, and return its response."""
        number = next(self._numbers)
        text = json.dumps({"seq": number, "type": "request", "command": command, "arguments": arguments})
        self.process.stdin.write(f"Content-Length: {len(text)}\r\n\r\n{text}".encode())
        self.process.stdin.flush()
        while (message := self._receive()).get("request_seq") != number:
            pass
        return message

    def ask(self, command, **arguments):
        response = self.attempt(command, **arguments)
        assert response["success"], response
        return response["body"]

    def wait_for(self, *names):
        """Return the body of the first event of these names that has not been returned yet."""
        while not (found := [each for each in self._events if each["event"] in names]):
            self._receive()
        self._events.remove(found[0])
        if found[0]["event"] == "stopped":
            self.stop = found[0]["body"]
        return found[0]["body"]

    def launch(self, program, breakpoints=None, **configuration):
        """Start a program, with `breakpoints` as lists of lines, or of a line and a condition, by file."""
        self.ask("initialize", adapterID="clscope")
        self.wait_for("initialized")
        self.ask("launch", program=str(program), **configuration)
        for path, lines in (breakpoints or {}).items():
            self.set_breakpoints({"path": str(path)}, *lines)
        self.ask("configurationDone")

    def set_breakpoints(self, source, *lines):
        pairs = [each if isinstance(each, tuple) else (each, "") for each in lines]
        wanted = [{"line": line, "condition": condition} for line, condition in pairs]
        return self.ask("setBreakpoints", source=source, breakpoints=wanted)["breakpoints"]

    def move(self, command):
        """Make a move, and return the line that it stops on."""
        self.ask(command, threadId=self.stop["threadId"])
        self.wait_for("stopped")
        return self.frames()[0]["line"]

    def frames(self, thread=None):
        return self.ask("stackTrace", threadId=thread or self.stop["threadId"])["stackFrames"]

    def value(self, expression, frame=None):
        frame = frame or self.frames()[0]
        return self.ask("evaluate", expression=expression, frameId=frame["id"], context="repl")["result"]

    def rows(self, parent):
        rows = self.ask("variables", variablesReference=parent["variablesReference"])["variables"]
        return {row["name"]: row for row in rows}

    def run_to_end(self):
        """Continue, and return the program's exit status."""
        self.ask("continue", threadId=self.stop["threadId"])
        return self.leave()

    def leave(self):
        status = self.wait_for("exited", "stopped")["exitCode"]
        self.wait_for("terminated")
        self.ask("disconnect")
        assert self.process.wait(20) == 0
        return status

    def _receive(self):
        header = self.process.stdout.readline()
        assert header.startswith(b"Content-Length: "), (header, self.output)
        self.process.stdout.readline()
        message = json.loads(self.process.stdout.read(int(header.split()[1])))
        if message.get("event") == "output":
            self.output += message["body"]["output"]
        elif message["type"] == "event":
            self._events.append(message)
        return message
