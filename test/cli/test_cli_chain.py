# SPDX-License-Identifier: BSD-3-Clause
"""sode verify and sode chain."""

import random
import socket
import struct

import pytest
from cli_support import ENDLESS_CHAIN
from harness import BUILD

# Copies what it read to the scratch, after the 8 bytes of input.
ECHO = """
int echo(struct bpf_sode *ctx) {
    for (unsigned i = 0; i < ctx->data_len; i++) ctx->scratch[8 + i] = ctx->data[i];
    ctx->done = 1;
    return 0;
}
"""
DATA = random.Random(3).randbytes(1001)


def read_at(offset, size):
    body = f"ctx->next_addr[0] = {offset}ULL; ctx->size[0] = {size}ULL; return 0;"
    return f"int reads(struct bpf_sode *ctx) {{ {body} }}"


def test_verify_accepts_the_shipped_programs(sode):
    for name in ("kv_get", "kv_multi_get", "kv_range", "kv_range_sum"):
        path = BUILD / "bpf" / f"{name}.o"
        assert sode.run("verify", path) == (0, f"{path}: ok\n", "")


def test_verify_with_a_target_loads_the_program_there(sode, target):
    sode.ok("verify", BUILD / "bpf/kv_get.o", "--target", target.tcp)
    assert target.stats()["cached_programs"] == 1


def test_verify_names_what_is_wrong_with_an_object(sode, program):
    (sode.cwd / "text.o").write_text("not an object\n" * 10)
    (sode.cwd / "cut.o").write_bytes(program(ECHO).read_bytes()[:200])
    program(ECHO, "big.o", target="bpfeb")
    program("int f(void *ctx) { return ((long (*)(void))9999)(); }", "helper.o")
    for path, cause in {
        "missing.o": "No such file",
        "text.o": "not an",
        "/bin/true": "not an eBPF",
        "cut.o": "truncated",
        "big.o": "big-endian",
        "helper.o": "9999",
    }.items():
        message = sode.fails("verify", path)
        assert path in message and cause in message


def test_chain_reads_512_bytes_at_0_and_writes_the_whole_scratch(either, program):
    either.provide("data", DATA)
    assert either.run("chain", program(ECHO), "data", "--out", "out") == (0, "", "")
    assert (either.cwd / "out").read_bytes() == (bytes(8) + DATA[:512]).ljust(4096, b"\0")


def test_chain_reads_up_to_the_last_byte_and_no_further(either, program):
    either.provide("data", DATA)
    (either.cwd / "in").write_bytes(b"input")
    chain = either.using("chain", program(ECHO), "data", "--scratch", "in", "--out", "out")
    chain.ok("--offset", 991, "--length", 10)
    assert "1001" in chain.fails("--offset", 992, "--length", 10)
    assert (either.cwd / "out").read_bytes() == (b"input\0\0\0" + DATA[991:]).ljust(4096, b"\0")


def test_the_scratch_comes_from_a_standard_input_that_is_a_socket(sode, program):
    sode.provide("data", DATA)
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(b"input")
        ours.shutdown(socket.SHUT_WR)
        sode.ok("chain", program(ECHO), "data", "--local", "--scratch=-", "--out=out", stdin=theirs)
    assert (sode.cwd / "out").read_bytes()[:520] == b"input\0\0\0" + DATA[:512]


def test_chain_without_out_shows_the_hops_and_the_scratch(remote):
    remote.ok("kv", "create", "tree", "--depth", 2)
    (remote.cwd / "key").write_bytes(struct.pack("<Q", 777))
    out = remote.ok("chain", BUILD / "bpf/kv_get.o", "tree", "--scratch=key", "--placement=host")
    assert out.startswith("hops: 3, on the device: 0, round trips: 3\n0000  09 03 00 ")
    assert out.endswith(" 777.|\n")


@pytest.mark.parametrize("command", ["chain", "native"])
def test_the_output_cannot_replace_the_file_or_the_program(sode, program, command):
    sode.provide("data", DATA)
    (sode.cwd / "link").symlink_to("data")
    code = program(ECHO).read_bytes()
    for out in ("data", "./data", "link", "prog.o"):
        assert "itself" in sode.fails(command, "prog.o", "data", "--out", out, status=2)
    with open(sode.cwd / "data", "r+b") as data:
        assert sode.run(command, "prog.o", "data", "--out", "-", stdout=data)[0] == 2
    assert (sode.cwd / "data").read_bytes() == DATA
    assert (sode.cwd / "prog.o").read_bytes() == code


def test_the_output_may_replace_the_scratch_or_share_a_name_in_the_volume(remote, program):
    remote.provide("data", DATA)
    remote.ok("chain", program(ECHO), "data", "--scratch", "data", "--out", "data", "--length", 1)
    assert (remote.cwd / "data").read_bytes() == (DATA[:8] + DATA[:1] + DATA[9:]).ljust(4096, b"\0")


def test_entry_chooses_among_functions(remote, program):
    remote.provide("data", DATA)
    path = program(ECHO + "int refuse(void *ctx) { return 77; }")
    assert "refuse" in remote.fails("verify", path)
    assert "absent" in remote.fails("verify", path, "--entry", "absent")
    remote.ok("chain", path, "data", "--entry", "echo")
    assert "77" in remote.fails("chain", path, "data", "--entry", "refuse")


def test_a_failing_chain_names_its_cause_and_the_target_serves_on(remote, program):
    remote.provide("data", DATA)
    (remote.cwd / "out").write_text("kept")
    stray = "int f(struct bpf_sode *ctx) { return ctx->data[1L << 40]; }"
    spin = "int f(struct bpf_sode *ctx) { for (;;) ++*(volatile char *)ctx->scratch; }"
    for source, options, cause in [
        (stray, [], "instruction"),
        (spin, [], "fuel"),
        (ECHO, ["--fuel", 10], "fuel"),
        (ENDLESS_CHAIN, [], "hop"),
        (ENDLESS_CHAIN, ["--max-hops", 123], "123"),
        (ENDLESS_CHAIN, ["--max-hops", 1 << 24, "--timeout", 20], "deadline"),
        (read_at(1000, 2), [], "end"),
        (read_at(2**64 - 1, 2), [], "end"),
        (read_at(1, 2**64 - 1), [], "bytes"),
        (ECHO, ["--offset", 2**64 - 1], "end"),
    ]:
        assert cause in remote.fails("chain", program(source), "data", "--out=out", *options)
    assert (remote.cwd / "out").read_text() == "kept"
    remote.ok("chain", program(ECHO), "data")


def test_an_unknown_placement_is_wrong_usage(either, program):
    either.provide("data", DATA)
    message = either.fails("chain", program(ECHO), "data", "--placement", "moon", status=2)
    assert "moon" in message


@pytest.mark.parametrize(("size", "cause"), [(None, "No such file"), (4097, "4096 bytes")])
def test_a_bad_scratch_file_is_refused(sode, size, cause):
    if size:
        (sode.cwd / "in").write_bytes(bytes(size))
    assert cause in sode.fails("chain", "prog.o", "data", "--scratch", "in")
