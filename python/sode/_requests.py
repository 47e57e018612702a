# SPDX-License-Identifier: BSD-3-Clause
"""What chains, scans and pulls share."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence

from . import _abi
from ._failures import OF_A_CHAIN, OF_A_SCAN, invalid
from ._lifetime import Resource, call
from .errors import ProgramStatusError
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


def run(name: str, request: _abi.Sized, using: Sequence[Resource]) -> None:
    meanings = OF_A_SCAN if name == "sode_scan" else OF_A_CHAIN
    try:
        call(using, name, ctypes.byref(request), meanings=meanings)
    except ProgramStatusError as error:
        error.status = request.program_status
        raise


def run_on_files(
    name: str, request: _abi.Sized, program: Resource, files: File | Sequence[File]
) -> None:
    resources = resources_of(files)
    pointers = (ctypes.c_void_p * len(resources))(*(file.pointer for file in resources))
    request.set(program=program.pointer, files=ctypes.addressof(pointers), file_count=len(pointers))
    run(name, request, [program, *resources])
