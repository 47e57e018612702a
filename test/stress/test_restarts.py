# SPDX-License-Identifier: BSD-3-Clause
"""The target dies, stops or is cut off under load, and its clients carry on."""

import errno
import os
import random
import select
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, file_config, ram_config, wait_until
from peer import ENDLESS
from stalls import stopped
from store_support import STORES, Crash, run


@pytest.fixture
def image(tmp_path):
    return tmp_path / "image"


@pytest.fixture
def on_file(start_target, image):
    return start_target(file_config(image))


@pytest.mark.own_proofs
def test_a_client_under_load_outlives_kills_and_cuts(
    on_file, transport, start_peer, effort, seed, tally
):
    program = BUILD / "test/client/programs/walk.o"
    arguments = [getattr(on_file, transport), program, str(seed)]
    survivor = start_peer(BUILD / "test/stress/restart/survivor", arguments)
    faults = effort(1, 5) * [signal.SIGTERM] + effort(1, 50) * [signal.SIGKILL]
    faults += effort(3, 50) * ["cut"]
    random.Random(seed).shuffle(faults)

    survivor.do("progress")
    for fault in faults:
        if fault == "cut":
            survivor.do("cut")
        else:
            assert on_file.stop(fault) == (0 if fault == signal.SIGTERM else -fault)
            # The client would wait for ten minutes, so only a deadline can end these chains.
            survivor.do("expire")
            on_file.start()
        survivor.do("progress")
        tally(f"restarts: faults by {getattr(fault, 'name', fault)}")

    reconnects, changes, chains, expired, lateness_us = map(int, survivor.do("finish").split())
    assert reconnects >= len(faults)
    tally("restarts: checked file calls", changes)
    tally("restarts: checked chains", chains)
    tally("restarts: chains that failed at their deadline", expired)
    tally(f"restarts: ms past its deadline of the latest, over {transport}", lateness_us / 1000)


def test_the_target_outlives_clients_that_die_with_commands_running(
    start_target, image, transport, start_peer, effort, tally
):
    target = start_target(file_config(image, lease_ms=100))
    address = getattr(target, transport)
    start_peer().populate(address).close()
    for _ in range(effort(2, 25)):
        peer, chains = start_peer(), target.stats()["chains"]
        peer.do("connect", address)
        wait_until(lambda peer=peer: peer.attempt("mount")[0] == 0, "the lease to run out")
        peer.do("open", 1)
        peer.send("load", ENDLESS)
        wait_until(lambda chains=chains: target.stats()["chains"] > chains + 100, "chains to run")
        peer.kill()
        tally("restarts: clients killed")
    maps = Path(f"/proc/{target.process.pid}/maps")
    # The one that is left is the target's own heap.
    wait_until(lambda: maps.read_text().count("memfd:nohuge") == 1, "their memory to be unmapped")


def test_the_target_ends_cleanly_just_after_a_client_has_died(start_target, start_peer, effort):
    for _ in range(effort(2, 100)):
        target = start_target(ram_config())
        peer = start_peer().populate(target.vfio)
        peer.send("load", ENDLESS)
        wait_until(lambda target=target: target.stats()["chains"] > 100, "chains to run")
        peer.kill()
        assert target.stop() == 0, target.log()


def test_a_client_outlives_a_stalled_target(on_file, transport, start_peer, effort, seed, tally):
    arguments = [getattr(on_file, transport), BUILD / "test/client/programs/walk.o", str(seed)]
    survivor = start_peer(BUILD / "test/stress/restart/survivor", arguments)
    survivor.do("progress")
    with stopped(on_file):
        # More chains than a queue has spares for. The long round outlasts the client's patience.
        for _ in range(effort(3, 60)):
            survivor.do("expire")
    survivor.do("progress")
    assert int(survivor.do("finish").split()[0]) >= effort(0, 1)
    tally("restarts: stalls")


@pytest.mark.parametrize("writes", [1, 100], ids=["replayed", "past-the-journal"])
def test_writes_that_the_target_lost_come_back(on_file, image, start_peer, writes):
    peer = start_peer().populate(on_file.tcp)
    flushes = on_file.stats()["flushes"]
    # The client keeps 16 MiB, which is 54 of these, and then flushes.
    for seed in range(2, writes + 1):
        peer.do("overwrite", seed)
    assert on_file.stats()["flushes"] - flushes == writes // 54
    shutil.copy(image, f"{image}.before")
    peer.do("overwrite", 0)
    on_file.stop(signal.SIGKILL)
    # As a power cut might leave it.
    shutil.copy(f"{image}.before", image)
    on_file.start()

    for command in ["chain device", "chain host", "unmount", "mount", "open 0", "load 0"]:
        peer.do(command)
    assert peer.do("reconnects") == "1"


