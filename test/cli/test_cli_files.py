# SPDX-License-Identifier: BSD-3-Clause
"""format, ls, put, get and rm, and what can go wrong between the command and a target."""

import os
import random
import select
import signal
import subprocess

import pytest
from harness import PATIENCE


def start_slow_put(sode, name):
    """Returns a put from a pipe that is still open, once it has shown progress."""
    process = sode.spawn("put", "-", name, stdin=subprocess.PIPE)
    for _ in range(PATIENCE * 10):
        process.stdin.write("x" * 100)
        process.stdin.flush()
        if select.select([process.stderr], [], [], 0.1)[0]:
            break
    assert process.stderr.readline() == f"{name}: 0.0 MiB\n"
    return process


def test_files_go_in_are_listed_come_out_and_are_removed(sode, target, transport):
    remote = sode.using("--target", getattr(target, transport))
    data = random.Random(4).randbytes(3 * 2**20 + 5)
    (sode.cwd / "big").write_bytes(data)
    remote.ok("format", "--cluster-size", 65536)
    remote.ok("put", sode.cwd / "big")
    remote.ok("put", "/dev/null", 'dir/a "b"')
    assert remote.ok("ls") == f'{len(data)}\tbig\n0\tdir/a "b"\n'

    before = target.stats()["plain_read_bytes"]
    remote.ok("get", "big", "copy")
    assert len(data) <= target.stats()["plain_read_bytes"] - before < 2 * len(data)
    remote.ok("get", 'dir/a "b"')
    assert (sode.cwd / "copy").read_bytes() == data
    assert (sode.cwd / 'a "b"').read_bytes() == b""

    assert "absent" in remote.fails("rm", "absent", "big")
    assert remote.ok("ls") == '0\tdir/a "b"\n'


def test_get_replaces_a_file_through_its_link_and_keeps_its_mode(remote):
    remote.provide("new", b"new")
    old = remote.cwd / "old"
    old.write_text("something longer")
    old.chmod(0o640)
    (remote.cwd / "link").symlink_to("old")
    remote.ok("get", "new", "link")
    assert (old.read_text(), old.stat().st_mode & 0o777) == ("new", 0o640)


def test_a_failed_get_keeps_the_local_file(remote):
    remote.provide("big", b"data")
    (remote.cwd / "old").write_text("kept")
    assert "absent" in remote.fails("get", "absent", "old")
    assert "No such file" in remote.fails("get", "big", "no/such/directory")
    with open("/dev/full", "w") as full:
        status, _, message = remote.run("get", "big", "-", stdout=full)
    assert status == 1 and "No space" in message
    assert (remote.cwd / "old").read_text() == "kept"


def test_a_failed_put_keeps_the_volumes_file(remote):
    remote.provide("file", b"kept")
    with open(remote.cwd / "huge", "wb") as huge:
        huge.truncate(2**30)
    assert "no space" in remote.fails("put", "huge", "file")
    assert "full" in remote.fails("put", "/dev/zero", "file")
    assert "No such file" in remote.fails("put", "absent", "file")
    assert "1023" in remote.fails("put", "file", "x" * 1024)
    assert "unfinished" in remote.fails("put", "file", ".sode-partial", status=2)
    assert remote.ok("ls") == "4\tfile\n"
    assert remote.ok("get", "file", "-") == "kept"


@pytest.mark.parametrize("signo", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_put_keeps_the_file_and_unmounts(remote, signo):
    remote.provide("file", b"kept")
    with start_slow_put(remote, "file") as put:
        put.send_signal(signo)
        assert put.wait(PATIENCE) == -signo
    assert remote.ok("ls") == "4\tfile\n"


def test_a_writer_keeps_others_out(sode, remote, target):
    other = sode.using("--target", target.tcp)
    with start_slow_put(remote, "file") as put:
        assert "mounted" in other.fails("ls")
        assert "mounted" in other.fails("format", "--force")
        assert "client" in remote.fails("ls")
        put.communicate(timeout=PATIENCE)
    assert put.returncode == 0
    assert other.ok("ls").endswith("00\tfile\n")


def test_readers_share_a_volume_and_a_closed_pipe_unmounts(sode, remote, target):
    other = sode.using("--target", target.tcp)
    remote.ok("kv", "create", "tree", "--depth", 3)
    with remote.spawn("kv", "range", "tree", 0, 30000) as reader:
        assert os.read(reader.stdout.fileno(), 4) == b"0\t0\n"
        assert other.ok("kv", "get", "tree", 5) == "5\t5\n"
        reader.stdout.close()
        assert reader.wait(PATIENCE) == 1
    other.ok("rm", "tree")


def test_a_volume_must_be_formatted_and_formatting_again_needs_force(sode, target):
    remote = sode.using("--target", target.vfio)
    assert "format" in remote.fails("ls")
    assert "power of two" in remote.fails("format", "--cluster-size", 5000, status=2)
    remote.ok("format")
    remote.provide("file", b"kept")
    assert "--force" in remote.fails("format")
    assert remote.ok("ls") == "4\tfile\n"
    remote.ok("format", "--force")
    assert remote.ok("ls") == ""


def test_an_absent_target_is_named(sode, target, transport):
    address = getattr(target, transport)
    assert target.stop() == 0
    assert address in sode.fails("ls", "--target", address)
