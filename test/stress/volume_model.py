# SPDX-License-Identifier: BSD-3-Clause
"""Runs steps on a volume, and says what docs/volume.md allows a power cut during them to leave."""

import random
import time
from typing import NamedTuple


class File(NamedTuple):
    """A file's identity, and every content that it has had since its last sync."""

    number: int
    versions: tuple

    def allows(self, found):
        """Whether the size, and each byte, is one that it has had."""
        if all(len(found) != len(version) for version in self.versions):
            return False
        return self._explains(found, 0, len(found))

    def _explains(self, found, start, end):
        if any(version[start:end] == found[start:end] for version in self.versions):
            return True
        middle = (start + end) // 2
        return (
            middle > start
            and self._explains(found, start, middle)
            and self._explains(found, middle, end)
        )


class Model:
    """Its calls are clerk's commands. `states` has the files by name after each, with its time."""

    def __init__(self, clerk, seed):
        self.clerk = clerk
        self.random = random.Random(seed)
        self.names, self.handles, self.versions = {}, {}, []
        self.states = [(0, {})]

    def __call__(self, command, *args):
        if command == "write":
            self.clerk.write(*args[:2], self._write(*args))
        else:
            self.clerk(command, *args)
            getattr(self, f"_{command}")(*args)
        files = {name: File(file, self.versions[file]) for name, file in self.names.items()}
        self.states.append((time.monotonic_ns(), files))

    def allowed_before(self, time_ns):
        """The two states that a cut just before that time may leave."""
        done = max(i for i, (ended, _) in enumerate(self.states) if ended < time_ns)
        before, after = self.states[done][1], self.states[min(done + 1, len(self.states) - 1)][1]
        # With the old names, a file may have any of the step's work. With new ones it has it all.
        newer = {file.number: file.versions for file in after.values()}
        mixed = {
            name: File(file.number, file.versions + newer.get(file.number, ()))
            for name, file in before.items()
        }
        return mixed, after

    def _make_durable(self, *files):
        for file in files:
            self.versions[file] = self.versions[file][-1:]

    def _mount(self, _flags):
        pass

    def _unmount(self):
        self.handles.clear()
        self._make_durable(*self.names.values())

    def _open(self, handle, name):
        if name not in self.names:
            self.names[name] = len(self.versions)
            self.versions.append((b"",))
        self.handles[handle] = self.names[name]

    def _close(self, handle):
        del self.handles[handle]

    def _write(self, handle, offset, length):
        # The high half of a byte names its file, so that it cannot pass for a neighbour's.
        file = self.handles[handle]
        table = bytes((file % 14 + 1) << 4 | i % 16 for i in range(256))
        data = self.random.randbytes(length).translate(table)
        old = self.versions[file][-1]
        self.versions[file] += (old[:offset].ljust(offset, b"\0") + data + old[offset + length :],)
        return data

    def _truncate(self, handle, size):
        file = self.handles[handle]
        old = self.versions[file]
        self.versions[file] += (old[-1][:size].ljust(size, b"\0"),)
        if size < len(old[-1]):
            self.versions[file] = tuple(version[:size] for version in self.versions[file])

    def _sync(self, handle):
        self._make_durable(self.handles[handle])

    def _rename(self, old, new):
        self.names[new] = self.names.pop(old)
        self._make_durable(self.names[new])

    def _move(self, old, new):
        for name in [name for name in self.names if name.startswith(old)]:
            self._rename(name, new + name.removeprefix(old))

    def _link(self, old, new):
        self.names[new] = self.names[old]

    def _delete(self, name):
        del self.names[name]


def fits(found, state):
    return found.keys() == state.keys() and all(state[name].allows(found[name]) for name in found)
