# SPDX-License-Identifier: BSD-3-Clause
"""Runs each cmocka program that the build lists in SODE_TEST_BINS."""

import os
import subprocess

import pytest
from harness import BUILD, ROOT

# Seconds, for a whole program on a loaded machine.
TIMEOUT = 120
# These set threads against each other.
RACING = {
    "unit/stats/stats_test",
    "unit/volume/threads_test",
    "client/test_keys",
    "client/test_queue",
    "client/test_stale",
    "client/test_stats",
    "client/test_zones",
}


def case(program):
    name = os.path.relpath(program, BUILD / "test")
    marks = [pytest.mark.all_cpus] if name in RACING else []
    if name.startswith("unit/"):
        marks.append(pytest.mark.own_proofs)
    return pytest.param(program, id=name, marks=marks)


@pytest.mark.parametrize("program", list(map(case, os.environ.get("SODE_TEST_BINS", "").split())))
def test_program(program):
    # The output goes to pytest, which shows it on failure.
    assert subprocess.call([program], cwd=ROOT, stdin=subprocess.DEVNULL, timeout=TIMEOUT) == 0
