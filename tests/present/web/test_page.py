import pytest
from playwright.sync_api import expect

from tests.browser import browser, tab  # noqa: F401
from tests.present.web.serving import serving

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
    for key in ("Tab", "Tab", "Tab", "ArrowDown", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    settle(page, 1)
    assert client.state["seat"] == 1
    is_taken = client.state["board"]["cells"][3] != "."
    page.locator(".cell[tabindex='0']").focus()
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
