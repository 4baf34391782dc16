// Dots and Boxes. Whoever draws a box's fourth side scores it, and moves again.
export default class Boxes {
  static defaults = { size: 2 };
  seats = 2;
  perfectInformation = true;

  constructor({ size } = Boxes.defaults) {
    // Lines across come first, row by row, and then lines down.
    const down = size * (size + 1);
    this.size = size;
    this.actions = 2 * down;
    this.boxes = Array.from({ length: size * size }, (_, box) => {
      const left = down + box + Math.floor(box / size);
      return [box, box + size, left, left + 1];
    });
  }

  reset(random) {
    this.drawn = Array(this.actions).fill(0);
    this.drawn[Math.floor(random() * this.actions)] = 1; // so that games start differently
    this.scores = [0, 0];
    this.turn = 0;
  }

  toMove() {
    return this.turn;
  }

  legal() {
    return [...this.drawn.keys()].filter((line) => !this.drawn[line]);
  }

  step(line) {
    this.drawn[line] = 1;
    const closed = this.boxes.filter((box) => box.includes(line) && this.sides(box) === 4);
    this.scores[this.turn] += closed.length;
    if (!closed.length) this.turn = 1 - this.turn;
  }

  observe(seat) {
    const beside = (sides) => this.drawn.map((_, line) => Number(this.isBeside(line, sides)));
    return [...this.drawn, ...beside(2), ...beside(3), this.scores[seat] - this.scores[1 - seat]];
  }

  result() {
    if (this.drawn.includes(0)) return null;
    const won = Math.sign(this.scores[0] - this.scores[1]);
    return [won, -won];
  }

  // Whether the line is missing from a box that has so many sides.
  isBeside(line, sides) {
    const fits = (box) => box.includes(line) && this.sides(box) === sides;
    return !this.drawn[line] && this.boxes.some(fits);
  }

  sides(box) {
    return box.reduce((count, line) => count + this.drawn[line], 0);
  }

  describe(seat) {
    const { size } = this;
    const show = (first, count, mark) =>
      Array.from({ length: count }, (_, at) =>
        this.drawn[first + at] ? mark : String(first + at).padEnd(mark.length),
      );
    const rows = [];
    for (let row = 0; row <= size; row++) {
      rows.push(`+ ${show(row * size, size, "--").join(" + ")} +`);
      if (row < size) rows.push(show((size + row) * (size + 1), size + 1, "| ").join("   "));
    }
    return `${rows.join("\n")}\nYou ${this.scores[seat]}, they ${this.scores[1 - seat]}`;
  }
}
