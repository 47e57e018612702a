# SPDX-License-Identifier: BSD-3-Clause
"""sode scan, and sode verify on scan programs."""

import os
import random
import re
import signal
import struct

import pytest
from cli_support import compile_program
from harness import BUILD, PATIENCE

COUNT_BYTE = BUILD / "examples/count_byte.o"
DATA = random.Random(6).randbytes((2 << 20) + 1001)

# Gives each byte twice. In the chunk at the offset in its parameters, it fails as they say.
TWICE = """
long twice(char *out, char *in, unsigned long length, const struct bpf_sode_scan *scan) {
    const unsigned long *fail = scan->params;
    if (scan->params_len > 0 && fail[0] == scan->offset) return fail[1];
    for (unsigned long i = 0; i < length; i++) out[2 * i] = out[2 * i + 1] = in[i];
    sode_printf("nobody hears this");
    return 2 * length;
}
"""


@pytest.fixture(scope="module")
def twice(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("scan") / "twice.o", TWICE)


def doubled(data):
    return bytes(byte for byte in data for _ in range(2))


def counts(data, byte, chunk):
    parts = (data[at : at + chunk] for at in range(0, len(data), chunk))
    return b"".join(struct.pack("<Q", part.count(byte)) for part in parts)


def output_of(command, *args):
    with open(command.cwd / "stdout", "wb") as stdout:
        status, _, err = command.run(*args, stdout=stdout)
    assert status == 0, err
    return (command.cwd / "stdout").read_bytes(), err


def test_a_local_file_of_any_length_is_scanned_in_chunks_of_1_mib(sode):
    for data in (DATA, b""):
        sode.provide("data", data)
        assert output_of(sode, "scan", COUNT_BYTE, "data") == (counts(data, b"\n", 1 << 20), "")


