# SPDX-License-Identifier: BSD-3-Clause
"""The statistics RPC and the tracepoints, with SPDK's own tools."""

import ctypes
import json
import os
import platform
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from harness import PATIENCE, ram_config

SPDK = Path(os.environ["SPDK_DIR"])


def with_events(events):
    return {**os.environ, "SODE_EVENTS": events}


def run_chains(start_peer, address, placements, **popen_args):
    """Runs a chain of six hops with each placement, and disconnects at once."""
    peer = start_peer(**popen_args).populate(address)
    for placement in placements:
        peer.do("chain", placement)
    peer.close()


def test_a_client_tells_all_before_it_leaves(target, transport, start_peer):
    run_chains(start_peer, getattr(target, transport), ["device", "host", "host"])
    (bdev,) = target.rpc("bdev_sode_get_stats")
    (program,) = bdev["programs"]
    assert program["name"] == "walk.o:walk"
    for figures in (bdev, program):
        assert (figures["chains"], figures["client_chains"]) == (1, 3)
        assert (figures["device_hops"], figures["host_hops"]) == (6, 12)
        assert (figures["map_misses"], figures["program_misses"], figures["retries"]) == (1, 0, 0)
        assert figures["bytes_saved"] == figures["bytes_read"] - figures["bytes_moved"]


def test_spdk_reads_the_histograms(start_target, start_peer):
    profile = {"processors": {"count": 1}, "media": {"read": {"delay_ns": 100_000}}}
    target = start_target(ram_config(profile=profile))
    run_chains(start_peer, target.vfio, ["device"] * 5 + ["host"] * 2)
    stats = target.stats()
    for name, chains in [("latency", 7), ("device_latency", 5)]:
        table = subprocess.check_output(
            [sys.executable, SPDK / "scripts/histogram.py"],
            input=json.dumps(stats[name]),
            text=True,
        )
        rows = re.findall(r"([\d.]+) - +([\d.]+):.*\( *(\d+)\)", table)
        assert sum(int(count) for *_, count in rows) == chains
        # No chain can be quicker than its six reads.
        assert float(rows[0][1]) >= 600
        assert any(float(a) <= stats[name]["p50_ns"] / 1000 <= float(b) for a, b, _ in rows)


def why_no_cycles():
    """Asks the kernel itself for this thread's cycles in user mode. Returns its error, or None."""
    perf_event_open = {"x86_64": 298, "aarch64": 241}[platform.machine()]
    exclude_kernel_and_hypervisor = 0x60
    attr = struct.pack("=4xI32xQ16x", 64, exclude_kernel_and_hypervisor)
    libc = ctypes.CDLL(None, use_errno=True)
    fd = libc.syscall(perf_event_open, attr, *map(ctypes.c_long, (0, -1, -1, 0)))
    if fd < 0:
        return os.strerror(ctypes.get_errno())
    os.close(fd)
    return None


def test_each_side_has_cycles_and_instructions_or_says_why_not(start_target, start_peer):
    target = start_target(ram_config(), env=with_events(""))
    run_chains(start_peer, target.vfio, ["device", "host"] * 20, env=with_events(""))
    (program,) = target.stats()["programs"]
    error = why_no_cycles()
    for side in (program["device"], program["host"]):
        assert side["time_ns"]["per_hop"] > 0
        if error:
            assert side["counters"] == {}
            assert re.fullmatch(
                rf"cannot count cycles: .+ \(perf_event_open: {error}\)", side["no_counters_reason"]
            )
        else:
            assert "no_counters_reason" not in side
            assert list(side["counters"]) == ["cycles", "instructions"]
            assert all(counter["per_hop"] > 0 for counter in side["counters"].values())
    if error:
        pytest.skip(f"the machine offers no cycle counter (perf_event_open: {error})")


def test_a_bad_choice_of_events_is_explained(target, start_peer):
    assert target.stats()["host"]["no_counters_reason"] == "no client has reported"
    start_peer().populate(target.vfio).close()
    for events, reason in [
        ("none", "SODE_EVENTS is none"),
        ("task-clock,no\033%s", "libpfm cannot encode no?%s: "),
        ("task-clock,", "from 1 to 63 bytes"),
        ("x" * 64, "from 1 to 63 bytes"),
        ("task-clock,task-clock", "task-clock twice"),
        ("task-clock,cpu-clock,page-faults,minor-faults,cs", "more than 4 events"),
    ]:
        peer = start_peer(env=with_events(events))
        for command in [("connect", target.vfio), ("mount",), ("open", 1), ("chain", "host")]:
            peer.do(*command)
        peer.close()
        host = target.stats()["host"]
        assert reason in host["no_counters_reason"]
        assert host["counters"] == {}


@pytest.fixture
def trace(start_target):
    """A target that was started with `-e sode`, and a function that reads its trace."""
    tool = shutil.which("spdk_trace", path=f"{SPDK}/build/bin:{SPDK}/bin")
    assert tool, f"{SPDK} was built without its applications"
    target = start_target(ram_config(), options=["-e", "sode"])
    path = Path(f"/dev/shm/sode_tgt_trace.pid{target.process.pid}")

    def read(*options):
        return subprocess.check_output([tool, "-f", path, *options], text=True, timeout=PATIENCE)

    yield target, read
    # SPDK keeps a trace that is not empty.
    path.unlink()


def test_spdk_trace_shows_the_life_of_a_chain(trace, start_peer):
    target, read = trace
    peer = start_peer().populate(target.vfio)
    peer.do("chain", "device")
    target.call("bdev_sode_set_profile", name="Sode0", profile={"processors": {"count": 1}})
    peer.do("chain", "device")

    decoded = json.loads(read("-j"))
    names = {tpoint["id"]: tpoint["name"].removeprefix("SODE_") for tpoint in decoded["tpoints"]}
    entries = decoded["entries"]
    life = ["BEGIN", *["READ", "PLACE", "HOP"] * 6, "REPLY"]
    assert [names[entry["tpoint"]] for entry in entries] == ["MISS", *life, *life, "RELEASE"]
    assert [entry["object"]["id"] for entry in entries[1:]] == ["c0"] * 20 + ["c1"] * 21
    assert entries[1]["args"] == [int(target.stats()["programs"][0]["id"], 16), 0]
    assert entries[20]["args"] == ["done", 6]
    assert re.search(r"Sode0 +SODE_PLACE .* side: +device", read())


def test_a_hop_that_was_not_timed_is_traced_without_a_time(trace, start_peer):
    target, read = trace
    peer = start_peer().populate(target.vfio)
    for _ in range(12):
        peer.do("chain", "device")

    times = [int(ns) for ns in re.findall(r"SODE_HOP .* ns: +(\d+)", read())]
    assert len(times) == 12 * 6
    assert 0 < sum(ns > 0 for ns in times) <= target.stats()["device"]["time_ns"]["sampled_hops"]
