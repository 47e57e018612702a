# SPDX-License-Identifier: BSD-3-Clause
"""sode explain, on real file systems. A scan then shows that each verdict is true."""

import fcntl
import os
import random
import re
import struct
import tempfile
from pathlib import Path

import pytest
from harness import BUILD
from store_support import run

COUNT_BYTE = BUILD / "examples/count_byte.o"
BLOCK = 4096
DATA = random.Random(7).randbytes(4 * BLOCK)
FS_IOC_ADD_ENCRYPTION_KEY = 0xC0506617
FS_IOC_SET_ENCRYPTION_POLICY = 0x800C6613


def explain(command, path, **popen_args):
    """Returns the lines by their labels."""
    status, out, err = command.run("explain", path, **popen_args)
    assert (status, err) == (0, "")
    return dict(re.findall(r"^([a-z ]+): +(.*)$", out, re.M))


def verdict(command, path, **popen_args):
    """The same, once a scan that asks for the device has run where they say, and correctly."""
    lines = explain(command, path, **popen_args)
    scan = ["scan", COUNT_BYTE, path, "--local", "--placement=device", "--stats"]
    status, out, err = command.run(*scan, **popen_args | {"encoding": "latin-1"})
    assert status == 0, err
    assert struct.unpack("<Q", out.encode("latin-1")) == (path.read_bytes().count(b"\n"),)
    assert f"chunks: 1, on the device: {int(lines['path'] == 'device')}," in err
    assert (f"runs on the host: {lines.get('why')}\n" in err) == (lines["path"] == "host")
    return lines


def make(path, data=DATA):
    path.write_bytes(data)
    return path


def encrypt(directory):
    """With a version 2 policy, and a key that lasts until the unmount."""
    fd = os.open(directory, os.O_RDONLY)
    key = bytearray(struct.pack("<I36xI36x", 2, 64) + random.Random(1).randbytes(64))
    fcntl.ioctl(fd, FS_IOC_ADD_ENCRYPTION_KEY, key)
    fcntl.ioctl(fd, FS_IOC_SET_ENCRYPTION_POLICY, struct.pack("<4B4x", 2, 1, 4, 0) + key[8:24])
    os.close(fd)


def test_a_sparse_file_on_a_partition_is_described(sode, partition):
    path = make(partition.path / "sparse")
    with path.open("r+b") as file:
        os.posix_fallocate(file.fileno(), 6 * BLOCK, 2 * BLOCK)
        os.pwrite(file.fileno(), b"end\n", 10 * BLOCK)
    served = sode.using("--target", partition.target.vfio)
    described = {
        "file": f"{path}, of {10 * BLOCK + 4} bytes",
        "file system": f"{partition.kind}, on {partition.device}",
        "extents": "3",
        "holes": f"{6 * BLOCK} bytes",
        "host reads": "direct",
    }
    assert verdict(served.using("--direct"), path) == described | {
        "path": "device",
        "guard": "a kernel lease, until somebody opens the file for writing",
        "partition": f"at byte {partition.offset} of the namespace",
    }
    assert explain(sode.using("--direct"), path) == described | {
        "path": "host",
        "why": "there is no target",
        "next": "start a target on the file system's disk, and name it with --target",
    }
    assert "100% of the file is in the page cache, which" in explain(served, path)["host reads"]
    with path.open() as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    assert explain(served, path)["host reads"] == "cached, and 0% of the file is in the page cache"


def test_a_file_needs_a_guard_and_any_will_do(sode, filesystem):
    served = sode.using("--target", filesystem.target.tcp)
    path = make(filesystem.path / "file")
    with path.open("ab"):
        assert "open for writing" in verdict(served, path)["why"]
        assert "--vouch" in verdict(served.using("--vouch"), path)["guard"]

    # Root without CAP_LEASE is as any user who does not own the file.
    os.chown(path, 1, 1)
    stranger = {"through": ["setpriv", "--bounding-set=-lease", "--inh-caps=-lease"]}
    assert re.search("owner.*chattr", verdict(served, path, **stranger)["why"])
    run("chattr", "+i", path)
    assert "immutable" in verdict(served, path, **stranger)["guard"]


def test_blocks_that_are_not_the_files_bytes_stay_on_the_host(sode, serve_filesystem):
    ext4 = serve_filesystem("ext4", mib=32, mkfs=["-O", "inline_data,encrypt"])
    vouching = sode.using("--target", ext4.target.vfio, "--vouch")
    journalled = make(ext4.path / "journalled")
    # Extents and the attribute j. chattr +j would need CAP_SYS_RESOURCE, which containers lack.
    ext4.unmount()
    run("/usr/sbin/debugfs", "-w", "-R", "set_inode_field journalled flags 0x84000", ext4.device)
    ext4.mount()
    inline = make(ext4.path / "inline", b"two\nlines\n")
    (ext4.path / "secret").mkdir()
    encrypt(ext4.path / "secret")
    secret = make(ext4.path / "secret/file")
    for path, cause in [(inline, "inline"), (secret, "encrypted"), (journalled, "chattr -j")]:
        lines = verdict(vouching, path)
        assert cause in lines["why"] and "also" not in lines
        lines = explain(sode, path)
        assert cause in lines.get("also", lines["why"]) and "next" not in lines

    ext4.unmount()
    ext4.options = "data=journal"
    ext4.mount()
    assert "data=journal" in verdict(vouching, make(ext4.path / "plain"))["why"]


def test_a_file_elsewhere_than_on_the_targets_disk_stays_on_the_host(
    sode, serve_filesystem, make_filesystem, target
):
    served, other = serve_filesystem("ext4", mib=32), make_filesystem("ext4", mib=32)
    path = make(other.path / "file")
    why = verdict(sode.using("--target", served.target.vfio), path)["why"]
    assert "another disk" in why and f"start a target on {other.disk}" in why
    assert "does not serve" in verdict(sode.using("--target", target.vfio), path)["why"]


@pytest.mark.parametrize("with_target", [False, True])
def test_a_file_on_tmpfs_stays_on_the_host(sode, request, with_target):
    if with_target:
        sode = sode.using("--target", request.getfixturevalue("target").vfio)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        lines = verdict(sode, make(Path(directory, "file")))
    assert lines["file system"].startswith("tmpfs,") and "neither ext4 nor XFS" in lines["why"]
    assert lines.keys() == {"file", "file system", "path", "why", "host reads"}


def test_what_cannot_be_explained_is_a_failure(sode):
    os.mkfifo(sode.cwd / "fifo")
    for path, cause in [("missing", "No such"), (".", "not a regular"), ("fifo", "not a regular")]:
        assert f"{path}: {cause}" in sode.fails("explain", path)
    make(sode.cwd / "file")
    assert "absent" in sode.fails("explain", "file", "--target", sode.cwd / "absent")


def test_an_empty_file_with_a_strange_name_is_explained(sode):
    make(sode.cwd / "a\033[2Jb", b"")
    assert explain(sode, "a\033[2Jb")["file"] == r"a\x1b[2Jb, of 0 bytes"
