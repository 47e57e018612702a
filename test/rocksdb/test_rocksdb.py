# SPDX-License-Identifier: BSD-3-Clause
"""RocksDB on a volume. driver.cc has the scenarios."""

import pytest
from harness import hosting
from store_support import CURRENT_RELEASES, STORES, Crash, counters, run, run_while_switching, sode

DRIVER = STORES / "test/rocksdb/driver"
PRELOADED = hosting(STORES / "lib/libsode_rocksdb_preload.so")


def table(options):
    return f"block_based_table_factory={{{options}}}"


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
    "comparator": ("comparator=rocksdb.ReverseBytewiseComparator", 0, 200, "comparator"),
    "large index": (
        "write_buffer_size=2M;target_file_size_base=2M;"
        + table("index_type=kBinarySearch;block_size=64;index_shortening=kNoShortening"),
        100,
        200,
        "large-index",
    ),
}
# The others use the release's default, which is 5 or 7.
if CURRENT_RELEASES:
    FORMATS |= {f"version {n}": (table(f"format_version={n}"), 0, 200, None) for n in (5, 6)}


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


def test_they_agree_while_the_target_s_pushdown_goes_off_and_on(volume, tmp_path):
    agree = [DRIVER, "agree", f"sode://{volume.tcp}?pushdown:on", tmp_path, "", "0", "200"]
    seen = counters(run_while_switching(volume, *agree))
    assert seen["served-reads"] > seen["chains"] > 100 and seen["fallback.chain-failed"] == 0


@pytest.mark.parametrize("name", [name for name in FORMATS if name.startswith("version")])
def test_a_lookup_through_three_tables_takes_one_chain(volume, name):
    run(DRIVER, "trips", f"sode://{volume.tcp}?pushdown:on", FORMATS[name][0])
    assert volume.stats()["chains"] + volume.stats()["host_hops"] > 0


@pytest.mark.parametrize(
    "scenario", ["utilities", "wrapper", "replace", "damage", "full log", "full flush"]
)
def test_scenario(volume, scenario):
    name, *args = scenario.split()
    run(DRIVER, name, f"sode://{volume.vfio}", *args)


@pytest.mark.parametrize("victim", ["client", "target"])
def test_every_synced_write_survives_a_kill(start_target, tmp_path, victim):
    crash = Crash(start_target, tmp_path)
    uri = f"sode://{crash.target.tcp}"
    last = crash.kill(victim, [DRIVER, "write", uri], after=400)
    run(DRIVER, "verify", uri, last)


def test_preloading_adds_chains_to_an_ordinary_open(volume):
    run(DRIVER, "preloaded", f"sode://{volume.tcp}?pushdown:on", env=PRELOADED)


def test_auto_loads_its_program_only_once_lookups_make_several_reads(volume):
    run(DRIVER, "learn", f"sode://{volume.tcp}")


@pytest.mark.rocksdb_tools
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


@pytest.mark.rocksdb_tools
def test_a_database_moves_in_is_changed_by_ldb_and_moves_out(volume, tmp_path):
    ldb = ["ldb", f"--fs_uri=sode://{volume.vfio}", "--db=/db"]
    run("ldb", f"--db={tmp_path}/db", "--create_if_missing", "put", "old", "1")
    sode(volume, "put", tmp_path / "db")
    assert run(*ldb, "get", "old", env=PRELOADED) == "1\n"
    run(*ldb, "put", "new", "2", env=PRELOADED)
    # It leaks its file system, and must give up the lease all the same.
    run(*ldb, "backup", "--backup_dir=/backup", f"--backup_{ldb[1][2:]}", env=PRELOADED)
    sode(volume, "get", "db", tmp_path / "back")
    assert run("ldb", f"--db={tmp_path}/back", "scan") == "new : 2\nold : 1\n"


@pytest.mark.rocksdb_tools
@pytest.mark.parametrize(
    ("uri", "cause"),
    [
        ("sode://{}?pushdown:yes", "unknown option 'pushdown:yes'"),
        ("sode://{}", "format it first"),
        ("sode:{}", "must be sode://"),
    ],
)
def test_a_bad_uri_is_explained(target, uri, cause):
    uri = uri.format(target.tcp)
    assert cause in run("ldb", f"--fs_uri={uri}", "--db=/db", "get", "k", env=PRELOADED, status=1)
