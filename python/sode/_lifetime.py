# SPDX-License-Identifier: BSD-3-Clause
"""Keeps libsode's rule whatever the caller does: nothing is released while it is in use.

Each public object is a Handle, and has a Resource. A handle refers to the handles that it came
from, so they are collected after it. A resource refers to those that came from it, and closes them
first. Nothing here is left half done by a KeyboardInterrupt, which may come between any two lines.
"""

from __future__ import annotations

import ctypes
import errno
import os
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from ._library import invoke, once
from .errors import BusyError, ClosedError, Error, ForkError

if TYPE_CHECKING:
    from typing_extensions import Self


class CallbackThread(threading.Thread):
    """Starts a call in which libsode calls Python back.

    On the main thread, ctypes would swallow a KeyboardInterrupt in the callback.
    """

    def __init__(self, work: Callable[[], object]) -> None:
        super().__init__(name="sode", daemon=True)
        self._work = [work]
        self._failure: BaseException | None = None
        self.start()

    def run(self) -> None:
        try:
            self._work.pop()()
        except BaseException as failure:
            self._failure = failure

    def finish(self) -> None:
        """Waits for the call, and raises what it did."""
        self.join()
        if self._failure is not None:
            raise self._failure


class Resource:
    """What is to be released.

    `cancel` asks the calls that use it to end soon. Each close calls that and `release` again.
    """

    def __init__(self, name: str, parents: Sequence[Resource]) -> None:
        self.name = name
        self.parents = parents
        self.pointer = ctypes.c_void_p()
        self.cancel: Callable[[], object] = lambda: None
        self.release: Callable[[], object] = lambda: None
        self.pid = os.getpid()
        self.closed = False
        self.children: set[Resource] = set()
        # Each call's thread, and a lock that it holds.
        self.calls: set[tuple[int, threading.Lock]] = set()
        self._closing = threading.RLock()
        for parent in parents:
            parent.children.add(self)

    def check(self) -> None:
        if self.pid != os.getpid():
            raise ForkError(errno.EPERM, f"{self.name} belongs to process {self.pid}, not its fork")
        if self.closed:
            raise ClosedError(errno.EBADF, f"{self.name} is closed")

    def _family(self) -> Iterator[Resource]:
        yield self
        for child in list(self.children):
            yield from child._family()

    def close(self) -> None:
        if self.pid != os.getpid():
            return
        calls = (call for member in self._family() for call in list(member.calls))
        if any(thread == threading.get_ident() and busy.locked() for thread, busy in calls):
            raise BusyError(errno.EBUSY, f"a signal handler cannot close {self.name} during a call")
        failure = self._close()
        if failure is not None:
            raise failure

    def _close(self) -> Error | None:
        """Releases everything, also after a failure, and returns the first of those."""
        with self._closing:
            self.closed = True
            self.cancel()
            failures = [child._close() for child in list(self.children)]
            for _, busy in list(self.calls):
                with busy:
                    pass
            try:
                self.release()
            except Error as failure:
                failures.append(failure)
            for parent in self.parents:
                parent.children.discard(self)
        return next(filter(None, failures), None)

    def abandon(self) -> None:
        """Closes it for the garbage collector, which may run inside a callback."""
        if isinstance(threading.current_thread(), CallbackThread):
            threading.Thread(target=self.close).start()
        else:
            self.close()


def holding(using: Sequence[Resource], work: Callable[[], int]) -> int:
    """Does the work, if the resources are open. They stay so until it returns."""
    busy = threading.Lock()
    entry = (threading.get_ident(), busy)
    try:
        with busy:
            # In this order, either close() sees the call or the call sees that it is closed.
            for resource in using:
                resource.calls.add(entry)
                resource.check()
            return work()
    finally:
        for resource in using:
            resource.calls.discard(entry)


def _call(using: Sequence[Resource], name: str, *arguments: Any) -> int:
    return holding(using, lambda: invoke(name, *arguments))


class Handle:
    """A context manager, which is also closed when it is collected and when Python exits."""

    def __init__(self, name: str, *parents: Handle) -> None:
        self._parents = parents
        self._resource: Resource = Resource(name, [parent._resource for parent in parents])
        weakref.finalize(self, self._resource.abandon)

    def _acquire(self, opener: str, closer: str, *arguments: Any) -> None:
        """Calls a function whose last argument receives the handle."""
        resource, pointer = self._resource, self._resource.pointer
        resource.release = once(closer, pointer)
        try:
            _call([*resource.parents, resource], opener, *arguments, ctypes.byref(pointer))
        except BaseException:
            resource.close()
            raise

    def _call(self, name: str, *arguments: Any) -> int:
        """Calls a function whose first argument is the handle."""
        return _call([self._resource], name, self._resource.pointer, *arguments)

    @property
    def closed(self) -> bool:
        return self._resource.closed

    def close(self) -> None:
        """Closes what came from it, waits for other threads' calls, and releases it.

        It does nothing the second time, or in a forked child.
        """
        self._resource.close()

    def __enter__(self) -> Self:
        self._resource.check()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"{self._resource.name} cannot be copied or pickled: open it again")

    def __repr__(self) -> str:
        return f"<sode: {self._resource.name}{', closed' if self.closed else ''}>"
