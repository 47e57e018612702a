# SPDX-License-Identifier: BSD-3-Clause
"""Directs volume/clerk.c, a client that makes one call on a volume for each command."""

import io
import subprocess

import pytest
from harness import BUILD, PATIENCE

PROGRAMS = BUILD / "test/stress/volume"
READ_ONLY = 1


class ClerkError(Exception):
    """A call failed. The arguments are its errno and its message."""


class Clerk:
    """clerk(COMMAND, ARG...) returns the output. `seconds` and `heap` are then that call's."""

    def __init__(self, target):
        self.process = subprocess.Popen(
            [PROGRAMS / "clerk", target], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate(timeout=PATIENCE)
        assert self.process.returncode == 0

    def __call__(self, *words, data=b""):
        self.process.stdin.write(" ".join(map(str, words)).encode() + b"\n" + data)
        self.process.stdin.flush()
        status, ns, self.heap, length = map(int, self.process.stdout.readline().split())
        self.seconds = ns / 1e9
        output = self.process.stdout.read(length)
        if status != 0:
            raise ClerkError(-status, output.decode(errors="replace"))
        return output

    def refusal(self, *words, data=b""):
        """The errno and message of a call that must fail."""
        with pytest.raises(ClerkError) as refusal:
            self(*words, data=data)
        return refusal.value.args

    def write(self, handle, offset, data):
        self("write", handle, offset, len(data), data=data)

    def files(self):
        """The bytes of every file, by name."""
        dump = io.BytesIO(self("dump"))
        return {name.decode(): dump.read(int(size)) for name, size in map(bytes.split, dump)}
