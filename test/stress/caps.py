# SPDX-License-Identifier: BSD-3-Clause
"""Runs a command under a cap on CPU time and memory."""

import os
import resource
import subprocess

MIB = 1 << 20
# Far above what any refusal needs, with sanitizers too, and far below what a blow-up takes.
CPU_SECONDS = 5
MOST_MEMORY = 256 * MIB


def run_capped(*command, cwd=None, cpu_seconds=CPU_SECONDS):
    """Returns the exit status and the messages."""

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))

    with subprocess.Popen(
        command,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=cap,
    ) as process:
        message = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    # A child starts with its parent's peak.
    inherited = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    assert usage.ru_maxrss <= max(MOST_MEMORY // 1024, inherited)
    return os.waitstatus_to_exitcode(status), message
