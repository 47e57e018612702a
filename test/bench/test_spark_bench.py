# SPDX-License-Identifier: BSD-3-Clause
"""sode_bench spark. Nothing here depends on how fast anything is."""

import json
import os
import shutil

import pytest
from harness import LONG
from scheduling import needs_two_cpus
from test_bench import BENCH, bench

pytestmark = needs_two_cpus


@pytest.mark.parametrize(
    ("option", "status", "message"),
    [
        ("--scale=nan", 2, "--scale must be a number from 0.01 to 100, not 'nan'"),
        ("--rounds=0", 2, "--rounds must be a whole number from 1 to 100"),
        ("--cells=shared/Q1", 1, "no cell matches 'shared/Q1'"),
    ],
)
def test_a_bad_option_is_refused(option, status, message):
    result = bench("spark", option)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr


def test_it_says_that_it_needs_a_checkout(tmp_path):
    result = bench("spark", program=shutil.copy(BENCH, tmp_path))
    assert (result.returncode, result.stdout) == (1, "")
    assert "runs only from a checkout" in result.stderr


# It starts a cluster of its own, which `make test` has no time for.
if LONG:

    def test_every_part_runs_and_only_pushdown_saves_bytes():
        parts = {"queries", "gain", "placements", "targets", "memory"}
        parts |= {"figure_10", "figure_11"} if os.geteuid() == 0 else set()
        cells = "|".join(f"{part}/Q{1 if part == 'memory' else 6}" for part in parts)
        result = bench("spark", "--smoke", "--json", f"--cells=@({cells})")
        assert result.returncode == 0, result.stderr
        report = json.loads(result.stdout)
        assert set(report["tables"]) == parts
        (row,) = report["tables"]["gain"]["rows"]
        assert report["summary"]["pushdown_gain"] == pytest.approx(row["on"]["gain"], abs=0.01)
        assert row["off"]["scanned_mb"] == 0
        assert row["off"]["moved_mb"] >= row["on"]["scanned_mb"] > 5 * row["on"]["moved_mb"]
