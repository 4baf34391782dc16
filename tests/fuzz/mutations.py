"""Seeded ways to spoil a text, a document or a file."""

import json
import os

import numpy as np
import safetensors.numpy

from sparring.store.tensors import pack, read_tensors

DEEP = "[" * 50_000
PATHS = ["~nobody-at-all/x.py:y", "x" * 300 + ".py:y", "a\0.py:y", "\ud800"]
WORDS = [
    *PATHS,
    *("", " ", "0", "1", "2", "-1", "0.5", "1e-320", "1e308", "1e999", "nan", "0,5", "1:30"),
    *("65536", "10000000", "2147483648", "9" * 19, "9" * 90, "9" * 5000, "0x10", "1_0", "2G"),
    *("null", "true", "none", "auto", "x", "a.b", "a:b", "x.py:y", "@", "~", "~nobody-at-all/x"),
    *("x" * 5000, "a\0b"),
    *("\udcff", "\xb2", "\u0663", "\uff11", "\u202e", "\U0001f3b2", "\x1b[2J", "\n", "'", '"\\0"'),
    *("[]", "{}", "[0]", "[[]]", "[null]", "[1, 1]", "[[0], [0]]", "{a: 1}", "{low: 1}", "*a"),
    *("{low: 0, high: 1e308}", "&a [*a]", "!!binary x", "[10000000, 10000000]", "[" * 40),
]
VALUES = [None, True, 0, -1, 7, 0.5, 10**9, 10**30, 10**400, 1e308, "", "x", "\ud800", [], {}]
VALUES += [[None], [[1]], [10**9], {"x": None}, float("nan"), float("inf")]


def bytes_spoilt(rng, data):
    at = rng.randrange(len(data))
    word = rng.choice(WORDS).encode(errors="surrogatepass")
    flipped = bytes([data[at] ^ 1 << rng.randrange(8)])
    middle = rng.choice([b"", flipped, flipped, word, data[rng.randrange(len(data)) :][:40]])
    return data[:at] + middle + data[at + 1 :]


def tree_spoilt(rng, tree, values=VALUES):
    """With one entry, at any depth, replaced or removed."""
    if not isinstance(tree, dict | list) or not tree or rng.random() < 0.08:
        return rng.choice(values)
    tree = tree.copy()
    key = rng.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
    if rng.random() < 0.15:
        del tree[key]
    else:
        tree[key] = tree_spoilt(rng, tree[key], values)
    return tree


def cut_short(rng, path):
    os.truncate(path, rng.randrange(path.stat().st_size))


def emptied(rng, path):
    path.write_bytes(b"")


def removed(rng, path):
    path.unlink()


def altered(rng, path):
    path.write_bytes(bytes_spoilt(rng, path.read_bytes()))


def made_a_folder(rng, path):
    path.unlink()
    path.mkdir()


def made_huge(rng, path):
    """Sparse, so that it takes no room. Its start may claim that all of it is a header."""
    if rng.random() < 0.5:
        path.write_bytes((2**33 - 8).to_bytes(8, "little"))
    os.truncate(path, 2**33)


def made_foreign(rng, path):
    deep = len(DEEP).to_bytes(8, "little") + DEEP.encode()
    tensors = safetensors.numpy.save({"w": np.zeros(2)})
    path.write_bytes(rng.choice([tensors, deep, f"{DEEP}\n".encode(), b"[]\n", b"{}\n", b"7\n"]))


def reshaped(rng, path):
    """Well formed, and with the right checksums, but not what the reader expects."""
    if path.suffix == ".safetensors":
        kind = {"index": "league", "round": "checkpoint"}.get(
            path.stem[:5], path.stem.split("-")[0]
        )
        arrays, meta = read_tensors(path, kind)
        if rng.random() < 0.7:
            meta = tree_spoilt(rng, meta)
        else:
            name = rng.choice(list(arrays))
            old = arrays.pop(name)
            others = [old[None], np.zeros(()), np.zeros((0, 2**20, 2**20)), old.astype("complex64")]
            arrays[rng.choice([name, name, name, "other"])] = rng.choice(others)
        path.write_bytes(pack(arrays, meta, kind))
    elif path.suffix == ".json":
        path.write_text(json.dumps(tree_spoilt(rng, json.loads(path.read_text()))))
    elif path.suffix == ".jsonl":
        lines = [json.loads(line) for line in path.read_text().splitlines()]
        at = rng.randrange(len(lines))
        lines[at] = tree_spoilt(rng, lines[at])
        path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    else:
        altered(rng, path)


DAMAGES = [cut_short, emptied, removed, altered, made_a_folder, made_huge, made_foreign, reshaped]
