# SPDX-License-Identifier: BSD-3-Clause
"""What sode chain shows of a running program: its prints, and --trace."""

import json
import os
import re

from cli_support import untimed

# Two jobs, then a leader that changes two words far apart and names two reads.
PARALLEL = r"""
int f(struct bpf_sode *ctx) {
    if (ctx->job < 2) {
        ctx->results[ctx->job] = ctx->data[ctx->job];
        return 0;
    }
    sode_printf("one\nand %s", "two");
    ctx->scratch[1] = ctx->results[0];
    ctx->scratch[4095] = 'z';
    ctx->next_addr[0] = 5, ctx->size[0] = 1, ctx->size[1] = 3;
    ctx->done = ctx->hop == 1;
    return 0;
}
"""
PARALLEL_TRACE = """\
hop 0  SIDE  read 4 bytes at 0 in T us
hop 0  SIDE  job 0 ran for T us, fuel F, result 97
hop 0  SIDE  job 1 ran for T us, fuel F, result 98
hop 0  SIDE  leader print: one
hop 0  SIDE  leader print: and two
hop 0  SIDE  leader ran for T us, fuel F
hop 0  SIDE  scratch 0000  69 6e 00 00 00 00 00 00 -> 69 61 00 00 00 00 00 00  |ia......|
hop 0  SIDE  scratch 0ff8  00 00 00 00 00 00 00 00 -> 00 00 00 00 00 00 00 7a  |.......z|
hop 1  SIDE  read 1 byte at 5 in T us
hop 1  SIDE  read 3 bytes at 0 as well
hop 1  SIDE  job 0 ran for T us, fuel F, result 102
hop 1  SIDE  job 1 ran for T us, fuel F, result 97
hop 1  SIDE  leader print: one
hop 1  SIDE  leader print: and two
hop 1  SIDE  leader ran for T us, fuel F
hop 1  SIDE  scratch 0000  69 61 00 00 00 00 00 00 -> 69 66 00 00 00 00 00 00  |if......|
"""
SAY_DATA = """
int f(struct bpf_sode *ctx) {
    for (unsigned i = 0; i < ctx->data_len; i++) sode_printf("%c", ctx->data[i]);
    ctx->done = 1;
    return 0;
}
"""


def test_a_trace_shows_reads_tasks_prints_and_changes_on_either_side(remote, program):
    remote.provide("data", b"abcdef")
    (remote.cwd / "in").write_text("in")
    chain = remote.using("chain", program(PARALLEL), "data", "--length=4", "--scratch=in")
    fuel = []
    for side in ("device", "host"):
        status, out, err = chain.run("--jobs=2", "--trace", "--out=-", "--placement", side)
        assert (status, out) == (0, "if".ljust(4095, "\0") + "z")
        assert untimed(err) == PARALLEL_TRACE.replace("SIDE", side.ljust(6))
        fuel.append(re.findall(r"fuel ([1-9]\d*)", err))
    assert len(fuel[0]) == 6 and fuel[0] == fuel[1]


def test_prints_join_up_across_hops_and_precede_a_failure(remote, program):
    remote.provide("data", bytes(512))
    path = program('int f(struct bpf_sode *c) { sode_printf("%u,", c->hop); return c->hop / 2; }')
    for side in ("device", "host"):
        assert remote.run("chain", path, "data", "--placement", side) == (
            1,
            "",
            f"0,1,2,\nsode: {path}: the program returned 1 at hop 2\n",
        )


def test_lost_text_is_reported(remote, program):
    remote.provide("data", b"x" * 5000)
    status, _, err = remote.run("chain", program(SAY_DATA), "data", "--length", 5000)
    assert status == 0
    assert err == "x" * 4096 + "\nsode: a task of hop 0 printed over 4 KiB, and the rest is lost\n"


def test_a_programs_bytes_cannot_steer_the_terminal(remote, program):
    data = "µ\t\x1b[2J\r\0\x7f\u009b\u202e".encode() + b"\x9b\xff\nhop 9\xc2"
    shown = "\t" + r"\x1b[2J\x0d\x00\x7f\xc2\x9b\xe2\x80\xae\x9b\xff"
    remote.provide("data", data)
    chain = remote.using("chain", program(SAY_DATA), "data", "--length", len(data))
    assert chain.run(env=os.environ | {"LC_ALL": "C.UTF-8"})[2] == f"µ{shown}\nhop 9\\xc2\n"
    traced = chain.run("--trace", "--placement=host", env=os.environ | {"LC_ALL": "C"})[
        2
    ].splitlines()
    lines = [r"\xc2\xb5" + shown, r"hop 9\xc2"]
    assert traced[1:3] == [f"hop 0  host    print: {line}" for line in lines]


def test_nor_can_the_names_in_its_object(sode, program):
    path = program('#line 1 "\\033[2J.c"\nint f(void *ctx) { return SODE_CALL(6); }')
    assert r"(\x1b[2J.c:1)" in sode.fails("verify", path)


def test_under_a_profile_the_trace_is_modelled_and_leaves_out_the_warm_up(sode, program):
    sode.provide("data", b"hello")
    slow = {"media": {"read": {"delay_ns": 5000000}}, "processors": {"count": 1}}
    (sode.cwd / "slow.json").write_text(json.dumps(slow))
    options = ["--length=5", "--profile=slow.json", "--placement=device", "--trace"]
    status, _, err = sode.run("chain", program(SAY_DATA), "data", *options)
    assert status == 0 and err.count("print: hello\n") == 1
    assert float(re.search(r"read 5 bytes at 0 in (\S+) us", err)[1]) >= 5000
