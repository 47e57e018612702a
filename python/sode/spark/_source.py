# SPDX-License-Identifier: BSD-3-Clause
"""The Python data source, which DefaultSource.java presents as the format `sode`."""

import pyarrow as pa
from pyspark.sql.datasource import DataSource
from pyspark.sql.pandas.types import to_arrow_schema, to_arrow_type
from pyspark.sql.types import CharType, DataType, StringType, StructType, VarcharType

from sode.spark import _ddl, _options, _values
from sode.spark._reader import Reader


def _is_readable(kind: DataType) -> bool:
    if isinstance(kind, (StringType, CharType, VarcharType)):
        return kind == StringType()
    return _values.supports(to_arrow_type(kind, timezone="UTC"))


def _arrow_schema(schema: StructType) -> pa.Schema:
    for field in schema:
        if not _is_readable(field.dataType):
            raise ValueError(
                f"the sode source cannot read {field.name} as {field.dataType.simpleString()}: "
                "read it as STRING and cast it, or leave it out of option columns"
            )
        if schema.names.count(field.name) > 1:
            raise ValueError(f"the schema names {field.name} twice")
        if not field.nullable:
            raise ValueError(f"{field.name} cannot be NOT NULL: any field may be missing")
        if field.name == "_corrupt_record":
            raise ValueError("the sode source cannot fill _corrupt_record: leave that column out")
    return to_arrow_schema(schema)


class Source(DataSource):
    @classmethod
    def name(cls) -> str:
        return "sode_python"

    def schema(self) -> str:
        definitions = _options.parse(self.options).definitions
        if not definitions:
            raise ValueError("the sode source infers no schema: give the DDL in option schema")
        return ", ".join(definitions)

    def reader(self, schema: StructType) -> Reader:
        options = _options.parse(self.options)
        if options.definitions and [*map(_ddl.name_of, options.definitions)] != schema.names:
            raise ValueError("give the table's schema in option schema or in .schema(), not both")
        return Reader(options, _arrow_schema(schema))
