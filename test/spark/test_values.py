# SPDX-License-Identifier: BSD-3-Clause
"""A field's value does not depend on whether its neighbours let Arrow convert the column."""

import itertools

import pyarrow as pa
import pytest
from sode.spark._values import convert

from .support import COLUMNS, rows_of


@pytest.mark.parametrize(
    "kind, characters",
    [
        (pa.int8(), "019-"),
        (pa.decimal128(3, 1), "059-."),
        (pa.decimal128(38, 37), "09-."),
        (pa.float32(), "1-+.e"),
        (pa.date32(), ""),
        (pa.bool_(), ""),
    ],
    ids=str,
)
def test_arrow_and_python_agree(effort, kind, characters):
    fields = [field for _, plain, others in COLUMNS.values() for field in plain + others]
    for length in range(effort(5, 7)):
        fields += map("".join, itertools.product(characters, repeat=length))
    by_python = convert(pa.array([*fields, "?"], pa.binary()), kind)[:-1]
    alone = pa.concat_arrays([convert(pa.array([field], pa.binary()), kind) for field in fields])
    values = zip(fields, *(rows_of(pa.table({"c": c})) for c in (alone, by_python)), strict=True)
    assert [row for row in values if row[1] != row[2]] == []
    assert by_python.null_count < len(fields)