@pytest.fixture
def pausing(start_peer, tmp_path):
    """A peer, and a function that runs commands until one is held at a step for a reconnection."""
    choice = tmp_path / "pause"
    peer = start_peer(BUILD / "test/client/peer_pausing", env=os.environ | {"PAUSE_FILE": choice})

    def pause(step, *commands):
        choice.write_text(step)
        assert any(peer.do(command) == "paused" for command in commands)

    return peer, pause


def test_a_replay_does_not_undo_a_write_that_was_flushed_instead_of_kept(on_file, pausing):
    peer, pause = pausing
    peer.populate(on_file.tcp)
    pause("after a flush", *(f"overwrite {seed}" for seed in range(100)))
    on_file.stop(signal.SIGKILL)
    on_file.start()
    assert peer.answer() == (0, "")
    peer.do("load", 0)


def test_what_the_device_wrote_for_a_scan_is_written_again_if_it_was_lost(on_file, image, pausing):
    peer, pause = pausing
    peer.populate(on_file.tcp)
    shutil.copy(image, f"{image}.before")
    pause("before a flush", "append device")
    on_file.stop(signal.SIGKILL)
    shutil.copy(f"{image}.before", image)
    on_file.start()
    assert peer.answer() == (0, "")


def test_a_lease_that_was_granted_just_before_a_restart_is_resumed(on_file, start_peer, pausing):
    start_peer().populate(on_file.tcp).close()
    peer, pause = pausing
    peer.do("connect", on_file.tcp)
    pause("after a reader's lease", "mount read-only")
    on_file.stop(signal.SIGKILL)
    on_file.start()
    assert peer.answer() == (0, "")
    peer.do("open", 1)
    peer.do("load", 0)


def test_a_mount_does_not_write_on_what_it_read_before_a_restart(
    on_file, image, start_peer, pausing
):
    first = start_peer().populate(on_file.tcp)
    shutil.copy(image, f"{image}.before")
    first.do("delete")
    first.close()
    peer, pause = pausing
    peer.do("connect", on_file.tcp)
    pause("before the writer's lease", "mount")
    on_file.stop(signal.SIGKILL)
    # As if the last writer had died before it could flush the deletion.
    shutil.copy(f"{image}.before", image)
    on_file.start()
    assert peer.answer() == (0, "")
    peer.do("open", 1)
    peer.do("load", 0)


def test_a_volume_that_did_not_survive_fails_the_next_sync(start_target, start_peer):
    target = start_target(ram_config())
    peer = start_peer().populate(target.vfio)
    target.stop(signal.SIGKILL)
    target.start()
    error, text = peer.attempt("write", 2)
    assert error == errno.ENOLCK and "the volume is gone" in text
    assert peer.attempt("unmount")[0] == errno.ENOLCK
    # The connection itself is back.
    for command in ["format", "mount", "write 3", "chain device"]:
        peer.do(command)


def test_a_smaller_namespace_is_not_taken_for_the_old_one(on_file, image, start_peer):
    peer = start_peer()
    peer.do("patience", 1500)
    peer.populate(on_file.tcp)
    with stopped(peer):
        on_file.stop(signal.SIGKILL)
        with image.open("r+b") as file:
            file.truncate(32 << 20)
        on_file.start()
    error, text = peer.attempt("write", 2)
    assert error == errno.ENOTCONN and "is smaller" in text


def test_rocksdb_resumes_without_being_reopened(start_target, tmp_path, effort, tally):
    crash = Crash(start_target, tmp_path, mib=512)
    driver, uri = STORES / "test/rocksdb/driver", f"sode://{crash.target.tcp}?pushdown:on"
    with subprocess.Popen([driver, "write", uri], stdout=subprocess.PIPE, bufsize=0) as writer:
        try:
            # It prints the number of each synced Put, and ends at the first that fails.
            assert f"{(last := 500)}\n".encode() in writer.stdout
            for _ in range(effort(1, 10)):
                crash.target.stop(signal.SIGKILL)
                while select.select([writer.stdout], [], [], 0.1)[0]:
                    last = int(writer.stdout.readline())
                crash.target.start()
                assert f"{(last := last + 500)}\n".encode() in writer.stdout
                tally("restarts: under RocksDB")
        finally:
            writer.kill()
    crash.outlast_lease()
    run(driver, "verify", uri, str(last))
