# SPDX-License-Identifier: BSD-3-Clause
"""A mounted volume."""

from __future__ import annotations

import os
from ctypes import byref

from . import _abi
from ._abi import string
from ._lifetime import CallbackThread, Handle
from .file import File
from .results import VolumeInfo


class Volume(Handle):
    """From Connection.mount(). Closing it syncs everything, and gives up the lease."""

    def open(
        self, name: str, *, create: bool = False, exclusive: bool = False, truncate: bool = False
    ) -> File:
        """The options are open(2)'s O_CREAT, O_EXCL and O_TRUNC."""
        flags = (
            (_abi.OPEN_CREATE if create else 0)
            | (_abi.OPEN_EXCLUSIVE if exclusive else 0)
            | (_abi.OPEN_TRUNCATE if truncate else 0)
        )
        encoded = string("name", name)
        file = File(f"the file {name!r}", self)
        file._acquire("sode_open", "sode_close", self._resource.pointer, encoded, flags)
        return file

    def list(self, prefix: str = "") -> dict[str, int]:
        """The size of each file whose name starts with `prefix`, in byte order of name."""
        sizes: dict[str, int] = {}

        def note(name: bytes, size: int, arg: None) -> int:
            sizes[os.fsdecode(name)] = size
            return 0

        arguments = (string("prefix", prefix), _abi.ListFn(note), None)
        self._resource.check()
        CallbackThread(lambda: self._call("sode_list_prefix", *arguments)).finish()
        return sizes

    def rename(self, old: str, new: str) -> None:
        """Durably, and all or nothing. It replaces `new`."""
        self._call("sode_rename", string("old", old), string("new", new))

    def rename_prefix(self, old: str, new: str) -> None:
        """In every name that has it, durably, and all or nothing."""
        self._call("sode_rename_prefix", string("old", old), string("new", new))

    def hard_link(self, old: str, new: str) -> None:
        """Durably gives a file a further name."""
        self._call("sode_hard_link", string("old", old), string("new", new))

    def delete(self, name: str) -> None:
        """Durably. Files that are open keep working."""
        self._call("sode_delete", string("name", name))

    def info(self) -> VolumeInfo:
        info = _abi.VolumeInfo()
        self._call("sode_volume_get_info", byref(info))
        return info.read(VolumeInfo, can_flush=bool(info.can_flush))
