# SPDX-License-Identifier: BSD-3-Clause
"""A client in a process of its own. client/peer.c has its commands."""

import select
import subprocess

from harness import BUILD, PATIENCE

# More chains than any test waits for.
ENDLESS = 1 << 60


class Peer:
    def __init__(self, program=BUILD / "test/client/peer", arguments=(), **popen_args):
        self.process = subprocess.Popen(
            [program, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            **popen_args,
        )

    def send(self, *words):
        print(*words, file=self.process.stdin, flush=True)

    def answer(self):
        """The errno, or 0, and the text."""
        assert select.select([self.process.stdout], [], [], PATIENCE)[0], "the client hangs"
        line = self.process.stdout.readline()
        assert line, f"the client ended with {self.process.wait()}"
        status, text = line.rstrip("\n").split(" ", 1)
        return -int(status), text

    def attempt(self, *words):
        self.send(*words)
        return self.answer()

    def do(self, *words):
        """Runs a command that must succeed, and returns its text."""
        error, text = self.attempt(*words)
        assert error == 0, f"{words}: {text}"
        return text

    def populate(self, address, seed=1):
        """Connects to a blank namespace, and leaves it mounted, with a file to walk."""
        self.do("connect", address)
        self.do("format")
        self.do("mount")
        self.do("write", seed)
        return self

    def verify(self, address, seed=1):
        """Mounts what populate() left, and checks chains on it."""
        self.do("connect", address)
        self.do("mount")
        self.do("open", seed)
        self.do("load", 0)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        """Lets a client that is still running release everything, which must go well."""
        if self.process.returncode is not None:
            return
        try:
            self.process.communicate(timeout=PATIENCE)
        finally:
            self.kill()
        assert self.process.returncode == 0
