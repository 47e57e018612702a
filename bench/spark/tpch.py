# SPDX-License-Identifier: BSD-3-Clause
"""TPC-H: its tables, from tpchgen-cli, and its queries, through either reader."""

import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from pyspark.sql import DataFrame, Row, SparkSession

# Each table's prefix, and its columns in order. A column with no type is a string.
_LAYOUTS = {
    "region": "r_ regionkey:key name comment",
    "nation": "n_ nationkey:key name regionkey:key comment",
    "supplier": "s_ suppkey:key name address nationkey:key phone acctbal:decimal comment",
    "customer": "c_ custkey:key name address nationkey:key phone acctbal:decimal mktsegment"
    " comment",
    "part": "p_ partkey:key name mfgr brand type size:int container retailprice:decimal comment",
    "partsupp": "ps_ partkey:key suppkey:key availqty:int supplycost:decimal comment",
    "orders": "o_ orderkey:key custkey:key orderstatus totalprice:decimal orderdate:date"
    " orderpriority clerk shippriority:int comment",
    "lineitem": "l_ orderkey:key partkey:key suppkey:key linenumber:int quantity:decimal"
    " extendedprice:decimal discount:decimal tax:decimal returnflag linestatus shipdate:date"
    " commitdate:date receiptdate:date shipinstruct shipmode comment",
}
_TYPES = {"": "STRING", "key": "BIGINT", "int": "INT", "decimal": "DECIMAL(15,2)", "date": "DATE"}


def _types(layout: str) -> dict[str, str]:
    prefix, *columns = layout.split()
    parts = (column.partition(":") for column in columns)
    return {prefix + name: _TYPES[kind] for name, _, kind in parts}


TABLES = {table: _types(layout) for table, layout in _LAYOUTS.items()}
# Its order is left out, since rows that tie may come either way.
Answer = Counter[Row]


def _schema(table: str) -> str:
    return ", ".join(f"{column} {kind}" for column, kind in TABLES[table].items())


def generate(directory: Path, scale: float, tables: Iterable[str] = TABLES) -> None:
    """Writes each table to a file in `directory`, named by file_name()."""
    program = Path(sys.executable).with_name("tpchgen-cli")
    options = [f"--scale-factor={scale}", f"--tables={','.join(tables)}", "--quiet"]
    subprocess.run([program, "tbl", *options, "--output-dir", directory], check=True)


def file_name(table: str) -> str:
    return f"{table}.tbl"


def read_with_spark(spark: SparkSession, directory: Path, table: str) -> DataFrame:
    return spark.read.csv(str(directory / file_name(table)), _schema(table), sep="|")


def read_with_sode(
    spark: SparkSession, directory: Path, table: str, columns: Iterable[str], **options: str
) -> DataFrame:
    """`directory` is in the volumes of the option `targets`, unless the option `local` is set."""
    reader = spark.read.format("sode")
    reader.options(schema=_schema(table), columns=",".join(columns), sep="|", **options)
    return reader.load(str(directory / file_name(table)))


@dataclass(frozen=True)
class Query:
    """It reads a view for each table, under the table's name."""

    text: str

    def columns(self) -> dict[str, list[str]]:
        """Those that it uses, for each table that it uses."""
        words = set(re.findall(r"\w+", self.text))
        used = {table: [name for name in TABLES[table] if name in words] for table in TABLES}
        return {table: names for table, names in used.items() if names}

    def run(self, spark: SparkSession, scale: float) -> Answer:
        return Counter(spark.sql(self.text, {"scale": Decimal(str(scale))}).collect())


def _load_queries() -> dict[int, Query]:
    text = re.sub(r"--.*", "", Path(__file__).with_name("queries.sql").read_text(encoding="utf-8"))
    return dict(enumerate(map(Query, text.split(";")[:-1]), start=1))


QUERIES = _load_queries()
