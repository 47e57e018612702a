# SPDX-License-Identifier: BSD-3-Clause
"""sode_bench stores: that it measures what it says, not what its times are."""

import itertools
import json
import os

import pytest
from scheduling import needs_two_cpus
from test_bench import BRIEFLY, TRANSPORTS, bench

pytestmark = needs_two_cpus

SETTINGS = {
    "rocksdb": ["partitioned", "default", "cached"],
    "wiredtiger": ["small-pages", "default", "cached"],
}
HEADLINES = {"rocksdb": "partitioned", "wiredtiger": "small-pages"}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("stores")
    result = bench("stores", BRIEFLY, "--json", env=os.environ | {"TMPDIR": str(scratch)})
    assert result.returncode == 0, result.stderr
    assert not list(scratch.iterdir())
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def cells(report):
    return {row["cell"]: row for row in report["tables"]["ycsb"]["rows"]}


def test_the_worst_ratio_is_of_every_workload_setting_and_transport(report, cells):
    for store, settings in SETTINGS.items():
        for transport, setting, workload in itertools.product(TRANSPORTS, settings, "ABCDEF"):
            assert cells[f"{transport}/{store}/{setting}/{workload}/zipfian"]["auto"]["operations"]
    assert report["summary"]["worst_ratio"] == min(row["auto"]["gain"] for row in cells.values())


@pytest.mark.parametrize("store", SETTINGS)
def test_a_gain_is_of_uniform_reads_over_tcp_where_chains_save_trips(report, cells, store, effort):
    cell = cells[f"tcp/{store}/{HEADLINES[store]}/C/uniform"]
    (lookups,) = (row for row in report["tables"]["lookups"]["rows"] if row["cell"] == cell["cell"])
    assert report["summary"][f"{store}_gain"] == lookups["sustained"]["auto"]["raw_gain"]
    assert cell["on"]["round_trips"] < 1.5 and cell["off"]["round_trips"] > effort(1.5, 2)
    assert cell["on"]["store_reads"] == pytest.approx(cell["off"]["store_reads"], rel=0.15)


def test_the_databases_are_large_and_deep_enough(report, effort):
    rows = report["tables"]["databases"]["rows"]
    assert len(rows) == 8
    for row in rows:
        assert min(row["records_mb"], row["files_mb"]) >= effort(35, 200)
        assert row["store"] != "rocksdb" or row["levels"] >= 3
    caches = {row["setting"]: row.get("cache_mib") for row in rows}
    assert caches == {"partitioned": 1, "small-pages": 2, "default": None}


def test_off_runs_no_chain_and_a_whole_cache_needs_no_read(cells):
    for name, row in cells.items():
        assert row["off"]["chains"] == 0, name
        assert row["off"]["rounds"] == row["auto"]["rounds"]
        if "/cached/C/" in name:
            assert row["off"]["store_reads"] < 0.02, name


def test_a_pattern_that_matches_no_cell_is_refused():
    result = bench("stores", "--cells", "tcp/leveldb/*")
    assert (result.returncode, result.stdout) == (1, "")
    assert "no cell matches 'tcp/leveldb/*'" in result.stderr


def test_a_missing_temporary_directory_is_named(tmp_path):
    result = bench("stores", "--smoke", env=os.environ | {"TMPDIR": str(tmp_path / "gone")})
    assert (result.returncode, result.stdout) == (1, "")
    assert f"cannot make a directory in {tmp_path}/gone" in result.stderr
