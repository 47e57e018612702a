# SPDX-License-Identifier: BSD-3-Clause
"""The config for a drive in docs/runbook.md. Another target stands in for the drive."""

import json

import pytest
from harness import NQN, calls_of, params_of, ram_config
from pages import blocks


@pytest.mark.parametrize("enable_flush", [True, False])
def test_flushes_reach_the_drive_only_as_the_runbook_has_it(start_target, start_peer, enable_flush):
    drive = start_target(ram_config())
    config = ram_config()
    (calls,) = (block.text for block in blocks("docs/runbook.md") if block.language == "json")
    calls_of(config, "bdev")[:] = json.loads(calls)[0 if enable_flush else 1 :]
    host, port = drive.tcp.removeprefix("tcp://").split(":")
    (attach,) = params_of(config, "bdev_nvme_attach_controller")
    attach.update(trtype="TCP", adrfam="IPv4", traddr=host, trsvcid=port, subnqn=NQN)

    peer = start_peer().populate(start_target(config).vfio)
    assert peer.do("chain", "device") == "6"
    assert (drive.stats()["flushes"] > 0) == enable_flush
