# SPDX-License-Identifier: BSD-3-Clause
"""sode_bench paper: that it is whole and consistent, not what its times are."""

import json
import os

import pytest
from scheduling import needs_two_cpus
from test_bench import bench

pytestmark = needs_two_cpus

SWEEPS = ["threads_depth_6", "threads_depth_3", "depths", "ranges", "overload", "load"]
PLOTS = ["table_1", *(f"figure_{number}" for number in range(5, 14)), "split"]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    out = tmp_path_factory.mktemp("paper") / "new"
    result = bench("paper", "--quick", "--json", "--out", out)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == json.loads((out / "paper.json").read_text())
    return out


@pytest.fixture(scope="module")
def tables(out):
    return json.loads((out / "paper.json").read_text())["tables"]


def point(tables, sweep, setup, x):
    return next(row for row in tables[sweep]["rows"] if (row["setup"], row["x"]) == (setup, x))


def test_every_plot_is_drawn(out):
    for name in PLOTS:
        assert (out / f"{name}.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("sweep", SWEEPS)
def test_each_point_says_where_it_comes_from(tables, sweep):
    simulated, emulated = tables[sweep], tables[f"{sweep}_emulated"]
    assert (simulated["source"], emulated["source"]) == ("simulated", "emulated")
    assert {row["setup"] for row in simulated["rows"]} == {"optane", "p5800x", "kernel"}
    assert {row["setup"] for row in emulated["rows"]} == {"optane", "p5800x"}
    for row in emulated["rows"]:
        assert row["sode"]["answers_checked"] > 0 and "lag_percent" in row["sode"]


def test_the_tree_has_the_depth_and_the_range_the_length(tables):
    for table in "depths", "depths_emulated":
        for row in tables[table]["rows"]:
            assert row["read"]["commands"] == row["xrp"]["commands"] == row["x"] + 1
    # 100 keys take four chains, each with a second command for its input.
    assert point(tables, "ranges_emulated", "optane", 100)["on_device"]["commands"] == 8


def test_the_kernel_setup_adds_what_the_xrp_paper_measured(tables):
    ours, kernel = (point(tables, "depths", setup, 6) for setup in ("p5800x", "kernel"))
    tasks_us = 7 * tables["costs"]["rows"][0]["costs"]["host_task_ns"] / 1000
    for series, added_us in ("read", 48.8 - 20.2), ("xrp", 29.3 - 20.2):
        without_tasks = ours[series]["mean_us"] - tasks_us
        assert kernel[series]["mean_us"] - without_tasks == pytest.approx(added_us, abs=0.1)


def test_claims_are_worked_out_from_the_points(tables):
    claims = {row["paper"]: row for row in tables["claims"]["rows"]}
    twelve = point(tables, "threads_depth_6", "kernel", 12)["sode"]["device_hops_percent"]
    assert claims["about 38"]["kernel"]["high"] == pytest.approx(twelve, abs=0.6)
    rates = point(tables, "overload", "kernel", 12)
    gain = rates["sode"]["thousands_per_second"] / rates["xrp"]["thousands_per_second"]
    assert 1 + claims["about 10.5"]["kernel"]["high"] / 100 == pytest.approx(gain, rel=0.02)
    assert [row["paper_device_ns"] for row in tables["table_1"]["rows"]] == [633, 4403, 993]


def test_longer_tasks_and_tied_processors_leave_fewer_hops_on_the_device(tables):
    shared, tied = (
        [row[key]["device_hops_percent"] for row in tables["split"]["rows"]]
        for key in ("shared", "tied")
    )
    assert shared[-1] < shared[0] and tied[-1] < tied[0] and sum(tied) < sum(shared)


def test_wiredtiger_runs_each_workload_with_each_placement(tables):
    for name in "wiredtiger_ycsb", "wiredtiger_tail":
        assert tables[name]["source"] == "emulated"
        assert {row["workload"] for row in tables[name]["rows"]} == set("ABCDEF")
    for row in tables["wiredtiger_jobs"]["rows"]:
        assert row["read"]["chains"] == 0 and row["xrp"]["device_hops_percent"] == 0
        assert row["sode"]["device_hops_percent"] > 0 and row["single"]["device_hops_percent"] > 0


def test_one_job_and_four_are_compared_with_the_paper(tables):
    claims = {row["paper"]: row for row in tables["claims_wiredtiger"]["rows"]}
    for row in tables["wiredtiger_jobs"]["rows"]:
        for paper, series in ("19", "sode"), ("-54", "single"):
            percent = claims[paper][row["setup"]]["high"]
            assert 1 + percent / 100 == pytest.approx(row[series]["gain"], abs=0.01)


def test_an_unknown_part_is_refused():
    result = bench("paper", "--part", "rocksdb")
    assert result.returncode != 0 and result.stdout == ""
    assert "kv" in result.stderr and "wiredtiger" in result.stderr


def test_missing_matplotlib_is_refused_at_the_start(tmp_path):
    result = bench("paper", "--out", tmp_path, env=os.environ | {"PYTHON": "false"})
    assert (result.returncode, result.stdout) == (1, "")
    assert "install python3-matplotlib" in result.stderr
