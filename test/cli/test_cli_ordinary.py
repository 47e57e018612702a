# SPDX-License-Identifier: BSD-3-Clause
"""Chains, scans, pulls and lookups on ordinary files: --local, --direct and --vouch."""

import re
import struct

import pytest
from cli_support import pairs
from harness import BUILD

TEXT = "first\n" * 20000 + "last\n"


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


def test_the_output_cannot_replace_an_ordinary_file_that_a_target_reads(sode):
    sode.provide("text", b"kept")
    for command in ("chain", "scan", "pull"):
        line = [command, "prog.o", "text", "--target=t", "--local", "--out=text"]
        assert "text itself" in sode.fails(*line, status=2)
