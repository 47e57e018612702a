# SPDX-License-Identifier: BSD-3-Clause
"""Either side can be upgraded first. These are today's code, made to speak other versions."""

import errno
import os

import pytest
from harness import BUILD, file_config, ram_config


def speaking(versions):
    return {"env": os.environ | {"SODE_TEST_WIRE": versions}}


def other_target(versions):
    return {"program": BUILD / "test/versions/sode_tgt"} | speaking(versions)


@pytest.fixture
def other_peer(start_peer):
    return lambda versions: start_peer(BUILD / "test/client/peer_other", **speaking(versions))


@pytest.mark.parametrize(("versions", "agreed"), [("2-2", "2"), ("2-9", "3")])
def test_a_target_serves_older_and_newer_clients(target, other_peer, versions, agreed):
    peer = other_peer(versions).populate(target.tcp)
    assert (peer.do("wire"), peer.do("chain", "device")) == (agreed, "6")
    assert (target.stats()["old_greetings"] > 0) == (agreed == "2")


def test_a_mount_follows_its_target_up_and_down(start_target, start_peer, transport, tmp_path):
    target = start_target(file_config(tmp_path / "image"), **other_target("2-2"))
    peer = start_peer().populate(getattr(target, transport))
    assert (peer.do("chain", "device"), peer.do("wire")) == ("6", "2")
    for versions, agreed in ("2-9", "3"), ("2-2", "2"):
        assert target.stop() == 0
        target.start(**other_target(versions))
        peer.do("write", agreed)
        assert (peer.do("chain", "device"), peer.do("wire")) == ("6", agreed)


def test_with_no_version_in_common_the_older_side_is_named(start_target, other_peer):
    target = start_target(ram_config(), **other_target("4-5"))
    for versions, advice in [
        ("2-3", "version 4, but this client speaks 2 to 3: upgrade the client"),
        ("6-9", "version 5, but this client speaks 6 to 9: upgrade the target"),
    ]:
        error, text = other_peer(versions).attempt("connect", target.tcp)
        assert error == errno.EPROTO and advice in text


def test_the_switch_holds_for_a_client_that_has_never_heard_of_it(start_target, other_peer):
    target = start_target(ram_config(pushdown=False))
    peer = other_peer("2-2").populate(target.vfio)
    assert peer.do("chain") == "0" and target.stats()["chains"] == 0
    assert peer.do("chain", "idle") == "0"
    assert (target.stats()["device_hops"], target.stats()["reverse_offloads"]) == (0, 6)
