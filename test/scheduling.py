# SPDX-License-Identifier: BSD-3-Clause
"""How tests share the machine when pytest-xdist runs several at once.

Targets and clients poll, so two tests that meet on a CPU hold each other up by a time slice for
every round trip. Each worker therefore keeps to one CPU, where a target and its clients take turns.
A test that is marked `all_cpus` has the whole machine to itself instead.
"""

import fcntl
import itertools
import os

import pytest

CPUS = sorted(os.sched_getaffinity(0))
# Their files share targets and reports between tests, so each file stays with one worker.
SHARING = {"bench", "install", "python", "stress"}

needs_two_cpus = (
    pytest.mark.all_cpus
    if len(CPUS) > 1
    else pytest.mark.skip(reason="the client and the target need a CPU each")
)


def wants_all(item):
    return item is not None and item.get_closest_marker("all_cpus") is not None


def claim_cpu(directory):
    """Holds the first free place until the process ends. A crashed worker's heir gets its CPU."""
    for place in itertools.count():
        lock = os.open(directory / f"place{place}.lock", os.O_CREAT)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return CPUS[place % len(CPUS)]
        except BlockingIOError:
            os.close(lock)


class Worker:
    """A plug-in for one of xdist's workers. `directory` is the same for all of them."""

    def __init__(self, directory):
        self.cpu = claim_cpu(directory)
        # Whoever waits for the machine holds the gate, so that others do not overtake it.
        self.gate = os.open(directory / "gate.lock", os.O_CREAT)
        self.machine = os.open(directory / "machine.lock", os.O_CREAT)
        self.has_all = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items):
        # The long ones go first, so that the workers end together.
        order = {"spark": -1, "cli": 1}
        items.sort(key=lambda item: (not wants_all(item), order.get(item.path.parent.name, 0)))
        for item in items:
            if wants_all(item):
                item.add_marker(pytest.mark.xdist_group("all_cpus"))
            elif item.path.parent.name == "spark":
                # They share one cluster.
                item.add_marker(pytest.mark.xdist_group("spark"))
            elif item.path.parent.name in SHARING:
                item.add_marker(pytest.mark.xdist_group(item.path.stem))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item, nextitem):
        if not self.has_all:
            fcntl.flock(self.gate, fcntl.LOCK_EX)
            fcntl.flock(self.machine, fcntl.LOCK_EX if wants_all(item) else fcntl.LOCK_SH)
            fcntl.flock(self.gate, fcntl.LOCK_UN)
        os.sched_setaffinity(0, CPUS if wants_all(item) else {self.cpu})
        yield
        self.has_all = wants_all(item) and wants_all(nextitem)
        if not self.has_all:
            fcntl.flock(self.machine, fcntl.LOCK_UN)
