# SPDX-License-Identifier: BSD-3-Clause
"""WiredTiger in an ordinary directory. driver.c and obey.c have the scenarios."""

import contextlib
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import PATIENCE, peak_memory_mib, with_shadow, without_quarantine
from store_support import counters, run
from wiredtiger_support import DRIVER, SMALL_PAGES, on, wt

# Without syncs, the newest pages are in the page cache alone.
UNSYNCED = "create,cache_size=1M,checkpoint_sync=false"
NOTICE = "is read without the device: "


def files(address, more=""):
    return on(address, f"files=true,placement=device,{more}")


def driver(directory, *args):
    """A command line for the database `db` in the directory."""
    (directory / "db").mkdir(exist_ok=True)
    return ["env", "-C", directory, DRIVER, *args]


class Database:
    """The scenario "obey". A step is "rewrite", "shrink", "crowd", or a counter that must rise."""

    def __init__(self, process, log):
        self.process, self.log = process, log

    def do(self, *steps):
        for step in steps:
            print(step, file=self.process.stdin, flush=True)
            assert self.process.stdout.readline() == f"{step}\n", self.log.read_text()

    def notices(self):
        """Every message. Of one that says why the device is not used, just the reason."""
        return [line.split(NOTICE)[-1] for line in self.log.read_text().splitlines()]


