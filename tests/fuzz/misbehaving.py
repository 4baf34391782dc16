"""The counting game, with a fault in one answer: python -m tests.fuzz.misbehaving FAULT NUMBER."""

import json
import os
import random
import signal
import sys
import time

from tests.envs.programs.counting import Counting

out, err = sys.stdout.buffer, sys.stderr.buffer


def send(data, stream=out):
    stream.write(data)
    stream.flush()


def repeat(data, stream=out, pause=0):
    while True:
        send(data, stream)
        time.sleep(pause)


def leave_a_daemon():
    """It has left the process group, and holds the pipes until its input ends."""
    if not os.fork():
        os.setsid()
        sys.stdin.read()
        os._exit(0)
    time.sleep(0.05)
    os._exit(1)


# Each is given the right answer, without its newline.
HARMLESS = {
    "crlf": lambda line: send(line + b"\r\n"),
    "bom": lambda line: send(b"\xef\xbb\xbf" + line + b"\n"),
    "padding": lambda line: send(line.ljust(2**24 - 1) + b"\n"),
    "in pieces": lambda line: [send(bytes([byte])) for byte in line + b"\n"],
    "long stderr": lambda line: (send(b"x" * 2**23, err), send(line + b"\n")),
    "many stderr lines": lambda line: (send(b"x\n" * 10**5, err), send(line + b"\n")),
    "binary stderr": lambda line: (send(random.randbytes(9999), err), send(line + b"\n")),
}
FATAL = {
    "exit": lambda line: os._exit(0),
    "error": lambda line: (send(random.randbytes(9999), err), os._exit(255)),
    "signal": lambda line: os.kill(os.getpid(), signal.SIGKILL),
    "half a line": lambda line: (send(line[: len(line) // 2]), os._exit(0)),
    "no newline": lambda line: (send(line), os._exit(0)),
    "closed stdout": lambda line: (os.close(1), time.sleep(600)),
    "closed stdin": lambda line: (os.close(0), send(line + b"\n")),
    "daemon": lambda line: leave_a_daemon(),
    "blank line": lambda line: send(b"\n" + line + b"\n"),
    "twice": lambda line: send(2 * (line + b"\n")),
    "utf-16": lambda line: send((line.decode() + "\n").encode("utf-16")),
    "binary": lambda line: repeat(random.randbytes(9999)),
    "a byte too long": lambda line: send(line.ljust(2**24) + b"\n"),
    "endless line": lambda line: repeat(b"[" * 2**16),
    "endless lines": lambda line: repeat(line + b"\n"),
}
SILENT = {
    "silence": lambda line: time.sleep(600),
    "no flush": lambda line: out.write(line + b"\n"),
    "stopped": lambda line: os.kill(os.getpid(), signal.SIGSTOP),
    "drip": lambda line: repeat(b" ", pause=0.01),
    "endless stderr": lambda line: repeat(b"\xff\x1b" * 2**12, err),
}
FAULTS = HARMLESS | FATAL | SILENT

if __name__ == "__main__":
    games, fault, number = Counting(), FAULTS[sys.argv[1]], int(sys.argv[2])
    random.seed(number)
    for count, request in enumerate(sys.stdin):
        answer = json.dumps(games.reply(json.loads(request))).encode()
        fault(answer) if count == number else send(answer + b"\n")
