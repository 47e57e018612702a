# SPDX-License-Identifier: BSD-3-Clause
"""The manual's examples that need a file system whose disk a target serves."""

from page_shell import PageShell
from pages import blocks

PAGES = ["docs/command.md", "docs/rocksdb.md", "docs/wiredtiger.md"]
MARKER = ("run by", "test/manual/test_manual_disk.py")


def test_the_commands_work_on_a_partition(serve_filesystem, tmp_path):
    disk = serve_filesystem("ext4", offset=1 << 20)
    paths = {"/mnt/sode/": f"{disk.path}/", "/var/tmp/sode0": disk.target.vfio}
    marked = [[b for b in blocks(page) if MARKER in b.markers.items()] for page in PAGES]
    assert all(marked)
    PageShell(tmp_path, paths).check(sum(marked, []))
