# SPDX-License-Identifier: BSD-3-Clause
"""--profile, --jobs and the lag."""

import json
import re
import struct

from harness import BUILD, ROOT

LAG = r"sode: emulated: (\d+) chains? in (\S+) us, lag (\S+) us of the device's (\S+) us \(.*\n"
SLOW = {"media": {"read": {"delay_ns": 2_000_000}}, "processors": {"count": 2}}


def test_a_profile_paces_the_embedded_target(sode):
    sode.ok("kv", "create", "tree", "--depth", 2)
    (sode.cwd / "slow.json").write_text(json.dumps(SLOW))
    status, out, err = sode.run("kv", "get", "tree", 960, "--profile", "slow.json")
    assert (status, out) == (0, "960\t960\n")
    chains, wall, lag, device = map(float, re.fullmatch(LAG, err).groups())
    # Three reads, and neither the copy nor the warm-up. The model is exact; only lag varies.
    assert chains == 1 and wall >= 6000 and 5999 <= device - lag < 12000


def test_a_file_too_large_to_copy_is_read_in_place(sode):
    with (sode.cwd / "list").open("wb") as sparse:
        sparse.seek(1 << 30)
        sparse.write(struct.pack("<QQ", 0, 0x42))
    chain = sode.using("chain", BUILD / "examples/list_sum.o", "list", "--length", 16)
    status, out, err = chain.run("--offset", 1 << 30, "--profile", ROOT / "profiles/nand.json")
    assert status == 0 and "0000  42 00" in out
    assert "read in place" in err and re.search(LAG, err)


def test_a_bad_profile_is_refused(sode):
    sode.provide("data", b"x")
    (sode.cwd / "bad.json").write_text('{"processors": {"count": 1, "speed": 2}}')
    get = sode.using("kv", "get", "data", 1)
    assert "bad.json: unknown key 'processors.speed'" in get.fails("--profile", "bad.json")
    assert "No such file" in get.fails("--profile", "missing.json")
    assert "bdev_sode_set_profile" in get.fails("--profile=bad.json", "--target=t", status=2)


def test_the_lag_shows_only_while_a_target_emulates(remote, target):
    remote.ok("kv", "create", "tree", "--depth", 1)
    assert remote.run("kv", "get", "tree", 3) == (0, "3\t3\n", "")
    target.call("bdev_sode_set_profile", name="Sode0", profile=SLOW)
    status, out, err = remote.run("kv", "get", "tree", 3, "--placement", "host")
    assert (status, out) == (0, "3\t3\n") and re.fullmatch(LAG, err)
    assert "emulated: lag" in remote.run("get", "tree", "copy")[2]


def test_jobs_make_the_hops_parallel(sode, program):
    sode.provide("data", bytes(512))
    source = """int f(struct bpf_sode *ctx) {
        if (ctx->job < ctx->job_count) ctx->results[ctx->job] = ctx->job + 1;
        for (int i = 0; i < SODE_MAX_JOBS; i++) ctx->scratch[i] = ctx->results[i];
        ctx->done = 1;
        return 0;
    }"""
    assert "0000  01 02 03 00 " in sode.ok("chain", program(source), "data", "--jobs", 3)
    assert "from 1 to 16" in sode.fails("chain", "prog.o", "data", "--jobs", 17, status=2)
