# SPDX-License-Identifier: BSD-3-Clause
"""The target under load: its threads, its memory, and its end."""

import errno
import os
import shutil
import signal

import pytest
from harness import (
    BUILD,
    last_cpu_mask,
    peak_memory_mib,
    ram_config,
    wait_until,
    with_shadow,
    with_small_pool,
)
from peer import ENDLESS, Peer
from store_support import run

NOBODY = 65534
CPUS = sorted(os.sched_getaffinity(0))


def under_load(target, address, start_peer):
    peer = start_peer()
    peer.do("patience", 100)
    peer.populate(address).send("load", ENDLESS)
    wait_until(lambda: target.stats()["chains"] > 200, "chains to run")
    return peer


@pytest.fixture(params=["own-reactor", "processor"])
def busy_target(request, start_target):
    params = {"cpumask": last_cpu_mask()} if request.param == "processor" else {}
    return start_target(ram_config(**params))


@pytest.mark.parametrize(
    ("method", "name"), [("bdev_malloc_delete", "Malloc0"), ("bdev_sode_delete", "Sode0")]
)
def test_removal_under_load_fails_the_chains_only(busy_target, transport, start_peer, method, name):
    peer = under_load(busy_target, getattr(busy_target, transport), start_peer)
    busy_target.call(method, name=name)
    error, text = peer.answer()
    assert error == errno.ENODEV and "removed" in text
    assert busy_target.call("bdev_sode_get_stats") == []


@pytest.mark.parametrize("sig", [signal.SIGTERM, signal.SIGINT], ids=["term", "int"])
def test_shutdown_under_load_is_clean(busy_target, transport, start_peer, sig):
    peer = under_load(busy_target, getattr(busy_target, transport), start_peer)
    assert busy_target.stop(sig) == 0, busy_target.log()
    assert peer.answer()[0] in (errno.ENOTCONN, errno.ENODEV)
    assert not os.path.exists(busy_target.vfio)


def test_a_signal_while_a_failed_start_winds_up_is_harmless(make_target):
    """An embedded target's parent sends one as soon as the RPC socket closes."""
    target = make_target(with_small_pool(ram_config(placement="nowhere")))
    steps = ["tbreak spdk_env_fini", "run", "signal SIGTERM"]
    gdb = ["gdb", "-batch", "-readnever", *(f"-ex={step}" for step in steps), "--args"]
    options = ["-c", target.config_path, "-r", target.socket, "-m", last_cpu_mask()]
    output = run(*gdb, BUILD / "bin/sode_tgt", *options)
    assert "breakpoint 1, " in output and "exited with code 01" in output


def test_a_client_killed_under_load_leaves_the_target_serving(start_target, transport, start_peer):
    target = start_target(ram_config(lease_ms=200))
    under_load(target, getattr(target, transport), start_peer).kill()
    peer = start_peer()
    peer.do("connect", getattr(target, transport))
    wait_until(lambda: peer.attempt("mount")[0] == 0, "the lease to run out")
    peer.do("open", 1)
    peer.do("load", 100)


@pytest.mark.all_cpus
@pytest.mark.skipif(len(CPUS) < 2, reason="a dedicated reactor needs a second CPU")
def test_a_dedicated_reactor_is_seen_to_run_the_tasks(start_target, start_peer):
    link, processor = CPUS[-2:]
    config = ram_config(cpumask=f"[{processor}]")
    masks = {"method": "nvmf_set_config", "params": {"poll_groups_mask": f"[{link}]"}}
    config["subsystems"][1]["config"].insert(0, masks)
    target = start_target(config, cpumask=f"[{link},{processor}]")
    name = f"Sode0_processor_{processor}"

    def busy_ticks():
        threads = target.call("thread_get_stats")["threads"]
        return next(thread["busy"] for thread in threads if thread["name"] == name)

    peer = start_peer().populate(target.tcp)
    start = busy_ticks()
    # Answering the RPC is work for the thread too.
    asking = busy_ticks() - start
    peer.do("load", 2000)
    assert busy_ticks() - start > 10 * asking
    assert target.stats()["device_hops"] > 0
    reactors = {
        r["lcore"]: r["lw_threads"] for r in target.call("framework_get_reactors")["reactors"]
    }
    assert name in [thread["name"] for thread in reactors[processor]]


@pytest.mark.default_pool
@pytest.mark.own_proofs
def test_the_target_takes_at_most_384_mib_beyond_its_disk(target, start_peer):
    for address in (target.vfio, target.tcp):
        peer = start_peer()
        peer.verify(address) if address == target.tcp else peer.populate(address)
        peer.do("load", 2000)
        for _ in range(3):
            peer.do("largest")
        peer.close()
    # The disk is mostly untouched, so none of it is taken off.
    assert peak_memory_mib(target.process) <= with_shadow(384)


@pytest.mark.own_proofs
def test_everything_runs_without_privileges(make_target, transport):
    target = make_target(ram_config())
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
    # The build may be somewhere that this user cannot reach.
    shutil.copy(BUILD / "bin/sode_tgt", target.directory)
    shutil.copy(BUILD / "test/client/peer", target.directory)
    shutil.copytree(BUILD / "test/client/programs", target.directory / "programs")
    if user:
        os.chown(target.directory, NOBODY, NOBODY)
    target.start(program=target.directory / "sode_tgt", **user)
    peer = Peer(target.directory / "peer", **user)
    try:
        peer.populate(getattr(target, transport)).do("load", 100)
        assert os.stat(f"/proc/{peer.process.pid}").st_uid != 0
    finally:
        peer.close()
