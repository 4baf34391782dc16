// Why a click on the board made no move.

import { chessPiece, ownerOf } from "./pieces.js";

const WHEN_EMPTY = {
  discs: "A move must flip at least one of the agent's discs.",
  stones: "A stone there would have no liberty, or would repeat an earlier position.",
};

// `selected` is the cell of the chess piece that was clicked first, or null.
export function whyNot(state, index, selected) {
  const { layout, cells } = state.board;
  if (state.result) return "The game is over. Start a new one.";
  if (state.seat === null) return "You are only watching. Choose a seat and start a new game.";
  if (!state.legal.length) return "Wait for the agent's move.";
  if (layout === "chess") return whyNotInChess(state, index, selected);
  if (layout === "drop") return "That column is full.";
  if (cells[index] !== ".") return "That place is taken.";
  return WHEN_EMPTY[layout] ?? "That move is not legal here.";
}

function whyNotInChess({ board, seat }, index, selected) {
  const kind = (at) => chessPiece(board.cells[at]).kind;
  const danger = board.check === null ? "put your king in check" : "leave your king in check";
  if (ownerOf(board, index) === seat) {
    const isPinned = board.unsafe.some(([from]) => from === index);
    return isPinned ? `Any move of that ${kind(index)} would ${danger}.` : `That ${kind(index)} is blocked.`;
  }
  if (selected === null) return "Choose one of your own pieces first.";
  const isUnsafe = board.unsafe.some(([from, to]) => from === selected && to === index);
  return isUnsafe ? `That would ${danger}.` : `Your ${kind(selected)} cannot move there.`;
}
