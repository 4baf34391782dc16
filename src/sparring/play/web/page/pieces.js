// A board's cell is "." if empty, a seat's number, or a chess letter.

const CHESS = { k: "♚ king", q: "♛ queen", r: "♜ rook", b: "♝ bishop", n: "♞ knight", p: "♟ pawn" };

export function chessPiece(letter) {
  const [glyph, kind] = CHESS[letter.toLowerCase()]?.split(" ") ?? [];
  return { glyph: glyph ? `${glyph}\ufe0e` : "", kind: kind ?? "" };
}

export function ownerOf({ layout, cells }, index) {
  const mark = cells[index];
  if (mark === ".") return null;
  return layout === "chess" ? Number(mark === mark.toLowerCase()) : Number(mark);
}
