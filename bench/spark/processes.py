# SPDX-License-Identifier: BSD-3-Clause
"""The processes of the cluster that this process has started: their CPUs and their memory."""

import contextlib
import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

# A process or a thread may end at any point.
_GONE = (FileNotFoundError, ProcessLookupError)


def _field(process: Path, name: str) -> int:
    found = re.search(rf"^{name}:\s*(\d+)", (process / "status").read_text(), re.MULTILINE)
    return int(found[1]) if found else 0


def _family(pid: int) -> list[Path]:
    """A process and its descendants, as directories of /proc."""
    children: dict[int, list[int]] = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(*_GONE):
            children.setdefault(_field(process, "PPid"), []).append(int(process.name))
    family = [pid]
    for member in family:
        family += children.get(member, [])
    return [Path(f"/proc/{member}") for member in family]


def _running(program: bytes, ancestor: int) -> Iterator[Path]:
    for process in _family(ancestor):
        with contextlib.suppress(*_GONE):
            if program in (process / "cmdline").read_bytes():
                yield process


def _executors() -> Iterator[list[Path]]:
    """Each executor's JVM, followed by its Python processes."""
    for process in _running(b"CoarseGrainedExecutorBackend", os.getpid()):
        yield _family(int(process.name))


def wait_for_optimisers() -> None:
    """Those of the workers, and of the targets, which this process's parent has started."""
    while any(_running(b"sode_optimiser", os.getppid())):
        time.sleep(0.1)


def confine(cpus: Iterable[int]) -> None:
    """Moves every thread. Those that start later inherit that."""
    for process in _family(os.getpid()):
        for thread in process.glob("task/*"):
            with contextlib.suppress(*_GONE):
                os.sched_setaffinity(int(thread.name), cpus)


def forget_peaks() -> None:
    for executor in _executors():
        for process in executor:
            with contextlib.suppress(*_GONE):
                (process / "clear_refs").write_text("5")


def peaks() -> dict[str, int]:
    """The most bytes resident since forget_peaks(), in any executor's JVM and Python process."""
    most = {"jvm": 0, "python": 0}
    for executor in _executors():
        for process in executor:
            kind = "jvm" if process == executor[0] else "python"
            with contextlib.suppress(*_GONE):
                most[kind] = max(most[kind], _field(process, "VmHWM") << 10)
    return most
