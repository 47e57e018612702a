# SPDX-License-Identifier: BSD-3-Clause
"""A target with no work gives up its CPU."""

import os
import re
import time
from pathlib import Path

import pytest
from harness import ram_config, wait_until


def naps(target):
    status = Path(f"/proc/{target.process.pid}/status").read_text()
    return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.M)[1])


def resting_after(microseconds):
    return {"env": {**os.environ, "SODE_REST_AFTER_US": microseconds}}


def test_by_default_an_idle_target_naps_and_still_serves(start_target, start_peer, transport):
    target = start_target(ram_config(), **resting_after(""))
    peer = start_peer().populate(getattr(target, transport))
    for _ in range(2):
        enough = naps(target) + 200
        wait_until(lambda enough=enough: naps(target) > enough, "the target to nap")
        peer.do("load", 20)


def test_a_target_can_be_told_never_to_rest(start_target):
    target = start_target(ram_config(), **resting_after("0"))
    before = naps(target)
    time.sleep(0.2)
    assert naps(target) - before < 20


@pytest.mark.parametrize("value", ["soon", "-1", "10 ms", "99999999999"])
def test_a_bad_time_is_refused_by_name(make_target, value):
    target = make_target(ram_config())
    assert f"SODE_REST_AFTER_US is '{value}'" in target.fails_to_start(**resting_after(value))
