"""`buffer_callback` for JAX 0.10, whose compilation cache refuses programs with host callbacks.

It accepts foreign functions, so this module is one, written with ctypes. The structures are the
leading fields of those in jaxlib's xla/ffi/api/c_api.h. Delete it with support for JAX 0.10.
"""

import ctypes
import functools
import traceback
from collections.abc import Callable, Sequence
from ctypes import CFUNCTYPE, POINTER, c_char, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any
from weakref import WeakValueDictionary

import jax
import numpy as np

_TARGET = "sparring_callback"
_API_VERSION = (0, 3)
_METADATA_QUERY, _INTERNAL_ERROR = 1, 13


def _struct(**fields: Any) -> Any:
    return type("Struct", (ctypes.Structure,), {"_fields_": list(fields.items())})


_HEAD = {"struct_size": c_size_t, "extension_start": c_void_p}
_Version = _struct(**_HEAD, major=c_int, minor=c_int)
_Metadata = _struct(struct_size=c_size_t, version=_Version)
_Extension = _struct(struct_size=c_size_t, type=c_int, next=c_void_p, metadata=POINTER(_Metadata))
_Error = _struct(**_HEAD, message=c_char_p, code=c_int)
_Api = _struct(
    **_HEAD, version=_Version, internal=c_void_p, create_error=CFUNCTYPE(c_void_p, POINTER(_Error))
)
_Buffer = _struct(**_HEAD, dtype=c_int, data=c_size_t)
_Buffers = _struct(**_HEAD, size=c_int64, types=c_void_p, each=POINTER(POINTER(_Buffer)))
_Text = _struct(start=c_void_p, size=c_size_t)
_Texts = _struct(
    **_HEAD, size=c_int64, types=c_void_p, names=c_void_p, each=POINTER(POINTER(_Text))
)
_CallFrame = _struct(
    struct_size=c_size_t,
    extension=POINTER(_Extension),
    api=POINTER(_Api),
    context=c_void_p,
    stage=c_int,
    arguments=_Buffers,
    results=_Buffers,
    attributes=_Texts,
)

_BY_NAME: WeakValueDictionary[bytes, "FfiCallback"] = WeakValueDictionary()


class FfiCallback:
    """Calls `fill(None, result, *arguments)` with XLA's own buffers, for as long as it is kept.

    A program holds only its name: `label` and the shapes, which together must be unique.
    """

    def __init__(
        self, label: str, fill: Callable[..., None], result: Any, arguments: Sequence[Any]
    ) -> None:
        types = [result, *map(jax.typeof, arguments)]
        self.name = " ".join([label, *(f"{each.dtype}{each.shape}" for each in types)])
        self._fill, self._result = fill, result
        self._layouts = [(t.shape, t.dtype, c_char * (t.size * t.dtype.itemsize)) for t in types]

    def __call__(self, *arguments: Any) -> Any:
        _register()
        _BY_NAME[self.name.encode()] = self
        call = jax.ffi.ffi_call(_TARGET, self._result, has_side_effect=True)
        return call(*arguments, name=self.name)

    def run(self, frame: Any) -> None:
        buffers = frame.results.each[:1] + frame.arguments.each[: frame.arguments.size]
        arrays = (
            np.ndarray(shape, dtype, memory.from_address(buffer[0].data))
            for buffer, (shape, dtype, memory) in zip(buffers, self._layouts, strict=True)
        )
        self._fill(None, *arrays)


@CFUNCTYPE(c_void_p, POINTER(_CallFrame))
def _handler(pointer: Any) -> int | None:
    try:
        frame = pointer[0]
        if frame.extension and frame.extension[0].type == _METADATA_QUERY:
            version = frame.extension[0].metadata[0].version
            version.major, version.minor = _API_VERSION
        else:
            name = frame.attributes.each[0][0]
            _BY_NAME[ctypes.string_at(name.start, name.size)].run(frame)
    except BaseException:
        message = traceback.format_exc().encode(errors="backslashreplace")
        error = _Error(ctypes.sizeof(_Error), None, message, _INTERNAL_ERROR)
        return pointer[0].api[0].create_error(error)
    return None


@functools.cache
def _register() -> None:
    jax.ffi.register_ffi_target(_TARGET, jax.ffi.pycapsule(_handler), platform="cpu")
