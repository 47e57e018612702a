# SPDX-License-Identifier: BSD-3-Clause
"""What the binding's tests share."""

import contextlib
import os
import signal
import struct
import subprocess
import sys
import textwrap
from pathlib import Path

from harness import PATIENCE, wait_until

# For examples/list_sum: three nodes, out of order, whose values add up to 42.
LIST = struct.pack("<6Q", 32, 1, 0, 39, 16, 2)


def numbers(buffer):
    return [number for (number,) in struct.iter_unpack("<Q", buffer)]


def spawn_script(script, *args, **popen_args):
    """A Python of its own, where a warning is an error."""
    command = [sys.executable, "-W", "error", "-c", textwrap.dedent(script), *map(str, args)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, text=True, **pipes, **popen_args)


def finish_script(process):
    """Returns the rest of the output, if it ends well and without a complaint."""
    with process:
        try:
            out, err = process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
    assert (process.returncode, err) == (0, "")
    return out


def run_script(script, *args, **popen_args):
    return finish_script(spawn_script(script, *args, **popen_args))


@contextlib.contextmanager
def paused(target):
    """Meanwhile, a call that needs the target waits inside libsode."""
    os.kill(target.pid, signal.SIGSTOP)
    try:
        stat = Path(f"/proc/{target.pid}/stat")
        wait_until(lambda: stat.read_text().rpartition(") ")[2][0] == "T", "the target to stop")
        yield
    finally:
        os.kill(target.pid, signal.SIGCONT)


def wait_for_call(handle):
    wait_until(lambda: handle._resource.calls, "the call to start")
