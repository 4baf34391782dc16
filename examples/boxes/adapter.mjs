// Lets Sparring play a JavaScript game. Copy this file as it is, and name your game after it:
//   sparring train "exec:node adapter.mjs game.mjs"
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

console.log = console.info = console.debug = console.error; // stdout is only for answers
Error.stackTraceLimit = 4; // Sparring quotes a crash, and Node's own calls would bury yours
const Game = process.argv[2] && (await import(pathToFileURL(process.argv[2]))).default;
if (typeof Game !== "function") {
  console.error("After adapter.mjs, name a file that has: export default class YourGame { ... }");
  process.exit(1);
}
const games = [];
let options;

// Like Math.random, but the same seed gives the same numbers.
function seeded(seed) {
  return () => {
    let x = (seed = (seed + 0x9e3779b9) | 0);
    x = Math.imul(x ^ (x >>> 16), 0x85ebca6b);
    x = Math.imul(x ^ (x >>> 13), 0xc2b2ae35);
    return ((x ^ (x >>> 16)) >>> 0) / 2 ** 32;
  };
}

function greet(kwargs) {
  options = { ...Game.defaults, ...kwargs };
  const game = new Game(options);
  return {
    protocol: 1,
    seats: game.seats,
    actions: game.actions,
    perfect_information: game.perfectInformation,
    methods: [game.describe && "describe", game.describeAction && "describe_action"].filter(Boolean),
    kwargs: Object.keys(Game.defaults ?? {}),
  };
}

const listed = (numbers) => (ArrayBuffer.isView(numbers) ? [...numbers] : numbers);

function answer([method, number, first, second]) {
  const game = (games[number] ??= new Game(options));
  if (method === "observe") return listed(game.observe(first));
  if (method === "describe") return game.describe(first);
  if (method === "describe_action") return game.describeAction(first, second);
  if (method === "reset") game.reset(seeded(first));
  else game.step(first);
  const result = game.result();
  if (result != null) return { result: listed(result) };
  const seat = game.toMove();
  return { to_move: seat, legal: listed(game.legal()), observe: listed(game.observe(seat)) };
}

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, calls, kwargs } = JSON.parse(line);
  const reply = calls ? { id, answers: calls.map(answer) } : greet(kwargs);
  process.stdout.write(JSON.stringify(reply) + "\n");
});
