# SPDX-License-Identifier: BSD-3-Clause
"""At a limit of docs/limits.md things work, and past it they are refused, under caps.

Programs are in test_program_limits.py, and files and extents in test_volume_scale.py.
"""

import re
import resource
from errno import E2BIG, EAGAIN, EDQUOT, ELOOP, EMSGSIZE, ENOBUFS, ENOSPC, ERANGE, ETIMEDOUT
from pathlib import Path

from caps import MIB, run_capped
from door_support import HOST, address, make_keys, secure_config
from harness import BUILD, NQN, ROOT, calls_of, file_config, params_of, peak_memory_mib
from store_support import run

ASKER, SCRIPT = BUILD / "test/stress/limits/asker", BUILD / "test/client/programs/script.o"
SODE, SODE_TGT = BUILD / "bin/sode", BUILD / "bin/sode_tgt"
KIB = 1 << 10
HUGE = (1 << 32) - 1
# What each side may take once the first request has run. A queue reserves more than it touches.
RESIDENT_MIB, RESERVED_MIB, CPU_SECONDS = 256, 3072, 30

# For each of asker.c's things: the most, the hops that then run, and the error and its text.
LIMITS = {
    "files": (32, 2, E2BIG, "file_count is 33, but the limit is 32"),
    "scratch": (64 * KIB, 1, E2BIG, "scratch_size is 65537, but the limit is 65536"),
    "first-read": (256 * KIB, 1, EMSGSIZE, "262144"),
    "sixteen-reads": (16 * KIB, 2, EMSGSIZE, "262144"),
    "trail": (256 * KIB, 1, E2BIG, "trail_size is 262145, but the limit is 262144"),
    "trail-used": (256 * KIB, 1, ENOBUFS, "trail"),
    "traced-trail": (64 * KIB, 1, E2BIG, "the limit with a trace is 65536"),
    "jobs": (16, 1, E2BIG, "job_count is 17, but the limit is 16"),
    "fuel": (1 << 28, 1, E2BIG, "the limit is 268435456"),
    "fuel-of-jobs": (1 << 24, 1, E2BIG, "the limit with 16 jobs is 16777216"),
    "hops": (1 << 24, 1, E2BIG, "the limit is 16777216"),
    "deadline": (60000, 1, E2BIG, "timeout_ms is 60001, but the limit is 60000"),
    "depth": (1024, 1024, E2BIG, "1024"),
    "in-flight": (1024, 1024, EAGAIN, "full"),
}


def cap(process):
    """The kernel then ends a process that spins, and fails the allocations of one that swells."""
    files = Path(f"/proc/{process.pid}")
    size = int(re.search(r"VmSize:\s*(\d+) kB", (files / "status").read_text())[1]) * KIB
    resource.prlimit(process.pid, resource.RLIMIT_AS, (size + (RESERVED_MIB << 20),) * 2)
    resource.prlimit(process.pid, resource.RLIMIT_CPU, (CPU_SECONDS,) * 2)
    return peak_memory_mib(process)


def test_each_limit_of_a_request_is_exact(target, transport, start_peer, effort, tally):
    asker = start_peer(ASKER, arguments=[getattr(target, transport), SCRIPT])
    asker.do("device", "hops", 1)
    peaks = {process: cap(process) for process in (asker.process, target.process)}

    def refused(side, what, amount, errors, text=""):
        status, message = asker.attempt(side, what, amount)
        assert status in errors and text in message, (side, what, amount, message)
        tally("requests refused past a limit")

    for side in "device", "host":
        for what, (most, hops, error, text) in LIMITS.items():
            assert asker.do(side, what, most) == str(hops), (side, what)
            refused(side, what, most + 1, [error], text)
            if what != "in-flight":
                refused(side, what, HUGE, [error, ERANGE])
        refused(side, "fuel-spent", effort(1 << 20, 1 << 28), [EDQUOT], "fuel")
        hops = effort(1000, 1 << 20 if side == "device" else 1 << 14)
        refused(side, "hops-spent", hops, [ELOOP], str(hops))
        refused(side, "deadline-spent", 20, [ETIMEDOUT], "deadline")
        asker.do(side, "hops", 1)
    for process, peak in peaks.items():
        assert peak_memory_mib(process) - peak < RESIDENT_MIB


