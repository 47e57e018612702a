# SPDX-License-Identifier: BSD-3-Clause
"""A file: of a volume, a raw range, a zone or a descriptor."""

from __future__ import annotations

from ctypes import byref
from typing import TYPE_CHECKING

from . import _abi
from ._abi import unsigned
from ._buffers import Input, Output, unfilled_bytes
from ._lifetime import Handle
from .results import DescriptorInfo

if TYPE_CHECKING:
    from typing_extensions import Buffer


class File(Handle):
    """From Volume.open(), Connection.open_raw(), open_zone() or open_fd(). It has no position."""

    @property
    def size(self) -> int:
        return self._call("sode_file_size")

    def read(self, length: int | None = None, offset: int = 0) -> bytes:
        """`length` bytes, or fewer at the end of the file. The default is all the rest."""
        rest = max(self.size - unsigned("offset", offset), 0)
        data = unfilled_bytes(rest if length is None else min(unsigned("length", length), rest))
        return data[: self._call("sode_pread", data, len(data), offset)]

    def readinto(self, buffer: Buffer, offset: int = 0) -> int:
        """Returns how many bytes it stored, which is fewer than fit only at the end of the file."""
        with Output("buffer", buffer) as room:
            length = self._call("sode_pread", room.address, room.size, unsigned("offset", offset))
            return len(room.filled(length))

    def write(self, data: Buffer, offset: int = 0) -> int:
        """Writes all of it, and returns its length in bytes. A gap before it reads as zeros."""
        with Input(data) as source:
            return self._call(
                "sode_pwrite", source.address, source.size, unsigned("offset", offset)
            )

    def truncate(self, size: int) -> None:
        self._call("sode_truncate", unsigned("size", size))

    def sync(self) -> None:
        """Makes the bytes and the size survive a crash. Closing a file does not."""
        self._call("sode_sync")

    def settle(self) -> None:
        """Gives a descriptor's file to the device now, if it can have it."""
        self._call("sode_fd_settle")

    def descriptor_info(self) -> DescriptorInfo:
        """Whether the device may read a descriptor's file now."""
        info = _abi.FdInfo()
        self._call("sode_fd_get_info", byref(info))
        return info.read(
            DescriptorInfo,
            guard=_abi.FD_GUARDS[info.guard],
            reason=info.reason.decode(errors="backslashreplace"),
            settling=bool(info.settling),
            direct=bool(info.direct),
        )
