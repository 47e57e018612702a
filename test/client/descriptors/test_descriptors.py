# SPDX-License-Identifier: BSD-3-Clause
"""Runs this folder's cmocka programs on real file systems."""

import os
import subprocess
import tempfile

import pytest
from harness import BUILD

TIMEOUT = 120


def run(program, directory, target=None, transport="vfio"):
    command = [BUILD / "test/client" / f"fd_{program}", directory]
    if target:
        command += [getattr(target, transport), str(target.process.pid)]
    # An assertion may fail on any thread.
    environment = os.environ | {"CMOCKA_TEST_ABORT": "1"}
    return subprocess.call(command, stdin=subprocess.DEVNULL, env=environment, timeout=TIMEOUT)


def test_calls_with_no_target(tmp_path):
    assert run("calls", tmp_path) == 0


def test_calls_with_no_target_on_tmpfs():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        assert run("calls", directory) == 0


def test_calls_on_a_partition(partition):
    assert run("calls", partition.path, partition.target) == 0


def test_calls_on_4k_sectors_over_tcp(serve_filesystem):
    filesystem = serve_filesystem("ext4", sector=4096)
    assert run("calls", filesystem.path, filesystem.target, "tcp") == 0


def test_guards(filesystem):
    transport = "tcp" if filesystem.kind == "xfs" else "vfio"
    assert run("guards", filesystem.path, filesystem.target, transport) == 0
    filesystem.target.process.wait()


@pytest.mark.all_cpus
def test_races(filesystem):
    assert run("races", filesystem.path, filesystem.target) == 0
