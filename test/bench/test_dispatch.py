# SPDX-License-Identifier: BSD-3-Clause
"""sode_bench dispatch's report. Nothing here depends on how fast anything is."""

import json

import pytest
from scheduling import needs_two_cpus
from test_bench import BRIEFLY, bench

pytestmark = needs_two_cpus
POLICIES = ["auto", "device", "host", "idle"]


@pytest.fixture(scope="module")
def report():
    result = bench("dispatch", BRIEFLY, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_the_summary_has_every_figure(report):
    assert set(report["summary"]) == {
        "auto_worst_throughput",
        "auto_worst_p99",
        "hybrid_gain",
        "parallel_gain",
        "model_error",
        "floor_ratio",
        "oversubscribed",
    }


def test_the_summary_counts_every_cell_and_marks_those_that_lag(report):
    cells = report["tables"]["cells"]["rows"]
    assert {cell["transport"] for cell in cells} == {"vfio", "tcp"}
    assert report["summary"]["auto_worst_throughput"] == min(c["throughput_ratio"] for c in cells)
    assert report["summary"]["auto_worst_p99"] == max(c["p99_ratio"] for c in cells)
    for cell in cells:
        assert cell["p99_ratio_low"] <= cell["p99_ratio"] <= cell["p99_ratio_high"]
        lag = max(cell[policy]["lag_percent"] for policy in POLICIES)
        assert lag == 5 or (cell["mark"] == "lags") == (lag > 5)


def test_each_placement_runs_where_it_says(report):
    for cell in report["tables"]["cells"]["rows"]:
        assert cell["device"]["device_hops_percent"] == 100
        assert cell["host"]["device_hops_percent"] == 0
        assert all(cell[policy]["answers_checked"] > 0 for policy in POLICIES)


def test_a_pattern_that_names_no_cell_is_refused():
    result = bench("dispatch", "--cells", "rdma/*")
    assert (result.returncode, result.stdout) == (1, "")
    assert "no cell matches 'rdma/*'" in result.stderr
