# SPDX-License-Identifier: BSD-3-Clause
"""What happens around a chunk that the device has suspended, with more waiting behind it."""

import contextlib
import struct

import pytest
from harness import BUILD, PATIENCE, last_cpu_mask, ram_config, wait_until

CHURN = BUILD / "test/client/programs/churn.o"
CHURN_SPIN = 2
CHUNKS = 8


@pytest.fixture
def target(start_target):
    return start_target(ram_config(cpumask=last_cpu_mask(), lease_ms=200))


@pytest.fixture
def scan(remote):
    remote.provide("data", bytes(512 * CHUNKS))
    return remote.using("scan", CHURN, "data", "--chunk", 512, "--placement", "device")


@contextlib.contextmanager
def spinning(scan, target):
    """Its second chunk has fuel for seconds."""
    (scan.cwd / "spin").write_bytes(struct.pack("<IIQQ", 0, 0, CHURN_SPIN, 512))
    before = target.stats()["scan_chunks"]
    with scan.spawn("--params", "spin", "--fuel", 2**32 - 1) as process:
        try:
            wait_until(lambda: target.stats()["scan_chunks"] > before, "the first chunk")
            yield process
        finally:
            process.kill()


def test_the_target_outlives_a_client_a_profile_and_the_bdev(scan, target):
    with spinning(scan, target):
        target.call("bdev_sode_set_profile", name="Sode0", profile={"processors": {"count": 2}})
    scan.ok("--out", "out")
    assert (scan.cwd / "out").stat().st_size == 40 * CHUNKS
    with spinning(scan, target) as process:
        target.call("bdev_sode_delete", name="Sode0")
        assert "removed" in process.communicate(timeout=PATIENCE)[1]
    assert target.call("bdev_sode_get_stats") == []


def test_shutdown_is_clean(scan, target):
    with spinning(scan, target):
        assert target.stop() == 0, target.log()
