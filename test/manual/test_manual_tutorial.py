# SPDX-License-Identifier: BSD-3-Clause
"""The tutorial's trie gives the longest matching route, and can be measured."""

import json
import os
import random
import runpy
from ipaddress import IPv4Network

import pytest
from harness import BUILD, ROOT
from pages import blocks
from store_support import run, sode

BUILDER = runpy.run_path(ROOT / "examples/trie/make_trie.py")
ROUTE = BUILD / "examples/trie/route"
PROGRAM = BUILD / "examples/trie/trie_get.o"


def longest_match(routes, address):
    matches = (IPv4Network((address, length), strict=False) for length in range(32, -1, -1))
    return next((routes[match] for match in matches if match in routes), 0)


def test_lookups_agree_with_a_plain_search_and_a_cycle_fails(volume, tmp_path):
    rng = random.Random(1)
    # Few bits are set, so that routes of every length lie within each other.
    numbers = [rng.getrandbits(32) & 0xC1830187 for _ in range(300)]
    networks = [IPv4Network((number, rng.randint(3, 32)), strict=False) for number in numbers]
    routes = {network: gateway for gateway, network in enumerate(networks, 1)}
    addresses = [str(network[end]) for network in routes for end in (0, -1)] + ["32.0.0.1"]
    (tmp_path / "trie").write_bytes(BUILDER["make_trie"](routes))
    (tmp_path / "cycle").write_bytes(BUILDER["NODE"].pack(*[1] * 32) * 2)
    sode(volume, "put", tmp_path, "files")

    lines = run(ROUTE, volume.vfio, PROGRAM, "files/trie", *addresses).splitlines()
    expected = [f"{address}: gateway {longest_match(routes, address)}" for address in addresses]
    assert [line.split(",")[0] for line in lines] == expected
    assert "returned 1" in run(ROUTE, volume.tcp, PROGRAM, "files/cycle", "10.0.0.1", status=1)


@pytest.mark.all_cpus
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="each side needs a CPU")
def test_the_measurement_runs(tmp_path):
    (tmp_path / PROGRAM.name).symlink_to(PROGRAM)
    run(ROOT / "examples/trie/make_trie.py", "routes", "requests", cwd=tmp_path)
    command = next(b for b in blocks("docs/tutorial.md") if b.text.startswith("sode_bench"))
    briefly = command.text.splitlines()[0].replace("1,32 --seconds 3", "1 --seconds 1 --json")
    program, *args = briefly.split()
    report = json.loads(run(BUILD / "bin" / program, *args, cwd=tmp_path))
    plain, auto = (row["result"] for row in report["tables"]["placements"]["rows"])
    assert report["summary"]["answers_checked"] > 0
    assert plain["commands"] > 5 > auto["commands"]
