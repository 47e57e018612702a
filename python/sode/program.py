# SPDX-License-Identifier: BSD-3-Clause
"""A loaded program, and the requests that run it."""

from __future__ import annotations

import ctypes
import errno
import struct
import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TypedDict

from . import _abi
from ._abi import unsigned
from ._buffers import Input, Output, room
from ._lifetime import Handle
from ._requests import resources_of, run, run_on_files
from .errors import OutputTooLargeError
from .file import File
from .results import (
    ChainResult,
    ChainStats,
    PullResult,
    PullStats,
    ScanResult,
    ScanStats,
    TrailEntry,
)
from .stream import BackgroundScan, Stream

if TYPE_CHECKING:
    from typing_extensions import Buffer, Unpack

# struct sode_trail_entry.
_TRAIL_ENTRY = struct.Struct("=QII")
# A longer scan on the main thread is worth a thread of its own, so that Ctrl-C can end it.
_SHORT_SCAN_CHUNKS = 64


class ScanOptions(TypedDict, total=False):
    """The fields of the same names in struct sode_scan. 0 or None is the default."""

    chunk_size: int
    capacity: int
    fuel: int
    depth: int
    timeout_ms: int
    placement: str | None
    profile_period: int
    profile_length: int


def _trail_entries(trail: memoryview) -> Iterator[TrailEntry]:
    at = 0
    while at < len(trail):
        offset, length, file = _TRAIL_ENTRY.unpack_from(trail, at)
        at += _TRAIL_ENTRY.size
        yield TrailEntry(file, offset, trail[at : at + length])
        at += (length + 7) & ~7


