# SPDX-License-Identifier: BSD-3-Clause
"""What chains, scans and pulls share."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence

from . import _abi
from ._failures import OF_A_CHAIN, OF_A_QUEUE, OF_A_SCAN, invalid
from ._library import checked, invoke
from ._lifetime import Resource, holding
from .errors import Error, ProgramStatusError
from .file import File


def resources_of(files: File | Sequence[File]) -> list[Resource]:
    listed = list(files) if isinstance(files, Sequence) and not isinstance(files, str) else [files]
    if not listed:
        raise invalid("a request needs at least one file")
    resources = []
    for file in listed:
        if not isinstance(file, File):
            raise TypeError(f"a request takes a sode.File, and not a {type(file).__name__}")
        resources.append(file._resource)
    return resources


def _run(request: _abi.Sized, using: Sequence[Resource], work: Callable[[], int]) -> None:
    try:
        holding(using, work)
    except ProgramStatusError as error:
        error.status = request.program_status
        raise


def run(name: str, request: _abi.Sized, using: Sequence[Resource]) -> None:
    meanings = OF_A_SCAN if name == "sode_scan" else OF_A_CHAIN
    _run(request, using, lambda: invoke(name, ctypes.byref(request), meanings=meanings))


def scan_on_own_queue(connection: Resource, scan: _abi.Sized, using: Sequence[Resource]) -> None:
    """For a scan that may wait without end. Other calls take turns at sode_scan()'s queues."""
    failures: list[Error] = []

    def note_failure(scan: int, status: int, arg: None) -> None:
        try:
            checked(status, OF_A_SCAN)
        except Error as failure:
            failures.append(failure)

    def work() -> int:
        done = _abi.ScanDoneFn(note_failure)
        queue, opts = ctypes.c_void_p(), ctypes.byref(_abi.QueueOpts(depth=1))
        arguments = connection.pointer, opts, ctypes.byref(queue)
        invoke("sode_queue_create", *arguments, meanings=OF_A_QUEUE)
        try:
            invoke("sode_scan_submit", queue, ctypes.byref(scan), done, None, meanings=OF_A_SCAN)
        finally:
            # It runs the scan to its end.
            invoke("sode_queue_destroy", queue)
        if failures:
            raise failures.pop()
        return 0

    _run(scan, using, work)


def run_on_files(
    name: str, request: _abi.Sized, program: Resource, files: File | Sequence[File]
) -> None:
    resources = resources_of(files)
    pointers = (ctypes.c_void_p * len(resources))(*(file.pointer for file in resources))
    request.set(program=program.pointer, files=ctypes.addressof(pointers), file_count=len(pointers))
    run(name, request, [program, *resources])
