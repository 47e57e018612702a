# SPDX-License-Identifier: BSD-3-Clause
"""put, get and rm of directories, and grow."""

import os
import random

from harness import file_config


def contents(root):
    return {str(p.relative_to(root)): p.is_file() and p.read_bytes() for p in root.rglob("*")}


def test_a_directory_goes_in_and_comes_out_the_same(remote):
    tree = remote.cwd / "db"
    (tree / "archive/empty").mkdir(parents=True)
    (tree / "LOCK").touch()
    (tree / "archive/é 1.log").write_bytes(random.Random(1).randbytes(2**20 + 1))
    (tree / "link").symlink_to("archive/é 1.log")
    remote.ok("put", "db/")
    assert "already" in remote.fails("put", "db", "/db")
    remote.ok("get", "/db", "copy")
    assert contents(remote.cwd / "copy") == contents(tree)
    assert "exists" in remote.fails("get", "db", "copy")

    assert "--recursive" in remote.fails("rm", "db")
    remote.ok("rm", "--recursive", "db")
    assert remote.ok("ls") == ""


def test_names_are_those_that_the_stores_see(remote):
    (remote.cwd / "tree").mkdir()
    (remote.cwd / "file").write_text("text")
    remote.ok("put", "file", "/db/file")
    remote.ok("put", "file", "./top")
    for name in ("db", "/db/", "new/", "/"):
        assert "names a directory" in remote.fails("put", "file", name)
    assert "is a file" in remote.fails("put", "tree", "/top/")
    assert remote.ok("ls") == "4\tdb/file\n4\ttop\n"

    assert remote.ok("get", "/top", "-") == "text"
    remote.ok("get", "/", "all")
    assert contents(remote.cwd / "all") == {"db": False, "db/file": b"text", "top": b"text"}
    remote.ok("rm", "/db/file")
    assert remote.ok("ls") == "4\ttop\n"


def test_a_copy_that_fails_leaves_nothing(remote):
    tree = remote.cwd / "db"
    tree.mkdir()
    (tree / "a").write_text("a")
    os.mkfifo(tree / "pipe")
    assert "db/pipe: not a file" in remote.fails("put", "db")
    assert remote.ok("ls") == ""


def test_a_name_cannot_lead_out_of_the_copy(remote):
    remote.ok("put", "/dev/null", "db/../outside")
    assert "cannot be a local path" in remote.fails("get", "db", "copy")
    assert list(remote.cwd.iterdir()) == []


def test_a_volume_grows_with_its_file(sode, start_target):
    image = sode.cwd / "image"
    target = start_target(file_config(image, mib=16))
    remote = sode.using("--target", target.tcp)
    remote.ok("format")
    remote.provide("old", b"old")
    data = random.Random(2).randbytes(20 << 20)
    (sode.cwd / "big").write_bytes(data)
    assert "free" in remote.fails("put", "big")

    assert target.stop() == 0
    os.truncate(image, 48 << 20)
    target.start()
    assert f", {32 << 20} more" in remote.ok("grow")
    assert ", 0 more" in remote.ok("grow")
    remote.ok("put", "big")
    remote.ok("get", "big", "back")
    assert (sode.cwd / "back").read_bytes() == data
    assert remote.ok("get", "old", "-") == "old"
