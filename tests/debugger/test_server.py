"""Whom the page's server answers, and what it makes of bad requests."""

import http.client
import json
import signal
import socket
from urllib.parse import urlsplit

import pytest

from clscope._base.settings import Settings
from clscope._debugger.web import server
from clscope._debugger.web.state import PageState
from tests.support import ROOT, cli

RANK_SORT = ROOT / "examples" / "debugging" / "rank_sort.sim"


def ask(url, path="/", body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", urlsplit(url).port)
    connection.request("POST" if body else "GET", path, body, headers)
    response = connection.getresponse()
    connection.close()
    return response


def test_on_loopback_only_its_own_page_is_answered(start):
    url, pause = start("kernel", RANK_SORT).url, json.dumps(["pause"])
    assert ask(url).status == ask(url, Host="localhost:9000").status == 200
    assert "default-src 'self'" in ask(url).headers["content-security-policy"]
    assert ask(url, "/command", pause, Origin=url.rstrip("/")).status == 200
    for path, body in (("/", None), ("/views", None), ("/command", pause)):
        for foreign in (
            {"Host": "rebound.test"},
            {"Host": "localhost.rebound.test"},
            {"Origin": "http://other.test"},
            {"Origin": "null"},
        ):
            assert ask(url, path, body, **foreign).status == 403


def test_a_bad_command_is_refused_and_does_no_harm(start):
    process = start("kernel", RANK_SORT)
    for body in (
        "{",
        "7",
        "[]",
        '["_tab"]',
        '["__init__"]',
        '["step"]',
        '["step", 3]',
        '["choose_item", true]',
        "[" * 9999,
    ):
        assert ask(process.url, "/command", body).status == 400, body
    assert ask(process.url, "/command", " " * 70_000).status == 413
    assert ask(process.url, "/source?launch=9&file=x").status == 404
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 128 + signal.SIGINT


def test_any_other_address_needs_the_token():
    class Elsewhere(socket.socket):
        """It listens on loopback, and says that it listens everywhere."""

        def getsockname(self):
            return "0.0.0.0", super().getsockname()[1]

    listener, session = Elsewhere(fileno=server.listen("127.0.0.1:0").detach()), PageState(Settings())
    served = server.PageServer(listener, "", session, lambda *_: 1)
    try:
        token = urlsplit(served.url).query
        assert len(token) > 20
        for path in ("/", "/views", "/?token=wrong", "/?token=%C3%A9"):
            assert ask(served.url, path).status == 403
        cookie = (
            ask(served.url, f"/?{token}", Host="workstation.test").headers["set-cookie"].partition(";")[0]
        )
        assert ask(served.url, Host="workstation.test", Cookie=cookie).status == 200
        assert (
            ask(served.url, "/command", '["pause"]', Cookie=cookie, Origin="http://other.test").status == 403
        )
    finally:
        session.close()
        served.close()


def test_a_port_in_use_is_a_clear_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        done = cli("kernel", "--debug-address", address, RANK_SORT)
    assert done.returncode == 2
    assert f"cannot serve the debugger at {address}: the port is in use" in done.stderr


@pytest.mark.parametrize("other", [["--interactive"], ["--engine", "interpreter"]])
def test_options_that_rule_out_the_page_are_refused(other):
    done = cli("kernel", "--debug-address", "127.0.0.1:0", *other, RANK_SORT)
    assert done.returncode == 2
    assert other[0] in done.stderr
