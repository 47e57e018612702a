# SPDX-License-Identifier: BSD-3-Clause
"""TPC-H's 22 queries, from two targets and from Spark's own CSV reader."""

from pathlib import Path

import pytest
from harness import LONG
from sode.spark import put_table

from bench.spark import tpch

# At most small scales some query finds nothing.
SCALE = 0.1 if LONG else 0.015
# On so little data, the time goes to Spark's stages and to compiling them.
FEW_STAGES = {
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.maxSinglePartitionBytes": str(1 << 62),
    "spark.sql.shuffle.partitions": "1",
}


@pytest.fixture(scope="module")
def by_spark(spark, pair, tmp_path_factory):
    """Stores the tables on the targets, and gives each as Spark's own reader has read it."""
    directory, frames = tmp_path_factory.mktemp("tpch"), {}
    tpch.generate(directory, SCALE)
    settings = {key: spark.conf.get(key) for key in FEW_STAGES}
    for key, value in ({} if LONG else FEW_STAGES).items():
        spark.conf.set(key, value)
    for table in tpch.TABLES:
        name = tpch.file_name(table)
        put_table(directory / name, name, [target.tcp for target in pair])
        frames[table] = tpch.read_with_spark(spark, directory, table).coalesce(1).localCheckpoint()
    yield frames
    for key, value in settings.items():
        spark.conf.set(key, value)


@pytest.mark.parametrize("number", range(1, 23))
def test_a_query_matches_sparks_own_reader(spark, pair, by_spark, number):
    query = tpch.QUERIES[number]
    for table in query.columns():
        by_spark[table].createOrReplaceTempView(table)
    right = query.run(spark, SCALE)
    assert right and not any(None in row for row in right)

    options = {"targets": ",".join(target.tcp for target in pair), "placement": "device"}
    chunks = [target.stats()["scan_chunks"] for target in pair]
    for pushdown in ["true", "false"] if LONG else ["true"]:
        for table, columns in query.columns().items():
            frame = tpch.read_with_sode(spark, Path(), table, columns, pushdown=pushdown, **options)
            frame.createOrReplaceTempView(table)
        assert query.run(spark, SCALE) == right
    for target, before in zip(pair, chunks, strict=True):
        assert target.stats()["scan_chunks"] > before
