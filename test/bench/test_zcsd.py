# SPDX-License-Identifier: BSD-3-Clause
"""sode_bench zcsd, on a small zone. Nothing here depends on how fast anything is."""

import json

from scheduling import needs_two_cpus
from test_bench import bench, bench_with_wrong_program

pytestmark = needs_two_cpus
MIB = 1 << 20


def test_every_way_is_checked_and_only_the_device_saves_bytes():
    result = bench("zcsd", "--chunks=1", "--json", "--cells", "!(device/interpreter|auto/*)")
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    rows = {row["way"]: row for row in report["tables"]["figure_2"]["rows"]}
    pulls = ["host/interpreter", "host/jit", "device/jit"]
    others = ["native/page", "native/pipelined"]
    if "optimise_ms" in report["summary"]:
        pulls += ["host/optimised", "device/optimised"]
        others += ["device/long_reads", "device/scan"]
    assert set(rows) == {*pulls, *others}
    assert len({rows[way]["instructions"] for way in pulls}) == 1
    for way, row in rows.items():
        assert row["answers_checked"] == 5
        assert row["bytes_saved"] > 0.9 * MIB if "device" in way else row["bytes_saved"] < 0
    assert report["summary"]["host_jit_ratio"] == rows["host/jit"]["filter_ratio"]


def test_a_wrong_count_fails_the_run(tmp_path):
    program = bench_with_wrong_program(tmp_path, "pull_filter", "wrong_pull.bpf.c")
    result = bench("zcsd", "--chunks=1", "--cells", "host/jit", program=program)
    assert (result.returncode, result.stdout) == (1, "")
    assert "wrong answer: host/jit counted 7, not" in result.stderr
