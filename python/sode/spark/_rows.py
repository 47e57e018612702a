# SPDX-License-Identifier: BSD-3-Clause
"""Splits whole lines into columns of fields. Arrow does it, where it would agree with Spark."""

import codecs
import contextlib
import functools
import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from sode.spark import _fields, _lines, _values
from sode.spark._fields import BLANKS, Dialect
from sode.spark._values import Column

# One odd row costs only this much text the slow way, whose rows also take much memory.
_PIECE = 128 << 10
_LINE = re.compile(rb"[^\r\n]+")


def _code(character: str) -> str:
    return rf"\x{ord(character):02x}"


@functools.cache
def _well_quoted(dialect: Dialect) -> str:
    """A pattern for lines whose quotes are all closed, and hold no escape but a doubled quote."""
    sep, quote, escape = map(_code, (dialect.sep, dialect.quote, dialect.escape))
    plain = rf"[^{quote}{escape}\r\n]"
    inside = f"{plain}+(?:{quote}{quote}{plain}*)*" if quote == escape else f"{plain}+"
    # With another null, Arrow cannot tell an empty string from a missing one.
    quoted = f"{quote}(?:{inside}){'' if dialect.null else '?'}{quote}"
    field = rf"(?:{quoted}|[^{quote}{sep}\r\n][^{sep}\r\n]*)?"
    return rf"\A{field}(?:[{sep}\r\n]{field})*\z"


def _matches(text: memoryview, pattern: str) -> bool:
    """By RE2, in linear time."""
    offsets = pa.array([0, len(text)], pa.int32()).buffers()[1]
    whole = pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(text)])
    return bool(pc.match_substring_regex(whole, pattern)[0].as_py())


def _split_by_arrow(
    text: memoryview, has_quotes: bool, dialect: Dialect, places: Sequence[int]
) -> list[Column] | None:
    first = _LINE.search(text)
    if not first or bytes(text[:3]) == codecs.BOM_UTF8:
        return None
    if has_quotes and not _matches(text, _well_quoted(dialect)):
        return None
    width = len(_fields.split(_values.decode(first[0]), dialect))
    # Arrow would take a line of blanks for a row, if it had enough fields.
    if (width == 1 or dialect.sep in BLANKS) and _matches(
        text, r"(?:\A|[\r\n])[\x00-\x09\x0b\x0c\x0e-\x20]+(?:\z|[\r\n])"
    ):
        return None
    names = [str(place) for place in places]
    # It refuses rows of unequal widths.
    with contextlib.suppress(pa.ArrowInvalid):
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)),  # type: ignore[arg-type]
            csv.ReadOptions(
                use_threads=False, block_size=len(text) + 1, column_names=[*map(str, range(width))]
            ),
            csv.ParseOptions(delimiter=dialect.sep, quote_char=has_quotes and dialect.quote),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.binary()),
                include_columns=names,
                include_missing_columns=True,
                null_values=["", dialect.null],
                strings_can_be_null=True,
            ),
        )
        return [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
    return None


def _split_by_line(text: memoryview, dialect: Dialect, places: Sequence[int]) -> list[Column]:
    lines = map(_values.decode, _LINE.findall(text))
    rows = [_fields.split(line, dialect) for line in lines if line.strip(BLANKS)]
    return [
        pa.array(
            [row[p] if p < len(row) and row[p] != dialect.null else None for row in rows],
            pa.binary(),
        )
        for p in places
    ]


def split(
    text: memoryview, has_quotes: bool, dialect: Dialect, places: Sequence[int]
) -> list[Column]:
    """The binary fields at those places of each row. Blank lines are no rows."""
    if columns := _split_by_arrow(text, has_quotes, dialect, places):
        return columns
    if len(text) <= _PIECE:
        return _split_by_line(text, dialect, places)
    pieces = [
        _split_by_arrow(piece, has_quotes, dialect, places)
        or _split_by_line(piece, dialect, places)
        for piece in _lines.pieces(text, _PIECE)
    ]
    return [pa.concat_arrays(parts) for parts in zip(*pieces, strict=True)]
