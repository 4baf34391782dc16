import re
from unittest import mock

import pytest
from playwright.sync_api import expect

from sparring.agents.tempering import tempered
from sparring.cli.commands import play
from sparring.runs.agent_names import read_agent
from sparring.runs.folder import RunFolder
from sparring.runs.levels import LEVELS, write_levels
from tests.agents.made_up import run_with_value
from tests.browser import browser, tab  # noqa: F401
from tests.play.web.serving import serving, stored_run

# ruff: noqa: F811
expect.set_options(timeout=60_000)
OPEN = ".cell[aria-disabled=false]"


def settle(page, moves):
    """Until `moves` are made and it is the person's turn, or the game is over."""
    yours = f"[data-phase=yours] #moves li:nth-child({moves})" if moves else "[data-phase=yours]"
    page.wait_for_selector(f"{yours}, [data-phase=over]")
    return page.locator("[data-phase=over]").count() == 0


def test_a_whole_game_is_played_by_clicking(tab, client, run):
    page = tab.page
    page.goto(client.url)
    moves = 0
    while settle(page, moves):
        page.locator(OPEN).first.dblclick()
        moves += 2
    state = client.state
    drawn = page.locator(".cell").evaluate_all("cells => cells.map(c => c.dataset.seat || '.')")
    assert "".join(drawn) == state["board"]["cells"]
    expect(page.locator("#status")).to_have_text(state["result"]["verdict"])
    marked = page.locator(".cell").evaluate_all("all => all.map(c => c.matches('.winning'))")
    assert [at for at, is_marked in enumerate(marked) if is_marked] == state["result"]["cells"]
    reply = [move for move in state["moves"] if move["seat"] == 1][-1]
    expect(page.locator("#options .chosen .name")).to_have_text(reply["name"])
    page.locator("button.move").first.click()
    expect(page.locator("#options li")).to_have_count(8)

    expect(page.locator("#game")).to_contain_text(run.name)
    assert page.locator("img").count() == 1
    assert not tab.scrolls_sideways and not tab.errors
    assert all(url.startswith(client.url) for url in tab.requests)


def test_the_keyboard_alone_starts_a_game_in_the_second_seat_and_moves(tab, client):
    page = tab.page
    page.goto(client.url)
    settle(page, 0)
    for key in (*["Tab"] * 5, "ArrowDown", "Tab", "Enter"):
        page.keyboard.press(key)
    settle(page, 1)
    assert client.state["seat"] == 1
    is_taken = client.state["board"]["cells"][3] != "."
    expect(page.locator(".cell[tabindex='0']")).to_be_focused()
    page.keyboard.press("ArrowRight" if is_taken else "ArrowLeft")
    page.keyboard.press("Enter")
    settle(page, 3)
    assert client.state["moves"][1]["name"] == ("c2" if is_taken else "a2")
    assert page.evaluate("document.activeElement.ariaLabel").endswith("2: noughts")


def test_a_tab_that_fell_behind_says_so_and_catches_up(tab, client):
    page = tab.page
    page.goto(client.url)
    settle(page, 0)
    client.step()
    ahead = client.step()
    page.locator(".cell").nth(ahead["legal"][0]["action"]).click()
    expect(page.get_by_role("alert")).to_contain_text("another tab")
    expect(page.locator("#moves li")).to_have_count(2)
    assert client.state == ahead


@pytest.mark.slow
def test_a_game_without_a_board_has_buttons_and_says_when_the_server_is_gone(tab):
    page = tab.page
    with serving("random", "openspiel:kuhn_poker", seat=1) as client:
        page.goto(client.url)
        settle(page, 1)
        expect(page.locator("#text")).to_have_text(client.state["text"])
        expect(page.locator("#about")).to_contain_text("when the game ends")
        page.locator("#legal").get_by_role("button", name="Pass").click()
        expect(page.locator("#options li")).to_have_count(2)
    page.get_by_role("button", name="New game").click()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")


@pytest.mark.slow
def test_chess_is_played_by_a_piece_and_then_its_square(tab):
    page = tab.page
    with serving("random", "gardner_chess", seat=1) as client:
        page.goto(client.url)
        settle(page, 1)
        name = client.state["legal"][0]["name"]
        for square in (name[:2], name[2:4]):
            page.get_by_label(f"{square}:").click()
        settle(page, 3)
        assert client.state["moves"][1]["name"] == name


def set_up(client, moves, seat=0):
    """A game in which both seats' moves so far are dictated."""
    client.new(seat=seat)
    session, game = client.session, client.session._game
    players = game._rollout.players
    game._rollout = game._rollout._replace(players=players * 0 + 1)  # the person has every seat
    for name in moves.split():
        (mover,) = game._now.movers[0].seat.tolist()
        named = {session._locate(game.steps, a, n).name: a for a, n in game._legal(mover).items()}
        game.step(named[name])
        session._refresh()
    game._rollout = game._rollout._replace(players=players)


