# SPDX-License-Identifier: BSD-3-Clause
"""RocksDB on a volume. driver.cc has the scenarios."""

import os
import re
import signal
import subprocess
import time

import pytest
from harness import BUILD, PATIENCE, example_config, params_of, ram_config

DRIVER = BUILD / "test/rocksdb/driver"
PRELOADED = {**os.environ, "LD_PRELOAD": str(BUILD / "lib/libsode_rocksdb_preload.so")}
LEASE_MS = 300


def run(*args, env=None, status=0):
    result = subprocess.run(args, env=env, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == status, result.stderr
    return result.stdout if status == 0 else result.stderr


def sode(target, *args):
    return run(BUILD / "bin/sode", "--target", target.tcp, *args)


def counters(text):
    return {name: int(count) for name, count in re.findall(r"^sode\.(\S+): (\d+)$", text, re.M)}


def table(options):
    return f"block_based_table_factory={{{options}}}"


@pytest.fixture
def volume(start_target):
    target = start_target(ram_config(mib=256))
    sode(target, "format", "--cluster-size", "65536")
    return target


HASHED = "data_block_index_type=kDataBlockBinaryAndHash"
# For each: options, a key's padding, a value's most bytes, and the fallback to expect.
FORMATS = {
    "version 2": (table("format_version=2"), 0, 200, None),
    "version 4": (table(f"format_version=4;index_block_restart_interval=4;{HASHED}"), 0, 200, None),
    "one index": (table("index_type=kBinarySearchWithFirstKey"), 0, 200, None),
    "filters": (table("filter_policy=bloomfilter:10;partition_filters=true"), 0, 200, None),
    "compressed data": (
        "compression=kLZ4Compression;" + table("format_version=3;enable_index_compression=false"),
        0,
        200,
        None,
    ),
    "compressed index": ("compression=kSnappyCompression", 150, 200, "compressed-index"),
    "large": ("write_buffer_size=2M;target_file_size_base=1M", 300, 3000, None),
    "few open tables": ("max_open_files=20;target_file_size_base=16K", 0, 200, "table-not-open"),
}


@pytest.mark.parametrize("name", FORMATS)
def test_random_operations_agree_with_a_local_directory(volume, tmp_path, name):
    options, padding, value_bytes, fallback = FORMATS[name]
    uri = f"sode://{volume.tcp if name == 'filters' else volume.vfio}?pushdown:on"
    seen = counters(run(DRIVER, "agree", uri, tmp_path, options, str(padding), str(value_bytes)))
    if fallback:
        assert seen[f"fallback.{fallback}"] > 0
    else:
        assert seen["served-reads"] > seen["chains"] > 100
        assert seen["fallback.unknown-format"] == seen["fallback.compressed-index"] == 0
    assert seen["fallback.chain-failed"] == 0


@pytest.mark.parametrize("name", ["version 2", "version 4"])
def test_a_lookup_through_three_tables_takes_one_chain(volume, name):
    run(DRIVER, "trips", f"sode://{volume.tcp}?pushdown:on", FORMATS[name][0])
    assert volume.stats()["chains"] + volume.stats()["host_hops"] > 0


@pytest.mark.parametrize("scenario", ["utilities", "damage", "full"])
def test_scenario(volume, scenario):
    run(DRIVER, scenario, f"sode://{volume.vfio}")


@pytest.mark.parametrize("victim", ["client", "target"])
def test_every_synced_write_survives_a_kill(start_target, tmp_path, victim):
    image = tmp_path / "image"
    image.touch()
    os.truncate(image, 64 << 20)
    config = example_config("file")
    params_of(config, "bdev_uring_create")[0]["filename"] = str(image)
    params_of(config, "bdev_sode_create")[0]["lease_ms"] = LEASE_MS
    target = start_target(config)
    sode(target, "format", "--cluster-size", "65536")
    uri = f"sode://{target.tcp}"
    with subprocess.Popen([DRIVER, "write", uri], stdout=subprocess.PIPE, text=True) as writer:
        assert "400\n" in writer.stdout
        if victim == "client":
            writer.kill()
            time.sleep(2 * LEASE_MS / 1000)
        else:
            target.stop(signal.SIGKILL)
        last = ["400", *writer.stdout.read().split()][-1]
    if victim == "target":
        target.start()
    run(DRIVER, "verify", uri, last)


def test_db_bench_runs_on_it_with_chains(volume):
    out = run(
        "db_bench",
        f"--fs_uri=sode://{volume.tcp}?pushdown:on",
        *["--db=/db", "--num=20000", "--reads=500", "--compression_type=none", "--partition_index"],
        *["--cache_size=1024", "--benchmarks=fillseq,flush,readrandom,stats"],
        env=PRELOADED,
    )
    assert "(500 of 500 found)" in out
    assert counters(out)["chains"] > 400


def test_a_database_moves_in_is_changed_by_ldb_and_moves_out(volume, tmp_path):
    ldb = ["ldb", f"--fs_uri=sode://{volume.vfio}", "--db=/db"]
    run("ldb", f"--db={tmp_path}/db", "--create_if_missing", "put", "old", "1")
    sode(volume, "put", tmp_path / "db")
    assert run(*ldb, "get", "old", env=PRELOADED) == "1\n"
    run(*ldb, "put", "new", "2", env=PRELOADED)
    sode(volume, "get", "db", tmp_path / "back")
    assert run("ldb", f"--db={tmp_path}/back", "scan") == "new : 2\nold : 1\n"


@pytest.mark.parametrize(
    ("uri", "cause"),
    [("sode://{}?pushdown:yes", "unknown option 'pushdown:yes'"), ("sode://{}", "format it first")],
)
def test_a_bad_uri_is_explained(target, uri, cause):
    uri = uri.format(target.tcp)
    assert cause in run("ldb", f"--fs_uri={uri}", "--db=/db", "get", "k", env=PRELOADED, status=1)
