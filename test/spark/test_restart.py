# SPDX-License-Identifier: BSD-3-Clause
"""One of two targets is killed while a query reads from it. No answer is ever partial."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import LONG, file_config, ram_config, wait_until
from pyspark.errors import PySparkException
from sode.spark import put_table
from store_support import sode

ROWS = 300_000
RIGHT = (ROWS - 10, sum(range(10, ROWS)))
# A shard of 19 MB then takes 10 seconds, so the kill lands inside it. A restart ends the profile.
SLOW = {"processors": {"count": 1}, "media": {"units": 1, "read": {"chunk_ns": 2_000_000}}}
# By then some of the shard has reached the reader.
KILL_AFTER_BYTES = 3 << 20


@pytest.fixture
def kill_during_query(spark, pair, tmp_path):
    """kill_during_query(victim, pushdown) returns the query's future, with the victim dead."""
    table = tmp_path / "numbers"
    table.write_text("".join(f"{n},{'x' * 120}\n" for n in range(ROWS)))

    def bytes_read(victim):
        stats = victim.stats()
        return stats["bytes_read"] + stats["plain_read_bytes"]

    def kill(victim, pushdown):
        sode(victim, "format")
        addresses = [victim.tcp, pair[0].tcp]
        put_table(table, "numbers", addresses)
        options = {"targets": ",".join(addresses), "pushdown": pushdown, "columns": "n"}
        options |= {"schema": "n BIGINT, pad STRING", "placement": "device"}
        numbers = spark.read.format("sode").options(**options).load("numbers")
        query = numbers.where("n >= 10").selectExpr("count(*)", "sum(n)")

        victim.call("bdev_sode_set_profile", name="Sode0", profile=SLOW)
        enough = bytes_read(victim) + KILL_AFTER_BYTES
        answer = pool.submit(query.collect)
        wait_until(lambda: answer.done() or bytes_read(victim) > enough, "the query to read")
        assert not answer.done(), answer.result()
        victim.stop(signal.SIGKILL)
        return answer

    with ThreadPoolExecutor(1) as pool:
        yield kill


@pytest.mark.parametrize("pushdown", ["true", "false"])
def test_a_query_outlives_a_restart(kill_during_query, start_target, tmp_path, pushdown):
    victim = start_target(file_config(tmp_path / "image"))
    answer = kill_during_query(victim, pushdown)
    victim.start()
    assert answer.result() == [RIGHT]


@pytest.mark.parametrize("pushdown", ["true", "false"] if LONG else ["true"])
@pytest.mark.parametrize("fate", ["returns empty", "stays away"] if LONG else ["returns empty"])
def test_a_query_fails_by_name_if_a_shard_is_lost(kill_during_query, start_target, pushdown, fate):
    victim = start_target(ram_config())
    answer = kill_during_query(victim, pushdown)
    if fate == "returns empty":
        victim.start()
    with pytest.raises(PySparkException, match=f"numbers on {victim.tcp}: "):
        answer.result()