@pytest.fixture
def database(tmp_path):
    """`with database(directory, options)` keeps one open. It must then close cleanly."""

    @contextlib.contextmanager
    def start(directory, options, config=UNSYNCED, through=()):
        log = tmp_path / "log"
        command = [*through, *driver(directory, "obey", options, config)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with (
            log.open("w") as errors,
            subprocess.Popen(command, stderr=errors, env=without_quarantine(), **pipes) as process,
        ):
            try:
                yield Database(process, log)
                process.communicate(timeout=PATIENCE)
            finally:
                process.kill()
        assert process.returncode == 0, log.read_text()

    return start


def test_pages_that_are_rewritten_or_given_up_are_never_read_stale(filesystem, database):
    home = filesystem.path / "db"
    with database(filesystem.path, files(filesystem.target.vfio)) as db:
        db.do("device-hops", "rewrite", "device-hops")
        # On XFS the next writes then go to other blocks.
        run("cp", "--reflink=auto", home / "t.wt", filesystem.path / "copy")
        db.do("rewrite", "device-hops")
        # How soon the file's end is free depends on where eviction has put the pages.
        sizes = [(home / "t.wt").stat().st_size]
        while sizes[-1] == max(sizes):
            assert len(sizes) < 20, sizes
            db.do("shrink")
            sizes.append((home / "t.wt").stat().st_size)
        with (home / "squatter").open("wb") as squatter:
            squatter.write(b"\xee" * 2 * max(sizes))
            os.fsync(squatter.fileno())
        db.do("device-hops", "rewrite", "device-hops")
        assert db.notices() == []
        assert "another process" in run("wt", "-h", home, "list", status=1)
        assert "another process" in wt(files(filesystem.target.tcp), "list", home=home, status=1)
    run("wt", "-h", home, "verify", "table:t")


def test_a_crowd_of_threads_keeps_to_the_memory_limits(serve_filesystem, database):
    ext4 = serve_filesystem("ext4", mib=32)
    with database(ext4.path, files(ext4.target.tcp)) as db:
        db.do("device-hops", "crowd", *["device-hops"] * 4)
        assert peak_memory_mib(db.process) <= with_shadow(128)
        assert peak_memory_mib(ext4.target.process) <= with_shadow(384)
        assert db.notices() == []


def test_direct_io_on_a_partition(serve_filesystem, database):
    ext4 = serve_filesystem("ext4", mib=32, offset=1 << 20)
    config = "create,cache_size=1M,direct_io=[data],buffer_alignment=512"
    with database(ext4.path, files(ext4.target.tcp, "jobs=2"), config) as db:
        db.do("device-hops")
        assert db.notices() == []
        assert run("fincore", "-nbo", "RES", ext4.path / "db/t.wt").split() == ["0"]


def test_random_operations_agree_with_stock_wiredtiger(serve_filesystem, tmp_path):
    xfs = serve_filesystem("xfs")
    options = files(xfs.target.vfio, "report=true")
    seen = counters(run(*driver(xfs.path, "agree", options, tmp_path, "table:t", "", "0")))
    assert seen["lookups"] > 1000 and seen["fallback.unknown-format"] == 0
    dumps = (run("wt", "-h", home, "dump", "table:t") for home in (xfs.path / "db", tmp_path))
    assert len(set(dumps)) == 1


def test_a_stock_database_takes_one_chain_for_a_search(serve_filesystem):
    ext4 = serve_filesystem("ext4", mib=64)
    run(*driver(ext4.path, "trips", files(ext4.target.tcp), SMALL_PAGES))
    assert ext4.target.stats()["chains"] > 100


def test_answers_outlast_the_target(serve_filesystem, database, transport):
    ext4 = serve_filesystem("ext4", mib=32)
    with database(ext4.path, files(getattr(ext4.target, transport))) as db:
        db.do("device-hops")
        ext4.target.stop(signal.SIGKILL)
        db.do("plain.not-on-device", "rewrite", "plain.not-on-device")
        assert "target" in db.notices()[0]
        ext4.target.start()
        db.do("device-hops")


def test_each_obstacle_is_told_once(serve_filesystem, make_filesystem, database):
    ext4, other = serve_filesystem("ext4", mib=32), make_filesystem("ext4", mib=32)
    served, absent = ext4.target.vfio, ext4.path / "absent"
    with tempfile.TemporaryDirectory(dir="/dev/shm") as tmpfs:
        for directory, target, cause in [
            (ext4.path, absent, str(absent)),
            (other.path, served, "another disk"),
            (Path(tmpfs), served, "neither ext4 nor XFS"),
            (ext4.path, served, "hard link"),
        ]:
            if cause == "hard link":
                os.link(ext4.path / "db/t.wt", ext4.path / "link")
            with database(directory, files(target)) as db:
                db.do("plain.not-on-device")
            (notice,) = db.notices()
            assert cause in notice
    assert ext4.target.stats()["chains"] == 0


def test_a_reader_without_the_lock_does_not_vouch(serve_filesystem, database):
    ext4 = serve_filesystem("ext4", mib=32)
    options = files(ext4.target.vfio)
    run(*driver(ext4.path, "obey", "stock", "create"))
    (ext4.path / "db/WiredTiger.lock").chmod(0o444)
    mere_owner = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    with database(ext4.path, options, "readonly=true,cache_size=1M", mere_owner) as db:
        db.do("device-hops")
        with (ext4.path / "db/t.wt").open("ab"):
            db.do("plain.not-on-device")
        assert "ended the lease" in db.notices()[-1]
        db.do("device-hops")


@pytest.mark.parametrize(
    ("kind", "method", "more"), [("ext4", "dsync", ""), ("xfs", "fsync", "sync_log=false")]
)
def test_stock_wiredtiger_recovers_every_synced_write(serve_filesystem, kind, method, more):
    filesystem = serve_filesystem(kind)
    config = f"create,log=(enabled,file_max=100K),transaction_sync=(enabled,method={method})"
    command = driver(filesystem.path, "write", files(filesystem.target.vfio, more), config)
    with subprocess.Popen([*command, "700"], stdout=subprocess.PIPE, text=True) as writer:
        try:
            assert "700\n" in writer.stdout
            # As a power cut does, this loses whatever was not synced.
            run("/usr/sbin/xfs_io", "-x", "-c", "shutdown", filesystem.path)
        finally:
            writer.kill()
    filesystem.unmount()
    filesystem.mount()
    run(*driver(filesystem.path, "verify", "stock", config, "700"))


def test_a_full_disk_gives_wiredtigers_own_error_and_recovers(serve_filesystem):
    ext4 = serve_filesystem("ext4", mib=16)
    (ext4.path / "ballast").write_bytes(b"b" * (6 << 20))
    command = driver(ext4.path, "overfill", files(ext4.target.vfio))
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert "No space left on device" in result.stderr
    (ext4.path / "ballast").unlink()
    run(*driver(ext4.path, "verify", "stock", "", result.stdout.split()[-1]))


def test_the_stock_utility_works_with_the_extension_and_without(serve_filesystem):
    ext4 = serve_filesystem("ext4", mib=32)
    options, log = f'target="{ext4.target.vfio}",files=true', "log=(enabled,file_max=100K)"
    stock = ["wt", "-h", ext4.path, "-C", log]
    run(*stock, "create", "-c", "key_format=S,value_format=S", "table:t")
    run(*stock, "write", "table:t", "old", "1")
    (ext4.path / "backup").mkdir()
    for command in [
        ["write", "table:t", "new", "2"],
        ["salvage", "table:t"],
        ["create", "table:dropped"],
        ["drop", "table:dropped"],
        ["backup", ext4.path / "backup"],
    ]:
        wt(options, *command, home=ext4.path, config=log)
    assert wt(options, "read", "table:t", "old", home=ext4.path, config="readonly=true") == "1\n"
    for home in (ext4.path, ext4.path / "backup"):
        assert run("wt", "-h", home, "-RC", log, "read", "table:t", "new", "old") == "2\n1\n"
    assert not (ext4.path / "dropped.wt").exists()
    assert "No such file" in wt(options, "list", home=ext4.path / "missing", status=1)
