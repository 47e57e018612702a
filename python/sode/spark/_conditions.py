# SPDX-License-Identifier: BSD-3-Clause
"""The filters that the source takes from Spark, and their exact test on Arrow's columns."""

import datetime
import decimal
import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import datasource as spark

from sode.spark._values import Column

# Each is named after Arrow's function.
_RELATIONS: dict[type, str] = {
    spark.EqualTo: "is_in",
    spark.In: "is_in",
    spark.LessThan: "less",
    spark.LessThanOrEqual: "less_equal",
    spark.GreaterThan: "greater",
    spark.GreaterThanOrEqual: "greater_equal",
    spark.StringStartsWith: "starts_with",
    spark.StringEndsWith: "ends_with",
    spark.StringContains: "match_substring",
    spark.IsNull: "is_null",
    spark.IsNotNull: "is_valid",
}
# Floats are missing, because Spark and Arrow order NaN differently.
_LITERALS: list[tuple[Any, type]] = [
    (pa.types.is_string, str),
    (pa.types.is_signed_integer, int),
    (pa.types.is_decimal128, decimal.Decimal),
    (pa.types.is_date32, datetime.date),
    (pa.types.is_boolean, bool),
]


@dataclass(frozen=True)
class Condition:
    """A null fails every one that has values, negated or not."""

    # Among the columns that are returned.
    column: int
    relation: str
    values: tuple[Any, ...]
    negated: bool

    def holds(self, column: Column) -> Column:
        if self.relation == "is_in":
            found = pc.is_in(column, pa.array(self.values, column.type))
            return pc.and_not(column.is_valid(), found) if self.negated else found
        if self.relation in ("starts_with", "ends_with", "match_substring"):
            mask = getattr(pc, self.relation)(column, self.values[0])
        else:
            literals = [pa.scalar(value, column.type) for value in self.values]
            mask = getattr(pc, self.relation)(column, *literals)
        return pc.invert(mask) if self.negated else mask


def all_hold(conditions: Iterable[Condition], column: Column) -> Column:
    return functools.reduce(pc.and_, (condition.holds(column) for condition in conditions))


def _may_be_altered(value: Any) -> bool:
    """Whether another constant of the query would have reached Python as this one."""
    if isinstance(value, decimal.Decimal):
        # PySpark rounds it.
        return len(value.as_tuple().digits) >= decimal.getcontext().prec
    if isinstance(value, str):
        # It stands for any bytes that are not UTF-8.
        return "\ufffd" in value
    # Java's old calendar lacks the ten days before it.
    return bool(value == datetime.date(1582, 10, 15))


def _fit(values: tuple[Any, ...], kind: pa.DataType) -> bool:
    literal = next((literal for matches, literal in _LITERALS if matches(kind)), None)
    if not values or any(type(value) is not literal or _may_be_altered(value) for value in values):
        return False
    try:
        pa.array(values, kind)
    except (ValueError, OverflowError):
        return False
    return True


def from_filter(pushed: Any, schema: pa.Schema) -> Condition | None:
    """None for a filter that stays with Spark."""
    negated = isinstance(pushed, spark.Not)
    if negated:
        pushed = pushed.child
    relation = _RELATIONS.get(type(pushed))
    if relation is None or len(pushed.attribute) != 1:
        return None
    column = schema.get_field_index(pushed.attribute[0])
    if column < 0:
        return None
    if not hasattr(pushed, "value"):
        return Condition(column, relation, (), negated)
    values = tuple(pushed.value) if isinstance(pushed, spark.In) else (pushed.value,)
    if not _fit(values, schema.types[column]):
        return None
    return Condition(column, relation, values, negated)


def by_promise(conditions: list[Condition]) -> list[Condition]:
    """Groups them by column. Those that are likely to leave fewest rows come first."""

    def promise(column: int) -> tuple[int, bool]:
        own = [c for c in conditions if c.column == column and c.values and not c.negated]
        bounds = sum(1 if c.relation.startswith(("less", "greater")) else 2 for c in own)
        return -min(bounds, 2), not any(type(c.values[0]) is datetime.date for c in own)

    return sorted(conditions, key=lambda condition: (promise(condition.column), condition.column))
