# SPDX-License-Identifier: BSD-3-Clause
"""sode doctor finds what is wrong, and says what to change."""

import json
import os
import re
import shutil
import socketserver
import threading

from cli_support import SODE
from harness import NQN, ROOT, calls_of, file_config, ram_config


def examine(sode, *args, **popen_args):
    """The status, and each finding as "GRADE TOPIC TEXT Fix: TEXT"."""
    status, out, err = sode.run("doctor", *args, **popen_args)
    *lines, totals = re.sub(r" +", " ", re.sub(r"\n +Fix:", " Fix:", out)).splitlines()
    grades = [line.split()[0] for line in lines]
    assert err == "" and set(grades) <= {"ok", "note", "warn", "FAIL"}
    assert totals == f"failures: {grades.count('FAIL')}, warnings: {grades.count('warn')}"
    assert all("Fix: " in line for line in lines if line.startswith(("warn", "FAIL")))
    assert status == ("FAIL" in grades)
    return status, lines


def assert_finds(lines, *patterns):
    assert [p for p in patterns if not any(re.match(p, line) for line in lines)] == [], lines


def test_a_sound_target_passes_beside_a_writer(sode, start_target, start_peer, tmp_path):
    target = start_target(file_config(tmp_path / "image"))
    target.socket.chmod(0o700)
    writer = start_peer().populate(target.vfio)
    status, lines = examine(sode, target.socket, "--target", target.tcp)
    assert status == 0
    assert_finds(
        lines, "ok prover", "ok sode_tgt", "ok export", "ok wire", "ok pushdown the target"
    )
    assert [line for line in lines if re.match("warn (?!CPUs|memory|optimiser)", line)] == []
    assert target.stats()["scan_chunks"] == 1
    writer.do("write", 2)


def test_a_target_s_mistakes_are_found(sode, start_target):
    drive = start_target(ram_config())
    profile = json.loads(min(ROOT.glob("profiles/*.json")).read_text())
    config = ram_config(pushdown=False, compiler="jit", profile=profile)
    attach = {"name": "Nvme0", "trtype": "TCP", "adrfam": "IPv4", "traddr": "127.0.0.1"}
    attach |= {"trsvcid": drive.tcp.rsplit(":", 1)[1], "subnqn": NQN}
    unexported = {"name": "Sode1\nok forged", "base_bdev_name": "Nvme0n1", "placement": "host"}
    calls_of(config, "bdev").extend(
        [
            {"method": "bdev_nvme_attach_controller", "params": attach},
            {"method": "bdev_sode_create", "params": unexported},
        ]
    )
    target = start_target(config)
    target.socket.chmod(0o777)
    status, lines = examine(sode, target.socket, "--target", target.vfio)
    assert status == 1 and "ok forged" not in "".join(line[:9] for line in lines)
    assert_finds(
        lines,
        "warn RPC any user .* Fix: chmod",
        "warn base Sode0: is a RAM disk",
        "warn pushdown Sode0: is off Fix: .*bdev_sode_set_pushdown",
        "warn pushdown is off",
        "warn profile Sode0: is emulating",
        "warn profile the target is emulating",
        "warn compiler Sode0",
        "FAIL export Sode1 .* Fix: call nvmf_subsystem_add_ns",
        "warn flush Sode1 .* Fix: set enable_flush",
        "warn pushdown Sode1 .* the default placement is host",
    )


def test_a_machine_s_mistakes_and_an_absent_target_are_found(sode):
    alone = shutil.copy(SODE, sode.cwd)
    limited = [
        "prlimit",
        "--nofile=256",
        "taskset",
        "--cpu-list",
        str(min(os.sched_getaffinity(0))),
    ]
    absent = [sode.tmp / "rpc.sock", "--target", sode.tmp / "endpoint"]
    status, lines = examine(sode, *absent, program=alone, through=limited)
    assert status == 1
    assert_finds(
        lines,
        "warn CPUs only one",
        "warn limits only 256 files .* Fix: ulimit -n",
        "FAIL sode_tgt .* Fix: .*same directory",
        "FAIL RPC .*rpc.sock.* Fix: start sode_tgt",
        "FAIL link .*endpoint.* Fix: start the target",
    )


def test_an_open_door_and_signs_of_strain_are_found(sode, target):
    """A mock edits a real target's answers, since no test may listen beyond loopback."""

    class Editor(socketserver.StreamRequestHandler):
        def handle(self):
            request = json.loads(self.request.recv(4096))
            result = target.call(request["method"], **request.get("params", {}))
            if request["method"] == "nvmf_get_subsystems":
                result[-1]["listen_addresses"] = [{"trtype": "TCP", "traddr": "192.0.2.1"}]
            elif request["method"] == "bdev_sode_get_stats":
                result[0].update(cached_maps=4096, map_misses=9, turned_away=7, old_greetings=1)
            elif request["method"] == "sode_get_memory":
                result["heap_used"] = result["heap_size"]
            self.wfile.write(json.dumps({"result": result}).encode())

    path = target.directory / "edited.sock"
    with socketserver.UnixStreamServer(str(path), Editor) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        status, lines = examine(sode, path)
        server.shutdown()
    assert status == 0 and not any("max_programs" in line for line in lines)
    assert_finds(
        lines,
        "warn door Sode0: .* at 192.0.2.1 Fix: list the hosts",
        "warn caches Sode0: .* Fix: raise max_maps",
        "warn heap 100% .* Fix: .* -s",
        "note load Sode0: has turned away 7",
        "note wire Sode0: has served clients of an earlier release",
    )
