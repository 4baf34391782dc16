// $mark. It needs no library.
//
//   const agent = new Agent();
//   const action = agent.act(obs, legal);
//
// obs is a flat array of INFO.obs_size numbers, in the game's own units. legal has true or false
// for each of the INFO.choices actions; leave it out to allow them all.

${export}const INFO = {
$info
};

${export}class Agent {
  #state;

  /** The same seed gives the same moves. The seat matters only if INFO.needs_seat. */
  constructor({ seed = Math.random() * 2 ** 32, seat } = {}) {
    this.#state = seed >>> 0;
    this.seat = seat;
    this.memory = new Float32Array(INFO.memory_size);
  }

  /** Call this when a game starts. It clears the memory. */
  reset() {
    this.memory.fill(0);
  }

  /** The probability of each action. Like act, this is a move: the memory advances. */
  probs(obs, legal, { seat = this.seat } = {}) {
    if (!INFO.choices) throw new Error("This agent's actions are continuous. Use act().");
    this.#run(obs, legal, seat, false);
    this.memory.set(memory_out);
    return Array.from(probs_out);
  }

  /**
   * Samples a move, or takes the likeliest if greedy. It is a number for one choice, an array for
   * several or for a continuous action, and { discrete, continuous } if there are both.
   */
  act(obs, legal, { greedy = false, seat = this.seat } = {}) {
    this.#run(obs, legal, seat, !greedy);
    this.memory.set(memory_out);
    const choices = INFO.branches.map((branch) => this.#choose(branch, greedy));
    const discrete = choices.length === 1 ? choices[0] : choices;
    if (!action_out.length) return discrete;
    const continuous = Array.from(action_out);
    return choices.length ? { discrete, continuous } : continuous;
  }

  /** The return that the mover can expect. The memory does not advance. */
  value(obs, legal, { seat = this.seat } = {}) {
    if (!INFO.has_value) throw new Error("This agent was stored without a value. Train on from it with --init-from.");
    this.#run(obs, legal, seat, false);
    return value_out[0];
  }

  #run(obs, legal, seat, noisy) {
    if (obs?.length !== INFO.obs_size) {
      throw new Error("obs must be a flat array of " + INFO.obs_size + " numbers.");
    }
    obs_in.set(obs);
    if (!obs_in.every(Number.isFinite)) throw new Error("obs must hold finite numbers.");
    if (legal == null) legal_in.fill(1);
    else if (legal.length === INFO.choices && legal.every((x) => x == 0 || x == 1)) legal_in.set(legal);
    else throw new Error("legal must have true or false for each of " + INFO.choices + " actions.");
    for (const { offset, choices } of INFO.branches) {
      if (!legal_in.subarray(offset, offset + choices).includes(1)) {
        throw new Error("legal allows no action.");
      }
    }
    if (INFO.needs_seat && !INFO.seats.includes(seat)) {
      throw new Error("Pass { seat }, one of " + INFO.seats.join(", ") + ".");
    }
    seat_in[0] = seat;
    memory_in.set(this.memory);
    for (let i = 0; i < noise_in.length; i++) noise_in[i] = noisy ? this.#normal() : 0;
    network();
  }

  #choose({ offset, choices, start }, greedy) {
    let chosen = -1;
    let left = greedy ? Infinity : this.#uniform();
    for (let i = offset; i < offset + choices && left >= 0; i++) {
      if (!legal_in[i]) continue;
      if (chosen < 0 || probs_out[i] > (greedy ? probs_out[chosen] : 0)) chosen = i;
      left -= probs_out[i];
    }
    return start + chosen - offset;
  }

  // A counter, mixed as in MurmurHash3. The exports in C# and C draw the same numbers.
  #uniform() {
    let z = (this.#state = (this.#state + 0x9e3779b9) >>> 0);
    z = Math.imul(z ^ (z >>> 16), 0x85ebca6b);
    z = Math.imul(z ^ (z >>> 13), 0xc2b2ae35);
    return (((z ^ (z >>> 16)) >>> 0) + 0.5) / 2 ** 32;
  }

  #normal() {
    const radius = Math.sqrt(-2 * Math.log(this.#uniform()));
    return radius * Math.cos(2 * Math.PI * this.#uniform());
  }
}

function network() {
$statements
}

// Copies blocks of a, or zeros where the index is -1.
function take(y, a, index, count, width) {
  for (let i = 0; i < count; i++) {
    const from = index[i] * width;
    for (let j = 0; j < width; j++) y[i * width + j] = from < 0 ? 0 : a[from + j];
  }
}

// A matrix product. Each weight is a whole number of units.
function dense(y, a, w, rows, inputs, outputs, unit) {
  y.fill(0);
  for (let r = 0; r < rows; r++) {
    for (let k = 0; k < inputs; k++) {
      const x = a[r * inputs + k] * unit, to = r * outputs, from = k * outputs;
      if (x !== 0) for (let j = 0; j < outputs; j++) y[to + j] += x * w[from + j];
    }
  }
}

// These two reduce the middle axis of a.
function sum(y, a, outer, count, inner) {
  y.fill(0);
  for (let r = 0, i = 0; r < outer; r++) {
    for (let k = 0; k < count; k++) {
      for (let j = r * inner; j < (r + 1) * inner; j++) y[j] += a[i++];
    }
  }
}

function largest(y, a, outer, count, inner) {
  y.fill(-Infinity);
  for (let r = 0, i = 0; r < outer; r++) {
    for (let k = 0; k < count; k++) {
      for (let j = r * inner; j < (r + 1) * inner; j++) y[j] = Math.max(y[j], a[i++]);
    }
  }
}

function decode(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes.buffer;
}

// Working space, which holds nothing between calls.
$arrays

// The weights, and the indices for take.
$constants
