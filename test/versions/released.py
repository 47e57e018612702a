# SPDX-License-Identifier: BSD-3-Clause
"""This tree against the last release itself, both ways. `make test-upgrade` builds and runs it."""

import errno
import os
import struct
import subprocess
from pathlib import Path

import interfaces
import pytest
from harness import BUILD, ROOT, file_config, ram_config
from store_support import run

TREE = Path(os.environ["SODE_RELEASED"])
OLD = TREE / "build"
EITHER_WAY = pytest.mark.parametrize(
    ("client", "server"), [(OLD, BUILD), (BUILD, OLD)], ids=["old client", "old target"]
)


@EITHER_WAY
def test_chains_of_every_shape_agree(start_target, start_peer, transport, client, server):
    target = start_target(ram_config(), program=server / "bin/sode_tgt")
    peer = start_peer(client / "test/client/peer").populate(getattr(target, transport))
    assert peer.do("chain", "device") == "6"
    peer.do("load", 500)
    peer.close()
    stats = target.stats()
    assert stats["client_chains"] > 500 and stats["host_hops"] > 0


@EITHER_WAY
def test_each_reads_and_changes_the_other_s_volume(
    start_target, start_peer, tmp_path, client, server
):
    target = start_target(file_config(tmp_path / "image"), program=client / "bin/sode_tgt")
    start_peer(client / "test/client/peer").populate(target.tcp, seed=1).close()
    for build, seed in (server, 1), (client, 2):
        assert target.stop() == 0
        target.start(program=build / "bin/sode_tgt")
        peer = start_peer(build / "test/client/peer").verify(target.tcp, seed)
        peer.do("write", seed + 1)
        peer.close()
    run(BUILD / "bin/sode", "--target", target.tcp, "fsck")


@EITHER_WAY
def test_a_mount_must_be_made_again_when_its_target_is_replaced(
    start_target, start_peer, tmp_path, client, server
):
    target = start_target(file_config(tmp_path / "image"), program=OLD / "bin/sode_tgt")
    peer = start_peer(client / "test/client/peer").populate(target.tcp)
    assert target.stop() == 0
    target.start()
    assert peer.attempt("chain", "device")[0] == errno.ENOTCONN
    peer.kill()
    start_peer(server / "test/client/peer").verify(target.tcp)


def test_the_switch_holds_for_an_old_client(start_target, start_peer):
    target = start_target(ram_config(pushdown=False))
    sode = [OLD / "bin/sode", "--target", target.vfio]
    run(*sode, "format")
    run(*sode, "kv", "create", "tree", "--depth=3")
    for options in [], ["--placement=device"]:
        assert run(*sode, "kv", "get", "tree", "77", *options) == "77\t77\n"
    assert target.stats()["device_hops"] == 0 and target.stats()["reverse_offloads"] > 0


def test_the_new_commands_work_with_an_old_target(start_target, tmp_path):
    target = start_target(ram_config(), program=OLD / "bin/sode_tgt")
    sode = [BUILD / "bin/sode", "--target", target.tcp]
    (tmp_path / "data").write_bytes(struct.pack("<3q", 5, 7, 30))
    run(*sode, "format")
    run(*sode, "put", tmp_path / "data")
    scan = [*sode, "scan", BUILD / "bpf/stats64.o", "data"]
    assert 42 in memoryview(subprocess.check_output(scan)).cast("q")
    assert "a release without scans" in run(*scan, "--placement=device", status=1)
    assert "upgrade the target" in run(*sode, "doctor", target.socket)
    assert 'chains_total{bdev="Sode0"} 0\n' in run(BUILD / "bin/sode", "metrics", target.socket)


def test_the_baselines_hold_all_that_it_promised():
    promised = {*interfaces.declarations(TREE), *interfaces.symbols(OLD / "lib/libsode.so")}
    promised |= {*interfaces.sode_flags(OLD)}
    recorded = "".join(path.read_text() for path in ROOT.glob("test/baselines/*.txt"))
    assert sorted(promised - set(recorded.splitlines())) == []
