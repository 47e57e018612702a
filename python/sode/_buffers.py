# SPDX-License-Identifier: BSD-3-Clause
"""The address of any object with the buffer protocol, which libsode then uses in place."""

from __future__ import annotations

import ctypes
import errno
import mmap
import numbers
import re
from ctypes import c_char, c_char_p, c_int, c_ssize_t, c_void_p, py_object
from typing import TYPE_CHECKING, Any

from ._abi import unsigned
from .errors import Error

if TYPE_CHECKING:
    from typing_extensions import Buffer, Self

# PyBUF_FULL_RO, and mmap(2)'s flag.
_ANY_LAYOUT = 0x11C
_MAP_NORESERVE = 0x4000
# Below this, clearing a bytearray is quicker than mapping pages.
_MAP_FROM = 128 << 10
# In the format of a struct, such as "T{i:count:O:owner:}".
_FIELD_NAME = re.compile(":[^:]*:")


class _PyBuffer(ctypes.Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("buf", "obj")),
        *((name, c_ssize_t) for name in ("len", "itemsize")),
        *((name, c_int) for name in ("readonly", "ndim")),
        *((name, c_void_p) for name in ("format", "shape", "strides", "suboffsets", "internal")),
    )


def _python_function(name: str, *types: Any) -> Any:
    return ctypes.PYFUNCTYPE(*types)((name, ctypes.pythonapi))


_view_p = ctypes.POINTER(_PyBuffer)
_get_buffer = _python_function("PyObject_GetBuffer", c_int, py_object, _view_p, c_int)
_release_buffer = _python_function("PyBuffer_Release", None, _view_p)
_scatter = _python_function("PyBuffer_FromContiguous", c_int, _view_p, c_void_p, c_ssize_t, c_char)
_new_bytes = _python_function("PyBytes_FromStringAndSize", py_object, c_char_p, c_ssize_t)


def unfilled_bytes(size: int) -> bytes:
    """For libsode to fill, before anything else sees it."""
    created: bytes = _new_bytes(None, size)
    return created


def _allocate(size: int) -> Buffer:
    """Room for the most that a request can return. Only the pages that it fills take memory."""
    if size < _MAP_FROM:
        return bytearray(size)
    try:
        return mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | _MAP_NORESERVE)
    except (OSError, OverflowError):
        raise Error(errno.ENOMEM, f"cannot reserve {size} bytes for the output") from None


class Input:
    """Keeps a buffer from being freed or resized. One that is not contiguous is gathered."""

    def __init__(self, source: Buffer) -> None:
        self._source = memoryview(source)
        if "O" in _FIELD_NAME.sub("", self._source.format):
            kind = type(source).__name__
            raise TypeError(f"this {kind} holds references to Python objects, and not data")
        self.size = self._source.nbytes
        self.address: int | None = None
        if self._source.c_contiguous and self.size > 0:
            self.view = self._source.cast("B")
        else:
            self.view = memoryview(bytearray(self._source))
        if self.size > 0:
            description = _PyBuffer()
            _get_buffer(self.view, description, _ANY_LAYOUT)
            self.address = description.buf
            _release_buffer(description)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.view.release()
        self._source.release()


class Output(Input):
    """A writable buffer."""

    def __init__(self, name: str, destination: Buffer) -> None:
        with memoryview(destination) as view:
            if view.readonly:
                kind = type(destination).__name__
                raise TypeError(f"{name} must be a writable buffer, and this {kind} is not")
        super().__init__(destination)

    def filled(self, length: int) -> memoryview:
        """The bytes that libsode has stored. They are scattered now, if they have to be."""
        if not self._source.c_contiguous:
            description = _PyBuffer()
            _get_buffer(self._source, description, _ANY_LAYOUT)
            try:
                _scatter(description, self.address, self.size, b"C")
            finally:
                _release_buffer(description)
        return self.view[:length]


def room(name: str, destination: Buffer | int) -> Output:
    """The caller's buffer, or a new one of the caller's size."""
    if isinstance(destination, int | numbers.Integral):
        return Output(name, _allocate(unsigned(name, destination)))
    return Output(name, destination)
