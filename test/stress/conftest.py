# SPDX-License-Identifier: BSD-3-Clause
"""Tests that try to break SODE. `make test` runs a short round of each, `make stress` a long."""

import collections

import pytest
from harness import SEED

_counts = collections.Counter()


@pytest.fixture(scope="session")
def seed():
    return SEED


@pytest.fixture(scope="session")
def tally():
    """tally(what, number) adds to a count that is printed at the end."""
    return lambda what, number=1: _counts.update({what: number})


def pytest_terminal_summary(terminalreporter):
    if _counts:
        terminalreporter.section(f"counts, with SODE_SEED={SEED}")
    for what, number in _counts.items():
        terminalreporter.line(f"{round(number, 2):>14,}  {what}")
