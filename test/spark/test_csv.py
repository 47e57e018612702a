# SPDX-License-Identifier: BSD-3-Clause
"""The source gives what Spark's own CSV reader gives, with pushdown and without."""

import codecs
import functools
import itertools
import random
from collections import Counter

import pytest
from pyspark.sql import DataFrame, functions, types
from sode.spark import _lines, _reader

from . import support
from .support import DDL, rows_of

ENDS = ("\n", "\r\n", "\r")
DIALECTS = {
    "default": {},
    "excel": {"sep": ";", "escape": '"', "nullValue": "NULL"},
    "tabs": {"sep": "\t", "quote": "'", "nullValue": "-1"},
    "unquoted": {"sep": "|", "quote": ""},
}
FILTERS = [
    "d >= DATE '1994-01-01' AND d < DATE '1995-01-01' AND m BETWEEN 0.05 AND 0.07 AND i < 25",
    "s IN ('MAIL', 'é', ' a') AND l != 5",
    "s NOT IN ('a', 'ab') AND i IN (7, -1) AND b",
    "s > 'a' AND m IS NULL AND l >= 9223372036854775807",
    "s LIKE '%b%' AND s NOT LIKE 'b%' AND s LIKE '%a' OR d < DATE '0001-01-02'",
    "s LIKE '%\"%' AND f > 1 AND t <=> 3",
]


def assert_same(ours, theirs):
    ours, theirs = Counter(rows_of(ours)), Counter(rows_of(theirs))
    assert theirs
    assert (sorted(ours - theirs)[:5], sorted(theirs - ours)[:5]) == ([], [])


def assert_same_both_ways(spark, store, text, schema=support.SCHEMA, header=False, **dialect):
    path, options = store(text, header)
    theirs = spark.read.csv(str(path), schema, header=header, **dialect).toArrow()
    for pushdown in ("true", "false"):
        assert_same(support.read(options | dialect | {"pushdown": pushdown}, (), schema), theirs)


@pytest.fixture
def small_pieces(monkeypatch):
    """Most chunks, scans and batches then end within a row, and most batches go to Arrow."""
    monkeypatch.setattr(_reader, "CHUNK", 509)
    monkeypatch.setattr(_reader, "SCAN", 8191)
    monkeypatch.setattr(_lines, "BATCH", 503)


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_every_spelling_of_every_type(spark, store, small_pieces, effort, dialect):
    shape = {"null" if name == "nullValue" else name: value for name, value in dialect.items()}
    parts = [support.table(effort(400, 10000), u, ends=ENDS, **shape) for u in (0.05, 0.6)]
    text = b"\n".join(parts)
    if dialect.get("escape") == '"':
        # The next test has the NULs, on which the two differ.
        text = text.replace(b"\0", b"\1")
    assert_same_both_ways(spark, store, text, **dialect)


@pytest.mark.parametrize("pushdown", ["true", "false"])
def test_a_quoted_nul_is_kept_where_spark_drops_it(store, pushdown):
    _, options = store(b'1,2,"a\0b"\n2,3,"a\0""b",0.5\n3,4,a\0b\n')
    table = support.read(options | {"escape": '"', "pushdown": pushdown})
    assert table["s"].to_pylist() == ["a\0b", 'a\0"b', "a\0b"]


@pytest.mark.parametrize("escape", ["\\", '"'])
def test_quotes_in_any_place(spark, store, small_pieces, effort, escape):
    """Every short line of quotes, escapes, separators, blanks and letters, and some long ones."""
    rng, marks = random.Random(support.SEED), '"\\, a'
    lines = [line for n in range(effort(5, 7)) for line in itertools.product(marks, repeat=n)]
    lines += [rng.choices(marks, [4, 1, 2, 1, 3], k=12) for _ in range(effort(1500, 50000))]
    text = "".join(f"{number},{''.join(line)}\n" for number, line in enumerate(lines))
    schema = types.StructType([types.StructField(name, types.StringType()) for name in "abcde"])
    assert_same_both_ways(spark, store, text.encode(), schema, escape=escape)


def test_a_header_a_byte_order_mark_long_rows_and_bad_utf8(spark, store):
    lines = [codecs.BOM_UTF8, b" ", b"id,i,s", b"1,2,caf\xe9", b"2,,\xed\xa0\x80\xf0\x9f", b""]
    lines += [b"3,4," + b"x" * size + b",0.5" for size in (8179, 8180, 8181, 70000, 3 << 19)]
    assert_same_both_ways(spark, store, b"\r\n".join(lines * 2)[:-4], header=True)


def test_constants_that_spark_alters_on_the_way_to_python(spark, store):
    long = "1234567890" * 3
    _, options = store(f"1,{long}1,1582-10-10,\ufffd\n2,{long}2,1582-10-15,a\n".encode())
    frame = spark.read.format("sode").schema("id INT, m DECIMAL(38,0), d DATE, s STRING")
    query = f"m = {long}1 AND d = DATE '1582-10-10' AND s != CAST(X'FF' AS STRING)"
    assert frame.load(**options).where(query).select("id").collect() == [(1,)]


def test_filters_through_spark(spark, store):
    """The table has several chunks and partitions on each target, at their real sizes."""
    # With this seed, every filter keeps some rows.
    tidy = support.table(500, 0, ends=["\r\n"], seed=1)
    untidy = support.table(2000, 0.3, ends=ENDS, seed=1)
    path, options = store(b"\n".join([untidy, *[tidy] * 80, untidy]))
    assert path.stat().st_size > 2.4 * _reader.CHUNK

    def filtered(frame):
        parts = [frame.where(text).withColumn("n", functions.lit(text)) for text in FILTERS]
        return functools.reduce(DataFrame.union, parts).toArrow()

    theirs = filtered(spark.read.csv(str(path), DDL))
    assert set(theirs["n"].to_pylist()) == set(FILTERS)
    assert_same(filtered(spark.read.format("sode").schema(DDL).load(**options)), theirs)