class Program(Handle):
    """From Connection.load(). Where a call takes a buffer to fill, a size makes a new one.

    An option of 0 or None has libsode's default.
    """

    @property
    def hash(self) -> str:
        """What a target's `allowed_programs` calls it."""
        text = ctypes.create_string_buffer(_abi.PROGRAM_HASH_SIZE)
        self._call("sode_program_get_hash", text)
        return text.value.decode()

    def optimise(self) -> None:
        """Optimises it now, rather than once it is hot. No result depends on that."""
        self._call("sode_program_optimise")

    def chain(
        self,
        files: File | Sequence[File],
        offset: int = 0,
        length: int = 0,
        *,
        input: Buffer = b"",
        result: Buffer | int = 0,
        data: Buffer | int = 0,
        trail: int = 0,
        scratch_size: int = 0,
        job_count: int = 0,
        fuel: int = 0,
        max_hops: int = 0,
        timeout_ms: int = 0,
        placement: str | None = None,
    ) -> ChainResult:
        """Runs a chain, whose first read is `length` bytes (512) at `offset` in the first file.

        The scratch starts with `input`, and its start ends up in `result`. `data` receives the last
        hop's data. `trail` is the room for every read: its bytes, rounded up to 8, and 16 more.
        """
        with (
            Input(input) as source,
            room("result", result) as scratch,
            room("data", data) as last,
            room("trail", trail) as reads,
        ):
            request = _abi.Request(
                offset=offset,
                length=length,
                input=source.address,
                input_len=source.size,
                result=scratch.address,
                result_len=scratch.size,
                data=last.address,
                data_size=last.size,
                trail=reads.address,
                trail_size=reads.size,
                scratch_size=scratch_size,
                job_count=job_count,
                fuel=fuel,
                max_hops=max_hops,
                timeout_ms=timeout_ms,
                placement=placement,
            )
            run_on_files("sode_run", request, self._resource, files)
            return ChainResult(
                scratch.filled(scratch.size),
                last.filled(request.data_len),
                list(_trail_entries(reads.filled(request.trail_len))),
                request.read(ChainStats),
            )

    def pull(
        self,
        files: File | Sequence[File],
        *,
        params: Buffer = b"",
        output: Buffer | int = 1 << 20,
        memory_size: int = 0,
        fuel: int = 0,
        max_hops: int = 0,
        timeout_ms: int = 0,
        placement: str | None = None,
    ) -> PullResult:
        """Runs a program that reads its own data. `output` receives what it returns."""
        with Input(params) as given, room("output", output) as out:
            pull = _abi.Pull(
                params=given.address,
                params_len=given.size,
                output=out.address,
                output_size=out.size,
                memory_size=memory_size,
                fuel=fuel,
                max_hops=max_hops,
                timeout_ms=timeout_ms,
                placement=placement,
            )
            run_on_files("sode_pull", pull, self._resource, files)
            return PullResult(out.filled(pull.output_len), pull.read(PullStats))

    def _new_scan(
        self, file: File, offset: int, length: int | None, params: Input, options: ScanOptions
    ) -> _abi.Sized:
        for name in options.keys() - ScanOptions.__annotations__.keys():
            raise TypeError(f"a scan has no option {name!r}")
        (resource,) = resources_of([file])
        return _abi.Scan(
            program=self._resource.pointer,
            file=resource.pointer,
            offset=offset,
            length=max(file.size - unsigned("offset", offset), 0) if length is None else length,
            params=params.address,
            params_len=params.size,
            **options,
        )

    def scan(
        self,
        file: File,
        offset: int = 0,
        length: int | None = None,
        *,
        params: Buffer = b"",
        output: Buffer | int | None = None,
        **options: Unpack[ScanOptions],
    ) -> ScanResult:
        """Runs the program on each chunk of a range, by default up to the end of the file.

        By default `output` has room for all that it can put out.
        """
        with Input(params) as given:
            scan = self._new_scan(file, offset, length, given, options)
            chunk_size = scan.chunk_size or _abi.DEFAULT_CHUNK
            chunks = -(-min(scan.length, file.size) // chunk_size)
            most = chunks * (scan.capacity or chunk_size)
            with room("output", most if output is None else output) as out:
                on_main = threading.current_thread() is threading.main_thread()
                if on_main and chunks > _SHORT_SCAN_CHUNKS:
                    self._scan_interruptibly(file, scan, given, out)
                else:
                    scan.set(output=out.address, output_size=out.size)
                    run("sode_scan", scan, [self._resource, file._resource])
                return ScanResult(out.filled(scan.output_len), scan.read(ScanStats))

    def _scan_interruptibly(self, file: File, scan: _abi.Sized, params: Input, out: Output) -> None:
        end = 0

        def store(address: int, length: int) -> None:
            nonlocal end
            start, end = end, end + length
            if end > out.size:
                message = f"the outputs need at least {end} bytes, but output has {out.size}"
                raise OutputTooLargeError(errno.EMSGSIZE, message)
            with Input(out.view[start:end]) as place:
                if place.address is not None:
                    ctypes.memmove(place.address, address, length)

        # The thread has its own holds on the buffers, in case a second Ctrl-C ends the wait for it.
        with BackgroundScan(self, file, scan, Input(params.view), store) as background:
            background._finish()

    def stream(
        self,
        file: File,
        offset: int = 0,
        length: int | None = None,
        *,
        params: Buffer = b"",
        **options: Unpack[ScanOptions],
    ) -> Stream:
        """Starts scan(), to be read a chunk's output at a time. It holds `params` until it ends."""
        given = Input(params)
        return Stream(self, file, self._new_scan(file, offset, length, given, options), given)

    def scan_write(
        self,
        file: File,
        data: Buffer,
        offset: int = 0,
        *,
        append: bool = False,
        params: Buffer = b"",
        **options: Unpack[ScanOptions],
    ) -> ScanStats:
        """Runs the program on each chunk of `data`, and writes the outputs to the file."""
        with Input(data) as source, Input(params) as given:
            scan = self._new_scan(file, offset, source.size, given, options)
            flags = _abi.SCAN_WRITE | (_abi.SCAN_APPEND if append else 0)
            scan.set(input=source.address, flags=flags)
            run("sode_scan", scan, [self._resource, file._resource])
            return scan.read(ScanStats)
