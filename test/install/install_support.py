# SPDX-License-Identifier: BSD-3-Clause
"""An installed tree, used as on a machine that has never had the checkout."""

import contextlib
import functools
import os
import re
import shlex
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, ROOT, Target, hosting, ram_config, with_small_pool
from store_support import run

VERSION = (ROOT / "VERSION").read_text().strip()
CONFIG = dict(re.findall(r"^(\w+) := (.*)$", (BUILD / "config.mk").read_text(), re.MULTILINE))
SPDK = Path(CONFIG["SPDK_DIR"])
# They give another checkout this build's dependencies and its cached objects.
CONFIGURE_OPTIONS = [
    f"--with-spdk={SPDK}",
    "--no-install",
    *([] if CONFIG["LLVM_CONFIG"] else ["--without-llvm"]),
    *(["--with-ccache"] if CONFIG["CONFIG_CCACHE"] == "y" else []),
    *(["--enable-werror"] if CONFIG["CONFIG_WERROR"] == "y" else []),
]
# No variable of the test run's may lead a program to the checkout.
ENV = {"PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8", "SODE_REST_AFTER_US": "10"}
UNSHARE = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]

# Covers each directory before "--" with an empty one. It first takes hold of $1, to put that back.
HIDE = """
set -e
keep=$1; shift
[ -z "$keep" ] || exec 9< "$keep"
while [ "$1" != -- ]; do
    [ ! -e "$1" ] || mount -t tmpfs hidden "$1"
    shift
done
shift
[ -z "$keep" ] || { mkdir -p "$keep"; mount --no-canonicalize --bind /proc/self/fd/9 "$keep"; }
exec "$@"
"""


def make(*args, status=0, env=None, cwd=ROOT, build=None, umask=-1):
    env = os.environ | {"MAKEFLAGS": "", "MAKELEVEL": ""} | (env or {})
    build = build or os.path.relpath(BUILD, ROOT)
    command = ["make", f"BUILD={build}", *args]
    result = subprocess.run(command, cwd=cwd, env=env, umask=umask, capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stderr


def snapshot(directory):
    """The URL of a new repository that has the working tree, but for what git ignores."""
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@sode.invalid"]
    run("git", "init", "--bare", directory)
    for command in (["add", "--all"], ["commit", "--message=All"]):
        run(*git, f"--git-dir={directory}", "--work-tree=.", *command, cwd=ROOT)
    return f"file://{directory}"


def files_under(directory):
    paths = (path for path in directory.rglob("*") if path.is_symlink() or not path.is_dir())
    return {str(path.relative_to(directory)) for path in paths}


@functools.cache
def can_hide():
    return subprocess.run([*UNSHARE, "true"], capture_output=True).returncode == 0


class Installation:
    """Runs commands in `cwd`, in a mount namespace without the checkout, the build or the cache."""

    def __init__(self, prefix, cwd, hidden=()):
        if not can_hide():
            pytest.skip("hiding the checkout needs root, or user namespaces")
        self.prefix = prefix
        self.cwd = cwd
        self.examples = prefix / "share/sode/examples"
        self.programs = prefix / "share/sode/bpf"
        self.hidden = [BUILD.resolve(), ROOT, SPDK, CONFIG["SODE_CACHE"], *hidden]
        self.env = ENV | {
            "PATH": f"{prefix}/bin:{ENV['PATH']}",
            "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig"),
        }

    def command(self, *args, keep=""):
        return [*UNSHARE, "sh", "-c", HIDE, "hide", keep, *self.hidden, "--", *args]

    def run(self, *args, keep="", status=0, **variables):
        """Returns the standard output, or for a failure the standard error."""
        assignments = [f"{name}={value}" for name, value in variables.items()]
        command = self.command("env", *assignments, *args, keep=keep)
        return run(*command, env=self.env, cwd=self.cwd, status=status)

    def shell(self, script, **options):
        return self.run("bash", "-ec", script, **options)

    def host(self, *args, preload=()):
        """Runs a stock program that loads our libraries."""
        env = hosting(*preload)
        return self.run(*args, **{name: env[name] for name in ("LD_PRELOAD", "ASAN_OPTIONS")})

    def start(self, target, program="sode_tgt", options=()):
        """Starts a harness.Target. Its options go at the end of the command."""
        script = self.cwd / "start"
        script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, self.command(program)))} "$@"\n')
        script.chmod(0o755)
        target.start(program=script, options=options, env=self.env, cwd=self.cwd)

    @contextlib.contextmanager
    def serving(self):
        """The installed sode_tgt, with a volume."""
        # pytest's own directories are too long for a socket's path.
        with tempfile.TemporaryDirectory(prefix="sode-") as directory:
            target = Target(directory, with_small_pool(ram_config(mib=256)))
            try:
                self.start(target)
                self.run("sode", "--target", target.tcp, "format", "--cluster-size", "65536")
                yield target
            finally:
                assert target.stop() == 0, target.log()

    def check_commands(self):
        """A lookup on an embedded target, also through a link, and a native run."""
        (self.cwd / "link").symlink_to(self.prefix / "bin/sode")
        lookup = "sode kv create tree --depth 2; ./link kv get tree 960 --placement device"
        assert self.shell(lookup) == "960\t960\n"
        (self.cwd / "list").write_bytes(struct.pack("<4Q", 16, 1, 0, 41))
        native = ["native", self.examples / "list_sum.bpf.c", "list", "--length", "16"]
        self.run("sode", *native, "--out", "sum")
        assert (self.cwd / "sum").read_bytes()[:8] == struct.pack("<Q", 42)

    def check_stores(self, target):
        """The stock tools keep a key in the target's volume."""
        ldb = ["ldb", f"--fs_uri=sode://{target.tcp}", "--db=/rocks", "--create_if_missing"]
        preload = [self.prefix / "lib/libsode_rocksdb_preload.so"]
        self.host(*ldb, "put", "key", "rock", preload=preload)
        assert self.host(*ldb[:-1], "get", "key", preload=preload) == "rock\n"

        settings = f'{{early_load=true,config=(target="{target.tcp}")}}'
        extensions = f'extensions=["{self.prefix}/lib/libsode_wiredtiger.so"={settings}]'
        wt = ["wt", "-h", "tiger", "-C", extensions]
        self.host(*wt, "create", "-c", "key_format=S,value_format=S", "table:t")
        self.host(*wt, "write", "table:t", "key", "tiger")
        assert self.host(*wt, "read", "table:t", "key") == "tiger\n"
        names = self.run("sode", "--target", target.tcp, "ls").split()
        assert {"rocks/CURRENT", "tiger/t.wt"} <= set(names)
