// The board: a button for each cell. The buttons are reused, so keyboard focus survives a move.

import { button, element, percent } from "./dom.js";
import { chessPiece, ownerOf } from "./pieces.js";
import { whyNot } from "./reasons.js";

const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const LEAST_SHOWN = 0.03;

export class Board {
  // `onPress` gets the moves that a click stands for (several where a pawn promotes), or why none.
  constructor(root, onPress) {
    Object.assign(this, { root, onPress, shape: null, cells: [], selected: null });
    root.addEventListener("keydown", (event) => this.onArrowKey(event));
    root.addEventListener("focusin", (event) => this.preview(event.target));
    root.addEventListener("pointerover", (event) => this.preview(event.target.closest("button")));
    root.addEventListener("pointerleave", () => this.preview(null));
  }

  show(state, shares) {
    if (state.turn !== this.state?.turn) this.selected = null;
    Object.assign(this, { state, shares, board: state.board });
    this.root.hidden = !this.board;
    if (!this.board) return;
    const shape = JSON.stringify([this.board.layout, this.board.columns, this.board.rows]);
    if (shape !== this.shape) this.build();
    this.shape = shape;
    this.root.dataset.mover = state.seat;
    this.cells.forEach((cell, index) => this.drawCell(cell, index, shares[index] ?? 0));
    this.preview(this.previewedFrom);
  }

  build() {
    const { layout, columns, rows, cells } = this.board;
    this.root.className = layout;
    this.root.style.setProperty("--columns", columns.length);
    this.root.style.setProperty("--rows", rows.length);
    this.cells = [...cells].map((_, index) =>
      button("cell", () => this.press(index), element("span", "piece"), element("span", "share")),
    );
    const label = (text) => Object.assign(element("span", "label", text), { ariaHidden: "true" });
    const lines = rows.map((name, row) => {
      const own = this.cells.slice(row * columns.length, (row + 1) * columns.length);
      own.forEach((cell, column) => cell.classList.toggle("dark", (row + column) % 2 === 1));
      const line = element("div", "row", label(name), ...own);
      line.style.setProperty("--row", row);
      return line;
    });
    const heading = element("div", "heading", label(""), ...columns.map(label));
    this.root.replaceChildren(element("div", "surface", heading, element("div", "rows", ...lines)));
    this.makeTabStop(Math.floor(rows.length / 2) * columns.length + Math.floor(columns.length / 2));
  }

  drawCell(cell, index, share) {
    const { layout, columns, rows, cells, colours, check } = this.board;
    const { glyph, kind } = chessPiece(cells[index]);
    const seat = ownerOf(this.board, index) ?? "";
    const [row, column] = [Math.floor(index / columns.length), index % columns.length];
    const place = layout === "drop" ? `column ${columns[column]}, row ${rows.length - row}` : columns[column] + rows[row];
    const isOpen = this.movesTo(index).length > 0 || this.movesFrom(index).length > 0;
    cell.dataset.seat = seat;
    cell.ariaLabel = `${place}: ${colours[seat] ?? "empty"} ${kind}`.trim();
    cell.ariaDisabled = String(!isOpen);
    cell.firstChild.textContent = glyph;
    cell.lastChild.textContent = share >= LEAST_SHOWN ? percent(share) : "";
    cell.classList.toggle("target", this.movesTo(index).length > 0);
    cell.classList.toggle("checked", index === check);
    cell.classList.toggle("winning", this.state.result?.cells.includes(index) ?? false);
    cell.classList.toggle("selected", index === this.selected);
    cell.classList.toggle("hinted", this.state.hint?.cells.includes(index) ?? false);
    cell.classList.toggle("last", this.state.moves.at(-1)?.cells.includes(index) ?? false);
  }

  movesTo(index) {
    const width = this.board.columns.length;
    return this.state.legal.filter(({ cells }) => {
      if (this.board.layout === "drop") return cells[0] % width === index % width;
      return cells.at(-1) === index && (cells.length === 1 || cells[0] === this.selected);
    });
  }

  movesFrom(index) {
    return this.state.legal.filter(({ cells }) => cells.length === 2 && cells[0] === index);
  }

  press(index) {
    this.makeTabStop(index);
    const moves = this.movesTo(index);
    let reason = "";
    if (!moves.length) {
      const canMove = this.movesFrom(index).length > 0;
      if (!canMove) reason = whyNot(this.state, index, this.selected);
      this.selected = canMove && index !== this.selected ? index : null;
      this.show(this.state, this.shares);
    }
    this.onPress(moves, reason);
  }

  // Marks where a piece would land if this cell were pressed.
  preview(from) {
    this.previewedFrom = from;
    const index = this.cells.indexOf(from);
    const landing = index < 0 ? null : this.movesTo(index)[0]?.cells.at(-1);
    this.cells.forEach((cell, at) => cell.classList.toggle("preview", at === landing));
  }

  onArrowKey(event) {
    const isTransposed = getComputedStyle(this.root.firstChild).transform !== "none";
    const arrow = ARROWS[event.key] ?? [];
    const [down, across] = isTransposed ? [arrow[1], arrow[0]] : arrow;
    const index = this.cells.indexOf(event.target);
    if (down === undefined || index < 0 || event.altKey || event.metaKey) return;
    event.preventDefault();
    const [width, height] = [this.board.columns.length, this.board.rows.length];
    const within = (value, size) => Math.max(0, Math.min(size - 1, value));
    const row = within(Math.floor(index / width) + down, height);
    const next = row * width + within((index % width) + across, width);
    this.makeTabStop(next);
    this.cells[next].focus();
  }

  makeTabStop(index) {
    this.cells.forEach((cell, at) => (cell.tabIndex = at === index ? 0 : -1));
  }
}
