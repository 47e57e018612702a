# SPDX-License-Identifier: BSD-3-Clause
"""Spreads a local table over targets."""

import contextlib
import itertools
import os
from collections.abc import Sequence

import sode
from sode.spark import _lines

_STEP = 4 << 20


def _copy(source: sode.File, start: int, end: int, shard: sode.File) -> None:
    for at in range(start, end, _STEP):
        shard.write(source.read(min(_STEP, end - at), at), shard.size)


def put_table(
    path: str | os.PathLike[str],
    name: str,
    targets: Sequence[str],
    *,
    header: bool = False,
) -> None:
    """Cuts a file at line ends into equal shards, and stores each as `name` in a target's volume.

    With `header`, every shard starts with the file's. Shards that have the name already are
    replaced only once all the new ones have been written.
    """
    if isinstance(targets, str) or not targets:
        raise ValueError("put_table needs a list of one or more targets")
    partial = f"{name}.partial"
    with contextlib.ExitStack() as stack:
        ordinary = stack.enter_context(open(path, "rb"))
        source = stack.enter_context(sode.connect_none()).open_fd(ordinary, lease=False)
        connections = [stack.enter_context(sode.connect(target)) for target in targets]
        volumes = [stack.enter_context(connection.mount()) for connection in connections]
        first = _lines.first_row(source, header)
        cuts = [
            _lines.cut(source, first, source.size * i // len(volumes))
            for i in range(len(volumes) + 1)
        ]
        with contextlib.ExitStack() as undo:
            for volume, (start, end) in zip(volumes, itertools.pairwise(cuts), strict=True):
                with volume.open(partial, create=True, truncate=True) as shard:
                    undo.callback(volume.delete, partial)
                    _copy(source, 0, first, shard)
                    _copy(source, start, end, shard)
                    shard.sync()
            undo.pop_all()
        for volume in volumes:
            volume.rename(partial, name)
