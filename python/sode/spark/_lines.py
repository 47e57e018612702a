# SPDX-License-Identifier: BSD-3-Clause
"""Reads a part of a shard as batches of whole lines, in a buffer that does not grow."""

import codecs
import errno
import mmap
import re
from collections.abc import Callable, Iterator

from sode import File, LimitError

LONGEST_ROW = 16 << 20
# Of text. With 2 MiB, the calls of Arrow would add a fifth to its time.
BATCH = 8 << 20

_PROBE = 4096
_LINE_END = re.compile(rb"[\r\n]")
_NOT_BLANK = re.compile(rb"[^\x00-\x20]")

# fill(buffer, offset, length) puts what is kept of those bytes in the buffer, and says how much.
Fill = Callable[[memoryview, int, int], int]


def _after(file: File, pattern: re.Pattern[bytes], start: int) -> int:
    for at in range(start, file.size, _PROBE):
        if found := pattern.search(file.read(min(_PROBE, file.size - at), at)):
            return at + found.end()
    return file.size


def first_row(file: File, header: bool) -> int:
    """Where the rows start. The header is the first line that is not blank."""
    mark = len(codecs.BOM_UTF8)
    start = mark if file.size >= mark and file.read(mark, 0) == codecs.BOM_UTF8 else 0
    return _after(file, _LINE_END, _after(file, _NOT_BLANK, start)) if header else start


def cut(file: File, first: int, at: int) -> int:
    """The first start of a line from `at` on. It may split a CRLF, which leaves an empty line."""
    return first if at <= first else _after(file, _LINE_END, at - 1)


def _last_line_end(buffer: mmap.mmap, start: int, end: int) -> int:
    feed = buffer.rfind(b"\n", start, end)
    return max(feed, buffer.rfind(b"\r", max(start, feed), end))


def batches(
    fill: Fill, step: int, start: int, end: int, quote: bytes
) -> Iterator[tuple[memoryview, bool]]:
    """Each batch, and whether it has a quote. It lasts until the next is asked for."""
    # Only the pages that are filled take memory.
    buffer = mmap.mmap(-1, LONGEST_ROW + step, mmap.MAP_PRIVATE)
    view, held = memoryview(buffer), 0
    for offset in range(start, end, step):
        held += fill(view[held:], offset, min(step, end - offset))
        is_last = offset + step >= end
        if held < BATCH // 8 and not is_last:
            continue
        at, whole = 0, held if is_last else _last_line_end(buffer, 0, held) + 1
        while at < whole:
            found = _LINE_END.search(buffer, at + BATCH * 5 // 4, whole)
            stop = found.end() if found else whole
            yield view[at:stop], bool(quote) and buffer.find(quote, at, stop) >= 0
            at = stop
        held -= whole
        if held > LONGEST_ROW:
            raise LimitError(errno.E2BIG, f"a row near {offset} is over {LONGEST_ROW >> 20} MiB")
        buffer.move(0, whole, held)
