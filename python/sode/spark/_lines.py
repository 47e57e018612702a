# SPDX-License-Identifier: BSD-3-Clause
"""Reads a part of a shard as batches of whole lines, in a buffer that does not grow."""

import codecs
import errno
import mmap
import re
from collections.abc import Callable, Iterator

from sode import File, InvalidArgumentError, LimitError
from sode.spark._fields import BLANKS

LONGEST_ROW = 16 << 20
# Of text. With 2 MiB, the calls of Arrow would add a fifth to its time.
BATCH = 8 << 20

_PROBE = 4096
_LINE_END = re.compile(rb"[\r\n]")
_NOT_BLANK = re.compile(rb"[^\x00-\x20]")
# Each would be read as rows of nulls.
_NOT_TEXT = {
    rb"\xff\xfe|\xfe\xff": "UTF-16",
    rb"\x1f\x8b": "compressed with gzip",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    rb"BZh[1-9]1AY&SY": "compressed with bzip2",
    rb"\xfd7zXZ\x00": "compressed with xz",
    rb"PK\x03\x04": "a ZIP archive or a workbook",
    rb"PAR1\x15": "Parquet",
}

# fill(buffer, offset, length) puts what is kept of those bytes in the buffer, and says how much.
Fill = Callable[[memoryview, int, int], int]


def _after(file: File, pattern: re.Pattern[bytes], start: int) -> int:
    for at in range(start, file.size, _PROBE):
        if found := pattern.search(file.read(min(_PROBE, file.size - at), at)):
            return at + found.end()
    return file.size


def first_row(file: File, header: bool) -> int:
    """Where the rows start. The header is the first line that is not blank."""
    head = file.read(16)
    for magic, kind in _NOT_TEXT.items():
        if re.match(magic, head):
            raise InvalidArgumentError(
                errno.EINVAL, f"the table is {kind}: convert it to UTF-8 text"
            )
    start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    return _after(file, _LINE_END, _after(file, _NOT_BLANK, start)) if header else start


def header_of(file: File) -> bytes:
    """Empty if the file is blank."""
    start = file.read(min(first_row(file, True), LONGEST_ROW))
    return start.removeprefix(codecs.BOM_UTF8).strip(BLANKS.encode())


def cut(file: File, first: int, at: int) -> int:
    """The first start of a line from `at` on. It may split a CRLF, which leaves an empty line."""
    return first if at <= first else _after(file, _LINE_END, at - 1)


def pieces(text: memoryview, size: int) -> Iterator[memoryview]:
    """Cuts it at the first line end after every `size` bytes."""
    while text:
        found = _LINE_END.search(text, size)
        end = found.end() if found else len(text)
        yield text[:end]
        text = text[end:]


def _whole_lines(buffer: mmap.mmap, end: int) -> int:
    after_feed = buffer.rfind(b"\n", 0, end) + 1
    return max(after_feed, buffer.rfind(b"\r", after_feed, end) + 1)


def batches(
    fill: Fill, step: int, start: int, end: int, quote: bytes
) -> Iterator[tuple[memoryview, bool]]:
    """Each batch, and whether it may have a quote. It lasts until the next is asked for."""
    # Only the pages that are filled take memory.
    buffer = mmap.mmap(-1, LONGEST_ROW + step, mmap.MAP_PRIVATE)
    view, held = memoryview(buffer), 0
    for offset in range(start, end, step):
        held += fill(view[held:], offset, min(step, end - offset))
        is_last = offset + step >= end
        if held < BATCH // 8 and not is_last:
            continue
        whole = held if is_last else _whole_lines(buffer, held)
        has_quotes = bool(quote) and buffer.find(quote, 0, whole) >= 0
        for batch in pieces(view[:whole], BATCH * 5 // 4):
            yield batch, has_quotes
        held -= whole
        if held > LONGEST_ROW:
            raise LimitError(errno.E2BIG, f"a row near {offset} is over {LONGEST_ROW >> 20} MiB")
        buffer.move(0, whole, held)
