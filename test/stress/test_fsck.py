# SPDX-License-Identifier: BSD-3-Clause
"""Volumes that an earlier release made, and what becomes of them when they are damaged.

volume/released/ has images that must never be made again: commit 7f2f352, the first release of
format version 1, wrote them. Both hold FILES. v1-clean has the default clusters. v1-killed has
clusters of 4 KiB, so that a woven file's extents take two pages, and its writer was killed while it
renamed old/ to new/, with a deleted file still open.
"""

import errno
import lzma
import os
import struct
import subprocess
from pathlib import Path

import pytest
from clerk import READ_ONLY, Clerk
from harness import BUILD, PATIENCE, file_config

PAGE = 4096
SIZE = 32 << 20
SUPER = 64 << 10


def content(name, size):
    return ((name.encode() + bytes(range(251))) * (size // 251 + 1))[:size]


WOVEN = b"".join(struct.pack("<qq", (i - 1) * PAGE, i).ljust(PAGE, b"\0") for i in range(600))
SIZES = {"empty": 0, "one": 1, "db/": 0, "db/CURRENT": 5000, "n" * 1023: PAGE, "é✓": 70000}
FILES = {
    **{name: content(name, size) for name, size in SIZES.items()},
    **{f"new/{i}": content(f"old/{i}", 1000 * i) for i in range(12)},
    "woven0": WOVEN,
    "woven1": WOVEN,
    "link": content("db/CURRENT", 5000),
    "last-link": content("deleted", 300),
    "replaced": content("replacement", 9000),
}


class Disk:
    """A target whose file the tests rewrite, and a client of it."""

    def __init__(self, target, path, clerk):
        self.target, self.path, self.clerk = target, path, clerk

    def load(self, image):
        old = self.path.read_bytes()
        with self.path.open("r+b") as file:
            for at in range(0, SIZE, SUPER):
                if old[at : at + SUPER] != image[at : at + SUPER]:
                    os.pwrite(file.fileno(), image[at : at + SUPER], at)

    def holds(self, image):
        return self.path.read_bytes() == image

    def fsck(self):
        command = [BUILD / "bin/sode", "--target", self.target.tcp, "fsck"]
        result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        return result.returncode, result.stdout, result.stderr

    def assert_refuses(self, image, error, text):
        """Not a byte may change, and that includes the target's lease record."""
        self.load(image)
        for flags in (READ_ONLY, 0):
            number, message = self.clerk.refusal("mount", flags)
            assert number == error and text in message
        assert self.clerk.refusal("fsck")[0] == error
        assert self.holds(image)


@pytest.fixture(scope="module")
def disk(make_shared_target, tmp_path_factory):
    path = tmp_path_factory.mktemp("fsck") / "image"
    target = make_shared_target(file_config(path, SIZE >> 20))
    target.start()
    with Clerk(target.vfio) as clerk:
        yield Disk(target, path, clerk)


def released(name):
    return lzma.decompress((Path(__file__).parent / f"volume/released/{name}.img.xz").read_bytes())


@pytest.fixture(scope="module")
def sealed(disk):
    """v1-killed, recovered and unmounted."""
    disk.load(released("v1-killed"))
    disk.clerk("mount", 0)
    disk.clerk("unmount")
    return disk.path.read_bytes()


@pytest.mark.parametrize("name", ["v1-clean", "v1-killed"])
def test_a_released_volume_opens_whole(disk, name):
    image, clerk = released(name), disk.clerk
    disk.load(image)
    status, out, _ = disk.fsck()
    assert status == 0 and f"format version 1, {len(FILES)} files" in out
    assert ("clears up 2 unfinished" in out) == (name == "v1-killed")
    clerk("mount", READ_ONLY)
    assert clerk.files() == FILES
    clerk("unmount")
    assert disk.holds(image)

    clerk("mount", 0)
    clerk("open", 0, "link")
    clerk.write(0, 5000, b"more")
    clerk("unmount")
    clerk("fsck")
    clerk("mount", READ_ONLY)
    assert clerk.files() == FILES | dict.fromkeys(["link", "db/CURRENT"], FILES["link"] + b"more")
    clerk("unmount")


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


class Image(bytearray):
    def name(self, name):
        """Where the name of a file is stored. Its generation comes just before."""
        attribute = struct.pack("<HH", 4, 8 + len(name)) + b"name"
        at = self.index(attribute)
        while self[at + 16 : at + 16 + len(name)] != name.encode():
            at = self.index(attribute, at + 1)
        return at + 16

    def page(self, name):
        return self.name(name) // PAGE * PAGE

    def value(self, name, key):
        """Where the first attribute of a file that has this key has its value."""
        return self.index(b"\0" + key.encode(), self.page(name)) + 5

    def extent(self, name):
        return self.name(name) + len(name) + 5

    def further_page(self, name):
        (md_start,) = struct.unpack_from("<I", self, SUPER + 48)
        (number,) = struct.unpack_from("<I", self, self.page(name) + PAGE - 8)
        return SUPER + (md_start + number) * PAGE

    def spoil(self, at, data=b"\xa5"):
        self[at : at + len(data)] = data

    def forge(self, at, data):
        """The same, but with a checksum to match, as a bug would leave it."""
        self.spoil(at, data)
        page = at // PAGE * PAGE
        struct.pack_into("<I", self, page + PAGE - 4, crc32c(self[page : page + PAGE - 4]))


def share_a_cluster(image):
    image.forge(image.extent("new/1"), image[image.extent("one") :][:4])


def repeat_a_name(image):
    image.forge(image.name("new/2") - 8, image[image.name("new/1") - 8 :][:13])


DAMAGE = {
    "its header fails its checksum": lambda i: i.spoil(2000),
    "super block fails its checksum": lambda i: i.spoil(SUPER + 2000),
    "super block disagrees": lambda i: i.forge(SUPER + 44, bytes(4)),
    "one: the metadata at byte": lambda i: i.spoil(i.page("one") + 2000),
    "is malformed": lambda i: i.forge(i.extent("one") - 4, b"\xf8\xff\xff\xff"),
    "belongs in another place": lambda i: i.forge(i.page("one"), b"\xff\xff"),
    "do not fit its size": lambda i: i.forge(i.value("one", "size") + 3, b"\1"),
    "outside the space for files": lambda i: i.forge(i.extent("one"), b"\1\0\0\0"),
    "shares a cluster": share_a_cluster,
    "has lost a page": lambda i: i.spoil(i.further_page("woven0"), bytes(PAGE)),
    "two files have this name": repeat_a_name,
    "last-link: the link leads to no file": lambda i: i.forge(i.name("last-link") + 22, b"\xff"),
}


@pytest.mark.parametrize("text", DAMAGE)
def test_damage_is_named_and_nothing_is_written(disk, sealed, effort, tally, text):
    """Whether or not the last writer unmounted. The short round takes those in turn."""
    for unmounted in effort([list(DAMAGE).index(text) % 2], [True, False]):
        image = Image(sealed)
        if not unmounted:
            image.forge(SUPER + 16, b"\0")
        DAMAGE[text](image)
        disk.assert_refuses(image, errno.EUCLEAN, text)
        tally("damaged volumes refused")


def test_a_bad_move_is_found_before_the_recovery_writes(disk):
    image = Image(released("v1-killed"))
    image.forge(image.value("old/", "move"), b"old/")
    disk.assert_refuses(image, errno.EUCLEAN, "bad move")


def test_a_torn_metadata_page_is_never_taken_for_a_whole_one(disk, sealed):
    """What a device does if it breaks the requirement that 4 KiB writes be atomic."""
    old = Image(sealed)
    disk.load(old)
    disk.clerk("mount", 0)
    disk.clerk("rename", "woven0", "woven-longer")
    disk.clerk("unmount")
    new, page = disk.path.read_bytes(), old.page("woven0")
    for at in range(page + 512, page + PAGE, 1024):
        torn = Image(new)
        torn.spoil(at, old[at : page + PAGE])
        disk.assert_refuses(torn, errno.EUCLEAN, f"at byte {page} fails its checksum")


def test_a_foreign_or_newer_volume_is_refused_without_a_write(disk, sealed):
    disk.assert_refuses(content("ext4", SIZE), errno.EMEDIUMTYPE, "holds no volume")
    status, out, err = disk.fsck()
    assert (status, out) == (1, "") and "holds no volume" in err
    for offset in (8, 16):
        image = Image(sealed)
        image.forge(offset, b"\2")
        disk.assert_refuses(image, errno.EPROTONOSUPPORT, "later release")

    # A feature that only a writer must know.
    image = Image(sealed)
    image.forge(24, b"\1")
    disk.load(image)
    assert disk.clerk.refusal("mount", 0)[0] == errno.EPROTONOSUPPORT
    disk.clerk("fsck")
    assert disk.holds(image)


def test_the_command_reports_every_problem(disk, sealed):
    image = Image(sealed)
    share_a_cluster(image)
    image.spoil(image.further_page("woven1"), bytes(PAGE))
    image.spoil(image.page("db/CURRENT") + 2000)
    image.spoil(image.page("empty"), bytes(PAGE))
    disk.load(image)
    status, out, err = disk.fsck()
    texts = ["shares a cluster", "woven1: ", "db/CURRENT: ", "link leads to no file", "is missing"]
    assert [sum(text in line for line in out.splitlines()) for text in texts] == [1] * 5
    assert status == 1 and "5 problems" in err
    assert disk.holds(image)


def test_a_volume_is_not_checked_under_a_writer(disk, sealed):
    disk.load(sealed)
    disk.clerk("mount", 0)
    status, _, err = disk.fsck()
    disk.clerk("unmount")
    assert status == 1 and "mounted for writing" in err
