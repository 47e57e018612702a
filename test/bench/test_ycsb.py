# SPDX-License-Identifier: BSD-3-Clause
"""The benchmark's generators against YCSB's own, which really runs."""

import hashlib
import math
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from harness import BUILD

ARTIFACT = "site.ycsb:core:0.17.0"
JAR_SHA256 = "e1c64d09bfc642715428c2e53ec129b0a98a0e634ee32bf0ae77e5b4eebb3cda"
RECORDS = 500
COUNT = 40_000
WORKLOADS = [
    f"{mix}/{keys}"
    for mix in "ABCDEF"
    for keys in ("latest" if mix == "D" else "zipfian", "uniform")
]
RANKS = ["500/0.6", "500/0.99", "1000000/0.8", "1000000/0.99", "1000000/1.4"]
# YCSB's random numbers cannot be seeded. Equal distributions pass this in all but 1 run in 10^9.
DEVIATIONS = 6


def fetch_jar():
    (cache,) = re.findall(r"^SODE_CACHE := (.*)", (BUILD / "config.mk").read_text(), re.MULTILINE)
    directory = Path(cache) / "ycsb"
    jar = directory / "core-0.17.0.jar"
    if not jar.exists():
        directory.mkdir(parents=True, exist_ok=True)
        copy = ["dependency:copy", f"-Dartifact={ARTIFACT}", f"-DoutputDirectory={directory}"]
        subprocess.run(["mvn", "--batch-mode", *copy], cwd=directory, check=True, timeout=300)
    assert hashlib.sha256(jar.read_bytes()).hexdigest() == JAR_SHA256, f"delete {jar}"
    return jar


def trace(*command):
    cases = WORKLOADS + RANKS
    arguments = [*command, str(RECORDS), str(COUNT), *cases]
    lines = subprocess.check_output(arguments, text=True, timeout=120).splitlines()
    assert len(lines) == COUNT * len(cases)
    return {case: lines[i * COUNT : (i + 1) * COUNT] for i, case in enumerate(cases)}


@pytest.fixture(scope="module")
def traces():
    source = Path(__file__).with_name("YcsbTrace.java")
    theirs = trace("java", "-XX:TieredStopAtLevel=1", "-cp", fetch_jar(), source)
    return trace(BUILD / "test/unit/bench/ycsb_trace"), theirs


def deviations(ours, theirs):
    """A chi-squared test of two samples, as a normal deviate by Wilson and Hilferty's rule."""
    a, b = Counter(ours), Counter(theirs)
    cells = a.keys() | b.keys()
    if len(cells) <= 1:
        return 0
    scale = math.sqrt(b.total() / a.total())
    chi2 = sum((a[cell] * scale - b[cell] / scale) ** 2 / (a[cell] + b[cell]) for cell in cells)
    variance = 2 / 9 / (len(cells) - 1)
    return ((chi2 / (len(cells) - 1)) ** (1 / 3) - 1 + variance) / math.sqrt(variance)


def key_of(number):
    digest = 0xCBF29CE484222325
    for byte in number.to_bytes(8, "little"):
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return f"user{min(digest, 2**64 - digest):019}"


def aspects(lines, latest):
    """The calls, scan lengths and choices of record. For `latest`, a choice is an age."""
    numbers = {key_of(number): number for number in range(RECORDS)}
    calls, lengths, choices = [], [], []
    for line in lines:
        call, key, length = line.split()
        calls.append(call)
        if call == "insert":
            assert key == key_of(len(numbers))
            numbers[key] = len(numbers)
            continue
        lengths.append(length)
        age = min(len(numbers) - numbers[key], RECORDS)
        choices.append(age if latest else numbers[key])
    return {"calls": calls, "lengths": lengths, "choices": choices}


@pytest.mark.parametrize("case", WORKLOADS)
def test_a_workload_has_the_calls_keys_and_scan_lengths_of_ycsbs(traces, case):
    ours, theirs = (aspects(side[case], "latest" in case) for side in traces)
    for aspect in ours:
        assert deviations(ours[aspect], theirs[aspect]) < DEVIATIONS, aspect
    assert set(ours["lengths"]) == set(theirs["lengths"])


def magnitudes(ranks):
    return [int(rank).bit_length() for rank in ranks]


@pytest.mark.parametrize("case", RANKS)
def test_other_zipfian_constants_give_the_ranks_of_ycsbs(traces, case):
    ours, theirs = (magnitudes(side[case]) for side in traces)
    assert deviations(ours, theirs) < DEVIATIONS


def test_the_comparison_can_tell_distributions_apart(traces):
    ours, theirs = traces
    near = magnitudes(ours["1000000/0.8"]), magnitudes(theirs["1000000/0.99"])
    assert deviations(*near) > DEVIATIONS
    assert deviations(ours["C/uniform"], theirs["C/zipfian"]) > DEVIATIONS
