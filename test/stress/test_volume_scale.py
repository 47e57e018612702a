# SPDX-License-Identifier: BSD-3-Clause
"""Volumes at their limits, and at ten times the usual size. Work is counted as the base's bytes.

The long round tallies the times and memory in docs/volume.md. No time is asserted.
"""

import errno

import pytest
from clerk import PROGRAMS, READ_ONLY, Clerk
from harness import ram_config

PAGE = 4096
DEVICE_EXTENTS = 32768


@pytest.fixture(scope="module")
def scale_target(make_shared_target, effort):
    target = make_shared_target(ram_config(mib=effort(560, 1024)))
    target.start()
    return target


@pytest.fixture
def clerk(scale_target):
    with Clerk(scale_target.vfio) as clerk:
        yield clerk


def bytes_written(target):
    return target.call("bdev_get_iostat", name="Malloc0")["bdevs"][0]["bytes_written"]


class Meter:
    """meter(job, COMMAND...) makes a call, and notes the bytes that it wrote for each item."""

    def __init__(self, clerk, target, tally, items, unit):
        self.clerk, self.target, self.tally = clerk, target, tally
        self.items, self.unit = items, unit
        self.written = {}
        clerk("unmount")
        clerk("format", PAGE)
        clerk("mount", 0)

    def __call__(self, job, *command):
        before = bytes_written(self.target)
        output = self.clerk(*command)
        self.written[job] = (bytes_written(self.target) - before) / self.items
        self.note(f"µs to {job}", self.clerk.seconds * 1e6)
        return output

    def note(self, what, total):
        self.tally(f"{what}, for each of {self.items:,} {self.unit}", total / self.items)


def assert_linear(usual, tenfold):
    """For each item, ten times as many cost hardly more."""
    assert usual.keys() == tenfold.keys() and max(usual.values()) > PAGE
    assert {job: cost for job, cost in tenfold.items() if cost > 1.3 * usual[job] + 64} == {}


def test_work_grows_as_the_number_of_files(scale_target, clerk, effort, tally):
    def measure(count):
        meter = Meter(clerk, scale_target, tally, count, "files")
        meter("create, write and sync", "each", "create", count)
        clerk("unmount")
        # A writer's fixed buffer for unflushed writes would hide what the names take.
        heap = clerk.heap
        clerk("mount", READ_ONLY)
        meter.note("bytes of memory", clerk.heap - heap)
        assert clerk.heap - heap < 200 * count + (256 << 10)
        clerk("unmount")
        meter("check", "fsck")
        meter("mount", "mount", 0)
        assert len(meter("list", "list").splitlines()) == count
        meter("rename", "each", "rename", count)
        meter("rename by prefix", "move", "new/", "dir/")
        meter("delete", "each", "delete", count)
        assert clerk("used") == b"0"
        return meter.written

    assert_linear(measure(effort(100, 10_000)), measure(effort(1000, 100_000)))


def open_pair(clerk):
    clerk("open", 0, "a")
    clerk("open", 1, "b")


def walked(output):
    """The sum that back.bpf.c found, its hops, and how many of those were on the device."""
    return tuple(map(int, output.split()))


def test_work_grows_as_the_number_of_extents(scale_target, clerk, effort, tally):
    def measure(count):
        meter = Meter(clerk, scale_target, tally, count, "extents")
        open_pair(clerk)
        meter("append, read and sync, in two files", "weave", count, 1)
        clerk("unmount")
        meter("mount", "mount", 0)
        heap = clerk.heap
        meter("open", "open", 0, "a")
        total = count * (count - 1) // 2
        assert walked(meter("run a chain", "chain", 0, "device")) == (total, count, count)
        meter.note("bytes of memory", clerk.heap - heap)
        meter("rename", "rename", "a", "c")
        meter("delete", "delete", "b")
        return meter.written

    clerk("load", PROGRAMS / "back.o")
    assert_linear(measure(1000), measure(effort(3000, 10_000)))


def test_chains_move_to_the_host_past_the_most_extents(clerk):
    clerk("load", PROGRAMS / "back.o")
    clerk("format", PAGE)
    clerk("mount", 0)
    open_pair(clerk)
    clerk("weave", DEVICE_EXTENTS, 0)
    total = sum(range(DEVICE_EXTENTS))
    assert walked(clerk("chain", 0, "device")) == (total, DEVICE_EXTENTS, DEVICE_EXTENTS)

    clerk("weave", 1, 1)
    clerk("unmount")
    clerk("fsck")
    clerk("mount", 0)
    open_pair(clerk)
    for placement in ("auto", "idle"):
        assert walked(clerk("chain", 0, placement)) == (
            total + DEVICE_EXTENTS,
            DEVICE_EXTENTS + 1,
            0,
        )
    number, message = clerk.refusal("chain", 0, "device")
    assert number == errno.E2BIG and "a has 32769 extents, but the device takes 32768" in message


def test_a_call_past_a_limit_is_refused_without_a_write(scale_target, clerk):
    def assert_refused(error, text, *command):
        before = bytes_written(scale_target)
        number, message = clerk.refusal(*command)
        assert number == error and text in message
        assert bytes_written(scale_target) == before

    longest = "d/" + "n" * 1021
    clerk("format", 1 << 20)
    clerk("mount", 0)
    clerk("open", 0, longest)
    clerk.write(0, 0, b"kept")
    for command in (("open", 1), ("rename", longest), ("link", longest)):
        assert_refused(errno.ENAMETOOLONG, "at most 1023 bytes", *command, longest + "n")
    assert_refused(errno.ENAMETOOLONG, "would pass 1023 bytes", "move", "d/", "ee/")
    assert_refused(errno.ENOSPC, "the volume is full: the file needs", "truncate", 0, 1 << 62)
    assert_refused(errno.EFBIG, "would be larger than", "truncate", 0, 1 << 63)

    clerk.refusal("each", "touch", 1 << 40)
    most = len(clerk("list").splitlines())
    for command in (("open", 1), ("link", longest)):
        assert_refused(errno.ENOSPC, f"holds at most {most} files", *command, "more")

    # A volume that is full of names still renames, recovers a place, and mounts.
    clerk("rename", longest, "dir/0")
    clerk("open", 1, "more")
    clerk("unmount")
    clerk("mount", 0)
    files = clerk.files()
    assert len(files) == most and files["dir/0"] == b"kept"
