# SPDX-License-Identifier: BSD-3-Clause
"""Power cuts, on volume/power_bdev.c under a real target. One run's journal gives many cuts."""

import bisect
import math
import random
import subprocess

import pytest
from clerk import PROGRAMS, READ_ONLY, Clerk, ClerkError
from harness import PATIENCE, calls_of, params_of, ram_config
from store_support import STORES
from volume_model import Model, fits

PAGE = 4096
SCRIPT = """
    mount 0
    open 0 a; write 0 0 100; sync 0; write 0 100 9000; write 0 30000 5; sync 0
    write 0 4000 20000; write 0 30005 7000; unmount; mount 0
    # Clusters pass from one file to another.
    open 0 a; truncate 0 5000; open 1 b; write 1 0 20000; truncate 0 15000; sync 0
    # Replacing an open file and a closed one.
    rename b a; write 0 15000 9000; sync 0; close 0; close 1
    open 2 d/x; write 2 0 12345; close 2; rename d/x a
    # A link outlives its file's name, and moves with its directory.
    link a d/link; open 3 d/y; write 3 10 10000; delete a; move d/ e/
    rename e/link e/y; write 3 0 100; close 3; open 4 c; write 4 0 30000; close 4
    delete e/y; unmount
"""
# For a and b, whose extents take three metadata pages each, with the last nearly full.
EXTENTS = 1512
FRAGMENTED = f"""
    mount 0; open 0 a; open 1 b
    {"; ".join(f"write {i % 2} {(EXTENTS + i // 2) * PAGE} 4000; sync {i % 2}" for i in range(16))}
    write 0 {(EXTENTS + 8) * PAGE} 50; sync 0; truncate 0 {1100 * PAGE}
    write 1 {(EXTENTS + 8) * PAGE} 9000; sync 1; write 0 {1100 * PAGE} 9000; sync 0; close 0
    rename b a; close 1; delete a; unmount
"""


@pytest.fixture(scope="module")
def power(make_shared_target):
    config = ram_config(endpoints=2)
    calls_of(config, "bdev")[0] = {"method": "bdev_power_create", "params": {"mib": 32}}
    params_of(config, "bdev_sode_create")[0]["base_bdev_name"] = "Power0"
    target = make_shared_target(config)
    target.start(program=PROGRAMS / "power_tgt")
    return target


@pytest.fixture(scope="module")
def clerk(power):
    with Clerk(power.endpoints[1]) as clerk:
        yield clerk


def steps_of(script):
    lines = (line for line in script.strip().splitlines() if "#" not in line)
    for step in ";".join(lines).split(";"):
        yield [int(word) if word.isdigit() else word for word in step.split()]


def new_volume(power, clerk, cluster_size=4 * PAGE):
    """On a disk that has none of an earlier test's bytes, which could pass for the right ones."""
    clerk("unmount")
    power.call("bdev_power_erase")
    clerk("format", cluster_size)


def record(power, model, script):
    """Runs a script, and returns its events as (time, bytes written)."""
    power.call("bdev_power_record")
    for step in steps_of(script):
        model(*step)
    return power.call("bdev_power_stop")


def time_of(events, cut):
    """The latest that a cut after so many events can be."""
    return events[cut][0] if cut < len(events) else math.inf


def harm_done(clerk, states):
    """Recovers as a reader and as a writer. Returns the promise that is broken, if any."""
    try:
        clerk("fsck")
        clerk("mount", READ_ONLY)
        found = clerk.files()
        clerk("unmount")
        if not any(fits(found, state) for state in states):
            return f"wrong files: { {name: len(data) for name, data in found.items()} }"
        clerk("mount", 0)
        if clerk.files() != found:
            return "a writer sees other files than a reader"
        for name in found:
            clerk("delete", name)
        if clerk("used") != b"0":
            return "space has leaked"
        clerk("unmount")
        clerk("fsck")
    except ClerkError as error:
        return str(error)
    finally:
        clerk("unmount")
    return None


def check_cuts(power, model, events, cuts, tally):
    for cut, seed in cuts:
        power.call("bdev_power_cut", events=cut, seed=seed)
        harm = harm_done(model.clerk, model.allowed_before(time_of(events, cut)))
        assert harm is None, f"after {cut} events, with seed {seed}"
        tally("power cuts of scripted workloads")


def every_cut(events, seed, tries):
    """At each write, and so also with all before it flushed: the write itself may be lost."""
    writes = [cut for cut, (_, length) in enumerate(events, 1) if length > 0]
    return [(cut, seed + i) for cut in writes for i in range(tries)] + [(len(events), seed)]


