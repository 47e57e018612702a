# SPDX-License-Identifier: BSD-3-Clause
"""libsode is a quiet guest in the application's process, whether static or shared."""

import re
import subprocess
import sys

import pytest
from harness import BUILD, PATIENCE, ROOT, hosting, peak_memory_mib


@pytest.mark.parametrize("program", ["peer", "peer_shared"])
def test_affinity_signals_and_stderr_are_left_alone(
    target, transport, start_peer, program, tmp_path
):
    with (tmp_path / "stderr").open("w") as stderr:
        peer = start_peer(BUILD / "test/client" / program, stderr=stderr)
    before = peer.do("describe")
    peer.populate(getattr(target, transport)).do("load", 0)
    assert peer.do("describe") == before
    peer.close()
    assert (tmp_path / "stderr").read_text() == ""


@pytest.mark.parametrize("library", ["libsode.so", "libsode_wiredtiger.so"])
def test_a_shared_library_exports_just_its_public_api(library):
    headers = "".join(
        path.read_text()
        for path in (ROOT / "include/sode").glob("*.h")
        if (path.stem == "wiredtiger") == ("wiredtiger" in library)
    )
    declared = set(re.findall(r"^\w[\w ]* \*?(sode_\w+)\((?!\*)", headers, re.MULTILINE))
    table = subprocess.check_output(
        ["nm", "--dynamic", "--defined-only", BUILD / "lib" / library], text=True
    )
    symbols = (line.split()[1:] for line in table.splitlines())
    # A symbol of type A names a version.
    exported = {name.split("@")[0] for kind, name in symbols if kind != "A"}
    assert exported - {"wiredtiger_extension_init"} == declared


def test_a_client_takes_at_most_128_mib(target, transport, start_peer):
    peer = start_peer().populate(getattr(target, transport))
    peer.do("chain")
    peer.do("load", 500)
    assert peak_memory_mib(peer.process) <= 128


EXITS_WHILE_READING = """
import ctypes, os, sys, threading
sode, conn, file = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p(), ctypes.c_void_p()
wide, page, has_read = ctypes.c_uint64, ctypes.create_string_buffer(4096), threading.Event()
assert sode.sode_connect(sys.argv[2].encode(), None, ctypes.byref(conn)) == 0
assert sode.sode_open_raw(conn, wide(0), wide(4096), ctypes.byref(file)) == 0

def read():
    while sode.sode_pread(file, page, wide(4096), wide(0)) == 4096:
        has_read.set()

threading.Thread(target=read).start()
has_read.wait()
# Flushing this stream is the last that exit() does, after every destructor. The pipe is full.
libc, (source, sink) = ctypes.CDLL(None), os.pipe()
libc.fdopen.restype = ctypes.c_void_p
os.write(sink, bytes(65536))
libc.fputc(0, ctypes.c_void_p(libc.fdopen(sink, b"w")))
threading.Timer(0.2, os.read, (source, 65536)).start()
libc.exit(0)
"""


def test_a_program_may_exit_while_it_is_connected(target):
    command = [sys.executable, "-c", EXITS_WHILE_READING, BUILD / "lib/libsode.so", target.tcp]
    assert subprocess.call(command, env=hosting(), timeout=PATIENCE) == 0
