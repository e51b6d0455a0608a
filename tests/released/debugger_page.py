"""Talks to the debugger's server as its page does. Run as a script, it prints the view at a race."""

import contextlib
import http.client
import json
import re
import subprocess
import sys


class Page:
    def __init__(self, port):
        self._port = port

    @contextlib.contextmanager
    def _response(self, path, body=None):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=120)) as server:
            server.request("POST" if body else "GET", path, body)
            response = server.getresponse()
            assert response.status == 200, (path, body, response.read())
            yield response

    def fetch(self, path, body=None):
        with self._response(path, body) as response:
            return response.read()

    def submit(self, *command):
        """Queue a command, and return its ticket."""
        return json.loads(self.fetch("/command", json.dumps(command)))

    def view(self, ticket=0):
        """Return the first view of a checked launch in which the command with this ticket has been done."""
        with self._response("/views") as stream:
            for line in stream:
                if line.startswith(b"data:"):
                    view = json.loads(line.removeprefix(b"data:"))
                    is_settled = view["launch"] and not view["launch"]["checking"] and not view["busy"]
                    if is_settled and view["handled"] >= ticket:
                        return view
        raise AssertionError("the stream of views ended")

    def do(self, *command):
        return self.view(self.submit(*command))


@contextlib.contextmanager
def debugging_a_race():
    """Yield the page of `cases/race.sim`, in the working directory, at its first line."""
    command = [sys.executable, "-m", "clscope", "kernel", "--debug-address", "127.0.0.1:0", "cases/race.sim"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            page = Page(int(re.search(r"http://127\.0\.0\.1:(\d+)/", process.stderr.readline())[1]))
            page.view()
            yield page
        finally:
            process.kill()


def view_at_the_race(page):
    page.do("set_breakpoint", "cases/bugs.cl", 5, "get_global_id(0) == 9")
    page.do("watch", "v[7]")
    return page.do("go_to_finding", 0, 0)


if __name__ == "__main__":
    with debugging_a_race() as page:
        print(json.dumps(view_at_the_race(page)))