def test_a_cut_at_every_write_keeps_every_promise(power, clerk, effort, seed, tally):
    new_volume(power, clerk)
    model = Model(clerk, seed)
    events = record(power, model, SCRIPT)
    assert len(events) > 100
    check_cuts(power, model, events, every_cut(events, seed, effort(1, 10)), tally)


def test_a_cut_never_splits_a_long_list_of_extents(power, clerk, effort, seed, tally):
    new_volume(power, clerk, PAGE)
    model = Model(clerk, seed)
    for step in steps_of("mount 0; open 0 a; open 1 b"):
        model(*step)
    clerk("weave", EXTENTS, 0)
    model.versions = [(data,) for data in clerk.files().values()]
    model("unmount")
    events = record(power, model, FRAGMENTED)
    cuts = every_cut(events, seed, 3)
    check_cuts(power, model, events, effort(random.Random(seed).sample(cuts, 8), cuts), tally)


@pytest.mark.parametrize(
    ("script", "which"),
    [
        pytest.param("write 0 0 9000; sync 0", 0, id="between data and size"),
        pytest.param("write 0 0 9000; sync 0", -1, id="after the size"),
        pytest.param("write 0 0 9000; rename a b", 0, id="before a replacing rename"),
    ],
)
def test_the_check_fails_when_a_flush_is_removed(power, clerk, seed, script, which):
    new_volume(power, clerk)
    model = Model(clerk, seed)
    for step in steps_of("mount 0; open 0 a; open 1 b; write 1 0 9000; sync 1"):
        model(*step)
    events = record(power, model, script)
    clerk("unmount")
    lost = [i for i, (_, length) in enumerate(events) if length == 0][which]
    cut = min(lost + 2, len(events))

    def harm(attempt, **fault):
        power.call("bdev_power_cut", events=cut, seed=seed + attempt, **fault)
        return harm_done(clerk, model.allowed_before(time_of(events, cut)))

    attempt = next(i for i in range(100) if "wrong files" in (harm(i, lost_flush=lost) or ""))
    assert harm(attempt) is None


class Store:
    """A store's driver, whose scenarios `power-write` and `power-check` are in its power.c."""

    def __init__(self, name, power):
        self.power = power
        self.driver = STORES / f"test/{name}/driver"
        self.target = {
            "rocksdb": f"sode://{power.vfio}?pushdown:off",
            "wiredtiger": f'target="{power.vfio}",pushdown=off',
        }[name]

    def write(self, changes):
        """Runs the workload on an empty volume, and returns its events."""
        self.power.call("bdev_power_record")
        command = [self.driver, "power-write", self.target, str(changes)]
        output = subprocess.check_output(command, text=True, timeout=4 * PATIENCE)
        self.synced = [(0, 0), *(tuple(map(int, line.split())) for line in output.splitlines())]
        return self.power.call("bdev_power_stop")

    def synced_before(self, time_ns):
        return self.synced[bisect.bisect(self.synced, (time_ns,)) - 1][1]

    def checker(self):
        """For each line it recovers the store, and prints how many changes that holds."""
        command = [self.driver, "power-check", self.target]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("name", ["rocksdb", "wiredtiger"])
def test_a_store_reopens_with_every_synced_write(power, clerk, effort, seed, tally, name):
    store = Store(name, power)
    new_volume(power, clerk)
    events = store.write(effort(500, 2000))
    # Chance would seldom pick the events that create the store.
    cuts = [
        *range(effort(0, 100)),
        *random.Random(seed).sample(range(len(events)), effort(4, 1000)),
    ]
    with store.checker() as checker:
        for cut in cuts:
            power.call("bdev_power_cut", events=cut, seed=seed)
            clerk("fsck")
            print("check", file=checker.stdin, flush=True)
            # WiredTiger also says there what it finds of a creation that was cut short.
            changes = next((line for line in checker.stdout if line.strip().isdigit()), None)
            assert changes, f"the store failed after {cut} events"
            assert int(changes) >= store.synced_before(time_of(events, cut)), f"after {cut} events"
            tally(f"power cuts of {name}")
    assert checker.returncode == 0


@pytest.mark.parametrize(("name", "size"), [("turtle.set", 0), ("Log.0000000001", 128)])
def test_wiredtiger_starts_after_a_cut_that_leaves_a_file_barely_begun(power, clerk, name, size):
    store = Store("wiredtiger", power)
    new_volume(power, clerk)
    for cut in range(25, len(store.write(0))):
        power.call("bdev_power_cut", events=cut, seed=0)
        clerk("mount", READ_ONLY)
        listing = clerk("list").decode()
        clerk("unmount")
        if f"{name} {size}\n" in listing and "Tmplog" not in listing:
            break
    else:
        pytest.fail("no cut leaves such a file")
    with store.checker() as checker:
        assert checker.communicate("check\ncheck\n", PATIENCE)[0].endswith("0\n1\n")
