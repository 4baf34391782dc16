// The server holds the game. This shows its state, and asks for one step at a time.

import { Board } from "./board.js";
import { button, byId, element, percent, refill } from "./dom.js";
import { chessPiece } from "./pieces.js";

const PAUSE_MS = { reply: 300, watchedBoard: 600, watched: 40, retry: 1000, levels: 2000 };
const TIMEOUT_MS = 15000;
const [NO_RESPONSE, STALE, ILLEGAL] = [0, 409, 422];
const NO_SERVER = "The server does not answer. Trying again. If it was stopped, run sparring play again.";
const NOT_RECEIVED = "The connection is back, but that did not arrive. Try it again.";
const PROMOTION_ORDER = "qrbn";
const LONGEST_NAME = 26; // characters that fit in the list of agents on a phone

let state = null;
let selectedMove = null; // the number of the move whose probabilities show; null for the latest
let promotions = []; // the moves to choose among after a click that promotes a pawn
let isPaused = false;
let timer = null;
let pending = null; // the request under way

const board = new Board(byId("board"), (moves, reason) => {
  const rank = (move) => PROMOTION_ORDER.indexOf(move.name.at(-1));
  promotions = moves.length > 1 ? moves.toSorted((a, b) => rank(a) - rank(b)) : [];
  showHeadline(reason);
  if (moves.length === 1) play(moves[0].action);
  else showLegal();
  if (promotions.length) byId("legal").firstChild.focus();
});

async function request(path, body) {
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  try {
    const response = await fetch(path, { ...post, signal: AbortSignal.timeout(TIMEOUT_MS) });
    return [response.status, await response.json()];
  } catch {
    return [NO_RESPONSE, { error: NO_SERVER }];
  }
}

// A POST is sent only once. After a failure, the state tells whether it arrived.
async function requestAndSync(path, body) {
  let [status, answer] = await request(path, body && { turn: state.turn, ...body });
  showProblem(answer.error);
  if (status === STALE || status === ILLEGAL) [status, answer] = await request("state");
  while (status === NO_RESPONSE) {
    await new Promise((wake) => setTimeout(wake, PAUSE_MS.retry));
    [status, answer] = await request("state");
    const wasMissed = body && body.action !== null && answer.turn === state.turn;
    showProblem(answer.error ?? (wasMissed && answer.level === state.level ? NOT_RECEIVED : ""));
  }
  if (!answer.error) receive(answer);
}

function send(path, body) {
  clearTimeout(timer);
  pending = requestAndSync(path, body).finally(() => (pending = null));
  return pending;
}

async function sendWhenIdle(path, body) {
  while (pending) await pending;
  if (state) await send(path, body);
}

// Levels can be made while the server runs.
async function watchLevels() {
  const [, levels] = state && !document.hidden ? await request("levels") : [];
  if (Array.isArray(levels)) showLevels(levels);
  setTimeout(watchLevels, PAUSE_MS.levels);
}

function play(action) {
  if (!pending) send("move", { action });
}

function receive(next) {
  const isNewSeat = state?.seat !== next.seat;
  [state, selectedMove, promotions] = [next, null, []];
  if (isNewSeat) showSeats();
  showLevels(state.levels);
  if (!byId("level").dataset.choosing) byId("level").value = state.level;
  byId("game").textContent = `${state.game} · ${state.level}`;
  document.title = `${state.game} · Sparring`;
  show();
  scheduleAgentMove();
}

function scheduleAgentMove() {
  clearTimeout(timer);
  if (state.result || state.legal.length || isPaused) return;
  const pace = state.seat !== null ? "reply" : state.board ? "watchedBoard" : "watched";
  timer = setTimeout(() => play(null), PAUSE_MS[pace]);
}

function show() {
  document.body.dataset.layout = state.board?.layout ?? "";
  document.body.dataset.phase = state.result ? "over" : state.legal.length ? "yours" : "theirs";
  showText();
  byId("image").hidden = !state.image;
  if (state.image) byId("image").src = `data:image/png;base64,${state.image}`;
  const move = state.moves.findLast((each) => (selectedMove ? each.number === selectedMove : each.options.length));
  // On any later position, the probabilities would seem to belong to other moves.
  const isOverlaid = byId("overlay").checked && move && move === state.moves.at(-1);
  board.show(state, isOverlaid ? state.board?.shares : {});
  showHeadline();
  showOutlook();
  showLegal();
  showOptions(move);
  showMoves(move);
}

