# SPDX-License-Identifier: BSD-3-Clause
"""sode pull, and sode native on pull programs."""

import random
import re
import struct

import pytest
from harness import BUILD, ROOT

LAST_LINE = BUILD / "examples/last_line.o"
LINE = "0123456789" * 1000 + "\n"
TEXT = "first\n" * 20000 + LINE


def test_the_output_and_the_report_of_a_local_file(sode):
    sode.provide("text", TEXT.encode())
    status, out, err = sode.run("pull", LAST_LINE, "text", "--stats", "--placement=device")
    assert (status, out) == (0, LINE), err
    report = {name: float(value) for name, value in re.findall(r"(\w[\w ]*): (-?[\d.]+)", err)}
    assert report["hops"] == report["on the device"] == 3
    assert (report["bytes read"], report["returned"]) == (65536 + len(LINE), len(LINE))
    assert report["saved"] == report["bytes read"] - report["over the link"] > 0
    assert min(report["run time"], report["compile time"], report["instructions"]) > 0


def test_a_pull_that_fails_leaves_the_old_output(remote):
    remote.provide("text", TEXT.encode())
    out = remote.cwd / "out"
    pull = remote.using("pull", LAST_LINE, "text", "--memory=4096", "--out", out)
    assert pull.ok() == "" and out.read_text() == LINE
    assert "to 8192 bytes, but its capacity is 5000" in pull.fails("--capacity=5000")
    assert out.read_text() == LINE


def test_the_output_cannot_go_to_the_file_itself(sode):
    sode.provide("text", TEXT.encode())
    assert "text itself" in sode.fails("pull", LAST_LINE, "text", "--out", "text", status=2)
    assert (sode.cwd / "text").read_text() == TEXT


@pytest.mark.parametrize(
    ("program", "option", "cause"),
    [
        ("bpf/filter.o", "--stats", "'sode scan' runs it"),
        ("bpf/kv_get.o", "--stats", "'sode chain' runs it"),
        ("bpf/pull_filter.o", "--memory=262145", "--memory"),
    ],
)
def test_wrong_usage_is_refused_before_a_target_starts(sode, program, option, cause):
    assert cause in sode.fails("pull", BUILD / program, "absent", option, status=2)


def test_native_runs_a_pull_program(sode):
    data, threshold = random.Random(7).randbytes(40000), 3 << 30
    sode.provide("data", data)
    sode.provide("params", struct.pack("<I", threshold))
    options = "--params=params", "--memory=5000", "--out=out", "--", f"-I{ROOT}"
    sode.ok("native", ROOT / "bpf/pull_filter.bpf.c", "data", *options)
    count = sum(number > threshold for number in struct.unpack("<10000I", data))
    assert (sode.cwd / "out").read_bytes() == struct.pack("<Q", count)


def test_native_finds_a_read_that_overruns_its_buffer(sode):
    sode.provide("data", bytes(100))
    source = b"int main(void) { char a[8]; return bpf_read(0, 0, 9, a); }"
    sode.provide("prog.c", b"#include <sode/bpf_pull.h>\n" + source)
    status, _, err = sode.run("native", "prog.c", "data")
    assert status == 1 and "gave helper 4097 9 bytes" in err
