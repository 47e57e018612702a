# SPDX-License-Identifier: BSD-3-Clause
"""Untidy tables, and the source driven as Spark drives it, but with no JVM."""

import random

import pyarrow as pa
from harness import SEED
from pyspark.sql import types
from pyspark.sql.datasource import CaseInsensitiveDict
from sode.spark._source import Source

# Each column's type, its plain fields, and its other ones, well formed or not.
COLUMNS = {
    "i": (
        types.IntegerType(),
        ["0", "1", "-1", "7", "24", "25", "-300", "2147483647", "-2147483648"],
        ["+7", "007", "-0", "2147483648", " 7", "7 ", "7.0", "1e2", "0x10", "-", "x", "٧", "--7"],
    ),
    "s": (
        types.StringType(),
        ["a", "ab", "abc", "MAIL", "SHIP", "b a", "AIR REG", "a longer one, of over eight bytes"],
        [
            " a",
            "a ",
            " ",
            "é",
            "aé",
            "日本語",
            "😀",
            "\\",
            "a\\b",
            "a'b",
            "%",
            "#a",
            "a\0b",
            "NULL",
        ],
    ),
    "m": (
        types.DecimalType(7, 2),
        ["0.05", "0.06", "0.07", "24.00", "-0.05", "1", "99999.99", "0.1"],
        ["0.055", "0.054", "-0.055", ".06", "6.", "+0.06", "6e-2", "1E2", "1,000.5", "99999.995"]
        + ["100000", ".", "1.2.3", " 1", "NaN", "0" * 40 + "1", "1" + "0" * 40, "0.06" + "0" * 40],
    ),
    "d": (
        types.DateType(),
        ["1994-01-01", "1993-12-31", "1994-12-31", "1995-01-01", "2000-02-29", "1969-12-31"],
        ["1994-1-1", "1994-06", "1994", "1994-06-01 10:00", "1994-06-01T1", " 1994-06-01"]
        + ["1900-02-29", "1994-13-01", "1994-00-10", "94-06-01", "1994/06/01", "19940601"]
        + ["0001-01-01", "0000-01-01", "1582-10-10", "+10000-01-01", "-0001-01-01", "1994-06-0x"],
    ),
    "l": (
        types.LongType(),
        ["0", "5", "-5", "999999999999999999", "9223372036854775807", "-9223372036854775808"],
        ["9223372036854775808", "18446744073709551621", "0" * 30 + "5", "+5", "5L"],
    ),
    "f": (
        types.DoubleType(),
        ["0", "1.5", "-0.0", "1e10", "0.1", "1e400", "4.9e-324"],
        ["NaN", "Inf", "-Inf", "Infinity", "inf", "nan", "1.5d", " 1.5 ", "0x1.8p1", "1e", "+.5"],
    ),
    "r": (types.FloatType(), ["0.1", "16777217", "3.5e38"], ["1.5f", "1.00000005960464478", "e"]),
    "t": (types.ByteType(), ["127", "-128", "3"], ["128", "-129", "+3"]),
    "b": (
        types.BooleanType(),
        ["true", "false"],
        ["TRUE", "False", "tRuE", "1", "0", "t", " true"],
    ),
}
SCHEMA = types.StructType(
    [types.StructField("id", types.LongType())]
    + [types.StructField(name, column[0]) for name, column in COLUMNS.items()]
)
DDL = ", ".join(f"{field.name} {field.dataType.simpleString()}" for field in SCHEMA)


def table(rows, untidy, sep=",", quote='"', escape="\\", null="", ends=("\n",), seed=SEED):
    """`untidy` is the share of fields, and of rows, that are unusual. The last has no line end."""
    rng = random.Random(seed)

    def field(plain, others):
        text, quoted = rng.choice(plain), False
        if rng.random() < untidy:
            text = rng.choice([text, "", null, *others, f"{text}{quote}{sep}{text}"])
            quoted = rng.random() < 0.3
        if quote and (quoted or sep in text or quote in text):
            return quote + text.replace(quote, escape + quote) + quote
        return text

    def line(number):
        fields = [str(number), *(field(*column[1:]) for column in COLUMNS.values())]
        if rng.random() < untidy / 2:
            fields = rng.choice([fields[: rng.randrange(1, 9)], [*fields, "more"], [], [" \t"]])
        return sep.join(fields)

    lines = [line(number) + rng.choice(ends) for number in range(rows)]
    return "".join(lines).rstrip("\r\n").encode()


def reader(options, filters=(), schema=SCHEMA):
    """Returns the reader, and the filters that it left to Spark."""
    if "columns" in options:
        schema = types.StructType([schema[name] for name in options["columns"].split(",")])
    made = Source(CaseInsensitiveDict(options)).reader(schema)
    return made, made.pushFilters(list(filters))


def read(options, filters=(), schema=SCHEMA):
    made, left = reader(options, filters, schema)
    assert not left
    # A stable sort puts the rows in the order of the file.
    partitions = sorted(made.partitions(), key=lambda p: made.options.shards.index(p.shard))
    return pa.Table.from_batches([b for p in partitions for b in made.read(p)], made.schema)


def rows_of(arrow):
    """As text, in which NaN equals NaN and any year fits."""
    columns = [c.cast(pa.int32()) if c.type == pa.date32() else c for c in arrow.columns]
    return [*map(repr, zip(*(column.to_pylist() for column in columns), strict=True))]