def press(page, *places):
    for place in places:
        page.get_by_label(f"{place}:").click(force=True)  # which is needed where it is disabled


def test_a_taken_place_says_so_and_a_win_names_the_colour_and_marks_the_line(tab, client):
    set_up(client, "a1 a2 b1 b2")
    page = tab.page
    page.goto(client.url)
    press(page, "a2")
    expect(page.locator("#detail")).to_have_text("That place is taken.")
    press(page, "c1")
    expect(page.locator("#status")).to_have_text("You win with crosses")
    expect(page.locator("#detail")).to_contain_text("3 in a row.")
    expect(page.locator(".winning")).to_have_count(3)


@pytest.mark.parametrize("arrives", [True, False])
@pytest.mark.parametrize("whose", ["person", "agent"])
def test_the_game_goes_on_after_a_dropped_connection(tab, client, whose, arrives):
    page, dropped = tab.page, []

    def drop_once(route):
        is_agents_turn = not client.state["legal"]
        if dropped or is_agents_turn != (whose == "agent"):
            route.continue_()
            return
        dropped.append(route.request.url)
        if arrives:  # the server gets the same move, and the page never hears of it
            assert client.post("/move", action=None if is_agents_turn else 4)[0] == 200
        route.abort("connectionreset")

    page.route("**/move", drop_once)
    page.goto(client.url)
    press(page, "b2")
    if whose == "person" and not arrives:
        expect(page.get_by_role("alert")).to_contain_text("did not arrive")
        press(page, "b2")
    settle(page, 2)
    expect(page.get_by_role("alert")).to_be_hidden()
    assert dropped and [move["seat"] for move in client.state["moves"]] == [0, 1]


def test_a_level_that_is_made_meanwhile_appears_and_takes_over_when_chosen(tab, tmp_path):
    run, page = stored_run(tmp_path / "run"), tab.page
    with serving(run, greedy=False) as client:
        page.goto(client.url)
        press(page, "b2")
        settle(page, 2)
        folder, best = RunFolder(run), read_agent(run)
        weights = {level: tempered(best.policy_spec, best.weights, 1e3) for level in LEVELS}
        details = [{"level": level, "temperature": 1e3} for level in LEVELS]
        write_levels(folder, best.policy_spec, weights, {"levels": details})
        page.locator("#level").select_option("easy level")
        expect(page.locator("#game")).to_contain_text("easy level")
        page.locator(OPEN).first.click()
        settle(page, 4)
        expect(page.locator("#warning")).to_be_empty()
        shown = [each["probability"] for each in client.state["moves"][3]["options"]]
    assert shown == pytest.approx([1 / 6] * 6, abs=0.01)


def test_a_level_that_is_out_of_date_says_so_while_it_plays(tab, tmp_path):
    run, page = stored_run(tmp_path / "run"), tab.page
    former = read_agent(run)
    weights = dict.fromkeys(LEVELS, former.policy_spec.zeros())
    details = [{"level": level, "temperature": 1.0} for level in LEVELS]
    write_levels(RunFolder(run), former.policy_spec, weights, {"levels": details})
    with pytest.warns(UserWarning, match="out of date"), serving(f"{run}@easy") as client:
        page.goto(client.url)
        expect(page.locator("#warning")).to_contain_text(f"sparring levels {run}")
    with pytest.warns(UserWarning, match="out of date"), serving(run) as client:
        page.goto(client.url)
        settle(page, 0)
        expect(page.locator("#warning")).to_be_empty()
        page.locator("#level").select_option("hard level")
        expect(page.locator("#warning")).to_contain_text("out of date")


def test_a_second_enter_never_folds_and_never_starts_a_new_game(tab):
    page = tab.page
    with serving("random", "openspiel:leduc_poker") as client:
        page.goto(client.url)
        expect(page.locator("#text")).to_contain_text("Pot: 2 (1 from you, 1 from seat 1)")
        has_met_a_raise = False
        while not has_met_a_raise:
            page.get_by_role("button", name="Call", exact=True).focus()
            while not (state := client.state)["result"]:
                has_met_a_raise |= state["legal"][0]["name"] == "Fold"
                page.keyboard.press("Enter")
                settle(page, len(state["moves"]) + 1)
            assert {move["name"] for move in state["moves"] if move["seat"] == 0} == {"Call"}
            expect(page.locator("#legal")).to_be_focused()
            page.get_by_role("button", name="New game").click()
            expect(page.locator("#legal button")).to_have_count(2)
            expect(page.locator("#legal")).to_be_focused()


