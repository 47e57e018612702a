#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Writes a routing table in trie.h's format, and requests for it as sode_bench reads them."""

import argparse
import random
import struct
from ipaddress import IPv4Network
from pathlib import Path

Routes = dict[IPv4Network, int]

NODE = struct.Struct("<32I")
KNOWN: Routes = {
    IPv4Network("10.0.0.0/8"): 1,
    IPv4Network("10.1.0.0/16"): 2,
    IPv4Network("10.1.2.0/23"): 3,
}


def make_routes(count: int) -> Routes:
    """KNOWN, and random routes of 16 to 32 bits from 11.0.0.0 up. They are the same each time."""
    rng = random.Random(1)
    routes = dict(KNOWN)
    for gateway in range(100, 100 + count):
        address = rng.randrange(11 << 24, 1 << 32)
        routes[IPv4Network((address, rng.randint(16, 32)), strict=False)] = gateway
    return routes


def make_trie(routes: Routes) -> bytes:
    nodes = [[0] * 32]  # Each slot is two words: a child, then a gateway.
    # Longer routes come later, and so take the slots that they share with shorter ones.
    for route in sorted(routes, key=lambda route: route.prefixlen):
        digits = [int(digit, 16) for digit in route.network_address.packed.hex()]
        level = max(route.prefixlen - 1, 0) // 4
        node = nodes[0]
        for digit in digits[:level]:
            if node[2 * digit] == 0:
                node[2 * digit] = len(nodes)
                nodes.append([0] * 32)
            node = nodes[node[2 * digit]]
        spare_bits = 4 * (level + 1) - route.prefixlen
        for slot in range(digits[level], digits[level] + 2**spare_bits):
            node[2 * slot + 1] = routes[route]
    return b"".join(NODE.pack(*node) for node in nodes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trie", type=Path)
    parser.add_argument("requests", type=Path)
    args = parser.parse_args()

    routes = make_routes(20_000)
    size = args.trie.write_bytes(make_trie(routes))
    lines = [f"hex={route.broadcast_address.packed.hex()}\n" for route in routes]
    args.requests.write_text(f"default length={NODE.size} result=8\n" + "".join(lines))
    print(f"{len(routes)} routes in {size // NODE.size} nodes")


if __name__ == "__main__":
    main()
