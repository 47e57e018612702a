# SPDX-License-Identifier: BSD-3-Clause
"""A proof is bounded in CPU time, memory and time in all, and passing a bound fails it alone.

Whether a program reaches a bound depends on the CPU. So these tests check the bounds that a running
prover has set, and then take away what is left of one.
"""

import contextlib
import os
import random
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from bpf_object import EXIT, elf, insn
from harness import BUILD, wait_until
from store_support import sode

pytestmark = pytest.mark.own_proofs

CPU_SECONDS, MEMORY, WALL_SECONDS = 20, 256 << 20, 60
REFUSAL = "passed its limits of 20 s of CPU, 60 s in all and 256 MiB"
ADD_REG, MOV, STORE_IMM_32 = 0x0F, 0xB7, 0x62


def slow_to_prove(directory, count):
    """The prover skips a piece that it has seen, and here none repeats."""
    draw = random.Random(1).randrange
    steps = b"".join(insn(ADD_REG, draw(2, 10), draw(10)) for _ in range(count))
    path = directory / "slow.o"
    path.write_bytes(elf(steps + insn(STORE_IMM_32, dst=1, imm=1) + insn(MOV) + EXIT))
    return path


@contextlib.contextmanager
def started(*args):
    with subprocess.Popen([BUILD / "bin/sode", *args], stderr=subprocess.PIPE, text=True) as client:
        try:
            yield client
        finally:
            client.kill()


def prover_of(parent):
    """Waits for a child that has set the prover's limits on itself."""

    def find():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for children in Path(f"/proc/{parent.pid}/task").glob("*/children"):
                for pid in map(int, children.read_text().split()):
                    if resource.prlimit(pid, resource.RLIMIT_AS) == (MEMORY, MEMORY):
                        return pid

    pid = wait_until(find, "a prover with a limit on its memory")
    assert resource.prlimit(pid, resource.RLIMIT_CPU) == (CPU_SECONDS, CPU_SECONDS)
    return pid


def assert_refused(client):
    _, message = client.communicate(timeout=2 * WALL_SECONDS)
    assert client.returncode == 1 and REFUSAL in message, message


def exhaust_cpu(prover):
    resource.prlimit(prover, resource.RLIMIT_CPU, (0, 0))


def exhaust_memory(prover):
    resource.prlimit(prover, resource.RLIMIT_AS, (0, 0))


def stall(prover):
    os.kill(prover, signal.SIGSTOP)


def test_a_proof_that_passes_a_limit_is_refused_and_ended(tmp_path, effort):
    # A stall takes the whole minute.
    for hinder in [exhaust_cpu, exhaust_memory, *effort([], [stall])]:
        with started("verify", slow_to_prove(tmp_path, 16_000)) as client:
            prover = prover_of(client)
            hinder(prover)
            assert_refused(client)
        assert not Path(f"/proc/{prover}").exists()


def test_a_target_refuses_such_a_program_and_can_prove_it_later(volume, tmp_path):
    (tmp_path / "file").write_bytes(bytes(512))
    sode(volume, "put", tmp_path / "file", "file")
    chain = "chain", slow_to_prove(tmp_path, 1500), "file"
    with started("--target", volume.tcp, *chain) as client:
        exhaust_cpu(prover_of(volume.process))
        assert_refused(client)
    sode(volume, *chain)
