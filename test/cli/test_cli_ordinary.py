# SPDX-License-Identifier: BSD-3-Clause
"""Chains, scans, pulls and lookups on ordinary files: --local, --direct and --vouch."""

import re
import struct

import pytest
from cli_support import pairs
from harness import BUILD

TEXT = "first\n" * 20000 + "last\n"

# It fails at a chunk that starts with "!".
UPPER = """
long upper(char *out, char *in, unsigned long length) {
    for (unsigned long i = 0; i < length; i++) out[i] = in[i] >= 'a' ? in[i] - 32 : in[i];
    return in[0] == '!' ? -5 : length;
}
"""


def shares(command, directory):
    """Checks each command's answer. Returns the shares of their work that the device did."""
    tree, text = directory / "tree", directory / "text"
    (command.cwd / "key").write_bytes(struct.pack("<Q", 777))
    found = set()
    for line, answer in [
        (["kv", "get", tree, 7, 960], pairs([7, 960])),
        (["kv", "range", tree, 1, 100], pairs(range(1, 101))),
        (["chain", BUILD / "bpf/kv_get.o", tree, "--scratch=key"], " 777.|\n"),
        (["scan", BUILD / "examples/count_byte.o", text], "!N\0\0\0\0\0\0"),
        (["pull", BUILD / "examples/last_line.o", text], "last\n"),
    ]:
        status, out, err = command.run(*line, "--stats")
        assert status == 0 and out.endswith(answer) and "sode: " not in err, err
        total, on_device = re.match(r"(?:hops|chunks): (\d+), on the device: (\d+)", err).groups()
        found.add(int(on_device) / int(total))
    return found


def fill(sode, directory):
    sode.ok("kv", "create", directory / "tree", "--depth", 2)
    (directory / "text").write_text(TEXT)


def test_every_command_runs_on_the_device(sode, filesystem):
    fill(sode, filesystem.path)
    served = sode.using("--target", filesystem.target.vfio, "--placement=device")
    assert shares(served.using("--local"), filesystem.path) == {1}
    out = served.ok("kv", "compare", filesystem.path / "tree", "--direct", "--count=20")
    assert re.search(r"correct values +20 +20\n", out)
    assert filesystem.target.stats()["chains"] > 20


@pytest.mark.parametrize("option", ["--local", "--direct"])
def test_every_command_runs_with_no_target(sode, make_filesystem, option):
    directory = make_filesystem("ext4", mib=32).path if option == "--direct" else sode.cwd
    fill(sode, directory)
    assert shares(sode.using(option), directory) == {0}


def test_a_scan_writes_an_ordinary_file_whole_or_not_at_all(sode, filesystem, program):
    path = filesystem.path / "file"
    upper = sode.using("--target", filesystem.target.vfio, "scan", program(UPPER), "--chunk=3")
    (sode.cwd / "good").write_text("abcde")
    (sode.cwd / "bad").write_text("xyz!")
    upper.fails(path, "--local", "--append=bad")
    assert {entry.name for entry in filesystem.path.iterdir()} <= {"lost+found"}
    for options, text in [
        (["--local", "--append=good"], "ABCDE"),
        (["--direct", "--append=good"], "ABCDEABCDE"),
        (["--vouch", "--placement=device", "--write=good", "--offset=7"], "ABCDEABABCDE"),
        (["--direct", "--write=good"], "ABCDE"),
    ]:
        assert upper.run(path, *options) == (0, "", "")
        assert path.read_text() == text
    upper.fails(path, "--local", "--write=bad", "--offset=1")
    assert "as it is read" in upper.fails(path, "--local", "--write", path, "--offset=1", status=2)
    assert "not a regular" in upper.fails("/dev/null", "--local", "--write=good")
    assert path.read_text() == "ABCDE"


def test_the_output_cannot_replace_an_ordinary_file_that_a_target_reads(sode):
    sode.provide("text", b"kept")
    for command in ("chain", "scan", "pull"):
        line = [command, "prog.o", "text", "--target=t", "--local", "--out=text"]
        assert "text itself" in sode.fails(*line, status=2)
