# SPDX-License-Identifier: BSD-3-Clause
"""The format `sode`, in a real cluster."""

import re

import pytest
from harness import ROOT
from pyspark.errors import ParseException, PySparkException

ROWS = 20_000
DDL = "n INT, pad STRING, `the word` STRING"


@pytest.fixture(scope="module")
def numbers(spark, store):
    _, options = store("".join(f"{n},{'x' * 100},w{n % 7}\n" for n in range(ROWS)).encode())
    return options | {"schema": DDL, "columns": "`the word`, N"}


def test_filters_and_columns_reach_both_targets_and_the_rest_stays(spark, pair, numbers):
    frame = spark.read.format("sode").options(**numbers).load(placement="device")
    query = frame.where("n >= 9990 AND n < 10010 AND n % 10 = 0")
    before = [target.stats()["scan_chunks"] for target in pair]
    assert sorted(map(tuple, query.collect())) == [("w1", 9990), ("w4", 10000)]
    assert all(t.stats()["scan_chunks"] > chunks for t, chunks in zip(pair, before, strict=True))
    plan = query._jdf.queryExecution().executedPlan().toString()
    assert "10010" not in plan
    assert re.search(r"Filter \(\(n#\d+ % 10\) = 0\)", plan)


def test_each_scan_of_one_load_has_its_own_filters(spark, numbers):
    frame = spark.read.format("sode").options(**numbers).load()
    low, high = frame.where("n < 3"), frame.where(f"n >= {ROWS - 5}")
    assert len(low.union(high).collect()) == 8
    assert frame.count() == ROWS


def test_a_view_can_be_made_in_sql(spark, numbers):
    options = ", ".join(f"{name} '{value}'" for name, value in numbers.items())
    spark.sql(f"CREATE OR REPLACE TEMPORARY VIEW numbers USING sode OPTIONS ({options})")
    assert spark.sql("SELECT `the word` FROM numbers WHERE n = 8").collect() == [("w1",)]


def test_a_mistake_reaches_the_user(spark, numbers):
    with pytest.raises(PySparkException, match=r"absent on tcp://127\.0\.0\.1:\d+: "):
        spark.read.format("sode").options(**numbers | {"path": "absent"}).load().collect()


def test_spark_parses_the_whole_schema_and_not_only_the_chosen_columns(spark, numbers):
    def load(schema):
        return spark.read.format("sode").options(**numbers | {"schema": schema}).load()

    noted = "n INT, -- it's first, and unique\n pad STRING /* x, y */, `the word` STRING"
    assert load(noted).where("n = 8").collect() == [("w1", 8)]
    with pytest.raises(ParseException, match="Syntax error"):
        load("n INT, more INT pad STRING, `the word` STRING")


def test_the_executors_are_processes_of_their_own(spark):
    assert spark.sparkContext.master.startswith("local-cluster[2,")
    assert len(spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()) == 3


def test_the_manuals_example(spark, pair, tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs/spark.md").read_text()
    code, shown = re.search(r"```python\n(.*?)```\s+```text\n(.*?)```", page, re.S).groups()
    for host, target in zip(["store1", "store2"], pair, strict=True):
        code = code.replace(f"tcp://{host}:4420", target.tcp)
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out.strip() == shown.strip()
