# SPDX-License-Identifier: BSD-3-Clause
"""Bad neighbours, malformed commands and failing media. The programs are in neighbours/."""

import re
import subprocess

import pytest
from harness import BUILD

# Each program's rounds, short and long.
ROUNDS = {
    "hogs": (20, 500),
    "long_hops": (4, 50),
    "malformed": (4_000, 100_000),
    "media": (3, 100),
}


def case(program):
    # One of the hogs keeps the prover busy.
    return pytest.param(program, marks=[pytest.mark.own_proofs] if program == "hogs" else [])


@pytest.mark.parametrize("program", list(map(case, ROUNDS)))
def test_program(program, effort, seed, tally):
    result = subprocess.run(
        [BUILD / "test/stress/neighbours" / program, str(seed), str(effort(*ROUNDS[program]))],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=effort(180, 900),
    )
    assert result.returncode == 0, result.stdout
    for number, what in re.findall(r"^tally (\d+) (.*)$", result.stdout, re.MULTILINE):
        tally(what, int(number))
