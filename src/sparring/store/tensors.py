"""Named arrays and a JSON description of them, as a checksummed safetensors file.

Our part of the header is one metadata entry, the envelope. Several entries would come out in a
random order, and equal contents should give equal files.
"""

import io
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import ml_dtypes  # noqa: F401  (teaches NumPy the names of bfloat16 and the 8-bit floats)
import numpy as np
import safetensors
import safetensors.numpy

from sparring.core.errors import UsageError
from sparring.store.atomic import StrPath, write_atomic
from sparring.store.damage import damaged, reading
from sparring.store.documents import plain
from sparring.store.formats import VERSIONS, check_version

Arrays = dict[str, np.ndarray]
Meta = dict[str, Any]

MAX_HEADER_BYTES = 100_000_000  # safetensors' own limit

# What every release of safetensors can hold. Other dtypes go in as bytes, on one more axis.
_NATIVE = {
    "BOOL": "bool",
    "BF16": "bfloat16",
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}


def write_tensors(path: StrPath, kind: str, arrays: Mapping[str, Any], meta: Meta) -> None:
    write_atomic(path, pack(arrays, meta, kind))


def read_tensors(path: StrPath, kind: str) -> tuple[Arrays, Meta]:
    with reading(path), Path(path).open("rb") as file:
        return _read(file, kind, path)


def read_meta(path: StrPath, kind: str) -> Meta:
    """The description alone. The header and the file's length are checked, the arrays are not."""
    with reading(path), Path(path).open("rb") as file:
        return _read_envelope(file, kind, path)["meta"]


def read_version(path: StrPath, kind: str) -> int:
    with reading(path), Path(path).open("rb") as file:
        return _read_envelope(file, kind, path)["format_version"]


def fingerprint(path: StrPath) -> bytes:
    """A cheap way to tell whether a file was rewritten: its start, which holds the checksum."""
    with reading(path), Path(path).open("rb", buffering=0) as file:
        return file.read(128)


def pack(arrays: Mapping[str, Any], meta: Meta, kind: str = "snapshot") -> bytes:
    """The bytes of a tensor file."""
    stored = {name: storable(name, array) for name, array in arrays.items()}
    as_bytes = {
        name: array.dtype.name
        for name, array in sorted(stored.items())
        if array.dtype.name not in _NATIVE.values()
    }
    content = {
        "format_version": VERSIONS[kind],
        "kind": kind,
        "data_checksum": _data_checksum(stored),
        "as_bytes": as_bytes,
        "meta": plain(meta),
    }
    for name in as_bytes:
        array = stored[name]
        stored[name] = _bytes_of(array).reshape(*array.shape, array.itemsize)
    envelope = json.dumps({"checksum": _content_checksum(content), **content})
    return safetensors.numpy.save(stored, {"sparring": envelope})


def unpack(
    data: bytes, kind: str = "snapshot", where: object = "The packed data"
) -> tuple[Arrays, Meta]:
    """What `pack` was given, with the arrays in order of name."""
    with reading(where):
        return _read(io.BytesIO(data), kind, where)


def storable(name: str, value: Any) -> np.ndarray:
    """`value` laid out as safetensors assumes without checking: in C order and native bytes."""
    if not isinstance(name, str) or name == "__metadata__":
        raise UsageError(f"{name!r} cannot be the name of a stored array.")
    array = np.asarray(value, order="C")
    if array.dtype.kind in "OSUT" or array.dtype.type is np.void:
        raise UsageError(f"{name} cannot be stored: it holds {array.dtype}, not numbers.")
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _read(file: BinaryIO, kind: str, where: object) -> tuple[Arrays, Meta]:
    envelope = _read_envelope(file, kind, where)  # first, so that no foreign file is read whole
    file.seek(0)
    arrays = {}
    for name, tensor in sorted(safetensors.deserialize(file.read())):
        dtype, shape = _NATIVE[tensor["dtype"]], tensor["shape"]
        if name in envelope["as_bytes"]:
            dtype, shape = envelope["as_bytes"][name], shape[:-1]
        arrays[name] = np.frombuffer(tensor["data"], dtype).reshape(shape)
    if _data_checksum(arrays) != envelope["data_checksum"]:
        raise damaged(where, "its arrays do not match their checksum")
    return arrays, envelope["meta"]


def _read_envelope(file: BinaryIO, kind: str, where: object) -> dict[str, Any]:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    header_size = int.from_bytes(file.read(8), "little")
    if header_size > min(size - 8, MAX_HEADER_BYTES):
        raise damaged(where, "it is cut short, or not Sparring's")
    header = json.loads(file.read(header_size))
    envelope = json.loads(header.pop("__metadata__")["sparring"])
    if envelope["kind"] != kind:
        raise damaged(where, f"it is a {envelope['kind']} file, not a {kind} file")
    # Before the checksum, which a newer release may compute in another way.
    check_version(kind, envelope["format_version"], where)
    if envelope.pop("checksum") != _content_checksum(envelope):
        raise damaged(where, "its header does not match its checksum")
    if not isinstance(envelope["meta"], dict):
        raise damaged(where, "it has no description")
    data_size = max((tensor["data_offsets"][1] for tensor in header.values()), default=0)
    if size != (expected := 8 + header_size + data_size):
        raise damaged(where, f"it has {size} bytes, and was written with {expected}")
    return envelope


def _content_checksum(content: Meta) -> int:
    return zlib.crc32(json.dumps(content).encode())


def _data_checksum(arrays: Arrays) -> int:
    checksum = 0
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(json.dumps([name, array.dtype.name, array.shape]).encode(), checksum)
        checksum = zlib.crc32(_bytes_of(array).data, checksum)
    return checksum


def _bytes_of(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1).view(np.uint8)
