"""Drives the system's Firefox through Marionette, its own remote control. Playwright needs a patched one."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

_ELEMENT = "element-6066-11e4-a52e-4f735466cecf"  # WebDriver's name for the field that has an element's id
_PATIENCE = 60  # seconds
_PREFERENCES = {
    "marionette.port": 0,
    # Whatever Firefox would fetch for itself fails here, with no connection made.
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


def _eventually(get):
    deadline = time.monotonic() + _PATIENCE
    while not (found := get()):
        assert time.monotonic() < deadline, "Firefox never got there"
        time.sleep(0.05)
    return found


class Firefox:
    """One tab. A selector is CSS, and each method waits for its element."""

    def __init__(self, stream):
        self._stream = stream
        self._receive()  # the greeting
        self.command("WebDriver:NewSession", capabilities={})
        self.command("WebDriver:SetTimeouts", implicit=1000 * _PATIENCE)
        self.command("WebDriver:SetWindowRect", width=1280, height=900)

    def command(self, name, **parameters):
        text = json.dumps([0, 0, name, parameters])
        self._stream.write(f"{len(text)}:{text}".encode())
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result.get("value") if result else None

    def visit(self, url):
        self.command("WebDriver:Navigate", url=url)

    def evaluate(self, expression):
        return self.command("WebDriver:ExecuteScript", script=f"return {expression}", args=[], sandbox=None)

    def find(self, selector):
        return self.command("WebDriver:FindElement", using="css selector", value=selector)[_ELEMENT]

    def text(self, selector):
        return " ".join(self.command("WebDriver:GetElementText", id=self.find(selector)).split())

    def click(self, selector):
        self.command("WebDriver:ElementClick", id=self.find(selector))

    def type(self, selector, text):
        self.command("WebDriver:ElementSendKeys", id=self.find(selector), text=text)

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))


@contextmanager
def running_firefox(profile):
    """Start Firefox with its profile in an empty folder."""
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            written = profile / "MarionetteActivePort"
            port = int(_eventually(lambda: written.exists() and written.read_text()))
            with socket.create_connection(("127.0.0.1", port)) as link, link.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()
