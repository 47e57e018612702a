# SPDX-License-Identifier: BSD-3-Clause
"""A worker process's connections. They outlive its tasks, and so do their programs."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass

import sode

# As many as fit in libsode's default heap, with room to spare.
MOST_LINKS = 4


@dataclass(frozen=True)
class Shard:
    """One target's part of a table: a file in its volume, or if `local` an ordinary one."""

    # Empty for none.
    target: str
    path: str
    local: bool

    def __str__(self) -> str:
        return f"{self.path} on {self.target.partition('?')[0]}" if self.target else self.path


class Link:
    def __init__(self, target: str) -> None:
        self.connection = sode.connect(target) if target else sode.connect_none()

    @functools.cached_property
    def program(self) -> sode.Program:
        return self.connection.load(sode.shipped_program("delimited"), scan=True)


# The one that was used last is last.
_links: dict[str, Link] = {}


def _forget(target: str) -> None:
    if link := _links.pop(target, None):
        link.connection.close()


def _link_to(target: str) -> Link:
    link = _links.pop(target, None)
    if len(_links) >= MOST_LINKS:
        _forget(next(iter(_links)))
    _links[target] = link or Link(target)
    return _links[target]


def _open(stack: contextlib.ExitStack, shard: Shard) -> sode.File:
    connection = _link_to(shard.target).connection
    if shard.local:
        with open(shard.path, "rb") as ordinary:
            return stack.enter_context(connection.open_fd(ordinary))
    volume = stack.enter_context(connection.mount(read_only=True))
    return stack.enter_context(volume.open(shard.path))


@contextlib.contextmanager
def open_shard(shard: Shard) -> Iterator[tuple[Link, sode.File]]:
    """The volume is mounted only meanwhile, so that a writer can have it between queries."""
    was_kept = shard.target in _links
    try:
        with contextlib.ExitStack() as stack:
            try:
                file = _open(stack, shard)
            except sode.TargetError:
                # A connection gives up for good, but its target may have come back since.
                if not was_kept:
                    raise
                stack.close()
                _forget(shard.target)
                file = _open(stack, shard)
            yield _links[shard.target], file
    except sode.Error as error:
        if isinstance(error, sode.TargetError):
            _forget(shard.target)
        raise type(error)(error.errno, f"{shard}: {error.strerror}") from None
