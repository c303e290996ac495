"""The gate on speed, against a server on loopback that claims one speed after another."""

import dataclasses
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from llamawright.core.errors import Failure
from llamawright.core.host.facts import Deployed
from llamawright.core.host.network import bind
from llamawright.core.release.gate import Slower, SpeedGate
from llamawright.core.stored import Gate, HistoryEntry
from support.sysroots import CPU_ONLY


class Claims(BaseHTTPRequestHandler):
    def answer(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        self.answer([])

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        speeds = self.server.speeds
        self.answer({"timings": {"predicted_per_second": speeds.pop(0) if speeds[1:] else speeds[0]}})


@pytest.fixture
def switch(plan, monkeypatch):
    monkeypatch.setattr("llamawright.core.release.load.time.sleep", lambda _: None)

    def switch(stored, old, new):
        release = dataclasses.replace(plan(CPU_ONLY).services["chat"].release, port=server.server_port)
        checked = HistoryEntry("", "up", release.id, release.build, release.source, "", {}, tokens_per_second=stored)
        before = Deployed(release, None, {}, "serving", 5, release.port, True, False, True, None, history=[checked])
        gate, server.speeds = SpeedGate(Gate()), old
        gate.look_before(before, release, None, restarts=True)
        server.speeds = new
        return gate.measure(release, None, first_answer=new[0])

    with HTTPServer(("127.0.0.1", 0), Claims) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield switch
        server.shutdown()


@pytest.mark.parametrize(("stored", "old"), [(100, [100]), (40, [100]), (100, [40, 40, 100])])
def test_half_the_speed_fails_though_the_old_release_was_once_timed_under_load(switch, stored, old):
    with pytest.raises(Slower, match=r"50\.0 tokens/s, down from 100\.0"):
        switch(stored, old, [50])


@pytest.mark.parametrize(("old", "new"), [([40], [38]), ([100], [40, 40, 95])])
def test_a_busy_host_fails_no_good_release(switch, old, new):
    assert switch(100, old, list(new)) == new[-1]


def test_a_server_that_exits_while_it_is_timed_fails(plan):
    release = dataclasses.replace(plan(CPU_ONLY).services["chat"].release, port=bind("127.0.0.1", 0))
    with pytest.raises(Failure, match="exited while it was timed"):
        SpeedGate(Gate()).measure(release, None, first_answer=3.0)
