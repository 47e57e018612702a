# SPDX-License-Identifier: BSD-3-Clause
"""The lease of a client that dies or stalls runs out, and the client can then do no harm."""

import errno
import time

import pytest
from harness import ram_config, wait_until
from stalls import stopped

LEASE_MS = 600


@pytest.fixture
def brief(start_target):
    """A target with short leases, and an endpoint for each of two clients."""
    return start_target(ram_config(lease_ms=LEASE_MS, endpoints=2))


@pytest.fixture
def addresses(brief, transport):
    return brief.endpoints if transport == "vfio" else [brief.tcp] * 2


def take_over(peer):
    def mounts():
        error, text = peer.attempt("mount")
        assert error in (0, errno.EBUSY), text
        return error == 0

    wait_until(mounts, "the lease to run out")


def test_an_idle_client_keeps_its_lease(addresses, start_peer):
    first, second = start_peer().populate(addresses[0]), start_peer()
    second.do("connect", addresses[1])
    time.sleep(2 * LEASE_MS / 1000)
    assert second.attempt("mount")[0] == errno.EBUSY
    first.do("write", 2)


@pytest.mark.parametrize("mode", ["", "read-only"], ids=["writer", "reader"])
def test_a_killed_client_s_lease_runs_out(addresses, start_peer, mode):
    first, second = start_peer().populate(addresses[0]), start_peer()
    if mode:
        first.do("unmount")
        first.do("mount", mode)
    first.kill()
    # The dead client's endpoint is free again too.
    second.do("connect", addresses[0])
    take_over(second)
    second.do("open", 1)
    second.do("load", 0)


@pytest.mark.parametrize("leaves", [False, True], ids=["successor-stays", "successor-leaves"])
def test_a_writer_that_was_replaced_changes_nothing(addresses, start_peer, leaves):
    first, second = start_peer().populate(addresses[0]), start_peer()
    first.do("chain", "device")
    second.do("connect", addresses[1])
    with stopped(first):
        take_over(second)
        second.do("write", 2)
        if leaves:
            second.do("unmount")
        # It is waiting when the client wakes, so it races with the client's next renewal.
        first.send("write", 3)

    error, text = first.answer()
    assert error == errno.ENOLCK and "lease" in text
    for command in ["chain device", "chain host", "truncate", "delete", "unmount"]:
        assert first.attempt(command)[0] == errno.ENOLCK, command

    second.do("unmount")
    second.do("mount")
    second.do("open", 2)
    second.do("load", 0)


def test_a_reader_that_was_replaced_gets_no_bytes(addresses, start_peer):
    first, second = start_peer().populate(addresses[0]), start_peer()
    for command in ["unmount", "mount read-only", "open 1", "chain device"]:
        first.do(command)
    second.do("connect", addresses[1])
    with stopped(first):
        take_over(second)
        second.do("write", 2)
        first.send("chain device")
    assert first.answer()[0] == errno.ENOLCK
    assert first.attempt("chain host")[0] == errno.ENOLCK
