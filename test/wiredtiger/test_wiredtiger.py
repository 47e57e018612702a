# SPDX-License-Identifier: BSD-3-Clause
"""WiredTiger on a volume. driver.c has the scenarios."""

import subprocess

import pytest
from harness import PATIENCE
from store_support import CURRENT_RELEASES, Crash, counters, run, run_while_switching, sode
from wiredtiger_support import DRIVER, SMALL_PAGES, on, wt

# For each: the URI, its options, a key's padding, the jobs, and the fallback to expect.
TREES = {
    "file": ("file:t.wt", "", 0, 0, None),
    "four jobs": ("table:t", "prefix_compression=true", 0, 4, None),
    "long keys": ("table:t", "internal_page_max=2K,leaf_page_max=2K", 70, 0, None),
    "index": ("table:t", "columns=(k,v)", 0, 0, None),
    "lsm": ("lsm:t", "lsm=(chunk_size=512K,merge_max=2,merge_min=2)", 0, 0, None),
    "compressed": (
        "table:t",
        "block_compressor=test,internal_page_max=2K,leaf_page_max=1K",
        30,
        0,
        "compressed-page",
    ),
}


@pytest.mark.parametrize("name", TREES)
def test_random_operations_agree_with_a_local_directory(volume, tmp_path, name):
    uri, config, padding, jobs, fallback = TREES[name]
    options = on(volume.tcp if name == "file" else volume.vfio, f"jobs={jobs},report=true")
    seen = counters(run(DRIVER, "agree", options, tmp_path, uri, config, str(padding)))
    assert seen["served-reads"] > 1000
    if fallback:
        assert seen[f"fallback.{fallback}"] > 0
    else:
        # Chains go past their first page. How many meet another thread's write depends on timing.
        lost = seen["fallback.overwritten"] + seen["fallback.chain-failed"]
        assert seen["served-reads"] + lost > seen["chains"] + 20
    assert seen["fallback.unknown-format"] == 0


def test_they_agree_while_the_target_s_pushdown_goes_off_and_on(volume, tmp_path):
    agree = [DRIVER, "agree", on(volume.vfio, "jobs=2,report=true"), tmp_path, "table:t", "", "0"]
    seen = counters(run_while_switching(volume, *agree))
    assert seen["served-reads"] > 1000 and seen["fallback.unknown-format"] == 0


def test_keys_that_overflow_their_pages_give_right_answers(volume, tmp_path):
    options = on(volume.vfio, "jobs=2,report=true")
    seen = counters(run(DRIVER, "agree", options, tmp_path, "table:t", "", "200"))
    assert seen["served-reads"] > 1000
    # Later releases keep even these keys within an internal page.
    assert (seen["fallback.overflow-key"] == 0) == CURRENT_RELEASES


@pytest.mark.parametrize("pages", [SMALL_PAGES, "leaf_page_max=4K"])
def test_a_search_takes_one_chain_which_fetches_just_its_pages(volume, pages):
    run(DRIVER, "trips", on(volume.tcp), pages)
    assert volume.stats()["chains"] > 0


def test_a_page_that_is_written_after_its_chain_is_read_again(volume):
    run(DRIVER, "stale", f'target="{volume.vfio}",pushdown=off')


@pytest.mark.own_proofs
def test_auto_reads_plainly_until_its_program_is_loaded(volume):
    seen = counters(run(DRIVER, "learn", f'target="{volume.tcp}",report=true', SMALL_PAGES))
    assert seen["plain.no-program"] >= 64 and seen["chains"] > 0 and seen["plain.no-gain"] > 0


def test_auto_needs_no_program_when_a_search_makes_one_read(volume):
    seen = counters(run(DRIVER, "learn", f'target="{volume.tcp}",report=true', ""))
    assert seen["lookups"] > 1000 and seen["chains"] == volume.stats()["cached_programs"] == 0


def test_databases_share_a_volume_but_not_a_home(volume):
    run(DRIVER, "sharing", on(volume.vfio))


