# SPDX-License-Identifier: BSD-3-Clause
"""sode kv, and through it the BPF-KV programs."""

import hashlib
import random
import re
import struct

import pytest
from cli_support import pairs

# Of the files that BPF-KV's own tool writes.
SHA256 = {
    1: "2757afcb90ee48c7dc92def6206515d22bcc72cef6532d99ae37c5ac6462810e",
    2: "1f8c8325524dec8deb04c976435914477d5d03edf09a3e473dfe53649cf10b59",
    3: "ffc77526670193fb74e6b73390abbffc7094a735a5b0b41bbd8cb0030c22f8a3",
}
LAST = 2**64 - 1
POINTER = 1 << 63


def node(leaf, entries, sibling=0):
    """A node from (key, offset) pairs."""
    unused = 31 - len(entries)
    keys = [key for key, _ in entries] + [LAST] * unused
    offsets = [offset for _, offset in entries] + [entries[-1][1]] * unused
    return struct.pack("<64Q", sibling, leaf, *keys, *(POINTER | offset for offset in offsets))


@pytest.mark.parametrize("depth", SHA256)
def test_create_writes_the_original_tools_bytes(sode, depth):
    sode.ok("kv", "create", "tree", "--depth", depth)
    assert hashlib.sha256((sode.cwd / "tree").read_bytes()).hexdigest() == SHA256[depth]


def test_create_writes_the_same_bytes_to_a_volume(remote):
    remote.ok("kv", "create", "tree", "--depth", 3)
    remote.ok("get", "tree")
    assert hashlib.sha256((remote.cwd / "tree").read_bytes()).hexdigest() == SHA256[3]


def test_create_replaces_only_with_force_and_only_what_fits(either):
    either.ok("kv", "create", "tree", "--depth", 1)
    assert "--force" in either.fails("kv", "create", "tree", "--depth", 2)
    assert "no space" in either.fails("kv", "create", "tree", "--depth", 11, "--force")
    assert either.ok("kv", "range", "tree", 30, 31) == pairs([30])
    either.ok("kv", "create", "tree", "--depth", 2, "--force")
    assert either.ok("kv", "range", "tree", 30, 31) == pairs([30, 31])


def test_get_prints_values_and_reports_missing_keys(either):
    either.ok("kv", "create", "tree", "--depth", 3)
    assert either.run("kv", "get", "tree", 29790) == (0, pairs([29790]), "")
    assert "key 29791 not found" in either.fails("kv", "get", "tree", 29791)
    assert either.run("kv", "get", "tree", "010", LAST, "0x10") == (
        1,
        pairs([10, 16]),
        f"sode: tree: key {LAST} not found\n",
    )


def test_range_and_sum_include_both_ends_and_resume(either):
    either.ok("kv", "create", "tree", "--depth", 3)
    assert either.ok("kv", "range", "tree", 29, 1000) == pairs(range(29, 1001))
    assert either.ok("kv", "range", "tree", 5, LAST, "--sum") == f"{sum(range(5, 31**3))}\n"


def test_ranges_that_end_at_the_edges_of_leaves_and_batches(remote):
    remote.ok("kv", "create", "tree", "--depth", 2)
    for first, last in [(7, 7), (0, 30), (0, 31), (30, 61), (30, 62), (929, LAST), (961, LAST)]:
        keys = range(first, min(last + 1, 31**2))
        assert remote.ok("kv", "range", "tree", first, last) == pairs(keys)


@pytest.mark.parametrize("placement", ["device", "host", "idle", "auto"])
def test_every_placement_gives_the_same_answers(sode, remote, target, transport, placement):
    remote.ok("kv", "create", "tree", "--depth", 4, "--root-children", 2)
    kv = sode.using("--target", getattr(target, transport), "--placement", placement, "kv")
    count = 2 * 31**3
    keys = random.Random(1).choices(range(count), k=70)
    assert kv.ok("get", "tree", *keys) == pairs(keys)
    assert kv.ok("range", "tree", count - 40, LAST) == pairs(range(count - 40, count))
    assert (target.stats()["device_hops"] == 0) == (placement == "host")


def test_programs_follow_pointers_in_an_uneven_tree_with_scattered_values(remote):
    keys = list(range(10, 720, 10))
    slots = random.Random(2).sample(keys, len(keys))
    entries = [(key, 5 * 512 + 64 * slots.index(key)) for key in keys]
    remote.provide(
        "tree",
        node(0, [(10, 2048), (320, 512)])
        + node(0, [(320, 1536), (410, 1024)])
        + node(1, entries[40:])
        + node(1, entries[31:40], sibling=1024)
        + node(1, entries[:31], sibling=1536)
        + b"".join(b"%63d\0" % key for key in slots),
    )
    assert remote.ok("kv", "get", "tree", *reversed(keys)) == pairs(reversed(keys))
    assert remote.ok("kv", "range", "tree", 0, LAST) == pairs(keys)
    assert remote.ok("kv", "range", "tree", 315, 415) == pairs(range(320, 420, 10))
    assert remote.ok("kv", "range", "tree", 11, 709, "--sum") == f"{sum(keys[1:-1])}\n"
    for key in (0, 15, LAST):
        assert "not found" in remote.fails("kv", "get", "tree", key)


@pytest.mark.parametrize(
    "data",
    [b"", b"text " * 200, node(0, [(0, 1 << 40)]), node(0, [(0, 512)]) * 2],
    ids=["empty", "text", "pointer-past-the-end", "cycle"],
)
def test_a_file_that_is_no_tree_is_called_so(remote, data):
    remote.provide("bad", data)
    for line in ("get bad 1", "get bad 1 2", "range bad 1 2", "compare bad"):
        assert "bad: not a BPF-KV file" in remote.fails("kv", *line.split())


def test_a_range_over_a_cycle_of_leaves_ends(remote):
    remote.provide("bad", node(1, [(1, 0)], sibling=512) * 2)
    assert "bad: not a BPF-KV file" in remote.fails("kv", "range", "bad", 0, 9, "--sum")


def test_compare_counts_round_trips(either):
    either.ok("kv", "create", "tree", "--depth", 3, "--root-children", 5)
    out = either.ok("kv", "compare", "tree", "--count", 50, "--placement", "device")
    assert "depth 3, 4805 keys" in out
    assert re.search(r"correct values +50 +50\n +round trips each +4\.0 +1\.0\n", out)
    assert len(re.findall(r"key (\d+) +\1 +\1\n", out)) == 5


def test_compare_notices_a_wrong_value(sode):
    sode.provide("tree", node(1, [(0, 512)]) + b"%63d\0" % 1)
    assert "wrong value for key 0" in sode.fails("kv", "compare", "tree")
