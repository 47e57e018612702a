# SPDX-License-Identifier: BSD-3-Clause
"""Plans a table's partitions, and reads one of them as Arrow batches."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql.datasource import DataSourceReader, Filter, InputPartition

import sode
from sode.spark import _conditions, _lines, _params, _rows, _targets, _values
from sode.spark._options import Options
from sode.spark._targets import Shard

CHUNK = 1 << 20
# The bytes of one scan. All that they yield is held at once.
SCAN = 32 << 20


@dataclass
class Partition(InputPartition):
    """The rows that start from `start` up to `end`, in a shard that had `size` bytes."""

    shard: Shard
    size: int
    start: int
    end: int


class Reader(DataSourceReader):
    def __init__(self, options: Options, schema: pa.Schema) -> None:
        self.options = options
        self.schema = schema
        self.places = options.places or range(len(schema))
        self.conditions: list[_conditions.Condition] = []

    def pushFilters(self, filters: list[Filter]) -> list[Filter]:
        taken = [_conditions.from_filter(pushed, self.schema) for pushed in filters]
        self.conditions = _conditions.by_promise([*filter(None, taken)])
        return [pushed for pushed, condition in zip(filters, taken, strict=True) if not condition]

    def _sizes(self) -> list[int]:
        """Of the shards. If their headers differ, some are probably rows, and would be lost."""
        sizes, headers = [], {}
        for shard in self.options.shards:
            with _targets.open_shard(shard) as (_, file):
                sizes.append(file.size)
                if self.options.header and (header := _lines.header_of(file)):
                    headers[header] = f"{shard} starts with {_values.decode(header[:80])!r}"
        if len(headers) > 1:
            raise ValueError(
                "option header needs the same header in every shard, but "
                f"{' and '.join(headers.values())}: store the table with put_table(header=True)"
            )
        return sizes

    def _partitions_on(self, shard: Shard, size: int) -> list[Partition]:
        count = max(1, -(-size // self.options.partition_bytes))
        cuts = [size * i // count for i in range(count + 1)]
        return [Partition(shard, size, *ends) for ends in itertools.pairwise(cuts)]

    def partitions(self) -> Sequence[InputPartition]:
        """Neighbours are on different targets, so that tasks which run together are too."""
        turns = itertools.zip_longest(*map(self._partitions_on, self.options.shards, self._sizes()))
        return [partition for turn in turns for partition in turn if partition]

    def _way_to_read(self, link: _targets.Link, file: sode.File) -> tuple[_lines.Fill, int]:
        if not self.options.pushdown:
            return lambda out, offset, length: file.readinto(out[:length], offset), _lines.BATCH
        params = _params.pack(self.options.dialect, self.places, self.schema, self.conditions)

        def scan(out: memoryview, offset: int, length: int) -> int:
            result = link.program.scan(
                file,
                offset,
                length,
                params=params,
                output=out[:length],
                chunk_size=CHUNK,
                capacity=CHUNK + _params.SLACK,
                fuel=(1 << 32) - 1,
                placement=self.options.placement,
            )
            return result.stats.output_len

        return scan, SCAN

    def _batch(self, text: memoryview, has_quotes: bool) -> pa.RecordBatch:
        """Converts a column only when it is needed, and only in the rows that are left by then."""
        columns = _rows.split(text, has_quotes, self.options.dialect, self.places)
        types = self.schema.types
        unconverted = set(range(len(columns)))
        for index, group in itertools.groupby(self.conditions, lambda c: c.column):
            columns[index] = _values.convert(columns[index], types[index])
            unconverted.remove(index)
            mask = _conditions.all_hold(group, columns[index])
            if mask.true_count < len(mask):
                columns = pa.record_batch(columns, self.schema.names).filter(mask).columns
        for index in unconverted:
            columns[index] = _values.convert(columns[index], types[index])
        return pa.RecordBatch.from_arrays(columns, schema=self.schema)

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        assert isinstance(partition, Partition)
        options = self.options
        with _targets.open_shard(partition.shard) as (link, file):
            self._check_size(partition, file)
            first = _lines.first_row(file, options.header)
            start, end = (_lines.cut(file, first, at) for at in (partition.start, partition.end))
            fill, step = self._way_to_read(link, file)
            for text in _lines.batches(fill, step, start, end, options.dialect.quote.encode()):
                if batch := self._batch(*text):
                    yield batch
            self._check_size(partition, file)

    def _check_size(self, partition: Partition, file: sode.File) -> None:
        if file.size != partition.size:
            raise RuntimeError(
                f"{partition.shard}: it has changed from {partition.size} to {file.size} bytes "
                "since Spark planned the read: run the query again"
            )
