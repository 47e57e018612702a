# SPDX-License-Identifier: BSD-3-Clause
"""The example client and the demo."""

import os
import re
import signal
from pathlib import Path

from harness import BUILD, PATIENCE, ROOT

DEMO = ROOT / "examples/demo.sh"


def directory_in(output):
    return Path(re.search(r"--target (\S+)/vfio", output)[1])


def test_the_example_adds_up_its_list_on_the_device(sode, remote, target, transport):
    target.call("bdev_sode_set_placement", name="Sode0", placement="device")
    example = BUILD / "examples/list_sum"
    out = sode.ok(getattr(target, transport), f"{example}.o", program=example)
    assert re.fullmatch(r"sum: 5050, hops: 100, round trips: \d\n", out)
    assert target.stats()["device_hops"] == 100
    assert remote.ok("ls") == ""


def test_the_demo_checks_lookups_on_both_transports(sode):
    out = sode.ok(BUILD, program=DEMO)
    assert "/vfio kv compare" in out and re.search(r"tcp://127.0.0.1:\d+ kv compare", out)
    assert len(re.findall(r"correct values +2000 +2000\n +round trips each +5\.0 ", out)) == 2
    assert not directory_in(out).exists()


def test_ctrl_c_ends_the_demo_cleanly(sode):
    with sode.spawn(BUILD, program=DEMO, start_new_session=True) as demo:
        line = next(line for line in demo.stdout if "kv create" in line)
        os.killpg(demo.pid, signal.SIGINT)
        demo.communicate(timeout=PATIENCE)
    assert demo.returncode == -signal.SIGINT
    assert not directory_in(line).exists()
