# SPDX-License-Identifier: BSD-3-Clause
"""Packs conditions as the parameters of the scan program, which bpf/delimited.h declares.

The program only has to keep every row that may pass, so a condition can always be left out.
"""

import datetime
import decimal
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from sode.spark._conditions import Condition
from sode.spark._fields import Dialect

# SODE_DELIMITED_SLACK
SLACK = 64
# Within these, the parameters fit and no chunk can spend its fuel.
MOST_TESTS = 8
MOST_CHOICES = 128
LONGEST_LITERAL = 256
MOST_RUNS = 64

_HEAD = struct.Struct("<6I")
_TEST = struct.Struct("<6I")
_RUN = struct.Struct("<2I")
_KEYS = struct.Struct("<2q")
_TEXT = struct.Struct("<3I4x")
_NUMBER, _DATE, _STRING = range(3)
# Past every key, but so near that no difference overflows.
_FAR = 1 << 61
_RELATIONS = {
    "less": 0x01,
    "is_in": 0x02,
    "less_equal": 0x03,
    "greater": 0x04,
    "greater_equal": 0x06,
    "starts_with": 0x08,
    "ends_with": 0x10,
    "match_substring": 0x20,
}


@dataclass
class _Test:
    place: int
    form: int
    scale: int
    negated: bool
    # The least and the most key, or the relations and a literal.
    choices: list[tuple[int, Any]]

    def is_one_range(self) -> bool:
        return self.form != _STRING and not self.negated and len(self.choices) == 1


def _key(value: Any, scale: int) -> int:
    if isinstance(value, datetime.date):
        year, month, day = value.isoformat().split("-")
        return int.from_bytes(bytes([*map(int, f"{year}0{month}"), int(day, 16)]), "big")
    key = int(decimal.Context(prec=decimal.MAX_PREC).scaleb(value, scale))
    return max(-_FAR, min(key, _FAR))


def _range(relation: str, key: int) -> tuple[int, int]:
    return {
        "is_in": (key, key),
        "less": (-_FAR, key - 1),
        "less_equal": (-_FAR, key),
        "greater": (key + 1, _FAR),
        "greater_equal": (key, _FAR),
    }[relation]


def _is_judged_by_bytes(relation: str, literal: str) -> bool:
    """Spark reads bytes that are not UTF-8 as U+FFFD, which also changes their order."""
    if relation.startswith(("less", "greater")) and not literal.isascii():
        return False
    return len(literal.encode()) <= LONGEST_LITERAL


def _test(condition: Condition, place: int, kind: pa.DataType) -> _Test | None:
    relation, values = condition.relation, condition.values
    if not values or pa.types.is_boolean(kind):
        return None
    if pa.types.is_string(kind):
        if not all(_is_judged_by_bytes(relation, value) for value in values):
            return None
        literals = [(_RELATIONS[relation], value.encode()) for value in values]
        return _Test(place, _STRING, 0, condition.negated, literals)
    scale = kind.scale if pa.types.is_decimal128(kind) else 0
    ranges = [_range(relation, _key(value, scale)) for value in values]
    form = _DATE if pa.types.is_date32(kind) else _NUMBER
    return _Test(place, form, scale, condition.negated, ranges)


def _tests(
    conditions: Sequence[Condition], places: Sequence[int], schema: pa.Schema
) -> list[_Test]:
    tests: list[_Test] = []
    for condition in conditions:
        test = _test(condition, places[condition.column], schema.types[condition.column])
        if test is None:
            continue
        twin = next((t for t in tests if t.place == test.place and t.is_one_range()), None)
        if twin and test.is_one_range():
            leasts, mosts = zip(*twin.choices, *test.choices, strict=True)
            twin.choices = [(max(leasts), min(mosts))]
        elif sum(len(t.choices) for t in [*tests, test]) <= MOST_CHOICES:
            tests.append(test)
    return tests[:MOST_TESTS]


def _runs(places: Sequence[int]) -> list[list[int]]:
    """How many columns to skip, and then to keep. The last may keep some that are not wanted."""
    runs: list[list[int]] = []
    end = 0
    for place in sorted(places):
        if not runs or (place > end and len(runs) < MOST_RUNS):
            runs.append([place - end, 1])
        else:
            runs[-1][1] += place + 1 - end
        end = place + 1
    return runs


def pack(
    dialect: Dialect, places: Sequence[int], schema: pa.Schema, conditions: Sequence[Condition]
) -> bytes:
    """`places` and `schema` are those of the columns that are wanted."""
    tests, runs = _tests(conditions, places, schema), _runs(places)
    choices_at = _HEAD.size + len(tests) * _TEST.size
    rest_at = choices_at + sum(len(test.choices) for test in tests) * _KEYS.size
    rest = b"".join(_RUN.pack(*run) for run in runs)
    # No row has a CR, so that stands for no quote.
    quote = ord(dialect.quote or "\r")
    head = _HEAD.pack(ord(dialect.sep), quote, rest_at, len(runs), len(tests), 0)
    choices = b""
    for test in tests:
        at = choices_at + len(choices)
        head += _TEST.pack(test.place, test.form, test.scale, test.negated, at, len(test.choices))
        for one, other in test.choices:
            if test.form == _STRING:
                choices += _TEXT.pack(one, rest_at + len(rest), len(other))
                rest += other
            else:
                choices += _KEYS.pack(one, other)
    return head + choices + rest