def test_a_file_that_is_not_cached_is_read_while_chunks_are_suspended(sode):
    """The kernel copies such reads when it interrupts the reactor, even in a signal's handler."""
    data = DATA * 16
    sode.provide("data", data)
    with open(sode.cwd / "data", "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    output, _ = output_of(sode, "scan", COUNT_BYTE, "data", "--placement", "device")
    assert output == counts(data, b"\n", 1 << 20)


def test_each_placement_gives_the_same_output_of_a_range(sode, remote, target):
    remote.provide("data", DATA)
    (sode.cwd / "byte").write_bytes(b"x")
    scan = sode.using("scan", COUNT_BYTE, "data", "--target", target.tcp, "--stats")
    scan = scan.using("--offset", 7, "--length", 300_001, "--chunk", 9999, "--params", "byte")
    for option, on_device in [
        ("--placement=device", "31"),
        ("--placement=host", "0"),
        ("--profile-period=20", r"\d+"),
    ]:
        out, stats = output_of(scan, option)
        assert out == counts(DATA[7:300_008], b"x", 9999)
        assert re.match(f"chunks: 31, on the device: {on_device}, ", stats)
        assert "bytes in: 300001, out: 248, " in stats

    example = sode.ok(target.vfio, COUNT_BYTE, "data", program=COUNT_BYTE.with_suffix(""))
    assert example.startswith(f"lines: {DATA.count(10)}, chunks: 3, ")


def test_a_failed_scan_names_its_cause_and_keeps_out(remote, twice):
    remote.provide("data", DATA[:5000])
    (remote.cwd / "fail").write_bytes(struct.pack("<Qq", 3000, -77))
    scan = remote.using("scan", twice, "data", "--chunk", 1000, "--out", "out")
    assert scan.run("--capacity", 2000) == (0, "", "")
    for options, cause in [
        ([], "capacity"),
        (["--capacity", 2000, "--fuel", 100], "fuel"),
        (["--capacity", 2000, "--params", "fail"], "-77"),
        (["--offset", 4000, "--length", 1001], "past the end"),
        (["--offset", 5001], "past the end"),
        (["--capacity", 2000, "--out", "/dev/full"], "/dev/full: No space"),
    ]:
        assert cause in scan.fails(*options)
    assert "moon" in scan.fails("--placement", "moon", status=2)
    assert (remote.cwd / "out").read_bytes() == doubled(DATA[:5000])


def test_the_output_cannot_go_to_the_file_itself(sode):
    sode.provide("data", b"kept")
    (sode.cwd / "link").symlink_to("data")
    assert "data itself" in sode.fails("scan", COUNT_BYTE, "data", "--out", "link", status=2)
    with open(sode.cwd / "data", "ab") as stdout:
        assert sode.run("scan", COUNT_BYTE, "data", stdout=stdout)[0] == 2
    assert (sode.cwd / "data").read_bytes() == b"kept"


def test_ctrl_c_ends_a_scan(sode):
    sode.provide("data", b"")
    os.truncate(sode.cwd / "data", 1 << 40)
    with sode.spawn("scan", COUNT_BYTE, "data") as scan:
        assert scan.stdout.read(8) == "\0" * 8
        scan.send_signal(signal.SIGINT)
        assert scan.communicate(timeout=PATIENCE)[1] == ""
    assert scan.returncode == -signal.SIGINT


def test_a_write_replaces_overwrites_or_appends_and_a_failed_one_does_nothing(remote, twice):
    first, second = DATA[:5001], DATA[5001:5100]
    for name, data in [("1", first), ("2", second), ("fail", struct.pack("<Qq", 3000, -77))]:
        (remote.cwd / name).write_bytes(data)
    scan = remote.using("scan", twice, "file", "--chunk", 1000, "--capacity", 2000)

    assert "-77" in scan.fails("--append", "1", "--params", "fail")
    assert remote.ok("ls") == ""
    scan.ok("--append", "1")
    assert "written at: 10002\n" in output_of(scan, "--append", "2", "--stats")[1]
    scan.ok("--write", "2", "--length", 10, "--offset", 2)
    assert "-77" in scan.fails("--write", "1", "--params", "fail")
    assert "capacity" in scan.fails("--append", "1", "--capacity", 1999)
    expected = doubled(first[:1] + second[:10] + first[11:] + second)
    assert output_of(remote, "get", "file", "-")[0] == expected

    scan.ok("--write", "2")
    assert remote.ok("ls") == "198\tfile\n"


def test_verify_gives_the_hash_that_lets_a_scan_run_on_the_device(sode, remote, target):
    # As if it were built without -g.
    (sode.cwd / "bare.o").write_bytes(COUNT_BYTE.read_bytes().replace(b".BTF", b".OFF"))
    as_scan, as_chain = (sode.ok("verify", "--hash", path) for path in (COUNT_BYTE, "bare.o"))
    assert sode.ok("verify", "--hash", "--scan", "bare.o") == as_scan != as_chain

    remote.provide("data", b"one line\n")
    scan = remote.using("scan", "bare.o", "data", "--placement", "device")
    target.call("bdev_sode_set_allowed_programs", name="Sode0", allowed_programs=as_chain.strip())
    assert as_scan.strip() in scan.fails()
    target.call("bdev_sode_set_allowed_programs", name="Sode0", allowed_programs=as_scan.strip())
    assert scan.ok() == "\1" + "\0" * 7


def test_each_command_refuses_the_others_program(sode):
    chain = BUILD / "examples/list_sum.o"
    assert "'sode chain' runs it" in sode.fails("scan", chain, "data", status=2)
    assert "'sode chain' runs it" in sode.fails("verify", "--scan", chain, status=2)
    assert "'sode scan' runs it" in sode.fails("chain", COUNT_BYTE, "data", status=2)


def test_damaged_debug_information_leaves_the_kind_unknown(sode):
    damaged = bytearray(COUNT_BYTE.read_bytes())
    (headers,) = struct.unpack_from("<Q", damaged, 0x28)
    for at in range(headers, len(damaged), 64):
        (start,) = struct.unpack_from("<Q", damaged, at + 0x18)
        if damaged.startswith(b"\x9f\xeb", start):  # BTF's magic number
            struct.pack_into("<I", damaged, at + 4, 8)  # SHT_NOBITS
    (sode.cwd / "damaged.o").write_bytes(damaged)
    assert "missing: No such file" in sode.fails("chain", "damaged.o", "missing")
