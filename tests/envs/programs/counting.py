"""A game as a program, and its faults: python counting.py [FAULT [FILE]].

Two seats add 1 or 2 in turn, and whoever reaches `goal` wins. The fault comes in the third step,
or with a FILE, in the first step of several games at once after that file appears.
"""

import json
import os
import random
import subprocess
import sys
import time


class Counting:
    def __init__(self, fault=""):
        self.fault, self.games, self.goal = fault, {}, 7

    def reply(self, request):
        if "calls" in request:
            return {"id": request["id"], "answers": [self.answer(*c) for c in request["calls"]]}
        self.goal = request["kwargs"].get("goal", 7)
        return {
            "protocol": 2 if self.fault == "version" else 1,
            "seats": 2,
            "actions": ["one", "two"],
            "methods": ["describe", "describe_action"],
            "kwargs": ["goal"],
        }

    def answer(self, method, number, first, second=None):
        number *= self.fault != "shared"
        if method == "reset":
            start = random.Random(None if self.fault == "unseeded" else first).randrange(4)
            self.games[number] = [start, 0]
        game = self.games[number]
        if method == "step":
            game[:] = game[0] + 1 + first, 1 - game[1]
        count, seat = game
        if method == "observe":
            return self.seen(count, first)
        if method == "describe":
            return f"The count is {count}."
        if method == "describe_action":
            return None if second != seat else f"add {first + 1}"
        if count >= self.goal:
            return {"result": [1, -1] if seat else [-1, 1]}
        return {"to_move": seat, "legal": [0, 1], "observe": self.seen(count, seat)}

    def seen(self, count, seat):
        return {"count": [count] * (50_000 if self.fault == "wide" else 1), "seat": [seat]}


def commit(fault, reply):
    position = reply["answers"][0]
    if fault in ("crash", "hang", "orphan"):
        print("oh \x1b[2J no", file=sys.stderr, flush=True)
    if fault in ("crash", "orphan"):
        os._exit(3)
    elif fault == "hang":
        time.sleep(600)
    elif fault == "debug":
        print("turn \x1b[2J 3")
    elif fault == "log":
        print("turn 3", file=sys.stderr, flush=True)
    elif fault == "twice":
        print(json.dumps(reply | {"id": 1}))
    elif fault == "flood":
        while True:
            sys.stdout.write("x" * 2**16)
    elif fault == "field":
        del position["legal"]
    elif fault == "null":
        position["observe"]["count"] = [None]


if __name__ == "__main__":
    fault, file = [*sys.argv[1:], "", ""][:2]
    games, steps = Counting(fault), 0
    if fault in ("child", "orphan"):
        child = subprocess.Popen(["sleep", "600"])
        print("pids", os.getpid(), child.pid, file=sys.stderr, flush=True)
    for line in sys.stdin:
        reply, steps = games.reply(json.loads(line)), steps + ('"step"' in line)
        if line.count('"step"') > 1 and os.access(file, os.F_OK) if file else steps == 3:
            commit(fault, reply)
        print(json.dumps(reply), flush=True)
    time.sleep(600 * (fault == "child"))
