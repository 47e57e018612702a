# SPDX-License-Identifier: BSD-3-Clause
"""libsode is a quiet guest in the application's process, whether static or shared."""

import re
import subprocess

import pytest
from harness import BUILD, ROOT, peak_memory_mib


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