function showText() {
  // Out of turn there is no observation, and the last one stays so that the page does not jump.
  if (state.text === "" && state.moves.length && !state.result) return;
  byId("text").hidden = !state.text;
  byId("text").textContent = state.text;
  byId("text").classList.toggle("prose", !state.text?.trim().includes("\n"));
}

function showProblem(text) {
  byId("problem").textContent = text ?? "";
  byId("problem").hidden = !text;
}

function showSeats() {
  const seats = state.seats.map((seat) => {
    const colour = state.board?.colours[seat];
    return new Option(colour ? `${seat}: ${colour}` : `Seat ${seat}`, seat);
  });
  byId("seat").replaceChildren(...seats, new Option("Only watch", ""));
  byId("seat").value = state.seat ?? "";
}

function showLevels(levels) {
  const list = byId("level");
  if (JSON.stringify(levels) === JSON.stringify([...list.options].map((each) => each.value))) return;
  // The end of a path tells runs apart, and the header has all of it.
  const short = (name) => (name.length > LONGEST_NAME ? `…${name.slice(1 - LONGEST_NAME)}` : name);
  list.replaceChildren(...levels.map((level) => new Option(short(level), level)));
  list.value = state.level;
}

// `rejection` takes the place of the detail, so that the board does not move under the pointer.
function showHeadline(rejection = "") {
  const isWatching = state.seat === null;
  const waiting = !isWatching ? "The agent's move" : isPaused ? "Paused" : "Watching";
  const check = (state.board?.check ?? null) === null ? "" : ". Check!";
  byId("status").textContent = state.result?.verdict ?? (state.legal.length ? "Your move" : waiting) + check;
  byId("detail").textContent = rejection || (state.result?.detail ?? (isWatching ? "" : statusDetail()));
  byId("detail").classList.toggle("rejection", Boolean(rejection));
  byId("warning").textContent = state.warning ?? "";
  byId("notes").textContent = state.notes.join(" ");
  byId("piece").hidden = isWatching || !state.board;
  byId("piece").dataset.seat = state.seat;
  byId("hint").hidden = !state.givesHints || !!state.result;
  byId("hint").ariaDisabled = String(!state.legal.length);
  byId("pause").hidden = !isWatching || !!state.result;
  byId("pause").textContent = isPaused ? "Resume" : "Pause";
}

function showOutlook() {
  const { text, share = null } = state.outlook ?? {};
  byId("outlook").hidden = !text;
  byId("outlook-text").textContent = text ?? "";
  byId("lead").hidden = share === null;
  byId("lead").dataset.seat = state.board ? state.seat : "";
  byId("lead").firstChild.style.width = `${100 * share}%`;
}

function statusDetail() {
  const { seat, legal } = state;
  const { layout, cells, colours } = state.board ?? {};
  if (promotions.length) return "Choose the piece that your pawn becomes.";
  if (state.hint) return `Hint: ${state.hint.name.replace(/\.$/, "")}.`;
  if (legal.length && legal.every((move) => /^pass(\(\d\))?$/.test(move.name))) return "You have no move, so you must pass.";
  const count = (mark) => cells.split(mark).length - 1;
  return [
    layout ? `You play ${colours[seat]}.` : `You have seat ${seat}.`,
    layout === "hex" ? `Join the two ${colours[seat]} sides.` : "",
    layout === "discs" ? `Black has ${count("0")}, white ${count("1")}.` : "",
    ...latestEvents(),
  ].join(" ");
}

// What the agent and chance have done since the person's last move.
function latestEvents() {
  const since = state.moves.slice(state.moves.findLastIndex((move) => move.seat === state.seat) + 1);
  const describe = ({ seat, name }) => {
    if (seat === null) return `Chance: ${name}.`;
    if (state.board?.layout === "discs" && name === "pass") return "The agent had no move, and passed.";
    const who = state.seats.length > 2 ? `Seat ${seat}` : "The agent";
    return state.hasOwnWords ? `${who}: ${name.replace(/\.$/, "")}.` : `${who} played ${name}.`;
  };
  return since.slice(-3).map(describe);
}

