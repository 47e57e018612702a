# SPDX-License-Identifier: BSD-3-Clause
"""Starting libsode, and connections to targets."""

from __future__ import annotations

import os
from ctypes import byref, c_uint64, create_string_buffer
from typing import TYPE_CHECKING

from . import _abi, _library
from ._abi import string, unsigned
from ._buffers import Input
from ._lifetime import Handle
from .file import File
from .program import Program
from .results import ConnectionInfo, ZoneInfo
from .volume import Volume

if TYPE_CHECKING:
    from _typeshed import FileDescriptorLike, StrPath
    from typing_extensions import Buffer


def _zone(zone: int) -> int:
    """With all 64 bits, a number could stand for every zone."""
    return unsigned("zone", zone, 63)


class Connection(Handle):
    """From connect(), connect_none() or EmbeddedTarget.connect()."""

    def info(self) -> ConnectionInfo:
        info = _abi.ConnInfo()
        self._call("sode_conn_get_info", byref(info))
        return info.read(
            ConnectionInfo,
            can_flush=bool(info.can_flush),
            placement=info.placement.decode(),
            pushdown_off=bool(info.pushdown_off),
        )

    def format(self, *, cluster_size: int = 0, force: bool = False) -> None:
        """Makes an empty volume. Without `force`, it refuses a namespace that holds data."""
        flags = _abi.FORMAT_FORCE if force else 0
        self._call("sode_format", byref(_abi.FormatOpts(cluster_size=cluster_size, flags=flags)))

    def mount(self, *, read_only: bool = False) -> Volume:
        """Takes the volume's lease, which is for one writer or any number of readers."""
        opts = _abi.MountOpts(flags=_abi.MOUNT_READ_ONLY if read_only else 0)
        volume = Volume(f"the volume of {self._resource.name}", self)
        volume._acquire("sode_mount", "sode_unmount", self._resource.pointer, byref(opts))
        return volume

    def open_raw(self, offset: int, length: int) -> File:
        """A range of the namespace, as a read-only file that needs no volume."""
        span = unsigned("offset", offset), unsigned("length", length)
        file = File(f"the raw range {offset}+{length}", self)
        file._acquire("sode_open_raw", "sode_close", self._resource.pointer, *span)
        return file

    def open_fd(
        self, descriptor: FileDescriptorLike, *, vouched: bool = False, lease: bool = True
    ) -> File:
        """An ordinary file. The descriptor is duplicated, so the caller may close its own.

        `vouched` promises that nothing else changes the file, as sode/fd.h explains.
        """
        number = descriptor if isinstance(descriptor, int) else descriptor.fileno()
        flags = (_abi.FD_VOUCHED if vouched else 0) | (0 if lease else _abi.FD_NO_LEASE)
        arguments = unsigned("descriptor", number, 31), byref(_abi.FdOpts(flags=flags))
        file = File(f"the file from descriptor {number}", self)
        file._acquire("sode_open_fd", "sode_close", self._resource.pointer, *arguments)
        return file

    def open_zone(self, zone: int) -> File:
        """A zone, as a file whose size is what has been written to it."""
        number = _zone(zone)
        file = File(f"zone {zone}", self)
        file._acquire("sode_open_zone", "sode_close", self._resource.pointer, number)
        return file

    def zone_count(self) -> int:
        info = _abi.ZonesInfo()
        self._call("sode_conn_get_zones", byref(info))
        return int(info.zone_count)

    def zone_info(self, zone: int) -> ZoneInfo:
        info = _abi.ZoneInfo()
        self._call("sode_zone_get_info", _zone(zone), byref(info))
        return info.read(ZoneInfo, state=_abi.ZONE_STATES[info.state])

    def zone_append(self, zone: int, data: Buffer) -> int:
        """Appends whole blocks, and returns where in the zone they start."""
        offset = c_uint64()
        with Input(data) as source:
            self._call("sode_zone_append", _zone(zone), source.address, source.size, byref(offset))
        return offset.value

    def zone_finish(self, zone: int) -> None:
        """Makes it full. What it holds stays."""
        self._call("sode_zone_finish", _zone(zone))

    def zone_reset(self, zone: int) -> None:
        """Empties it."""
        self._call("sode_zone_reset", _zone(zone))

    def load(
        self, source: StrPath | Buffer, *, scan: bool = False, entry: str | None = None
    ) -> Program:
        """Proves and compiles an eBPF object: a path, or its bytes. A scan program needs `scan`."""
        opts = byref(_abi.ProgramOpts(entry=entry, flags=_abi.PROGRAM_SCAN if scan else 0))
        conn = self._resource.pointer
        if isinstance(source, str | os.PathLike):
            path = string("source", source)
            program = Program(f"the program {source}", self)
            program._acquire("sode_program_load_file", "sode_program_free", conn, path, opts)
            return program
        with Input(source) as code:
            program = Program("the program", self)
            start = code.address or b""
            program._acquire("sode_program_load", "sode_program_free", conn, start, code.size, opts)
            return program


def init(*, heap_mib: int = 0, verbose: bool = False) -> None:
    """Starts libsode with another heap than 96 MiB, or with SPDK's log. It must come first."""
    opts = _abi.InitOpts(heap_mib=heap_mib, flags=_abi.INIT_VERBOSE if verbose else 0)
    _library.claim()
    _library.invoke("sode_init", byref(opts))


def metrics() -> str:
    """The figures of this process's connections and programs, in Prometheus's text format."""
    _library.check_not_forked()
    text = create_string_buffer(1)
    while (length := _library.invoke("sode_metrics", text, len(text))) >= len(text):
        text = create_string_buffer(2 * length)
    return text.value.decode(errors="backslashreplace")


def open_connection(target: StrPath, opts: _abi.Sized, *parents: Handle) -> Connection:
    address = string("target", target)
    _library.claim()
    connection = Connection(f"the connection to {target}", *parents)
    connection._acquire("sode_connect", "sode_disconnect", address, byref(opts))
    return connection


def connect(
    target: StrPath,
    *,
    hostnqn: str | None = None,
    nsid: int = 0,
    timeout_ms: int = 0,
    reconnect: bool = True,
    reconnect_ms: int = 0,
    dhchap_key: StrPath | None = None,
    dhchap_ctrlr_key: StrPath | None = None,
    tls_psk: StrPath | None = None,
) -> Connection:
    """Connects to a vfio-user endpoint's directory, or to `tcp://HOST:PORT[/NQN]`.

    The options are those of struct sode_connect_opts. The keys are paths of key files.
    """
    opts = _abi.ConnectOpts(
        hostnqn=hostnqn,
        nsid=nsid,
        timeout_ms=timeout_ms,
        flags=0 if reconnect else _abi.CONNECT_ONCE,
        reconnect_ms=reconnect_ms,
        dhchap_key=dhchap_key,
        dhchap_ctrlr_key=dhchap_ctrlr_key,
        tls_psk=tls_psk,
    )
    return open_connection(target, opts)


def connect_none() -> Connection:
    """A connection with no target. It runs programs on the host, on files from open_fd()."""
    _library.claim()
    connection = Connection("the connection without a target")
    connection._acquire("sode_connect_none", "sode_disconnect")
    return connection
