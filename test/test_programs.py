# SPDX-License-Identifier: BSD-3-Clause
"""Runs each cmocka program that the build lists in SODE_TEST_BINS."""

import os
import subprocess

import pytest
from harness import BUILD, ROOT

# Seconds, for a whole program on a loaded machine.
TIMEOUT = 120


@pytest.mark.parametrize(
    "program",
    os.environ.get("SODE_TEST_BINS", "").split(),
    ids=lambda program: os.path.relpath(program, BUILD / "test"),
)
def test_program(program):
    # The output goes to pytest, which shows it on failure.
    assert subprocess.call([program], cwd=ROOT, stdin=subprocess.DEVNULL, timeout=TIMEOUT) == 0
