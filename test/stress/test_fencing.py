# SPDX-License-Identifier: BSD-3-Clause
"""A client that was replaced stays out, also when the target has restarted and forgotten it."""

import errno
import signal

import pytest
from harness import calls_of, file_config, params_of, wait_until
from stalls import stopped

LEASE_MS = 200


@pytest.fixture
def image(tmp_path):
    return tmp_path / "image"


@pytest.fixture
def brief(start_target, image):
    return start_target(file_config(image, lease_ms=LEASE_MS))


def successor(start_peer, target, mode=""):
    peer = start_peer()
    peer.do("connect", target.tcp)
    wait_until(lambda: peer.attempt("mount", mode)[0] == 0, "the lease to run out")
    return peer


def restart(target):
    target.stop(signal.SIGKILL)
    target.start()


def assert_shut_out(peer, commands):
    for command in commands:
        error, text = peer.attempt(command)
        assert error == errno.ENOLCK and "lease" in text, (command, text)


@pytest.mark.parametrize("mode", ["", "read-only"], ids=["writer", "reader"])
def test_a_replaced_client_changes_nothing(brief, image, transport, start_peer, mode, tally):
    first = start_peer().populate(getattr(brief, transport))
    for command in ["unmount", f"mount {mode}", "open 1", "chain device"]:
        first.do(command)
    if not mode:
        # It has these to replay, too.
        first.do("overwrite", 4)
    with stopped(first):
        second = successor(start_peer, brief)
        second.do("write", 2)
        second.close()
        restart(brief)
        before = image.read_bytes()

    reads = ["chain device", "chain host"]
    changes = ["append device", "append host", "write 3", *reads, "truncate", "delete", "unmount"]
    assert_shut_out(first, reads if mode else changes)
    assert image.read_bytes() == before
    start_peer().verify(brief.tcp, seed=2)
    tally("fencing: clients shut out")


@pytest.mark.parametrize("winner", ["writer", "reader"])
def test_of_a_lapsed_writer_and_a_reader_only_the_first_back_goes_on(
    brief, start_peer, winner, tally
):
    writer = start_peer().populate(brief.tcp)
    with stopped(writer):
        reader = successor(start_peer, brief, "read-only")
        reader.do("open", 1)
        if winner == "reader":
            restart(brief)
            reader.do("chain device")
        else:
            reader.process.send_signal(signal.SIGSTOP)
            restart(brief)

    if winner == "reader":
        assert_shut_out(writer, ["write 2", "chain device"])
        reader.do("load", 0)
    else:
        with stopped(reader):
            writer.do("write", 2)
            writer.close()
            # The second restart leaves only the disk to say that the writer came back.
            restart(brief)
            start_peer().do("connect", brief.tcp)
        assert_shut_out(reader, ["chain device", "chain host"])
    tally("fencing: clients shut out")


def test_an_epoch_that_could_not_be_stored_is_not_given_twice(start_target, image, start_peer):
    config = file_config(image, lease_ms=LEASE_MS)
    (sode,) = params_of(config, "bdev_sode_create")
    base = sode["base_bdev_name"]
    sode["base_bdev_name"] = f"EE_{base}"
    faulty = {"method": "bdev_error_create", "params": {"base_name": base}}
    calls_of(config, "bdev").insert(-1, faulty)
    target = start_target(config)
    reader = start_peer().populate(target.tcp)
    reader.do("unmount")
    target.call("bdev_error_inject_error", name=f"EE_{base}", io_type="write", error_type="failure")
    assert reader.attempt("mount")[0] == errno.EIO
    for command in ["mount read-only", "open 1", "chain device"]:
        reader.do(command)
    with stopped(reader):
        restart(target)
        writer = successor(start_peer, target)
        writer.do("write", 2)
        writer.close()
        restart(target)
    assert_shut_out(reader, ["chain device", "chain host"])
