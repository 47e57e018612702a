# SPDX-License-Identifier: BSD-3-Clause
"""RocksDB in an ext4 or XFS directory. local.cc and driver.cc have the scenarios."""

import contextlib
import re
import signal
import subprocess

import pytest
from harness import hosting, wait_until
from stalls import stopped
from store_support import STORES, counters, run

DRIVER = STORES / "test/rocksdb/driver"
PRELOADED = hosting(STORES / "lib/libsode_rocksdb_preload.so")
DIRECT = "use_direct_reads=true"
ON_DEVICE = {"placement": "device"}


@pytest.fixture(params=["ext4", "xfs"])
def home(request, serve_filesystem):
    return serve_filesystem(request.param, sode=ON_DEVICE)


@pytest.fixture
def ext4(serve_filesystem):
    return serve_filesystem("ext4", sode=ON_DEVICE)


def uri_of(target):
    return f"sode://{target}?files&pushdown:on"


def drive(home, scenario, *args):
    return run(DRIVER, scenario, uri_of(home.target.tcp), *args, cwd=home.path)


@contextlib.contextmanager
def passes(directory, target, options=DIRECT):
    """Yields a function that checks some lookups, and returns the counters and the reason."""
    command = [DRIVER, "passes", uri_of(target), options]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, cwd=directory, **pipes) as driver:

        def one_pass():
            driver.stdin.write("\n")
            text = ""
            while (line := driver.stdout.readline()) != "\n":
                assert line, "the driver failed"
                text += line
            return counters(text), "".join(re.findall(r"sode\.reason: (.*)", text))

        yield one_pass
    assert driver.returncode == 0


@pytest.mark.parametrize(
    ("home", "options"),
    [("xfs", ""), ("ext4", DIRECT)],
    ids=["buffered", "direct"],
    indirect=["home"],
)
def test_random_operations_agree_with_stock_rocksdb(home, tmp_path, options):
    seen = counters(drive(home, "agree", tmp_path / "stock", options, "0", "200"))
    assert seen["served-reads"] > seen["chains"] > 100
    assert seen["device-hops"] > 100
    assert seen["fallback.unknown-format"] == seen["fallback.not-on-device"] == 0


def test_a_direct_lookup_through_three_tables_takes_one_chain(partition):
    drive(partition, "trips", DIRECT)


@pytest.mark.parametrize("how", ["env", "checkpoint", "ingested", "reader", "unlocked"])
def test_a_truncated_table_gives_an_error_and_not_its_old_blocks(home, how):
    drive(home, "truncated", how)


def test_lookups_race_deletion_and_the_reuse_of_blocks(home):
    drive(home, "churn")


@pytest.mark.parametrize("scenario", ["damage", "descriptors", "warming", "refusals"])
def test_scenario(ext4, scenario):
    drive(ext4, scenario)


def test_a_missing_target_is_explained(tmp_path):
    with passes(tmp_path, tmp_path / "nowhere") as one_pass:
        seen, reason = one_pass()
    assert seen["chains"] == 0
    assert seen["fallback.not-on-device"] == seen["lookups"] > 100
    assert "nowhere" in reason
    assert reason in (tmp_path / "db/LOG").read_text()


def test_a_target_with_another_disk_is_explained(ext4, make_filesystem):
    other = make_filesystem("ext4")
    with passes(other.path, ext4.target.tcp) as one_pass:
        seen, reason = one_pass()
    assert seen["chains"] == 0
    assert seen["fallback.not-on-device"] > 100
    assert ext4.disk in reason or other.disk in reason
    assert reason in (other.path / "db/LOG").read_text()


def test_mapped_tables_are_explained(ext4):
    with passes(ext4.path, ext4.target.tcp, "allow_mmap_reads=true") as one_pass:
        assert "allow_mmap_reads" in one_pass()[1]


def test_lookups_outlive_the_target_and_use_it_again(ext4):
    with passes(ext4.path, ext4.target.tcp) as one_pass:
        assert one_pass()[1] == ""
        ext4.target.stop(signal.SIGKILL)
        wait_until(lambda: "target" in one_pass()[1], "the reason")
        hops = one_pass()[0]["device-hops"]
        assert hops > 100
        ext4.target.start()
        wait_until(lambda: one_pass()[0]["device-hops"] > hops, "chains")


def test_lookups_go_on_while_the_target_hangs(ext4):
    with passes(ext4.path, ext4.target.tcp) as one_pass:
        hops = one_pass()[0]["device-hops"]
        with stopped(ext4.target):
            seen, reason = one_pass()
        assert seen["device-hops"] == hops
        assert seen["fallback.chain-failed"] == 1
        assert "hung" in reason


@pytest.mark.rocksdb_tools
def test_stock_tools_share_the_directory_with_and_without_the_plug_in(home):
    db, uri = f"--db={home.path}/db", f"--fs_uri={uri_of(home.target.tcp)}"
    load = ["--num=20000", "--reads=500", "--compression_type=none", "--partition_index"]
    load += [db, "--cache_size=1024", "--use_direct_reads"]
    run("db_bench", *load, "--benchmarks=fillseq,flush")
    load += ["--use_existing_db", "--benchmarks=readrandom,stats"]
    out = run("db_bench", uri, *load, env=PRELOADED)
    assert "(500 of 500 found)" in out
    assert counters(out)["device-hops"] > 400
    run("ldb", uri, db, "put", "new", "2", env=PRELOADED)
    run("ldb", uri, db, "compact", env=PRELOADED)
    assert run("ldb", db, "get", "new") == "2\n"
    assert "(500 of 500 found)" in run("db_bench", *load)


@pytest.mark.rocksdb_tools
def test_a_stock_tool_says_why_it_has_no_pushdown(tmp_path):
    db = f"--db={tmp_path}/db"
    run("ldb", db, "--create_if_missing", "put", "key", "value")
    command = ["ldb", f"--fs_uri={uri_of(tmp_path / 'nowhere')}", db, "get", "key"]
    done = subprocess.run(command, env=PRELOADED, capture_output=True, text=True, check=True)
    assert done.stdout == "value\n"
    assert re.search("without pushdown: .*nowhere", done.stderr)
