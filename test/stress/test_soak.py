# SPDX-License-Identifier: BSD-3-Clause
"""A long mixture of everything gives no wrong answer, and memory stays flat.

One target serves four namespaces. Two clients stay connected throughout, one on each transport. A
third connects anew for every round, and now and then RocksDB and WiredTiger visit. soak/ has the
clients, which check every answer. SODE_SOAK_MINUTES sets the long round's length.
"""

import collections
import json
import os
import random
import statistics
import time

from harness import BUILD, NQN, calls_of, memory_bytes, ram_config, without_quarantine
from store_support import run, sode

CLIENT = BUILD / "test/stress/soak/client"
ROCKSDB = BUILD / "test/rocksdb/driver"
WIREDTIGER = BUILD / "test/wiredtiger/driver"
MIB = 1 << 20
LEAST_ROUNDS = 8
ROUNDS_PER_STORE = 50
# A shorter soak is still touching its reserved pages, so only what it allocates is judged.
ROUNDS_TO_SETTLE = 200
# Of growth, however long the soak. What is allocated is exact, but what is resident wanders.
ALLOWANCES = {"SPDK heap": MIB, "malloc": MIB, "private RSS": 16 * MIB, "RSS": 16 * MIB}


def soak_config():
    """The stores have the first namespace. The others' caches are small, so that they overflow."""
    config = ram_config(mib=64, endpoints=2)
    for nsid in (2, 3, 4):
        disk = {"name": f"Disk{nsid}", "num_blocks": 16 * MIB // 512, "block_size": 512}
        bdev = {"name": f"Sode{nsid}", "base_bdev_name": disk["name"]}
        bdev |= {"max_programs": 2, "max_maps": 32}
        namespace = {"nqn": NQN, "namespace": {"nsid": nsid, "bdev_name": bdev["name"]}}
        calls_of(config, "bdev").append({"method": "bdev_malloc_create", "params": disk})
        calls_of(config, "bdev").append({"method": "bdev_sode_create", "params": bdev})
        calls_of(config, "nvmf").append({"method": "nvmf_subsystem_add_ns", "params": namespace})
    return config


class Soak:
    def __init__(self, start_target, start_peer, seed):
        self.target = start_target(soak_config(), env=without_quarantine())
        self.clients = {
            name: start_peer(CLIENT, env=without_quarantine())
            for name in ("vfio-user client", "TCP client", "visiting client")
        }
        self.clients["vfio-user client"].do("join", 2, self.target.endpoints[0])
        self.clients["TCP client"].do("join", 3, self.target.tcp)
        self.random = random.Random(seed)
        self.counts = collections.Counter()
        # For each process and measure, its bytes after each round.
        self.memory = collections.defaultdict(list)

    def run_round(self):
        number = self.counts["rounds"]
        visitor = self.clients["visiting client"]
        for client in self.clients.values():
            if client is visitor:
                visitor.do("join", 4, self.target.tcp if number % 2 else self.target.endpoints[1])
            client.send("work", self.random.getrandbits(63))
        if number % ROUNDS_PER_STORE == 0:
            self.run_stores()
        for client in self.clients.values():
            self.counts.update(json.loads(client.answer()[1]))
        # All are at rest, and the visitor is still connected, so nothing is half freed.
        self.measure("target", self.target.process, self.target.call("sode_get_memory"))
        for name, client in self.clients.items():
            self.measure(name, client.process, json.loads(client.do("memory")))
        visitor.do("leave")
        self.counts["rounds"] += 1

    def run_stores(self):
        sode(self.target, "format", "--force", "--cluster-size", "65536")
        run(WIREDTIGER, "trips", f'target="{self.target.tcp}",pushdown=on', "leaf_page_max=4K")
        run(ROCKSDB, "trips", f"sode://{self.target.tcp}?pushdown:on", "")
        self.counts["runs of each store"] += 1

    def measure(self, name, process, allocated):
        self.memory[name, "SPDK heap"].append(allocated["heap_used"])
        self.memory[name, "malloc"].append(allocated["malloc_used"])
        self.memory[name, "private RSS"].append(memory_bytes(process, "RssAnon"))
        self.memory[name, "RSS"].append(memory_bytes(process, "VmRSS"))


def growth(sizes):
    """From the second quarter of the rounds to the last. The first fills caches and pools."""
    # It is even, because the visitor's transports take turns.
    quarter = len(sizes) // 8 * 2
    return statistics.fmean(sizes[-quarter:]) - statistics.fmean(sizes[quarter : 2 * quarter])


def test_a_mixed_load_gives_right_answers_in_flat_memory(
    start_target, start_peer, effort, seed, tally
):
    end = time.monotonic() + 60 * effort(0, float(os.environ.get("SODE_SOAK_MINUTES", 30)))
    soak = Soak(start_target, start_peer, seed)
    while soak.counts["rounds"] < LEAST_ROUNDS or time.monotonic() < end:
        soak.run_round()
    for name in "vfio-user client", "TCP client":
        soak.clients[name].do("leave")
    for what, number in soak.counts.items():
        tally(f"soak: {what}", number)
    for (name, measure), sizes in soak.memory.items():
        tally(f"soak: KiB of growth in the {name}'s {measure}", growth(sizes) / 1024)
    for (name, measure), sizes in soak.memory.items():
        if "RSS" in measure and len(sizes) < ROUNDS_TO_SETTLE:
            continue
        history = sizes[:: len(sizes) // LEAST_ROUNDS]
        assert growth(sizes) < ALLOWANCES[measure], f"the {name}'s {measure} grew: {history}"