@pytest.mark.parametrize(
    ("victim", "method"), [("client", "fsync"), ("client", "dsync"), ("target", "fsync")]
)
def test_every_synced_write_survives_a_kill(start_target, tmp_path, victim, method):
    crash = Crash(start_target, tmp_path)
    options = f'target="{crash.target.tcp}"'
    config = f"create,log=(enabled,file_max=100K),transaction_sync=(enabled,method={method})"
    last = crash.kill(victim, [DRIVER, "write", options, config], after=1000)
    run(DRIVER, "verify", options, config, last)


def test_damage_gives_wiredtigers_own_error_with_pushdown_on_or_off(volume, tmp_path):
    run(DRIVER, "make", on(volume.vfio))
    sode(volume, "get", "db/t.wt", tmp_path / "t.wt")
    whole = (tmp_path / "t.wt").read_bytes()
    leaf = whole.index(b"key000030000") // 512 * 512
    inner = next(at for at in range(leaf, len(whole), 512) if whole[at + 24] == 6)
    for page in (leaf, inner):
        (tmp_path / "t.wt").write_bytes(whole[: page + 60] + b"\xe8" * 200 + whole[page + 260 :])
        sode(volume, "put", tmp_path / "t.wt", "db/t.wt")
        for mode in ("on", "off"):
            options = on(volume.vfio, f"pushdown={mode}")
            command = [DRIVER, "verify", options, "", "59999"]
            result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
            assert result.returncode != 0
            assert f"checksum error for 512B block at offset {page}" in result.stderr


def test_a_full_volume_gives_wiredtigers_own_error_and_recovers(start_target, tmp_path):
    crash = Crash(start_target, tmp_path, mib=16)
    target = crash.target
    options = on(target.tcp)
    (tmp_path / "ballast").write_bytes(b"b" * (8 << 20))
    sode(target, "put", tmp_path / "ballast")
    command = [DRIVER, "overfill", options]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert "No space left on device" in result.stderr
    crash.outlast_lease()
    sode(target, "rm", "ballast")
    run(DRIVER, "verify", options, "", result.stdout.split()[-1])
    wt(options, "write", "table:t", "more", "room")
    assert wt(options, "read", "table:t", "more") == "room\n"


def test_a_database_moves_in_is_changed_by_wt_and_moves_out(volume, tmp_path):
    (tmp_path / "db").mkdir()
    local = ["wt", "-h", tmp_path / "db", "-C", "log=(enabled,file_max=100K)"]
    run(*local, "create", "-c", "key_format=S,value_format=S", "table:t")
    run(*local, "write", "table:t", "old", "1")
    sode(volume, "put", tmp_path / "db")
    options = f'target="{volume.vfio}"'
    wt(options, "write", "table:t", "new", "2")
    for command in ("verify", "compact", "salvage"):
        wt(options, command, "table:t")
    read_only = f"{options},read_only=true"
    assert wt(read_only, "read", "table:t", "old", config="readonly=true") == "1\n"
    sode(volume, "get", "db", tmp_path / "back")
    assert run("wt", "-h", tmp_path / "back", "read", "table:t", "new", "old") == "2\n1\n"


def test_a_database_made_on_a_volume_opens_without_the_extension(volume, tmp_path):
    options = f'target="{volume.tcp}"'
    wt(options, "create", "-c", "key_format=S,value_format=S", "table:t", home="a/b")
    wt(options, "write", "table:t", "key", "value", home="a/b")
    assert wt(options, "list", home="a/b").split()[-1] == "table:t"
    sode(volume, "get", "a/b", tmp_path / "back")
    volume.stop()
    assert run("wt", "-h", tmp_path / "back", "read", "table:t", "key") == "value\n"


def test_bad_options_are_explained(target):
    named = f'target="{target.tcp}"'
    for options, cause in [
        ("", "name a target"),
        (f"{named},pushdown=yes", "'pushdown': it must be auto, on or off"),
        (f"{named},jobs=-1", "'jobs': it must be a number from 0 to 16"),
        (f"{named},placement=ssd", "'placement': it must be auto, device"),
        (f"{named},report=maybe", "'report': it must be true or false"),
        (f"{named},cache=1", "'cache': the options are"),
        (f"{named},files=true,read_only=true", "read_only is for a volume"),
        (f"{named},sync_log=false", "needs files=true"),
        (named, "format it first"),
    ]:
        assert cause in wt(options, "list", status=1)
