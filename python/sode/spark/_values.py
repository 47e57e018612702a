# SPDX-License-Identifier: BSD-3-Clause
"""Turns a column of fields into values as Spark's CSV reader does. A malformed one is null.

Arrow converts a column whose fields are all written plainly. It and Java differ on the rest, which
are converted one at a time.
"""

import contextlib
import datetime
import decimal
import re
from collections.abc import Callable
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from sode.spark._fields import BLANKS

# An Arrow array, of a type that only the schema knows.
Column: TypeAlias = Any

_INTEGER = re.compile(r"([+-]?)0*(\d{1,19})")
_DECIMAL = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,9})?")
_FLOAT = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)[fFdD]?", re.A)
_HEX_FLOAT = re.compile(r"([+-]?0x(?:[\da-f]+\.?[\da-f]*|\.[\da-f]+)p[+-]?\d+)[fd]?", re.A | re.I)
_NOT_FINITE = re.compile(r"[+-]?(?:NaN|Infinity)")
_DATE = re.compile(r"([+-]?\d{4,7})(?:-(\d\d?)(?:-(\d\d?)(?:[ T].*)?)?)?", re.A | re.S)
# An encoded surrogate, whole or cut short, is one bad character to Java, and several to Python.
_SURROGATE = re.compile(rb"\xed[\xa0-\xbf][\x80-\xbf]?")
_DAYS_IN_400_YEARS = 146097


def decode(text: bytes) -> str:
    return _SURROGATE.sub(b"\xff", text).decode(errors="replace")


def _integer(field: str, kind: pa.DataType) -> int | None:
    if not (match := _INTEGER.fullmatch(field)):
        return None
    value, limit = int(match[1] + match[2]), 1 << kind.bit_width - 1
    return value if -limit <= value < limit else None


def _decimal(field: str, kind: Any) -> decimal.Decimal | None:
    field = field.replace(",", "")
    if not _DECIMAL.fullmatch(field):
        return None
    context = decimal.Context(prec=kind.precision, rounding=decimal.ROUND_HALF_UP, traps=[])
    value = context.quantize(decimal.Decimal(field), decimal.Decimal(f"1e{-kind.scale}"))
    return value if value.is_finite() else None


def _float(field: str, kind: pa.DataType) -> float | None:
    if field in ("Inf", "-Inf"):
        return float(field)
    field = field.strip(BLANKS)
    if match := _FLOAT.fullmatch(field):
        # Through a double, a float would be rounded twice.
        return float(pa.scalar(match[1]).cast(kind).as_py())
    if match := _HEX_FLOAT.fullmatch(field):
        try:
            return float.fromhex(match[1])
        except OverflowError:
            return float("-inf" if field[0] == "-" else "inf")
    return float(field) if _NOT_FINITE.fullmatch(field) else None


def _date(field: str, _: pa.DataType) -> int | None:
    """In days since 1970. Spark has years that Python lacks, but the calendar repeats."""
    if not (match := _DATE.fullmatch(field.replace("GMT", "", 1).strip(BLANKS + "\x7f"))):
        return None
    cycles, year = divmod(int(match[1]) - 2000, 400)
    try:
        date = datetime.date(2000 + year, int(match[2] or 1), int(match[3] or 1))
    except ValueError:
        return None
    days = (date - datetime.date(1970, 1, 1)).days + cycles * _DAYS_IN_400_YEARS
    return days if -(1 << 31) <= days < 1 << 31 else None


def _boolean(field: str, _: pa.DataType) -> bool | None:
    return {"true": True, "false": False}.get(field.lower())


# For each kind of type: its test, the characters of a plain field, and what converts any field.
_KINDS: list[tuple[Any, bytes | None, Callable[[str, Any], object]]] = [
    (pa.types.is_string, None, lambda field, _: field),
    (pa.types.is_signed_integer, b"0123456789-", _integer),
    (pa.types.is_decimal128, b"0123456789-.", _decimal),
    (pa.types.is_floating, b"0123456789-.eE+", _float),
    (pa.types.is_date32, b"0123456789-", _date),
    (pa.types.is_boolean, b"truefalsTRUEFALS", _boolean),
]


def supports(kind: pa.DataType) -> bool:
    return any(matches(kind) for matches, _, _ in _KINDS)


def _is_plain(fields: Column, kind: pa.DataType, characters: bytes | None) -> bool:
    if characters is None:
        return True
    if fields.buffers()[2].to_pybytes().translate(None, characters):
        return False
    if not pa.types.is_decimal128(kind):
        return True
    # Arrow's decimals wrap around past 38 digits.
    lengths: Column = pc.binary_length(fields)
    return bool((pc.max(lengths).as_py() or 0) + kind.scale <= 38)


def convert(fields: Column, kind: pa.DataType) -> Column:
    """`fields` is binary."""
    characters, one = next(entry[1:] for entry in _KINDS if entry[0](kind))
    if _is_plain(fields, kind, characters):
        with contextlib.suppress(pa.ArrowInvalid):
            return (fields if characters is None else fields.view(pa.string())).cast(kind)
    coded = fields.dictionary_encode()
    values = [one(decode(field), kind) for field in coded.dictionary.to_pylist()]
    return pa.array(values, kind).take(coded.indices)
