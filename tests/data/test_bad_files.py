import json
import zlib

import h5py
import numpy as np
import pytest

from sparring.core.errors import UsageError
from sparring.data import (
    Batch,
    PrioritizedReplayBuffer,
    ReplayBuffer,
    checks,
    read_batch,
    read_mlagents,
    write_mlagents,
)
from tests.data.rows import assert_same
from tests.fuzz.caps import capped, needs_caps

ROWS = {"done": np.float32([0, 0, 1]), "obs:0": np.arange(6, dtype=np.float32).reshape(3, 2)}


def write_buffer(path):
    buffer = PrioritizedReplayBuffer(5, seed=0)
    buffer.add(ROWS)
    buffer.save(path)


# How each kind of file is written, and how its rows are read.
KINDS = {
    "batch": (Batch(ROWS).save, Batch.load),
    "buffer": (write_buffer, lambda path: PrioritizedReplayBuffer.load(path).all()),
    "mlagents": (lambda path: write_mlagents(path, ROWS), read_mlagents),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "rows.h5"


@pytest.fixture(params=KINDS)
def read(request, path):
    write, read = KINDS[request.param]
    write(path)
    return read


def assert_refused(read, path, cause):
    with pytest.raises(UsageError, match=cause) as refusal:
        read(path)
    assert str(path) in str(refusal.value)


def test_a_truncated_file_is_called_cut_short(read, path):
    whole = path.read_bytes()
    for size in (0, 3, 8, 40, 100, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:size])
        assert_refused(read, path, "cut short")


def test_what_is_no_hdf5_file_is_refused(path):
    assert_refused(read_batch, path, "missing")
    assert_refused(read_batch, path.parent, "folder")
    path.write_text("obs,reward\n1,2\n")
    assert_refused(read_batch, path, "not an HDF5 file")


@pytest.mark.parametrize("read", [read_batch, read_mlagents, Batch.load, ReplayBuffer.load])
@pytest.mark.parametrize(
    "contents", [{}, {"weights": [1.0]}, {"layer/bias": [1.0]}, {"done": ["text"]}, {"done": 1.0}]
)
def test_another_programs_file_is_called_that(path, read, contents):
    with h5py.File(path, "w") as file:
        file.update(contents)
    assert_refused(read, path, "another program")


def external_link(file, other):
    file["done"] = h5py.ExternalLink(str(other), "done")


def soft_link(file, other):
    file["done"] = h5py.SoftLink("/obs:0")


def external_storage(file, other):
    file.create_dataset("done", (3,), "f", external=[(str(other), 0, 12)])


def virtual_dataset(file, other):
    layout = h5py.VirtualLayout((3,), "f")
    layout[:] = h5py.VirtualSource(str(other), "done", (3,))
    file.create_virtual_dataset("done", layout)


def larger_than_memory(file, other):
    file.create_dataset("done", (10**14,), "f", chunks=(1000,), compression="gzip")


def endless_empty_rows(file, other):
    file.create_dataset("done", (10**15, 0), "f")


def chunk_that_inflates_past_its_size(file, other):
    dataset = file.create_dataset("done", (3,), "f", compression="gzip")
    dataset.id.write_direct_chunk((0,), zlib.compress(bytes(10**6)))


def unwritten_chunks(file, other):
    file.create_dataset("done", (3,), "f", chunks=(1,))[0] = 1


def unwritten_rows(file, other):
    file.create_dataset("done", (3,), "f")


def other_filter(file, other):
    file.create_dataset("done", data=ROWS["done"], compression="lzf")


def fewer_rows(file, other):
    file["done"] = ROWS["done"][:2]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (external_link, "links to another file"),
        (soft_link, "soft link"),
        (external_storage, "stored in another file"),
        (virtual_dataset, "virtual dataset"),
        (larger_than_memory, "400,000.0 GB of memory"),
        (endless_empty_rows, "GB of memory"),
        (chunk_that_inflates_past_its_size, "does not unpack"),
        (unwritten_chunks, "never written"),
        (unwritten_rows, "never written"),
        (other_filter, "other than gzip"),
        (fewer_rows, "different numbers of rows"),
    ],
)
def test_a_faulty_field_is_refused_with_the_cause(read, path, fault, cause):
    other = path.with_name("other.h5")
    write_mlagents(other, ROWS)
    with h5py.File(path, "r+") as file:
        del file["done"]
        fault(file, other)
    assert_refused(read, path, cause)


@pytest.mark.parametrize("rows", [10**6, 1])
def test_a_small_file_that_unpacks_past_the_free_memory_is_refused(path, rows, monkeypatch):
    with h5py.File(path, "w") as file:
        options = {"chunks": (10**6,), "maxshape": (None,), "compression": "gzip"}
        file.create_dataset("done", data=np.zeros(rows, np.float32), **options)
    assert path.stat().st_size < 10**5 and len(read_mlagents(path)) == rows
    monkeypatch.setattr(checks, "available_memory", lambda: 10**6)
    assert_refused(read_mlagents, path, "of memory")


def test_a_file_from_a_newer_release_says_to_upgrade(path):
    write_buffer(path)
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 99
    assert_refused(read_batch, path, "Upgrade")


@pytest.mark.parametrize(
    "key",
    "fields sampling capacity standardise added sampled generator alpha highest_priority".split(),  # noqa: SIM905
)
def test_a_header_entry_that_makes_no_sense_is_refused(path, key):
    write_buffer(path)
    with h5py.File(path) as file:
        header = json.loads(file["#header"][()].tobytes())
    for value in (None, -1, "x", [], {"done": "O"}, float("nan"), 10**400):
        with h5py.File(path, "r+") as file:
            del file["#header"]
            file["#header"] = np.frombuffer(json.dumps(header | {key: value}).encode(), np.uint8)
        assert_refused(PrioritizedReplayBuffer.load, path, "cannot")


@needs_caps
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("trials", [150, pytest.param(2000, marks=pytest.mark.slow)])
def test_random_damage_gives_a_clear_error_or_changes_nothing(path, kind, trials):
    write, read = KINDS[kind]
    write(path)
    whole, rng, refused = np.fromfile(path, np.uint8), np.random.default_rng(0), 0
    for _ in range(trials):
        damaged = whole.copy()
        # Much of a small file is unused zeros, so aim near the other bytes.
        start = rng.choice(np.flatnonzero(whole)) + rng.integers(4)
        part = damaged[start : start + rng.choice([1, 1, 4, 30])]
        part[:] = rng.choice([0, 255, rng.integers(256)], len(part))
        damaged.tofile(path)
        try:
            with capped():
                rows = read(path)
        except UsageError as error:
            assert str(path) in str(error)
            refused += 1
        else:
            if kind != "mlagents":  # whose format has no checksums
                assert_same(rows, ROWS)
    assert refused > trials / 3
