# SPDX-License-Identifier: BSD-3-Clause
"""libsode itself, loaded on first use. ctypes releases the GIL for each call of it."""

from __future__ import annotations

import ctypes
import errno
import functools
import os
from collections.abc import Callable
from typing import Any

from . import _abi
from ._failures import OF_ANY_CALL, Meanings, failure
from .errors import Error, ForkError
from .paths import built

# The process in which SPDK has started.
_owner: int | None = None


@functools.cache
def _load() -> ctypes.CDLL:
    path = built("lib/libsode.so.0")
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise Error(errno.ELIBACC, f"cannot load {path}: {error}") from None
    for name, (result, *arguments) in _abi.FUNCTIONS.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


def check_not_forked() -> None:
    """A forked child shares SPDK's heap with its parent."""
    if _owner not in (None, os.getpid()):
        raise ForkError(
            errno.EPERM,
            f"this process was forked after process {_owner} had started libsode: "
            "fork before the first connection, or use multiprocessing's 'spawn' or 'forkserver'",
        )


def claim() -> None:
    """Comes before a call that starts SPDK."""
    global _owner
    check_not_forked()
    _load()
    _owner = os.getpid()


def checked(result: int | None, meanings: Meanings = OF_ANY_CALL) -> int:
    """Raises the exception for a negative result, with this thread's last message."""
    if result is not None and result < 0:
        message = _load().sode_last_error().decode(errors="backslashreplace")
        raise failure(-result, message, meanings)
    return result or 0


def invoke(name: str, *arguments: Any, meanings: Meanings = OF_ANY_CALL) -> int:
    return checked(getattr(_load(), name)(*arguments), meanings)


def once(name: str, argument: Any) -> Callable[[], int]:
    """invoke() for later, which may be repeated after a KeyboardInterrupt and calls only once."""
    # No bytecode, and so no signal handler, runs between taking the argument and the call.
    pending = map(getattr(_load(), name), [argument])
    return lambda: checked(next(pending, None))
