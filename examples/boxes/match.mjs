// Plays an exported agent against a scripted bot: node match.mjs bot.mjs
import { pathToFileURL } from "node:url";
import Boxes from "./boxes.mjs";

const { Agent } = await import(pathToFileURL(process.argv[2]));
const agent = new Agent();
const game = new Boxes();

function trained(seat) {
  const legal = Array(game.actions).fill(false);
  for (const action of game.legal()) legal[action] = true;
  return agent.act(game.observe(seat), legal, { seat, greedy: true });
}

// Takes a box if it can, and gives none away unless it must.
function scripted() {
  const legal = game.legal();
  const taking = legal.filter((line) => game.isBeside(line, 3));
  const safe = legal.filter((line) => !game.isBeside(line, 2));
  const lines = [taking, safe, legal].find((each) => each.length);
  return lines[Math.floor(Math.random() * lines.length)];
}

const count = { 1: 0, 0: 0, [-1]: 0 };
for (let number = 0; number < 2000; number++) {
  const seat = number % 2;
  game.reset(Math.random);
  agent.reset();
  while (!game.result()) game.step(game.toMove() === seat ? trained(seat) : scripted());
  count[game.result()[seat]]++;
}
console.log(`The agent won ${count[1]}, drew ${count[0]} and lost ${count[-1]}.`);
