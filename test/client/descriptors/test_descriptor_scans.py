# SPDX-License-Identifier: BSD-3-Clause
"""Scans on descriptors. With a target, each program ends by killing it."""

import pytest
from test_descriptors import run

pytestmark = pytest.mark.parametrize("program", ["scan_reads", "scan_writes"])


def test_with_no_target(program, make_filesystem):
    assert run(program, make_filesystem("ext4", sector=4096).path) == 0


def test_with_a_target(program, partition):
    transport = "tcp" if partition.kind == "xfs" else "vfio"
    assert run(program, partition.path, partition.target, transport) == 0
    partition.target.process.wait()
