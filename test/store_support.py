# SPDX-License-Identifier: BSD-3-Clause
"""What the stores' tests share. SODE_STORES names a build for their current releases."""

import os
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from harness import BUILD, PATIENCE, file_config, wait_until

STORES = Path(os.environ.get("SODE_STORES", BUILD))
CURRENT_RELEASES = STORES != BUILD
LEASE_MS = 500


def run(*args, env=None, status=0, cwd=None):
    result = subprocess.run(
        args, env=env, cwd=cwd, capture_output=True, text=True, timeout=2 * PATIENCE
    )
    assert result.returncode == status, result.stderr
    return result.stdout if status == 0 else result.stderr


def sode(target, *args):
    return run(BUILD / "bin/sode", "--target", target.tcp, *args)


def counters(text):
    """The last value of each."""
    return {name: int(count) for name, count in re.findall(r"\bsode\.(\S+): (\d+)$", text, re.M)}


def run_while_switching(target, *args):
    """run(), while pushdown goes on and off. Each lasts until that side has run a hop."""

    def switch(pushdown, hops):
        before = target.stats()[hops]
        target.call("bdev_sode_set_pushdown", name="Sode0", pushdown=pushdown)
        while not wait([output], timeout=0.02).done and target.stats()[hops] == before:
            pass

    target.call("bdev_sode_set_placement", name="Sode0", placement="device")
    with ThreadPoolExecutor() as threads:
        output = threads.submit(run, *args)
        while not output.done():
            switch(True, "device_hops")
            switch(False, "host_hops")
    printed, stats = output.result(), target.stats()
    assert stats["device_hops"] > 0 and stats["host_hops"] > 0
    return printed


class Crash:
    """A volume in a file, with a short lease."""

    def __init__(self, start_target, directory, mib=64):
        self.target = start_target(file_config(directory / "image", mib, lease_ms=LEASE_MS))
        sode(self.target, "format", "--cluster-size", "65536")

    def outlast_lease(self):
        """A target that is short of CPU may handle the last renewal late, so this asks it."""
        time.sleep(LEASE_MS / 1000)
        ls = [BUILD / "bin/sode", "--target", self.target.tcp, "ls"]
        wait_until(lambda: subprocess.run(ls, capture_output=True).returncode == 0, "the lease")

    def kill(self, victim, command, after):
        """Kills the client, or the target first, once it prints `after`. Returns its last line."""
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
            assert f"{after}\n" in writer.stdout
            if victim == "client":
                writer.kill()
                self.outlast_lease()
            else:
                self.target.stop(signal.SIGKILL)
                # It would wait for the target to come back.
                writer.kill()
            last = [str(after), *writer.stdout.read().split()][-1]
        if victim == "target":
            self.target.start()
        return last
