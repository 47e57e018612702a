# SPDX-License-Identifier: BSD-3-Clause
"""Real file systems on loop devices, and targets that serve the disks under them."""

import contextlib
import functools
import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import PATIENCE, disk_config

# Nothing writes in the background after a mount. XFS takes no less than 300 MiB.
MKFS = {
    "ext4": ["mkfs.ext4", "-q", "-b", "4096", "-E", "lazy_itable_init=0,lazy_journal_init=0"],
    "xfs": ["mkfs.xfs", "-q", "-m", "reflink=1"],
}
# Not a multiple of any file system's block, so that nothing lines up by luck.
PARTITION_OFFSET = (1 << 20) + 512
CAP_SYS_ADMIN = 21


def _run(*command):
    environment = os.environ | {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    done = subprocess.run(
        list(map(str, command)), env=environment, capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout.strip()


@functools.cache
def _may_mount():
    capabilities = re.search(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())[1]
    return int(capabilities, 16) >> CAP_SYS_ADMIN & 1 and os.access("/dev/loop-control", os.W_OK)


class LoopDevice:
    """A disk of zeros at `path`. The kernel frees it once it is closed here and out of use."""

    def __init__(self, size, sector=512):
        if not _may_mount():
            pytest.skip("loop devices and mounts need root and /dev/loop-control")
        with tempfile.NamedTemporaryFile(prefix="sode-disk-") as image:
            image.truncate(size)
            options = ["--find", "--show", "--partscan", "--sector-size", sector]
            self.path = _run("losetup", *options, image.name)
        self._holder = os.open(self.path, os.O_RDONLY)
        _run("losetup", "--detach", self.path)

    def add_partition(self, offset, size):
        """Returns its path. It needs no partition table."""
        _run("addpart", self.path, 1, offset // 512, size // 512)
        return f"{self.path}p1"

    def close(self):
        os.close(self._holder)


class FileSystem:
    """A new ext4 or XFS, mounted at `path`.

    `disk` is the loop device. `device` holds the file system: the disk itself, or its partition at
    `offset` bytes. `target` is for the fixture that starts one.
    """

    def __init__(self, kind, mib=320, offset=0, sector=512, mkfs=(), options="defaults"):
        self.kind, self.offset, self.options, self.target = kind, offset, options, None
        with contextlib.ExitStack() as cleanup:
            loop = LoopDevice(offset + (mib << 20), sector)
            cleanup.callback(loop.close)
            self.disk = loop.path
            self.device = loop.add_partition(offset, mib << 20) if offset else loop.path
            _run(*MKFS[kind], *mkfs, self.device)
            self.path = Path(tempfile.mkdtemp(prefix="sode-fs-"))
            # It acts when its input closes, so it also cleans up after a test run that is killed.
            script = 'read -r _; umount --lazy --quiet "$0"; rmdir "$0"'
            janitor = ["sh", "-c", script, self.path]
            cleanup.enter_context(
                subprocess.Popen(janitor, stdin=subprocess.PIPE, start_new_session=True)
            )
            self.mount()
            self._cleanup = cleanup.pop_all()

    def mount(self):
        _run("mount", "-t", self.kind, "-o", self.options, self.device, self.path)

    def unmount(self):
        _run("umount", self.path)

    def close(self):
        self._cleanup.close()


@pytest.fixture
def make_filesystem():
    """make_filesystem(kind, ...) is a FileSystem with no target. The test's end removes it."""
    with contextlib.ExitStack() as cleanup:
        yield lambda *args, **kwargs: cleanup.enter_context(
            contextlib.closing(FileSystem(*args, **kwargs))
        )


@pytest.fixture
def serve_filesystem(make_filesystem, start_target):
    """serve_filesystem(kind, ..., sode={...}) also has a `target`, which reads its whole disk."""

    def serve(*args, sode=None, **kwargs):
        filesystem = make_filesystem(*args, **kwargs)
        filesystem.target = start_target(disk_config(filesystem.disk, **sode or {}))
        return filesystem

    return serve


@pytest.fixture(params=["ext4", "xfs"])
def filesystem(request, serve_filesystem):
    """Runs a test on ext4 and on XFS, each with a target."""
    return serve_filesystem(request.param)


@pytest.fixture(params=["ext4", "xfs"])
def partition(request, serve_filesystem):
    """The same, on a partition of the target's disk."""
    return serve_filesystem(request.param, offset=PARTITION_OFFSET)
