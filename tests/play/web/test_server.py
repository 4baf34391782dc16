import json
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sparring
from sparring.cli.commands import play
from sparring.core.errors import GameError, UsageError
from sparring.play.web.server import HOST, MOST_BYTES, PlayServer
from tests.play.web.serving import JSON, serving, stored_run

CENTRE = '{"turn": "TURN", "action": 4}'
FLAGS = {"seat": "0", "seed": None, "greedy": None}


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "reason"),
    [
        ("/move", '{"turn": "TURN", "action": 9}', {}, 422, "not legal"),
        ("/move", '{"turn": "TURN", "action": -1}', {}, 422, "not legal"),
        ("/move", '{"turn": "TURN", "action": 1' + "0" * 30 + "}", {}, 422, "not legal"),
        ("/move", '{"turn": "TURN", "action": null}', {}, 422, "your turn"),
        ("/move", '{"turn": "TURN", "action": true}', {}, 400, "action"),
        ("/move", '{"turn": "TURN", "action": "4"}', {}, 400, "action"),
        ("/move", '{"turn": "TURN", "action": 4.5}', {}, 400, "action"),
        ("/move", '{"turn": "TURN", "action": 4, "undo": 1}', {}, 400, "undo"),
        ("/move", '{"action": 4}', {}, 400, "turn"),
        ("/move", "[4]", {}, 400, "malformed"),
        ("/move", "[" * 5000, {}, 400, "malformed"),
        ("/move", "\xff", {}, 400, "malformed"),
        ("/move", "", {}, 400, "malformed"),
        ("/move", '{"turn": "earlier", "action": 4}', {}, 409, "moved on"),
        ("/move", CENTRE + " " * MOST_BYTES, {}, 413, "at most"),
        ("/move", CENTRE + " " * 5_000_000, {}, 413, "at most"),
        ("/move", CENTRE, {"Content-Length": "-1"}, 411, "Content-Length"),
        ("/move", CENTRE, {"Content-Type": "text/plain"}, 415, "application/json"),
        ("/move", CENTRE, {"Origin": "http://other.example"}, 403, "other sites"),
        ("/move", CENTRE, {"Origin": "http://127.0.0.1:1"}, 403, "other sites"),
        ("/move", CENTRE, {"Origin": "null"}, 403, "other sites"),
        ("/move", CENTRE, {"Host": "other.example"}, 403, "not this server"),
        ("/new", '{"turn": "TURN", "seat": 2, "level": ""}', {}, 422, "seat"),
        ("/new", '{"turn": "TURN", "seat": 0, "level": "random"}', {}, 422, "no such opponent"),
        ("/new", '{"turn": "earlier", "seat": 0, "level": ""}', {}, 409, "moved on"),
        ("/switch", '{"turn": "TURN", "level": "random"}', {}, 422, "no such opponent"),
        ("/undo", CENTRE, {}, 404, "Nothing"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_request_is_refused_and_changes_nothing(client, path, body, headers, status, reason):
    before = client.state
    answer = client.ask("POST", path, body.replace("TURN", before["turn"]), JSON | headers)
    assert answer[0] == status and reason in answer[1]["error"]
    assert client.state == before


def test_only_the_pages_own_files_are_served_and_only_under_our_name(client):
    assert client.ask("GET", "/../server.py")[0] == 404
    assert client.ask("GET", "/state", headers={"Host": f"other.example:{client.port}"})[0] == 403
    assert client.ask("GET", "/state", headers={"Host": f"localhost:{client.port}"})[0] == 200
    assert client.ask("OPTIONS", "/move")[0] == 501


@pytest.mark.parametrize("prefix", ["", "/", "/" + "0" * 32, "/%ff"])
def test_every_request_needs_the_token_and_no_refusal_gives_it_away(client, prefix):
    before = client.state
    answers = [client.ask("GET", path, prefix=prefix) for path in ("/", "/state", "/play.js")]
    answers += [
        client.ask("POST", "/move", CENTRE.replace("TURN", before["turn"]), prefix=prefix),
        client.ask("GET", "/", headers={"Host": "other.example"}, prefix=prefix),
    ]
    assert [status for status, _ in answers] == [403] * 5
    assert client.token not in json.dumps(answers) and client.state == before


def test_each_server_prints_a_token_of_its_own():
    with PlayServer(0) as one, PlayServer(0) as other:
        assert one.token != other.token and one.url.endswith(f"/{one.token}/")


def test_of_many_copies_of_one_move_exactly_one_is_played(client):
    body = CENTRE.replace("TURN", client.state["turn"])
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: client.ask("POST", "/move", body)[0], range(4)))
    assert sorted(answers) == [200, 409, 409, 409]
    assert client.state["board"]["cells"] == "....0...."


