# SPDX-License-Identifier: BSD-3-Clause
"""sode zone, on examples/zoned.json."""

import random
import struct
import subprocess

import pytest
from harness import BUILD, NQN, RpcError, example_config, params_of

MIB = 1 << 20
HEADING = "zone\tstart\tcapacity\twritten\tstate\n"


def zoned_config():
    """Four zones of 1 MiB."""
    config = example_config("zoned")
    params_of(config, "bdev_malloc_create")[0]["num_blocks"] = 1024
    params_of(config, "bdev_zone_block_create")[0]["zone_capacity"] = 256
    return config


def test_a_zone_is_filled_used_finished_and_reset(sode, start_target):
    target = start_target(zoned_config())
    vfio, tcp = sode.using("--target", target.vfio), sode.using("--target", target.tcp)
    sode.ok("kv", "create", "tree", "--depth", 2)
    tree = (sode.cwd / "tree").read_bytes()
    padding = -len(tree) % 4096
    size = len(tree) + padding
    assert vfio.run("zone", "append", 1, "tree") == (
        0,
        f"0\t{size}\n",
        f"sode: tree: padded with {padding} zeros, to a whole block\n",
    )
    assert tcp.ok("kv", "get", 1, 960) == "960\t960\n"

    data = random.Random(1).randbytes(MIB - size)
    (sode.cwd / "rest").write_bytes(data)
    with subprocess.Popen(["cat", sode.cwd / "rest"], stdout=subprocess.PIPE) as cat:
        assert tcp.ok("zone", "append", 1, "-", stdin=cat.stdout) == f"{size}\t{len(data)}\n"
    assert "zone 1 is full" in vfio.fails("zone", "append", 1, "tree")
    assert "larger than zone 0" in vfio.fails("zone", "append", 0, "/dev/zero")
    vfio.ok("zone", "get", 1, "copy")
    assert (sode.cwd / "copy").read_bytes() == tree + bytes(padding) + data

    assert "no zone 4: the last is 3" in tcp.fails("zone", "finish", 4, 2)
    assert "must be a number" in tcp.fails("zone", "reset", 1, "two", status=2)
    states = [(0, "empty"), (MIB, "full"), (0, "full"), (0, "empty")]
    assert vfio.ok("zone", "report") == HEADING + "".join(
        f"{i}\t{i * MIB}\t{MIB}\t{written}\t{state}\n" for i, (written, state) in enumerate(states)
    )
    vfio.ok("zone", "reset", "all")
    assert tcp.ok("zone", "report", 1) == f"{HEADING}1\t{MIB}\t{MIB}\t0\tempty\n"


def test_zones_outlast_the_bdev_unless_it_is_told_to_reset_them(sode, start_target):
    target = start_target(zoned_config())
    tcp = sode.using("--target", target.tcp)
    (sode.cwd / "block").write_bytes(b"x" * 4096)
    tcp.ok("zone", "append", 2, "block")
    for reset, expected in [(False, "x" * 4096), (True, "")]:
        target.call("nvmf_subsystem_remove_ns", nqn=NQN, nsid=1)
        target.call("bdev_sode_delete", name="Sode0")
        target.call("bdev_sode_create", name="Sode0", base_bdev_name="Zoned0", reset_zones=reset)
        target.call("nvmf_subsystem_add_ns", nqn=NQN, namespace={"bdev_name": "Sode0"})
        assert tcp.ok("zone", "get", 2, "-") == expected


def test_scans_write_and_read_a_zone(sode, start_target):
    tcp = sode.using("--target", start_target(zoned_config()).tcp)
    (sode.cwd / "runs").write_bytes(bytes([128, 0, 128, 1]) * 32)
    for _ in range(2):
        tcp.ok("scan", BUILD / "bpf/bitmap.o", 3, "--append", "runs")
    tcp.ok("scan", BUILD / "bpf/entropy.o", 3, "--out", "counts")
    assert struct.unpack("<256I", (sode.cwd / "counts").read_bytes()) == (8192, 8192, *[0] * 254)


def test_a_namespace_without_zones_says_so(sode, target):
    assert "is not zoned" in sode.fails("--target", target.tcp, "zone", "report")
    target.call("bdev_malloc_create", name="Plain", num_blocks=256, block_size=4096)
    with pytest.raises(RpcError, match="Plain is not zoned"):
        target.call("bdev_sode_create", name="Sode1", base_bdev_name="Plain", reset_zones=True)
