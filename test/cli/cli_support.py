# SPDX-License-Identifier: BSD-3-Clause
"""Running the sode command as a user does, and seeing what it leaves behind."""

import contextlib
import os
import re
import subprocess
from pathlib import Path

from harness import BUILD, PATIENCE, ROOT

SODE = BUILD / "bin/sode"

# A program that never finishes: each hop reads the same place again.
ENDLESS_CHAIN = "int endless(struct bpf_sode *ctx) { return 0; }"


def compile_program(path, source, target="bpf"):
    subprocess.run(
        [os.environ["CLANG"], "-O2", "-g", "-target", target, f"-I{ROOT}/include"]
        + ["-include", "sode/bpf.h", "-x", "c", "-c", "-", "-o", path],
        input=source.encode(),
        check=True,
    )
    return path


def compile_extension(source, library):
    """Builds it as a user would, with nothing of the tree but its public headers."""
    flags = ["-O2", "-shared", "-fPIC", "-fvisibility=hidden", f"-I{ROOT}/include"]
    subprocess.run(["cc", *flags, source, "-o", library], check=True)
    return library


def untimed(trace):
    """Without what depends on the machine or the compiler."""
    return re.sub(r"fuel \d+", "fuel F", re.sub(r"\d+\.\d\d us", "T us", trace))


def pairs(keys):
    """What kv get and kv range print for these keys."""
    return "".join(f"{key}\t{key}\n" for key in keys)


def processes_using(directory):
    """The processes whose TMPDIR is `directory`, as {pid: the name of its executable}."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"TMPDIR={directory}\0".encode() in (process / "environ").read_bytes():
                found[int(process.name)] = (process / "exe").readlink().name
    return found


class Sode:
    """The command, in a directory of its own. `tmp` is its TMPDIR."""

    def __init__(self, cwd, tmp, *options):
        self.cwd, self.tmp, self.options = cwd, tmp, options

    def using(self, *options):
        return Sode(self.cwd, self.tmp, *self.options, *options)

    def spawn(self, *args, program=SODE, through=(), **popen_args):
        defaults = {
            "cwd": self.cwd,
            # The second is where DPDK would leave its own directory.
            "env": {**os.environ, "TMPDIR": str(self.tmp), "RUNTIME_DIRECTORY": str(self.tmp)},
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "encoding": "utf-8",
            "errors": "surrogateescape",
        }
        line = [*through, program, *map(str, self.options + args)]
        return subprocess.Popen(line, **defaults | popen_args)

    def run(self, *args, **popen_args):
        """Returns the exit status, standard output and standard error."""
        with self.spawn(*args, **popen_args) as process:
            try:
                out, err = process.communicate(timeout=PATIENCE)
            finally:
                process.kill()
        return process.returncode, out, err

    def ok(self, *args, **popen_args):
        """Returns the standard output of a run that succeeds."""
        status, out, err = self.run(*args, **popen_args)
        assert status == 0, err
        return out

    def fails(self, *args, status=1, **popen_args):
        """Returns the message of a run that fails and prints nothing else."""
        actual, out, err = self.run(*args, **popen_args)
        assert (actual, out) == (status, ""), err
        assert err.startswith("sode: ")
        return err

    def provide(self, name, data):
        """Makes the FILE `name`: a local file, which also goes to the target if there is one."""
        (self.cwd / name).write_bytes(data)
        if "--target" in self.options:
            self.ok("put", name)

    def leftovers(self):
        return [*self.tmp.iterdir(), *processes_using(self.tmp), *self.cwd.glob(".sode-*")]
