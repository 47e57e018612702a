# SPDX-License-Identifier: BSD-3-Clause
"""Where the package's native parts are: inside it once installed, or else in a checkout's build."""

from __future__ import annotations

import errno
import os
from pathlib import Path

from .errors import NotFoundError

_PACKAGE = Path(__file__).resolve().parent
_BUNDLE = _PACKAGE / "_native"
_CHECKOUT = _PACKAGE.parent.parent


def built(name: str) -> Path:
    """A file of the build, by its path within that."""
    if _BUNDLE.is_dir():
        path, cure = _BUNDLE / name, "install the package again"
    else:
        path = Path(os.environ.get("SODE_BUILD") or _CHECKOUT / "build").absolute() / name
        cure = "run `make python` in the checkout, or set SODE_BUILD to its build directory"
    if not path.exists():
        raise NotFoundError(errno.ENOENT, f"{path} is missing: {cure}")
    return path


def shipped_program(name: str) -> Path:
    """The object of one of SODE's own programs, such as "grep" or "kv_get"."""
    programs = {path.stem: path for path in sorted(built("bpf").glob("*.o"))}
    if name not in programs:
        raise NotFoundError(
            errno.ENOENT, f"no shipped program is called {name!r}: there are {', '.join(programs)}"
        )
    return programs[name]


def include_directory() -> Path:
    """What to give clang as -I, for a program that includes <sode/bpf.h>."""
    return (_BUNDLE if _BUNDLE.is_dir() else _CHECKOUT) / "include"