def test_pigs_die_is_shown_and_a_game_that_is_cut_off_is_no_draw(tab):
    page, find_game = tab.page, play.find_game

    def shortened(*arguments):
        return find_game(*arguments)._replace(max_steps=1)

    with (
        mock.patch.object(play, "find_game", shortened),
        serving("random", "openspiel:pig") as client,
    ):
        page.goto(client.url)
        page.get_by_role("button", name="roll").click()
        expect(page.locator("#moves li").last).to_have_text(re.compile(r"Chance:Roll \d"))
        expect(page.locator("#status")).to_have_text("Cut off at the step limit")
        expect(page.locator("#detail")).to_contain_text("no result")


def test_chess_explains_check_offers_the_queen_first_and_sums_every_move(tab):
    page, detail = tab.page, tab.page.locator("#detail")
    with serving("random", "pettingzoo:classic/chess-v6") as client:
        set_up(client, "e2e4 e7e6 d2d4 f8b4")
        page.goto(client.url)
        expect(page.locator("#status")).to_have_text("Your move. Check!")
        expect(page.locator(".checked")).to_have_attribute("aria-label", "e1: white king")
        for places, reason in [
            (["a5"], "Choose one of your own pieces first."),
            (["a1"], "That rook is blocked."),
            (["g1"], "Any move of that knight would leave your king in check."),
            (["b1", "a3"], "That would leave your king in check."),
            (["b1", "b3"], "Your knight cannot move there."),
        ]:
            press(page, *places)
            expect(detail).to_have_text(reason)

        set_up(client, "e2e4 e7e6 d2d4")
        assert sum(client.step()["board"]["shares"].values()) == pytest.approx(1)
        page.reload()
        # Of Black's 30 moves, the knight's and the queen's go to f6, and so does a pawn's.
        expect(page.get_by_label("f6:").locator(".share")).to_have_text("10%")

        set_up(client, "a2a4 b7b5 a4b5 a7a6 b5a6 c8b7 a6b7 h7h6")
        page.reload()
        press(page, "b7", "a8")
        kinds = ["queen", "rook", "bishop", "knight"]
        expect(page.locator("#legal button")).to_contain_text(kinds)
        page.keyboard.press("Enter")
        expect(page.locator("#moves li").nth(8)).to_have_text("b7a8q")

        set_up(client, "f2f3 e7e5 g2g4 d8h4")
        page.reload()
        expect(page.locator("#status")).to_have_text("You lose to black")
        expect(detail).to_contain_text("Checkmate.")


@pytest.mark.slow
def test_othello_explains_an_illegal_disc_and_a_forced_pass(tab):
    page, detail = tab.page, tab.page.locator("#detail")
    with serving("random", "openspiel:othello") as client:
        page.goto(client.url)
        press(page, "a1")
        expect(detail).to_contain_text("must flip")
        set_up(client, "d3 c3 b3 b2 f5 a3 a1 c1")
        page.reload()
        expect(detail).to_have_text("You have no move, so you must pass.")
        page.get_by_role("button", name="pass").click()
        expect(page.locator("#moves li").nth(8)).to_have_text("pass")


def test_on_a_phone_hex_has_large_cells_and_new_game_is_on_the_screen(tab):
    page = tab.page
    with serving("random", "openspiel:hex") as client:
        page.goto(client.url)
        settle(page, 0)
        expect(page.get_by_role("button", name="New game")).to_be_in_viewport(ratio=1)
        box = page.get_by_label("f6:").bounding_box()
        assert min(box["width"], box["height"]) >= 30 and not tab.scrolls_sideways
        page.get_by_label("f6:").focus()
        page.keyboard.press("ArrowDown")
        below = page.locator(":focus").bounding_box()
        assert below["x"] == pytest.approx(box["x"], abs=1) and below["y"] > box["y"]


def test_on_a_phone_a_certain_move_fits_on_its_line(tab, client):
    set_up(client, "a1 b1 c1 b2 a2 c2 b3 a3", seat=1)
    client.step()
    tab.page.goto(client.url)
    expect(tab.page.locator("#options li")).to_contain_text("100%")
    assert tab.page.locator("#options li").bounding_box()["height"] < 30


def test_a_hint_is_marked_on_the_board_and_search_can_be_turned_off(tab, tmp_path):
    with serving(run_with_value(tmp_path / "run")) as client:
        page = tab.page
        page.goto(client.url)
        expect(page.locator("#outlook-text")).to_have_text(client.state["outlook"]["text"])
        page.click("#hint")
        page.click(".cell.hinted")
        settle(page, 2)
        expect(page.locator(".hinted")).to_have_count(0)
        expect(page.locator("#about")).to_contain_text("simulations")
        page.select_option("#level", "without search")
        expect(page.locator("#options-title")).to_contain_text("probabilities")
        assert not tab.scrolls_sideways and not tab.errors