def refusal(*command):
    status, message = run_capped(*command)
    assert status in (1, 2), message
    return message


def test_the_limits_of_a_process(target, start_peer):
    asker = start_peer(ASKER, arguments=[target.tcp, SCRIPT, "16"])
    asker.do("device", "hops", 1)
    asker.do("-", "policies", 11)
    assert asker.attempt("-", "policies", 12) == (ENOSPC, "there are 15 policies already")
    for heap_mib in "15", "65537":
        assert "65536" in refusal(ASKER, target.tcp, SCRIPT, heap_mib)
    long_name = address(target.tcp, hostnqn=HOST.ljust(224, "x"))
    assert "longer than 223 bytes" in refusal(SODE, "--target", long_name, "ls")
    start_peer().do("connect", long_name[:-1])


def pad(path, size):
    path.write_bytes(path.read_bytes().ljust(size))


def test_a_text_file_may_fill_its_limit_but_not_pass_it(make_target, tmp_path):
    keys = make_keys(tmp_path / "keys")
    target = make_target(secure_config(tmp_path / "keys"))
    tree, profile = tmp_path / "tree", tmp_path / "profile.json"
    profile.write_bytes((ROOT / "profiles/optane.json").read_bytes())
    run(SODE, "kv", "create", tree, "--depth", "1")
    door = address(target.tcp, hostnqn=HOST, **keys)
    readers = [
        (target.config_path, 16 * MIB, [SODE_TGT, "-c", target.config_path, "-r", target.socket]),
        (profile, MIB, [SODE, "kv", "get", tree, "7", "--profile", profile]),
        (keys["dhchap_key"], 4 * KIB, [SODE, "--target", door, "format"]),
    ]
    for path, size, _ in readers:
        pad(path, size)
    target.start()
    for *_, command in readers[1:]:
        run(*command)
    for path, size, command in readers:
        pad(path, size + 1)
        limit = f"{size // MIB} MiB" if size >= MIB else f"{size // KIB} KiB"
        assert f"{path}: the file may be {limit} at most" in refusal(*command)
        path.unlink()
        path.symlink_to("/dev/zero")
        assert f"{limit} at most" in refusal(*command)
        path.unlink()
        path.write_text("[" * size)
        path.chmod(0o600)
        assert str(path) in refusal(*command)


def test_a_long_host_list_is_checked_in_time_to_find_its_last_slip(make_target, tmp_path):
    make_keys(tmp_path / "keys")
    config = secure_config(tmp_path / "keys")
    key = params_of(config, "keyring_file_add_key")[0]
    for i in range(10_000):
        own = key | {"name": f"key{i}", "path": key["path"] + "x" * (i == 9_999)}
        host = {"nqn": NQN, "host": f"{HOST}-{i}", "dhchap_key": own["name"]}
        calls_of(config, "keyring").append({"method": "keyring_file_add_key", "params": own})
        calls_of(config, "nvmf").append({"method": "nvmf_subsystem_add_host", "params": host})
    target = make_target(config)
    message = refusal(SODE_TGT, "-c", target.config_path, "-r", target.socket)
    assert f"dhchap_key of {HOST}-9999" in message


def test_a_namespace_of_too_many_clusters_is_refused_unread(start_target, tmp_path):
    target = start_target(file_config(tmp_path / "image", mib=129 << 10))
    message = refusal(SODE, "--target", target.tcp, "format", "--cluster-size", "4096")
    assert "more than 33554432 clusters of 4096 bytes: choose a larger" in message
    assert target.stats()["plain_read_bytes"] < MIB
