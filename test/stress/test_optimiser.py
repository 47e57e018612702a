# SPDX-License-Identifier: BSD-3-Clause
"""The compilers' agreement, on far more generated programs than the unit test tries."""

import os
import subprocess

from harness import BUILD, LONG

PROGRAMS = 300

# The short round is the unit test itself.
__test__ = LONG


def test_the_compilers_agree_on_generated_programs(seed, tally):
    search = {"SODE_FIRST_PROGRAM": str(seed * PROGRAMS), "SODE_RANDOM_PROGRAMS": str(PROGRAMS)}
    program = BUILD / "test/unit/program/optimiser_ut"
    assert subprocess.call([program], env=os.environ | search) == 0
    tally("programs generated to compare the compilers", 2 * PROGRAMS)
