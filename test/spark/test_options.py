# SPDX-License-Identifier: BSD-3-Clause
"""The reader's options, and what it says of wrong ones."""

import pytest
from pyspark.sql import types
from pyspark.sql.datasource import CaseInsensitiveDict
from sode.spark._source import Source

from . import support

# Nothing connects until partitions are planned.
GOOD = {"path": "t", "local": "true"}


def source(**options):
    return Source(CaseInsensitiveDict(GOOD | options))


def test_columns_chooses_from_the_schema_in_its_own_order():
    schema = "a DECIMAL(9,2), `b,``c` MAP<INT, INT>, d STRING COMMENT 'x, y'"
    chosen = source(schema=schema, columns="D, `b,``c`").schema()
    assert chosen == "d STRING COMMENT 'x, y', `b,``c` MAP<INT, INT>"


@pytest.mark.parametrize(
    "options, message",
    [
        ({"multiLine": "true"}, "does not support option multiline"),
        ({"mode": "FAILFAST"}, "mode must be permissive"),
        ({"path": ""}, "needs one table's name"),
        ({"local": "false"}, "targets must list each target once"),
        ({"local": "false", "targets": "a, a"}, "targets must list each target once"),
        ({"targets": "a,b"}, "names at most one"),
        ({"pushdown": "yes"}, "pushdown must be true or false, not 'yes'"),
        ({"partitionBytes": "1m"}, "partitionBytes must be a positive integer"),
        ({"sep": "||"}, "sep must be one ASCII character"),
        ({"delimiter": '"'}, "delimiter must differ from quote"),
        ({"columns": "a"}, "needs the table's DDL as .option"),
        ({"schema": "a INT", "columns": "b"}, "'b', which is not once in the schema"),
        ({"schema": "a INT", "columns": "a,A"}, "'A' twice"),
        ({"schema": "a INT"}, "not both"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        source(**options).reader(support.SCHEMA)


def test_no_schema_is_inferred():
    with pytest.raises(ValueError, match="give the DDL in option schema"):
        source().schema()


@pytest.mark.parametrize(
    "kind", [types.TimestampType(), types.StringType("UTF8_LCASE"), types.VarcharType(9)]
)
def test_a_type_that_it_cannot_read_is_named(kind):
    with pytest.raises(ValueError, match="cannot read c as .* read it as STRING and cast it"):
        source().reader(types.StructType().add("c", kind))


@pytest.mark.parametrize("nullable, message", [(True, "names c twice"), (False, "NOT NULL")])
def test_a_schema_that_cannot_hold_is_refused(nullable, message):
    schema = types.StructType().add("b", types.LongType(), nullable)
    with pytest.raises(ValueError, match=message):
        source().reader(schema.add("c", types.LongType()).add("c", types.LongType()))


def test_the_column_for_malformed_rows_is_refused_and_not_left_null():
    with pytest.raises(ValueError, match="cannot fill _corrupt_record"):
        source().reader(types.StructType().add("_corrupt_record", types.StringType()))
