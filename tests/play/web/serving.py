"""A real `play --web`, in a thread, and a client for it."""

import contextlib
import http.client
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from unittest import mock

from sparring.cli.commands import play
from sparring.play.web.server import HOST, PlayServer

JSON = {"Content-Type": "application/json"}


def stored_run(path):
    """Of tic-tac-toe."""
    return shutil.copytree(Path(__file__).parents[2] / "stored/run-v1", path)


class Client:
    def __init__(self, server, command):
        self.url, self.port, self.command = server.url, server.server_address[1], command
        self.token, self.session = server.token, server.session

    def ask(self, method, path, body=None, headers=JSON, prefix=None):
        path = (f"/{self.token}" if prefix is None else prefix) + path
        with contextlib.closing(http.client.HTTPConnection(HOST, self.port, timeout=120)) as line:
            line.request(method, path, body, headers)
            answer = line.getresponse()
            return answer.status, json.loads(answer.read())

    @property
    def state(self):
        return self.ask("GET", "/state")[1]

    def post(self, path, **fields):
        return self.ask("POST", path, json.dumps({"turn": self.state["turn"], **fields}))

    def new(self, seat, level=None):
        status, state = self.post("/new", seat=seat, level=level or self.state["levels"][0])
        assert status == 200, state
        return state

    def step(self):
        """The person's first legal move, or else the agent's."""
        legal = self.state["legal"]
        status, state = self.post("/move", action=legal[0]["action"] if legal else None)
        assert status == 200, state
        return state


@contextlib.contextmanager
def serving(agent, env=None, *, seat=0, greedy=None):
    servers, settled = [], Event()

    class Announcing(PlayServer):
        def serve(self, session):
            self.session = session
            servers.append(self)
            settled.set()
            super().serve(session)

    flags = {"seat": str(seat), "seed": "0", "greedy": greedy, "web": True, "port": "0"}
    with ThreadPoolExecutor(1) as pool:
        with mock.patch.object(play, "PlayServer", Announcing):
            command = pool.submit(play.play, str(agent), env, [], **flags)
            command.add_done_callback(lambda _: settled.set())
            settled.wait()
        if not servers:
            command.result()
        try:
            yield Client(servers[0], command)
        finally:
            servers[0].shutdown()
