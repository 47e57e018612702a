# SPDX-License-Identifier: BSD-3-Clause
"""A scan that hands over each chunk's output as it comes."""

from __future__ import annotations

import ctypes
import errno
import queue
from collections.abc import Callable
from typing import TYPE_CHECKING

from . import _abi
from ._buffers import Input
from ._failures import invalid
from ._lifetime import CallbackThread, Handle, Resource
from ._requests import run, scan_on_own_queue
from .errors import Error
from .results import ScanStats

if TYPE_CHECKING:
    from typing_extensions import Self

# How many outputs may wait for the reader, beside the chunks that are in flight.
_READ_AHEAD = 2


class BackgroundScan(Handle):
    """A scan on a thread of its own. Closing it ends the scan at its next output.

    `deliver` takes an output's address and length, and `ended` is called after the last.
    `wake` makes a `deliver` that waits return.
    """

    def __init__(
        self,
        program: Handle,
        file: Handle,
        scan: _abi.Sized,
        params: Input,
        deliver: Callable[[int, int], object],
        ended: Callable[[], object] = lambda: None,
        wake: Callable[[], object] = lambda: None,
    ) -> None:
        super().__init__(f"the scan of {file._resource.name}", program, file)
        # The thread must not refer to `self`, or an abandoned scan would never be collected.
        resource, run_scan = self._resource, self._run
        resource.cancel = wake
        failures: list[BaseException] = []

        def consume(address: int, length: int, arg: None) -> int:
            try:
                if not resource.closed:
                    deliver(address, length)
                    return 0
            except BaseException as failure:
                failures.append(failure)
            return -errno.EINTR

        def work() -> None:
            try:
                with params:
                    run_scan(scan, resource)
            except Error as failure:
                resource.check()
                raise failures[0] if failures else failure from None
            finally:
                ended()

        for parent in resource.parents:
            parent.check()
        scan.set(consume=_abi.OutputFn(consume))
        self._thread = CallbackThread(work)

    @staticmethod
    def _run(scan: _abi.Sized, resource: Resource) -> None:
        run("sode_scan", scan, [*resource.parents, resource])

    def _finish(self) -> None:
        self._thread.finish()


class Stream(BackgroundScan):
    """From Program.stream(). It yields one `bytes` for each chunk, in order.

    A failure is raised after the outputs of the chunks before the one at fault.
    """

    def __init__(self, program: Handle, file: Handle, scan: _abi.Sized, params: Input) -> None:
        outputs: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        credits: queue.SimpleQueue[None] = queue.SimpleQueue()

        def deliver(address: int, length: int) -> None:
            # This is in place of the copy that libsode makes into an output buffer.
            outputs.put(ctypes.string_at(address, length))
            credits.get()

        self._outputs, self._credits, self._scan = outputs, credits, scan
        self._complete = False
        for _ in range(_READ_AHEAD - 1):
            credits.put(None)
        ended, wake = lambda: outputs.put(None), lambda: credits.put(None)
        super().__init__(program, file, scan, params, deliver, ended, wake)

    @staticmethod
    def _run(scan: _abi.Sized, resource: Resource) -> None:
        program, _ = resource.parents
        (connection,) = program.parents
        scan_on_own_queue(connection, scan, [*resource.parents, resource])

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> bytes:
        self._resource.check()
        try:
            output = self._outputs.get()
            self._credits.put(None)
        except BaseException:
            # An output may have been lost with the interrupt, so the stream must not go on.
            self.close()
            raise
        if output is not None:
            return output
        self._outputs.put(None)
        self._finish()
        self._complete = True
        raise StopIteration

    @property
    def stats(self) -> ScanStats:
        """The scan's totals, once every output has been taken."""
        if not self._complete:
            raise invalid(f"{self._resource.name} has no statistics until it is read to its end")
        return self._scan.read(ScanStats)