function showLegal() {
  const list = byId("legal");
  const moves = [...promotions, ...state.legal.filter((move) => !move.cells.length)];
  // Without a board, the buttons stay through the agent's turn, and so does the keyboard.
  if (!moves.length && !state.board && !state.result && state.seat !== null) {
    for (const each of list.children) each.ariaDisabled = "true";
    return;
  }
  const entry = (move) => {
    const { glyph, kind } = chessPiece(move.name.at(-1) ?? "");
    const press = () => state.legal.includes(move) && play(move.action);
    const item = button("", press, promotions.includes(move) ? `${glyph} ${kind}` : move.name);
    item.classList.toggle("hinted", move.name === state.hint?.name);
    return Object.assign(item, { value: move.name });
  };
  if (!refill(list, moves.map(entry))) focusGame();
}

// Where there is no board, Enter does nothing there, and Tab reaches the first move.
function focusGame() {
  const cell = state.board && byId("board").querySelector("[tabindex='0']");
  (cell || byId("legal")).focus({ preventScroll: true });
}

function showOptions(move) {
  const bar = (option) => {
    const fill = element("span", "fill");
    fill.style.width = `${100 * option.probability}%`;
    const parts = [element("span", "name", option.name), element("span", "bar", fill)];
    return element("li", option.chosen ? "chosen" : "", ...parts, percent(option.probability));
  };
  byId("options").replaceChildren(...(move?.options ?? []).map(bar));
  byId("options-title").textContent = state.playStyle === "search" ? "The agent's search" : "The agent's probabilities";
  byId("about").textContent = aboutOptions(move);
  byId("overlay-label").hidden = !state.board || state.playStyle === "bot";
}

function aboutOptions(move) {
  if (state.playStyle === "bot") return "A scripted bot has none.";
  if (state.hidesProbabilities) return "They could give away what it knows, so they appear when the game ends.";
  if (!move) return "They appear once it has chosen from a list of moves.";
  if (state.playStyle === "search") return `At move ${move.number}. Each move's share of its simulations.`;
  return `At move ${move.number}. ${state.playStyle === "greedy" ? "It plays the likeliest." : "It samples from these."}`;
}

function showMoves(shown) {
  const entry = (move) => {
    const chip = element("span", "chip");
    chip.dataset.seat = move.seat;
    const who = move.seat === null ? "Chance" : move.seat === state.seat ? "You" : `Seat ${move.seat}`;
    const parts = [state.board ? chip : element("span", "who", state.isSolo && move.seat !== null ? `${move.number}.` : `${who}:`), move.name];
    const select = () => {
      selectedMove = move.number;
      show();
    };
    const item = move.options.length ? button("move", select, ...parts) : element("span", "move", ...parts);
    item.value = move.number;
    item.title = `Move ${move.number}: ${who}`;
    if (move === shown) item.ariaCurrent = "true";
    return element("li", "", item);
  };
  const list = byId("moves");
  refill(list, state.moves.map(entry));
  if (!selectedMove) list.scrollTop = list.scrollHeight;
}

byId("setup").addEventListener("submit", async (event) => {
  event.preventDefault();
  const [seat, level] = [byId("seat").value, byId("level").value];
  isPaused = false;
  await sendWhenIdle("new", { seat: seat === "" ? null : Number(seat), level });
  if (state && document.activeElement === byId("new")) focusGame();
});
byId("level").addEventListener("change", async ({ target }) => {
  const level = (target.dataset.choosing = target.value);
  await sendWhenIdle("switch", { level });
  if (target.dataset.choosing !== level) return;
  delete target.dataset.choosing;
  target.value = state.level;
});
byId("hint").addEventListener("click", () => state.legal.length && !pending && send("hint", {}));
byId("pause").addEventListener("click", () => {
  isPaused = !isPaused;
  showHeadline();
  scheduleAgentMove();
});
byId("overlay").addEventListener("change", show);
send("state").then(watchLevels);
