# SPDX-License-Identifier: BSD-3-Clause
"""sode_bench scan, on a cell of each kind. Nothing here depends on how fast anything is."""

import json

import pytest
from scheduling import needs_two_cpus
from test_bench import bench, bench_with_wrong_program

pytestmark = needs_two_cpus
CELLS = {
    "gains": ["gain/tcp/stats64"],
    "placements": ["auto/tcp/none/stats64"],
    "emulated_placements": ["pair/tcp/lambda-io/stats64+bitmap"],
    "chains": ["chains/tcp/none/stats64"] * 3,
    "memory": ["memory/vfio/stats64"],
}


@pytest.fixture(scope="module")
def report():
    names = "|".join(name for names in CELLS.values() for name in names)
    result = bench("scan", "--quick", "--json", "--chunks=8", "--cells", f"@({names})")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def rows(report, *tables):
    return [row for table in tables for row in report["tables"][table]["rows"]]


def test_the_chosen_cells_run_and_only_those_with_a_profile_are_emulated(report):
    assert {name: [row["cell"] for row in rows(report, name)] for name in report["tables"]} == CELLS
    for name, table in report["tables"].items():
        assert table["source"] == ("emulated" if name.startswith("emulated") else "measured")


def test_the_summary_is_the_worst_of_the_rows(report):
    contests = rows(report, "placements", "emulated_placements")
    [memory] = rows(report, "memory")
    growth = max(memory["large"][k] - memory["small"][k] for k in ("client_mib", "target_mib"))
    assert report["summary"] == {
        "tcp_gain": rows(report, "gains")[0]["device"]["gain"],
        "auto_worst_throughput": min(row["auto"]["ratio"] for row in contests),
        "periodic_worst_throughput": min(row["periodic"]["ratio"] for row in contests),
        "chain_worst_p99": max(row["p99_ratio"] for row in rows(report, "chains")),
        "memory_growth_mib": pytest.approx(growth, abs=0.11),
    }


def test_each_side_does_what_it_says(report):
    for row in rows(report, "gains", "placements", "emulated_placements"):
        assert (row["device"]["device_percent"], row["host"]["device_percent"]) == (100, 0)
        assert row["device"]["wire_bytes"] < 1 << 15 < 1 << 20 <= row["host"]["wire_bytes"]
        assert row["device"]["chunks_checked"] == row["host"]["chunks_checked"] > 0
    assert rows(report, "gains")[0]["plain"]["wire_bytes"] == (1 << 20) + 8 * (64 + 16)
    for row in rows(report, "chains"):
        assert row["chunks_checked"] > 0 and row["beside"]["answers_checked"] > 0


def test_memory_does_not_follow_the_file(report):
    [memory] = rows(report, "memory")
    assert (memory["small"]["file_mb"], memory["large"]["file_mb"]) == (9, 101)
    assert report["summary"]["memory_growth_mib"] < 44


@pytest.mark.parametrize("name", ["stats64", "bitmap"])
def test_a_wrong_output_fails_the_run(tmp_path, name):
    program = bench_with_wrong_program(tmp_path, name, "wrong_scan.bpf.c")
    result = bench("scan", "--chunks=1", "--cells", f"auto/vfio/none/{name}", program=program)
    assert (result.returncode, result.stdout) == (1, "")
    assert f"a scan gave a wrong output for chunk 0 of {name}" in result.stderr


def test_a_program_that_differs_from_its_native_build_fails_the_compute_cell(tmp_path):
    program = bench_with_wrong_program(tmp_path, "stats64", "wrong_scan.bpf.c")
    result = bench("scan", "--cells", "compute", program=program)
    assert (result.returncode, result.stdout) == (1, "")
    assert "stats64: optimised disagrees with another build's output" in result.stderr


def test_a_pattern_that_names_no_cell_is_refused():
    result = bench("scan", "--cells", "auto/rdma/*")
    assert (result.returncode, result.stdout) == (1, "")
    assert "no cell matches 'auto/rdma/*'" in result.stderr
