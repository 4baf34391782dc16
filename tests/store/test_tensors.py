import json

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

from sparring.core.errors import DamagedFileError, UsageError
from sparring.store import formats
from sparring.store.tensors import fingerprint, pack, read_meta, read_tensors, unpack, write_tensors

GRID = np.arange(12).reshape(3, 4)
DTYPES = [bool, "u1", "i2", "u4", "i8", "f2", "f4", "f8", "c8", "c16"]
DTYPES += [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.int4]


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "weights.safetensors"
    write_tensors(path, "snapshot", {"w": GRID.astype("f4")}, {"steps": 7})
    return path


@pytest.mark.parametrize("dtype", DTYPES)
def test_any_dtype_in_any_layout_reads_back_exactly(dtype):
    grid = GRID.astype(dtype)
    arrays = {
        "plain": grid,
        "transposed": grid.T,
        "strided": grid[::-1, ::2],
        "broadcast": np.broadcast_to(grid[0], (2, 4)),
        "scalar": np.asarray(grid[0, 1]),
        "empty": grid[:0],
    }
    found, _ = unpack(pack(arrays, {}))
    assert found.keys() == arrays.keys()
    for name, array in arrays.items():
        assert (found[name].dtype, found[name].shape) == (array.dtype, array.shape)
        assert found[name].tobytes() == array.tobytes()


def test_big_endian_values_survive():
    assert (unpack(pack({"w": GRID.astype(">i4")}, {}))[0]["w"] == GRID).all()


def test_meta_keeps_large_integers_infinities_and_numpy_scalars():
    meta = {"seed": 2**100, "best": -np.inf, "name": "é", "lr": np.float32(0.5)}
    assert unpack(pack({}, meta)) == ({}, meta)


def test_equal_contents_give_equal_bytes():
    assert len({pack({"a": GRID, "b": GRID.T}, {"x": 1, "y": 2}) for _ in range(20)}) == 1


def test_the_safetensors_library_reads_our_files(path):
    assert (safetensors.numpy.load_file(path)["w"] == GRID).all()


@pytest.mark.parametrize("value", [np.array(["text"]), np.array([None]), np.zeros(1, "i4,f4")])
def test_an_array_of_other_things_than_numbers_is_refused_by_name(value):
    with pytest.raises(UsageError, match="odd_one"):
        pack({"odd_one": value}, {})


def test_a_file_cut_at_any_length_is_damaged(path):
    data = path.read_bytes()
    for length in range(len(data)):
        path.write_bytes(data[:length])
        for read in (read_tensors, read_meta):
            with pytest.raises(DamagedFileError, match=path.name):
                read(path, "snapshot")


def test_a_flipped_bit_anywhere_is_noticed(path):
    data = path.read_bytes()
    version = data.index(b",", data.index(b"format_version")) - 1
    for position in range(len(data)):
        altered = bytearray(data)
        altered[position] ^= 1
        # A raised version cannot be told from a newer release, whose checksum may differ.
        is_newer = position == version and altered[position] > data[position]
        error, cause = (UsageError, "newer release") if is_newer else (DamagedFileError, None)
        with pytest.raises(error, match=cause):
            unpack(bytes(altered))


def test_a_changed_dtype_of_the_same_size_is_noticed(path):
    with pytest.raises(DamagedFileError, match="checksum"):
        unpack(path.read_bytes().replace(b'"F32"', b'"I32"'))


@pytest.mark.parametrize("read", [read_tensors, read_meta])
def test_missing_foreign_and_misplaced_files_are_named(path, read):
    with pytest.raises(DamagedFileError, match="snapshot file, not a checkpoint"):
        read(path, "checkpoint")
    for foreign in (safetensors.numpy.save({"w": GRID}), json.dumps({"w": [1] * 9}).encode()):
        path.write_bytes(foreign)
        with pytest.raises(DamagedFileError, match=path.name):
            read(path, "snapshot")
    path.unlink()
    with pytest.raises(DamagedFileError, match=f"{path.name} is missing"):
        read(path, "snapshot")


def test_a_newer_file_is_refused_but_not_called_damaged(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(formats.VERSIONS, "snapshot", 99)
        write_tensors(path, "snapshot", {}, {})
    with pytest.raises(UsageError, match="from a newer release") as caught:
        read_tensors(path, "snapshot")
    assert not isinstance(caught.value, DamagedFileError)


def test_the_fingerprint_follows_both_arrays_and_meta(path):
    prints = set()
    for value, steps in [(0, 0), (1, 0), (0, 1)]:
        arrays = {f"layer{index}": np.full(3, value * index) for index in range(20)}
        write_tensors(path, "snapshot", arrays, {"notes": "x" * 500, "steps": steps})
        prints.add(fingerprint(path))
    assert len(prints) == 3
