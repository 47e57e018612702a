# SPDX-License-Identifier: BSD-3-Clause
"""Local files and the embedded target. The `sode` fixture checks the clean-up after each test."""

import contextlib
import ctypes
import errno
import json
import os
import resource
import shutil
import signal
import socket
import struct

import pytest
from cli_support import ENDLESS_CHAIN, SODE, Sode, pairs, processes_using
from harness import PATIENCE, wait_until


def target_pid(sode):
    def find():
        return [pid for pid, name in processes_using(sode.tmp).items() if name == "sode_tgt"]

    return wait_until(find, "the embedded target")[0]


@pytest.fixture
def endless(sode, program):
    """A chain that runs until its deadline, in a process group of its own."""
    sode.provide("data", bytes(2**18))
    limits = ["--length", 2**18, "--max-hops", 2**24, "--timeout", 60000, "--placement=device"]
    path = program(ENDLESS_CHAIN)
    with sode.spawn("chain", path, "data", *limits, start_new_session=True) as process:
        yield process
        process.kill()


def wait_for_chain(sode):
    """Returns once the embedded target has run a hop."""
    path = wait_until(lambda: list(sode.tmp.glob("*/rpc.sock")), "the embedded target")[0]

    def has_hops():
        with contextlib.suppress(ConnectionRefusedError), socket.socket(socket.AF_UNIX) as link:
            link.connect(str(path))
            link.sendall(b'{"jsonrpc": "2.0", "id": 1, "method": "bdev_sode_get_stats"}')
            return json.loads(link.makefile().readline())["result"][0]["device_hops"] > 0

    wait_until(has_hops, "the chain")


def test_reading_changes_nothing_whatever_the_files_name_and_mode(sode):
    name = os.fsdecode(b'a "tree"\\\n\xff')
    sode.ok("kv", "create", name, "--depth", 2)
    path = sode.cwd / name
    path.write_bytes(data := path.read_bytes() + b"odd tail")
    path.chmod(0o400)
    before = path.stat().st_ctime_ns
    assert sode.run("kv", "get", name, 960) == (0, pairs([960]), "")
    assert (path.read_bytes(), path.stat().st_ctime_ns) == (data, before)


def test_a_file_that_cannot_be_served_is_named(sode):
    os.mkfifo(sode.cwd / "fifo")
    sode.provide("empty", b"")
    assert "absent: No such file" in sode.fails("kv", "get", "absent", 1)
    assert ".: not a regular file" in sode.fails("kv", "get", ".", 1)
    assert "fifo: not a regular file" in sode.fails("kv", "get", "fifo", 1)
    assert "empty: not a BPF-KV file" in sode.fails("kv", "get", "empty", 1)


def test_a_tmpdir_too_long_for_a_socket_works_and_verbose_shows_the_target(sode):
    deep = Sode(sode.cwd, sode.cwd / ("t" * 120))
    deep.tmp.mkdir()
    deep.ok("kv", "create", "tree", "--depth", 1)
    status, out, err = deep.run("kv", "get", "tree", 3, "--verbose")
    assert (status, out, deep.leftovers()) == (0, pairs([3]), [])
    assert "Reactor started" in err


def test_a_missing_sode_tgt_is_named(sode):
    sode.provide("data", b"")
    alone = shutil.copy(SODE, sode.cwd)
    assert "sode_tgt: No such file" in sode.fails("kv", "get", "data", 1, program=alone)


def test_it_works_where_io_uring_is_forbidden(sode):
    def forbid_io_uring():
        """As Docker does: a seccomp filter that fails io_uring_setup, which is call 425."""
        load_number, skip_unless, give, fail, allow = 0x20, 0x15, 0x06, 0x50000, 0x7FFF0000
        code = [
            (load_number, 0, 0, 0),
            (skip_unless, 0, 1, 425),
            (give, 0, 0, fail | errno.EPERM),
            (give, 0, 0, allow),
        ]
        packed = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *op) for op in code))
        prctl, no_new_privs, seccomp, mode_filter = ctypes.CDLL(None).prctl, 38, 22, 2
        assert prctl(no_new_privs, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
        fprog = struct.pack("HP", len(code), ctypes.addressof(packed))
        assert prctl(seccomp, ctypes.c_ulong(mode_filter), fprog) == 0

    sode.ok("kv", "create", "tree", "--depth", 2)
    status, out, err = sode.run("kv", "get", "tree", 9, "--verbose", preexec_fn=forbid_io_uring)
    assert (status, out) == (0, pairs([9]))
    assert "no io_uring" in err


@pytest.mark.parametrize("signo", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("wait", [target_pid, wait_for_chain], ids=["starting", "running"])
def test_a_signal_leaves_nothing_behind(sode, endless, wait, signo):
    wait(sode)
    os.killpg(endless.pid, signo)
    endless.communicate(timeout=PATIENCE / 2)
    assert endless.returncode == -signo
    wait_until(lambda: not sode.leftovers(), "the clean-up")


def test_the_death_of_the_target_is_reported(sode, endless):
    wait_for_chain(sode)
    os.kill(target_pid(sode), signal.SIGKILL)
    _, err = endless.communicate(timeout=PATIENCE / 2)
    assert endless.returncode == 1
    assert "the target died: Killed" in err


def test_a_failed_or_interrupted_create_keeps_the_old_file(sode):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    sode.provide("tree", b"kept")
    create = sode.using("kv", "create", "tree", "--force", "--depth", 5, "--root-children", 4)
    assert "too large" in create.fails(preexec_fn=limit_file_size)
    with create.spawn() as process:
        wait_until(lambda: any(sode.cwd.glob(".sode-*")), "the temporary file")
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == -signal.SIGINT
    assert (sode.cwd / "tree").read_bytes() == b"kept"
