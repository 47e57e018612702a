# SPDX-License-Identifier: BSD-3-Clause
"""The switch for pushdown, as an operator sets it. client/test_switch.c has its effect."""

import pytest
from harness import BUILD, RpcError, ram_config


def test_it_starts_off_is_saved_and_refuses_anything_but_on_and_off(sode, start_target, extension):
    helper = ["--extension", extension("crc32_helper")]
    target = start_target(ram_config(pushdown=False), options=helper)
    remote = sode.using("--target", target.vfio)
    remote.ok("format")
    remote.provide("data", bytes(4096))
    # Only the target has this program's helper.
    chain = remote.using("chain", BUILD / "examples/checksum.o", "data")
    assert "which this process lacks, and the target's pushdown is off" in chain.fails()

    for typed in ("on", 1, None):
        with pytest.raises(RpcError, match="pushdown must be true or false"):
            target.call("bdev_sode_set_pushdown", name="Sode0", pushdown=typed)
    with pytest.raises(RpcError, match="Absent"):
        target.call("bdev_sode_set_pushdown", name="Absent", pushdown=True)
    calls = target.call("framework_get_config", name="bdev")
    assert [c["params"]["pushdown"] for c in calls if c["method"] == "bdev_sode_create"] == [False]

    target.rpc("bdev_sode_set_pushdown", "Sode0", "on")
    chain.ok()
    assert target.stats()["pushdown"] is True and target.stats()["device_hops"] > 0


def test_ordinary_files_are_left_to_the_kernel(sode, serve_filesystem):
    served = serve_filesystem("ext4", mib=32)
    tree = served.path / "tree"
    sode.ok("kv", "create", tree, "--depth", 2)
    local = sode.using("--target", served.target.vfio, "--direct", "--placement=device")
    answers = set()
    for on in False, True:
        served.target.call("bdev_sode_set_pushdown", name="Sode0", pushdown=on)
        scan = local.ok("scan", BUILD / "examples/count_byte.o", tree)
        answers.add((local.ok("kv", "get", tree, 7), scan))
        stats = served.target.stats()
        assert (stats["chains"] > 0, stats["scan_chunks"] > 0) == (on, on)
    assert len(answers) == 1
