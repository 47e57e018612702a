# SPDX-License-Identifier: BSD-3-Clause
"""ctypes checks nothing, so the C compiler compares the binding's declarations with the headers."""

import ctypes
import subprocess

from harness import ROOT
from sode import _abi, _library

HEADERS = ("sode", "fd", "pull", "scan", "stats", "zone")


def claims():
    for struct, kinds in _abi.KINDS.items():
        name = f"struct {struct.__name__}"
        yield f"sizeof({name}) >= {ctypes.sizeof(struct)}"
        for field, kind in kinds.items():
            yield f"offsetof({name}, {field}) == {getattr(struct, field).offset}"
            yield f"sizeof((({name} *)0)->{field}) == {ctypes.sizeof(kind)}"
    for function, (result, *arguments) in _abi.FUNCTIONS.items():
        call = f"{function}({', '.join('0' * len(arguments))})"
        # To GNU C, void has one byte.
        yield f"sizeof({call}) == {ctypes.sizeof(result) if result else 1}"
    for name, value in vars(_abi).items():
        if name.isupper() and isinstance(value, int) and not isinstance(value, bool):
            yield f"SODE_{name} == {value}"
    for value, guard in enumerate(_abi.FD_GUARDS):
        yield f"SODE_FD_GUARD_{guard.upper()} == {value}"
    for value, state in _abi.ZONE_STATES.items():
        yield f"SODE_ZONE_{state.upper()} == {value}"


def test_the_declarations_match_the_headers():
    lines = [f"#include <sode/{header}.h>" for header in HEADERS]
    lines += ['#include "resubmit/chunk.h"']
    lines += [f'_Static_assert({claim}, "{claim}");' for claim in claims()]
    command = ["cc", "-fsyntax-only", "-D_GNU_SOURCE", "-Iinclude", "-Ilib", "-x", "c", "-"]
    subprocess.run(command, cwd=ROOT, input="\n".join(lines), text=True, check=True)


def test_no_function_keeps_the_gil():
    library = _library._load()
    flags = {getattr(library, name)._flags_ for name in _abi.FUNCTIONS}
    assert flags == {ctypes._FUNCFLAG_CDECL}
