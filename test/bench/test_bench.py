# SPDX-License-Identifier: BSD-3-Clause
"""sode_bench's report and its refusals. Nothing here depends on how fast anything is."""

import json
import os
import shutil
import subprocess

import pytest
from harness import BUILD, LONG, ROOT
from scheduling import needs_two_cpus

BENCH = BUILD / "bin/sode_bench"
BRIEFLY = "--quick" if LONG else "--smoke"
TRANSPORTS = ["vfio", "tcp"]
CELLS = {"latency": 1, "throughput": 32}
CASES = {
    "lookups": ["get", "80-byte request", "plain caches 3 levels", "base not read in place"],
    "depths": ["1", "2", "3", "4", "5"],
    "ranges": ["32 pairs", "sum of 256"],
    "placements": ["auto", "device", "idle", "host"],
}
# A command, its completion and one block.
PLAIN_READ_BYTES = 64 + 16 + 512


def bench(*args, program=BENCH, **run_args):
    return subprocess.run([program, *args], capture_output=True, text=True, timeout=240, **run_args)


def bench_with_wrong_program(directory, name, source):
    """Returns a copy of sode_bench that loads `source` in place of a shipped program."""
    shutil.copytree(BUILD / "bpf", directory / "bpf")
    (directory / "share").symlink_to((BUILD / "share").resolve())
    (directory / "bin").mkdir()
    (directory / "bin/sode_tgt").symlink_to((BUILD / "bin/sode_tgt").resolve())
    compiler = [os.environ["CLANG"], "-O2", "-target", "bpf", f"-I{ROOT}", f"-I{ROOT}/include"]
    output = directory / f"bpf/{name}.o"
    subprocess.run([*compiler, "-c", ROOT / "test/bench" / source, "-o", output], check=True)
    return shutil.copy(BENCH, directory / "bin")


@pytest.fixture(scope="module")
def report():
    result = bench("kv", BRIEFLY, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def rows(report, table, transport):
    return [row for row in report["tables"][table]["rows"] if row["transport"] == transport]


def cases(report, table, transport):
    return {row["case"]: row for row in rows(report, table, transport)}


@needs_two_cpus
class TestQuickReport:
    def test_the_summary_is_the_gains_of_a_get(self, report):
        assert report["summary"] == {
            f"{transport}_{cell}_gain": cases(report, "lookups", transport)["get"][cell]["gain"]
            for transport in TRANSPORTS
            for cell in CELLS
        }

    def test_it_says_how_and_where_it_was_made(self, report):
        assert (report["suite"], report["quick"]) == ("kv", True)
        assert report["hardware"]["cpu"]
        assert report["hardware"]["client_cpu"] != report["hardware"]["target_cpu"]
        assert any(f"{3 if LONG else 1} children of 31" in note for note in report["notes"])
        assert any("figures mean nothing" in note for note in report["notes"]) != LONG
        assert {table["source"] for table in report["tables"].values()} == {"measured"}

    def test_every_case_runs(self, report, transport):
        assert {table: list(cases(report, table, transport)) for table in CASES} == CASES

    @pytest.mark.parametrize("table", [*CASES, "plain_reads"])
    def test_both_sides_have_checked_answers_from_paired_rounds(self, report, table, transport):
        assert rows(report, table, transport)
        for row in rows(report, table, transport):
            for name, in_flight in CELLS.items():
                cell = row[name]
                assert cell["in_flight"] == in_flight
                assert cell["gain_p25"] <= cell["gain"] <= cell["gain_p75"]
                assert cell["plain"]["rounds"] == cell["sode"]["rounds"] >= 3
                for side in cell["plain"], cell["sode"]:
                    assert side["answers_checked"] >= side["rounds"] * in_flight
                    assert 0 < side["p99_us"] <= side["p999_us"]

    def test_the_baseline_reads_only_what_it_must(self, report, transport):
        def plain(table, case):
            return cases(report, table, transport)[case]["latency"]["plain"]

        for depth in range(1, 6):
            assert plain("depths", str(depth))["wire_bytes"] == (depth + 1) * PLAIN_READ_BYTES
        assert plain("lookups", "plain caches 3 levels")["commands"] == 3
        assert plain("ranges", "32 pairs")["commands"] == 6
        assert plain("ranges", "sum of 256")["commands"] == 6

    def test_each_case_changes_the_chain_as_it_claims(self, report, transport):
        def chain(table, case):
            return cases(report, table, transport)[case]["latency"]["sode"]

        assert chain("placements", "device")["commands"] == 1
        assert chain("placements", "device")["device_hops_percent"] == 100
        assert chain("placements", "host")["device_hops_percent"] == 0
        assert chain("lookups", "80-byte request")["commands"] >= 2

    def test_tails_and_memory_are_reported(self, report, transport):
        assert [row["in_flight"] for row in rows(report, "tails", transport)] == [1, 32]
        runs = rows(report, "memory", transport)
        assert len(runs) == 2
        assert all(run["target_mib"] > 0 and run["client_mib"] > 0 for run in runs)


@needs_two_cpus
def test_a_wrong_answer_fails_the_run(tmp_path):
    program = bench_with_wrong_program(tmp_path, "kv_get", "wrong_get.bpf.c")
    result = bench("kv", "--smoke", "--json", program=program)
    assert (result.returncode, result.stdout) == (1, "")
    assert "a chain gave a wrong answer" in result.stderr


def test_one_cpu_is_refused():
    cpu = min(os.sched_getaffinity(0))
    result = bench("kv", "--quick", preexec_fn=lambda: os.sched_setaffinity(0, {cpu}))
    assert (result.returncode, result.stdout) == (1, "")
    assert "need a CPU each" in result.stderr


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "name one suite"),
        (["kv", "kv"], "name one suite"),
        (["nope"], "no suite is called 'nope'"),
        (["kv", "--fast"], "--fast"),
    ],
)
def test_wrong_usage_exits_with_2(args, cause):
    result = bench(*args)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    assert "usage: sode_bench SUITE" in result.stderr


def test_help_lists_the_suites():
    result = bench("--help")
    assert result.returncode == 0
    assert "\n  kv " in result.stdout
