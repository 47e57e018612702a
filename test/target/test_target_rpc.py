# SPDX-License-Identifier: BSD-3-Clause
"""The bdev's RPCs, through SPDK's own rpc.py."""

from pathlib import Path

import pytest
from harness import RpcError, params_of, ram_config, wait_until


def bdev_names(target):
    return {bdev["name"] for bdev in target.call("bdev_get_bdevs")}


def test_a_bdev_is_created_and_deleted_and_frees_its_base(target):
    target.rpc("bdev_malloc_create", "-b", "Malloc1", 8, 512)
    for _ in range(2):
        assert target.rpc("bdev_sode_create", "-b", "Malloc1", "-n", "Sode1") == "Sode1"
        assert [bdev["name"] for bdev in target.rpc("bdev_sode_get_stats")] == ["Sode0", "Sode1"]
        target.rpc("bdev_sode_delete", "Sode1")
        assert bdev_names(target) == {"Malloc0", "Sode0", "Malloc1"}


def test_a_base_that_spdk_is_still_examining_is_waited_for(target):
    kinds = "avg_read", "p99_read", "avg_write", "p99_write"
    latencies = {f"{kind}_latency": 200_000 for kind in kinds}
    target.call("bdev_malloc_create", name="Ram", num_blocks=2048, block_size=512)
    target.call("bdev_delay_create", name="Slow", base_bdev_name="Ram", **latencies)
    assert target.call("bdev_sode_create", name="Sode1", base_bdev_name="Slow") == "Sode1"


def test_memory_is_reported_as_it_is_allocated(target):
    before = target.rpc("sode_get_memory")
    target.call("bdev_malloc_create", name="Ram", num_blocks=16 << 10, block_size=1024)
    after = target.call("sode_get_memory")
    assert before["heap_used"] + (16 << 20) <= after["heap_used"] < after["heap_size"]
    assert after["malloc_used"] > 0


def test_protection_keys_are_in_force_or_the_target_says_why(target):
    keys = target.stats()["protection_keys"]
    target.rpc("bdev_malloc_create", "-b", "Malloc1", 8, 512)
    create = ["bdev_sode_create", "-b", "Malloc1", "-n", "Sode1", "--protection-keys"]
    if "ospke" in Path("/proc/cpuinfo").read_text().split():
        assert keys == {"in_force": True, "slot_keys": 13, "covers_heap": True}
    else:
        assert not keys["in_force"]
        with pytest.raises(RpcError, match=f"protection_keys is on, but {keys['reason']}"):
            target.rpc(*create, "on")
    target.rpc(*create, "off")
    assert target.stats("Sode1")["protection_keys"]["reason"] == "protection_keys is off"
    saved = params_of(target.rpc("save_config"), "bdev_sode_create")
    assert [params["protection_keys"] for params in saved] == ["auto", "off"]


def test_a_connected_client_follows_the_placement(target, transport, start_peer):
    peer = start_peer().populate(getattr(target, transport))
    for placement, device_hops in [("host", "0"), ("device", "6"), ("host", "0")]:
        target.rpc("bdev_sode_set_placement", "Sode0", placement)
        assert target.stats()["placement"] == placement
        wait_until(lambda hops=device_hops: peer.do("chain") == hops, "the client to follow")
    assert peer.do("chain", "device") == "6"


def test_statistics_count_what_ran(target, start_peer):
    peer = start_peer().populate(target.vfio)
    for _ in range(3):
        peer.do("chain", "device")
    peer.do("chain", "host")
    (stats,) = target.rpc("bdev_sode_get_stats", "-b", "Sode0")
    assert (stats["chains"], stats["device_hops"], stats["failed_chains"]) == (3, 18, 0)
    assert (stats["cached_programs"], stats["cached_maps"], stats["map_misses"]) == (1, 1, 1)


@pytest.mark.default_pool
def test_save_config_reproduces_the_target(start_target, start_peer):
    first = start_target(ram_config(lease_ms=700, max_programs=5, max_maps=90))
    first.rpc("bdev_sode_set_placement", "Sode0", "idle")
    saved = first.rpc("save_config")
    assert first.stop() == 0

    second = start_target(saved)
    (params,) = params_of(second.rpc("save_config"), "bdev_sode_create")
    assert [params] == params_of(saved, "bdev_sode_create")
    assert params.items() >= {"placement": "idle", "lease_ms": 700, "max_maps": 90}.items()
    start_peer().populate(second.vfio).do("load", 100)


@pytest.fixture(scope="module")
def shared_target(make_shared_target):
    target = make_shared_target(ram_config())
    target.start()
    return target


@pytest.fixture
def with_free_base(shared_target):
    """A target with Malloc1, whose deletion takes with it whatever the test has put there."""
    shared_target.call("bdev_malloc_create", name="Malloc1", num_blocks=4096, block_size=512)
    yield shared_target
    shared_target.call("bdev_malloc_delete", name="Malloc1")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"base_bdev_name": "Nothing"}, "base bdev Nothing"),
        ({"base_bdev_name": "Malloc0"}, "claimed"),
        ({"base_bdev_name": None}, "base_bdev_name is missing"),
        ({"name": "Sode0"}, "exists"),
        ({"name": ""}, "name is empty"),
        ({"name": 7}, "name must be a string"),
        ({"plaecment": "host"}, "unknown parameter 'plaecment'"),
        ({"placement": "cloud"}, "unknown placement 'cloud'"),
        ({"cpumask": "many"}, "cpumask 'many'"),
        ({"cpumask": "[500]"}, "not within the reactors"),
        ({"protection_keys": "yes"}, "unknown protection_keys 'yes': use auto, on or off"),
        ({"protection_keys": True}, "protection_keys must be a string"),
        ({"uuid": "x"}, "uuid must be a UUID"),
        ({"lease_ms": -1}, "lease_ms must be a whole number"),
        ({"lease_ms": 1}, "lease_ms is 1"),
        ({"max_programs": 0}, "max_programs is 0"),
        ({"max_maps": 1 << 30}, "max_maps is"),
        ({"compiler": "gcc"}, "unknown compiler"),
    ],
)
def test_a_bad_parameter_is_named_and_leaves_the_base_free(with_free_base, change, cause):
    target = with_free_base
    good = {"name": "Sode1", "base_bdev_name": "Malloc1"}
    bad = {key: value for key, value in (good | change).items() if value is not None}
    with pytest.raises(RpcError, match=cause):
        target.call("bdev_sode_create", **bad)
    assert target.call("bdev_sode_create", **good) == "Sode1"


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["bdev_sode_delete", "Malloc0"], "no SODE bdev is called Malloc0"),
        (["bdev_sode_get_stats", "-b", "Nothing"], "no SODE bdev is called Nothing"),
        (["bdev_sode_set_placement", "Sode0", "cloud"], "use auto, device, host or idle"),
    ],
)
def test_rpc_py_shows_the_cause_and_nothing_changes(target, args, cause):
    with pytest.raises(RpcError, match=cause):
        target.rpc(*args)
    assert target.stats()["placement"] == "auto"
