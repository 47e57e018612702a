# SPDX-License-Identifier: BSD-3-Clause
"""The ways that the tree gets onto a machine, and off it."""

import os
import re
import shutil
import stat
import subprocess
import time

from harness import BUILD, LONG
from install_support import (
    CONFIG,
    CONFIGURE_OPTIONS,
    VERSION,
    Installation,
    files_under,
    make,
    snapshot,
)
from store_support import run


def test_upgrading_and_uninstalling_touch_only_our_files(tmp_path):
    prefix = tmp_path / "it is 100% $ours & odd"
    option = f"PREFIX={prefix}".replace("$", "$$")
    others = {"bin/other", "share/sode/notes"}
    old = ["lib/libsode.so.0.0.1", "share/sode/old/gone"]
    for name in [*others, *old]:
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).touch()
    manifest = prefix / "share/sode/manifest"
    manifest.write_text("\n".join([*old, "bin/sode", "share/sode/manifest", ""]))

    make("install", option, umask=0o077)
    assert files_under(prefix) == {*manifest.read_text().splitlines(), *others}
    assert not (prefix / "share/sode/old").exists()
    assert [path for path in prefix.rglob("*") if not path.stat().st_mode & stat.S_IROTH] == []
    unit = prefix / "lib/systemd/system/sode.service"
    verdict = subprocess.run(
        ["systemd-analyze", "verify", unit],
        env=os.environ | {"MANPATH": f"{prefix}/share/man"},
        capture_output=True,
        text=True,
    )
    assert (verdict.returncode, re.findall(r".*sode.*", verdict.stderr)) == (0, [])

    # Run directly, it leaves Python's caches behind.
    run(prefix / "share/sode/scripts/rpc.py", "--help", env={"PATH": "/usr/bin"})
    make("uninstall", option, build=tmp_path / "no-build")
    assert not (tmp_path / "no-build").exists()
    assert files_under(prefix) == others
    assert not (prefix / "include/sode").exists()
    assert f"has not installed SODE in {prefix}" in make("uninstall", option, status=2)


def test_a_relative_prefix_is_refused(tmp_path):
    error = make("install", f"DESTDIR={tmp_path}/", "PREFIX=here", status=2)
    assert "PREFIX must be an absolute path, not 'here'" in error
    assert list(tmp_path.iterdir()) == []


def test_the_debian_package_works_once_unpacked(tmp_path):
    (tmp_path / "sode").mkdir()
    make("deb", f"DEB_DIR={tmp_path}", env={"DPKG_DEB_COMPRESSOR_TYPE": "none"})
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["sode"]
    (package,) = tmp_path.glob(f"sode_{VERSION}_*.deb")
    root = tmp_path / "root"
    run("dpkg-deb", "--raw-extract", package, root)

    depends = run("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in ("liburing", "librocksdb", "openssl", "python3"))
    assert set(re.findall(r"^\S+ (\S+)", run("dpkg-deb", "-c", package), re.M)) == {"root/root"}
    assert list(root.glob("usr/share/doc/sode/licences/ubpf/LICENSE*"))
    assert (root / "DEBIAN/shlibs").read_text().startswith("libsode 0 sode")
    postinst = (root / "DEBIAN/postinst").read_text()
    assert "systemd-sysusers" in postinst and "restart" not in postinst
    assert "deb-systemd-invoke stop" in (root / "DEBIAN/prerm").read_text()
    (unit,) = root.glob("**/systemd/system/sode.service")
    assert 'ExecStart="/usr/bin/sode_tgt"' in unit.read_text()

    installed = Installation(root / "usr", tmp_path)
    installed.check_commands()
    with installed.serving() as target:
        installed.check_stores(target)
        assert "Sode0" in installed.run("sode_rpc", "-s", target.socket, "bdev_sode_get_stats")


def lend_objects(build):
    """Make still checks that the other checkout has each object's source and headers."""
    for name in ("obj", "bpf"):
        shutil.copytree(BUILD / name, build / name, ignore=shutil.ignore_patterns("test"))
    now = time.time()
    for path in build.rglob("*"):
        os.utime(path, (now, now))


def test_a_clone_from_a_local_url_installs(tmp_path):
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    run("git", "clone", snapshot(tmp_path / "origin.git"), clone)
    cache = {"SODE_CACHE": CONFIG["SODE_CACHE"]}
    sanitizers = [
        f"--enable-{s}" for s in ("asan", "ubsan") if CONFIG[f"CONFIG_{s.upper()}"] == "y"
    ]
    run(clone / "configure", *CONFIGURE_OPTIONS, *sanitizers, env=os.environ | cache)
    if not LONG:
        lend_objects(clone / "build")
    make("install", f"PREFIX={prefix}", cwd=clone, build="build")
    Installation(prefix, tmp_path, hidden=[clone]).check_commands()
