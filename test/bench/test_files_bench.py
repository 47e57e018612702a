# SPDX-License-Identifier: BSD-3-Clause
"""sode_bench files, on small files. Nothing here depends on how fast anything is."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import LONG, wait_until
from scheduling import needs_two_cpus
from test_bench import BENCH, bench, bench_with_wrong_program

pytestmark = needs_two_cpus
needs_mounts = pytest.mark.skipif(
    os.geteuid() != 0 or not Path("/dev/loop-control").exists(),
    reason="loop devices and memory cgroups need root and /dev/loop-control",
)
APPS = ["stats64", "stats32", "knn", "grep", "bitmap"]
MODES = ["buffered", "direct", "mmap", "host", "device", "periodic", "auto"]


def run(*args):
    result = bench("files", "--smoke", "--json", *args)
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    return report["summary"], {name: table["rows"] for name, table in report["tables"].items()}


def leftovers(directory):
    return [
        *directory.iterdir(),
        *Path("/sys/fs/cgroup").glob("**/sode_bench.*"),
        *(
            path
            for path in Path("/sys/block").glob("loop*/loop/backing_file")
            if "sode_bench" in path.read_text()
        ),
    ]


def test_lookups_run_on_each_side_and_under_each_guard(make_filesystem):
    disk = make_filesystem("xfs")
    summary, tables = run("--cells=lookups", "--dir", disk.path, "--device", disk.disk)
    ways = {row["way"]: row for row in tables["lookups"]}
    assert list(ways) == ["pread", "auto", "device", "host", "pread, no target", "auto, no target"]
    assert all(row["result"]["answers_checked"] > 0 for row in ways.values())
    assert ways["device"]["device_hops_percent"] == ways["host"]["host_hops_percent"] == 100
    assert summary["pread_gain"] == pytest.approx(ways["auto"]["gain"], abs=0.01)
    shares = {row["guard"]: row["share"] for row in tables["validation"]}
    assert list(shares) == ["lease", "immutable", "vouched"]
    assert summary["validation_cost"] == pytest.approx(max(shares.values()), abs=0.001)
    assert list(disk.path.iterdir()) == []


def test_a_device_that_does_not_hold_the_directory_is_refused(make_filesystem):
    one, other = make_filesystem("ext4"), make_filesystem("ext4")
    result = bench("files", "--smoke", "--cells=table_4", "--dir", one.path, "--device", other.disk)
    assert (result.returncode, result.stdout) == (1, "")
    assert "the device cannot have" in result.stderr
    assert [path.name for path in one.path.iterdir()] == ["lost+found"]


@needs_mounts
def test_a_partly_cached_scan_is_shared_between_the_sides():
    summary, tables = run("--cells=warm")
    row = tables["emulated_warm"][0]
    assert (row["program"], row["cached"]) == ("entropy", "alternate")
    assert summary["warm_gain"] == pytest.approx(row["gain"], abs=0.01)
    assert row["host"]["device_percent"] == 0 < row["auto"]["device_percent"] < 100


@needs_mounts
def test_each_rocksdb_is_checked_and_keeps_to_its_memory():
    _, tables = run("--cells=rocksdb/partitioned")
    for row in tables["rocksdb"]:
        assert row["checked"] > 0
        assert 0 < row["used_mib"] <= row["limit_mib"]
    assert any(row["contender"].startswith("plug-in") for row in tables["rocksdb"])


@needs_mounts
def test_the_papers_figures_are_checked_and_drawn(tmp_path):
    numbers = "456789" if LONG else "48"
    _, tables = run("--cells", f"figure_[{numbers}]", "--out", tmp_path)
    assert [row["app"] for row in tables["figure_4"]] == [app for app in APPS for _ in range(2)]
    for row in tables["figure_4"]:
        assert {row[mode]["chunks_checked"] for mode in MODES} == {row["file_mib"]}
        assert {row[mode]["cached_percent"] for mode in MODES} == {100 * (row["warmup"] != "none")}
        assert (row["host"]["device_percent"], row["device"]["device_percent"]) == (0, 100)
    assert {row["figure"] for row in tables["claims"]} == set(numbers)
    for number in numbers:
        assert (tmp_path / f"figure_{number}.png").read_bytes().startswith(b"\x89PNG")


@needs_mounts
@pytest.mark.parametrize(
    "part, name, source, message",
    [
        ("lookups", "kv_get", "wrong_get.bpf.c", "a chain gave a wrong answer"),
        ("table_4", "stats64", "wrong_scan.bpf.c", "host: a wrong output for chunk 0 of stats64"),
    ],
)
def test_a_wrong_answer_fails_the_run(tmp_path, part, name, source, message):
    program = bench_with_wrong_program(tmp_path, name, source)
    result = bench("files", "--smoke", "--cells", part, program=program)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


@needs_mounts
def test_a_run_that_is_killed_leaves_no_mount_loop_device_or_cgroup(tmp_path_factory):
    directory = tmp_path_factory.mktemp("t")
    before = set(leftovers(directory))
    command = [BENCH, "files", "--smoke", "--cells=figure_6", "--seconds=60"]
    environment = os.environ | {"TMPDIR": str(directory)}
    with subprocess.Popen(command, env=environment, start_new_session=True) as process:
        try:
            cgroup = Path(f"/proc/{process.pid}/cgroup")
            wait_until(lambda: "sode_bench." in cgroup.read_text(), "its cgroup")
            assert any(path.is_mount() for path in directory.iterdir())
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: set(leftovers(directory)) <= before, "the clean-up")


@pytest.mark.parametrize(
    "args, message",
    [
        (["--cells=figure_1"], "no part matches 'figure_1'. There are: lookups"),
        (["--dir=."], "give both --dir and --device"),
        (["--dir=.", "--device=/dev/null"], "/dev/null is not a block device"),
    ],
)
def test_bad_options_are_refused(args, message):
    result = bench("files", *args)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


@needs_mounts
def test_missing_privileges_are_named():
    unprivileged = ["--bounding-set=-sys_admin", "--inh-caps=-sys_admin", BENCH]
    result = bench(*unprivileged, "files", "--smoke", program="setpriv")
    assert (result.returncode, result.stdout) == (1, "")
    assert "Run as root, or name a directory" in result.stderr