def test_no_move_is_taken_out_of_turn_on_a_taken_square_or_after_the_end(client):
    client.post("/move", action=4)
    assert client.post("/move", action=0)[1] == {"error": "It is not your turn."}
    client.step()
    assert client.post("/move", action=4)[1] == {"error": "That move is not legal here."}
    while not (state := client.step())["result"]:
        pass
    assert state["legal"] == []
    assert "game is over" in client.post("/move", action=None)[1]["error"]


def test_the_probabilities_are_the_agents_own(client, run):
    client.post("/move", action=1)
    reply = client.step()["moves"][-1]
    obs = np.zeros((1, 3, 3, 2), bool)
    obs[0, 0, 1, 1] = True
    expected = sparring.load(run).probs(obs, legal=np.arange(9)[None] != 1)[0][0]
    shown = np.zeros(9)
    for option in reply["options"]:
        shown[option["cells"]] = option["probability"]
    np.testing.assert_allclose(shown, expected, atol=1e-6)
    assert [each["name"] for each in reply["options"] if each["chosen"]] == [reply["name"]]


def test_a_run_without_levels_offers_only_itself(client, run):
    assert client.state["levels"] == [str(run)]


@pytest.mark.slow
def test_measured_levels_are_offered_and_played(tmp_path):
    from sparring.cli.commands.levels import levels

    run = stored_run(tmp_path / "run")
    levels(str(run), games="16", seed="0", as_json=True)
    with serving(run) as client:
        assert client.state["levels"] == [str(run), "easy level", "medium level", "hard level"]
        for level in ("easy", "hard"):
            client.new(seat=1, level=f"{level} level")
            shown = [each["probability"] for each in client.step()["moves"][0]["options"]]
            expected = sparring.load(f"{run}@{level}").probs(np.zeros((1, 3, 3, 2), bool))[0][0]
            np.testing.assert_allclose(shown, np.sort(expected)[::-1], atol=1e-5)


@pytest.mark.parametrize(("game", "hides_moves"), [("kuhn_poker", False), ("phantom_ttt", True)])
def test_what_would_betray_the_agent_is_not_sent_until_the_end(game, hides_moves):
    with serving("random", f"openspiel:{game}", seat=1) as client:
        state = client.state if hides_moves else client.step()
        assert state["legal"] and (state["moves"] == []) == hides_moves
        assert "probability" not in json.dumps(state)
        while not state["result"]:
            state = client.step()
        first = state["moves"][0]
        assert first["name"] in [each["name"] for each in first["options"]]
        assert sum(each["probability"] for each in first["options"]) == pytest.approx(1)


@pytest.mark.slow
def test_a_game_that_only_paints_is_shown_as_its_picture():
    with serving("random", "gymnasium:CartPole-v1") as client:
        first = client.state
        assert first["seat"] is None and first["image"].startswith("iVBORw0KGgo")  # a PNG
        assert [client.step() for _ in range(5)][-1]["image"] != first["image"]


@pytest.mark.slow
def test_a_bot_that_fails_stops_the_server_with_its_error(tmp_path):
    (tmp_path / "bots.py").write_text("def bad(obs, legal):\n    return 1 / 0\n")
    with serving(f"{tmp_path}/bots.py:bad", "openspiel:tic_tac_toe", seat=1) as client:
        status, answer = client.post("/move", action=None)
        assert status == 500 and "ZeroDivisionError" in answer["error"]
        assert isinstance(client.command.exception(60), GameError)


def test_the_server_listens_on_loopback_and_a_port_in_use_is_refused():
    with PlayServer(0) as server:
        host, port = server.socket.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(UsageError, match=f"port {port}.*another --port"):
            play.play("random", "tic_tac_toe", [], web=True, port=str(port), **FLAGS)


@pytest.mark.parametrize(("web", "port"), [(True, "65536"), (True, "http"), (False, "8000")])
def test_a_port_that_cannot_be_meant_is_refused(web, port):
    with pytest.raises(UsageError, match="--port"):
        play.play("random", "tic_tac_toe", [], web=web, port=port, **FLAGS)


@pytest.mark.slow
def test_ctrl_c_ends_the_server_quietly_though_a_browser_holds_a_connection(run):
    main = (  # a background job inherits an ignored SIGINT
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from sparring.cli.main import main; main()"
    )
    command = [sys.executable, "-c", main, "play", run, "--web"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            port = int(re.search(r":(\d+)/", process.stdout.readline())[1])
            with socket.create_connection((HOST, port)):
                process.send_signal(signal.SIGINT)
                assert (process.wait(60), process.stderr.read()) == (130, "")
        finally:
            process.kill()
    PlayServer(port).server_close()
