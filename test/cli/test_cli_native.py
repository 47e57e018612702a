# SPDX-License-Identifier: BSD-3-Clause
"""sode native: the same C, built for this machine."""

import random
import re
import signal
import struct

import pytest
from cli_support import SODE, untimed
from harness import BUILD, PATIENCE, ROOT

DATA = random.Random(5).randbytes(6000)

# It leans on each rule of a hop: what jobs keep, what lasts, and how reads are named.
RULES = r"""
static unsigned long long seed = 7, calls;
static const char *const names[] = {"even", "odd"};
struct state { unsigned long long sum; char *saved; };

static unsigned long long read(const char *at) { return *(unsigned long long *)at; }

int f(struct bpf_sode *ctx) {
    struct state *state = (struct state *)ctx->scratch;
    char local[] = "hop";

    seed = seed * 31 + ++calls + read(ctx->data + 1 + ctx->job) + ctx->data[ctx->data_len - 1];
    state->sum += seed;
    ctx->data[1]++;
    if (ctx->job < (int)ctx->job_count) {
        ctx->results[ctx->job] = state->sum;
        return 0;
    }
    for (int i = 0; i < SODE_MAX_JOBS; i++) state->sum += ctx->results[i] * (i + 1);
    if (state->saved) state->sum += *state->saved;
    sode_printf("%s %u is %s: %llx\n", local, ctx->hop, names[ctx->hop % 2], state->sum);
    ctx->done = ctx->hop == 5;
    state->saved = ctx->done ? 0 : ctx->data + 3;
    ctx->next_addr[0] = state->sum % 1000;
    ctx->size[0] = ctx->hop % 2 ? 0 : 4500;
    ctx->size[1] = 20 + ctx->hop;
    return 0;
}
"""

# Each function is on a line of its own, where ASan must find it.
FAULTS = {
    "c->scratch[0] = c->data[512]": "read at offset 512 of data, which has 512 bytes (--padded",
    "c->scratch[0] = *(long *)(c->data + 505)": "read at offset 512 of data",
    "c->data[-1] = 1": "wrote at offset -1 of data, which has 512 bytes\n",
    "c->data[1 << 20] = 1": "wrote at offset 1048576 of data",
    "c->scratch[4096] = 1": "wrote at offset 4096 of the scratch, which has 4096 bytes\n",
    "((char *)c)[512] = 1": "wrote at offset 512 of the context",
    "c->data[0xf0000000] = 1": "made the error above",
    "static char a[8]; char *p = a; p[c->data_len / 64] = 1": "made the error above",
    "SODE_CALL(5000, 0, c->data + 500, 13)": "gave helper 5000 13 bytes at offset 500 of data",
    "char a[8]; SODE_CALL(5000, 0, a, 9)": "gave helper 5000 9 bytes at 0x",
    "SODE_CALL(5001)": "calls helper 5001, which no --extension has added",
}


@pytest.fixture
def native(sode):
    """native(source) is the command for C that already has sode/bpf.h, with DATA as its file."""

    def prepare(source):
        (sode.cwd / "prog.c").write_text(f"#include <sode/bpf.h>\n#line 1\n{source}")
        return sode.using("native", "prog.c", "data")

    sode.provide("data", DATA)
    return prepare


def test_it_does_what_the_real_chain_does(sode, native, program):
    def story(err):
        lines = untimed(err).replace(", fuel F", "").replace("native", "device").splitlines()
        # The word with the saved pointer differs.
        return [line for line in lines if "scratch 0008" not in line]

    options = ["--jobs=3", "--offset=3", "--length=99", "--trace", "--out=-"]
    real = sode.run("chain", program(RULES), "data", "--placement=device", *options)
    ours = native(RULES).run(*options)
    assert ours[:2] == real[:2] and real[0] == 0
    assert sorted(story(ours[2])) == sorted(story(real[2]))
    assert "print: hop 5 is odd" in ours[2]


def test_a_shipped_program_runs_with_flags_for_the_compiler(sode):
    sode.ok("kv", "create", "tree", "--depth", 2)
    sode.provide("key", struct.pack("<Q", 777))
    source = ROOT / "bpf/kv_get.bpf.c"
    status, out, err = sode.run("native", source, "tree", "--scratch=key", "--", f"-I{ROOT}")
    assert (status, err) == (0, "")
    assert out.startswith("hops: 3\n") and out.endswith(" 777.|\n")


@pytest.mark.parametrize(("fault", "message"), FAULTS.items())
def test_a_fault_is_caught_at_its_line_after_what_was_printed(native, extension, fault, message):
    source = f'int f(struct bpf_sode *c) {{\nsode_printf("so far");\n{fault};\nreturn 0; }}'
    status, out, err = native(source).run("--extension", extension("crc32_helper"))
    assert (status, out) == (1, "") and err.startswith("so far")
    assert re.search(r"#\d \S+ in f \S*prog.c:3\b", err)
    assert f"\nsode: prog.c: hop 0 {message}" in err


def test_the_data_ends_with_this_hops_bytes_unless_it_is_padded(native):
    command = native("""
        int f(struct bpf_sode *c) {
            if (c->job == 1 && c->hop == 1) c->results[1] = c->data[AT];
            c->size[0] = 10;
            c->done = c->hop == 1;
            return 0;
        }""").using("--jobs=2")
    assert "hop 1, job 1, read at offset 10 of data" in command.run("--", "-DAT=10")[2]
    assert command.run("--padded", "--", "-DAT=4095") == (0, "hops: 2\n", "")
    assert "offset 4096 of data" in command.run("--padded", "--", "-DAT=4096")[2]


def test_a_chain_fails_in_the_words_of_a_real_one(native):
    command = native("""
        int refuse(struct bpf_sode *c) { return c->job == 1 ? -7 : 0; }
        int stray(struct bpf_sode *c) { c->next_addr[0] = 5999; return 0; }
        static int endless(struct bpf_sode *c) { return 0; }""")
    for options, cause in [
        (["--entry=refuse", "--jobs=2"], "prog.c: in job 1, the program returned -7 at hop 0"),
        (["--entry=stray"], "hop 1 reads 512 bytes at offset 5999, past the end of data"),
        (["--entry=endless", "--max-hops=12"], "hop limit of 12"),
        (["--entry=absent"], "no function called 'absent'"),
        ([], "several global functions"),
    ]:
        assert cause in command.fails(*options)


def test_bad_input_is_named(sode, native):
    assert "absent.c: No such file" in sode.fails("native", "absent.c", "data")
    assert "C source" in sode.fails("native", BUILD / "bpf/kv_get.o", "data")
    assert "no global function" in native("").fails()
    assert "nowhere" in native("int nowhere(void); int f(void *c) { return nowhere(); }").fails()
    status, _, err = native("int f(").run()
    assert status == 1 and "prog.c:1" in err and err.endswith("could not build it\n")
    native("int f(void *c) { return 0; }")
    assert "absent: No such file" in sode.fails("native", "prog.c", "absent")


def test_ctrl_c_ends_an_endless_loop(native):
    with native(r'int f(void *c) { sode_printf("here\n"); for (;;); }').spawn() as process:
        assert process.stderr.readline() == "here\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == -signal.SIGINT


def test_gdb_stops_at_an_overrun(sode, native):
    command = native("int f(struct bpf_sode *c) { int n = 77; return c->scratch[4096 + n]; }")
    script = ["-ex", "run", "-ex", "frame function f", "-ex", "print n"]
    out = sode.ok("-batch", "-nx", *script, "--args", SODE, *command.options, program="gdb")
    assert "SIGTRAP" in out and out.endswith("$1 = 77\n")
