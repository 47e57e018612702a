# SPDX-License-Identifier: BSD-3-Clause
"""The interfaces that users build on only grow. `make baselines` records what has been added."""

import os
import re
import shutil
from pathlib import Path

import interfaces
import pytest
from harness import BUILD, ROOT, ram_config, wait_until
from store_support import run


def check(name, lines):
    path, lines = Path(__file__).with_name(f"{name}.txt"), set(lines)
    recorded = set(path.read_text().splitlines())
    lost, added = "\n".join(sorted(recorded - lines)), "\n".join(sorted(lines - recorded))
    assert not lost, (
        f"{path.name} promises these, which have gone or changed:\n{lost}\nNew:\n{added}"
    )
    if os.environ.get("SODE_RECORD"):
        path.write_text("".join(f"{line}\n" for line in sorted(lines)))
    else:
        assert not added, f"If these are meant to stay for good, run `make baselines`:\n{added}"


def test_the_abi():
    names = re.findall(r"(\w+RocksDB\w*)\(", (ROOT / "include/sode/rocksdb.h").read_text())
    lines = [*interfaces.declarations(ROOT), *interfaces.symbols(BUILD / "lib/libsode.so")]
    lines += interfaces.symbols(BUILD / "lib/libsode_wiredtiger.so")
    lines += interfaces.symbols(
        BUILD / "lib/libsode_rocksdb.so", rf"_ZN4sode\d+({'|'.join(names)})"
    )
    check("abi", lines)


def test_the_flags():
    lines = [*interfaces.sode_flags(BUILD)]
    lines += interfaces.flags("configure", run(ROOT / "configure", "--help"))
    usage = run(BUILD / "bin/sode_bench", "--help")
    suites = re.findall(r"^  (\w+)", usage.split("Suites:")[1].split("\n\n")[0], re.M)
    lines += [*interfaces.flags("sode_bench", usage), *(f"sode_bench {suite}" for suite in suites)]
    # SPDK's own options come first, and vary with its release.
    usage = run(BUILD / "bin/sode_tgt", "--help")
    lines += interfaces.flags("sode_tgt", usage[usage.index("  --hugepages ") :])
    for method, actions in interfaces.rpc_commands(ROOT).items():
        operands = [action.dest for action in actions if not action.option_strings]
        lines += [f"rpc.py {method} operand {n} is {name}" for n, name in enumerate(operands, 1)]
        for action in actions:
            value = "" if action.nargs == 0 else " VALUE"
            lines += [f"rpc.py {method} {flag}{value}" for flag in action.option_strings]
    check("flags", lines)


def test_the_rpcs_and_the_metrics(start_target, start_peer, monkeypatch, tmp_path):
    # Otherwise the statistics' members would depend on the machine.
    monkeypatch.setenv("SODE_EVENTS", "none")
    monkeypatch.setenv("SODE_METRICS_DIR", str(tmp_path))
    target = start_target(ram_config(protection_keys="off"))
    start_peer().populate(target.vfio).do("load", 0)
    wait_until(lambda: target.stats()["host_hops"], "the client's figures")

    commands = interfaces.rpc_commands(ROOT)
    assert {method for method in target.call("rpc_get_methods") if "sode" in method} == {*commands}
    lines = []
    for method, actions in commands.items():
        lines += interfaces.rpc_parameters(target, method, [action.dest for action in actions])
    for method in "bdev_sode_get_stats", "sode_get_memory":
        lines += interfaces.members(f"{method} returns ", target.call(method))
    (bdev,) = target.call("bdev_get_bdevs", name="Sode0")
    lines += interfaces.members(
        "bdev_get_bdevs returns [].driver_specific", bdev["driver_specific"]
    )
    check("rpcs", lines)

    (file,) = tmp_path.glob("*.prom")
    wait_until(lambda: "chains_total{" in file.read_text(), "the client's file")
    pages = file.read_text() + run(BUILD / "bin/sode", "metrics", target.socket)
    check("metrics", interfaces.metrics(pages))


def test_a_moved_member_a_new_type_and_a_new_value_are_noticed(tmp_path):
    shutil.copytree(ROOT / "include", tmp_path / "include")
    for header, old, new in [
        ("bpf.h", "int job;", "int extra, job;"),
        ("bpf_pull.h", "SODE_ASK_MEMORY_SIZE,", "SODE_ASK_EXTRA, SODE_ASK_MEMORY_SIZE,"),
        ("stats.h", "sode_metrics(char *text, size_t size)", "sode_metrics(char *text, int size)"),
    ]:
        path = tmp_path / "include/sode" / header
        path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(AssertionError, match="gone or changed") as refusal:
        check("abi", interfaces.declarations(tmp_path))
    lost = str(refusal.value).split("New:")[0]
    assert all(name in lost for name in ("sode.job:", "ASK_MEMORY_SIZE =", "function sode_metrics"))
    assert "sode.done:" not in lost and "function sode_connect:" not in lost
