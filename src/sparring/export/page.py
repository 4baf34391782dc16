"""One offline page that plays a board game against exported agents."""

from collections.abc import Mapping
from typing import NamedTuple

from sparring.core.errors import UsageError
from sparring.core.spaces import Role
from sparring.envs.catalog import canonical_id
from sparring.export.source import MARK, Source, quoted, template


class Board(NamedTuple):
    """The rules that the page has: seats take turns to fill cells, and a line wins."""

    title: str
    rows: int
    columns: int
    line: int
    drop: bool  # an action is a column, and fills its lowest free cell

    def fits(self, role: Role) -> bool:
        choices = self.columns * (1 if self.drop else self.rows)
        shapes = [field.shape for field in role.observation]
        return (shapes, role.action.branches) == ([(self.rows, self.columns, 2)], (choices,))


_BOARDS = {
    "connect_four": Board("Connect Four", 6, 7, 4, drop=True),
    "tic_tac_toe": Board("Tic-tac-toe", 3, 3, 3, drop=False),
}


def board_of(game: str | None, roles: tuple[Role, ...]) -> Board:
    board = _BOARDS.get(canonical_id(game)) if game else None
    if board is None or len(roles) > 1 or not board.fits(roles[0]):
        found = (
            f"this agent plays {game}" if game else "this run has no config.yaml to name its game"
        )
        raise UsageError(
            f"--html has the rules of {' and '.join(_BOARDS)} only, and {found}. For a page of "
            "your own, export with --js agent.mjs, import { Agent } from that file, and call "
            "agent.act(obs, legal) on the agent's turn. See docs/shipping.md."
        )
    return board


def page(board: Board, opponents: Mapping[str, Source]) -> str:
    entries = (
        f"{quoted(name)}: (() => {{\n{source.page_script()}\nreturn Agent;\n}})(),"
        for name, source in opponents.items()
    )
    return template("page.html").substitute(
        mark=MARK, title=board.title, game=quoted(board._asdict()), opponents="\n".join(entries)
    )
