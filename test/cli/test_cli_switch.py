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
