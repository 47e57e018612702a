# SPDX-License-Identifier: BSD-3-Clause
"""A private sode_tgt, which ends with this process however that does."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import json
import os
import socket
import stat
import subprocess
import tempfile
from collections.abc import Mapping
from typing import IO, TYPE_CHECKING, Any

from . import _abi
from ._failures import failure, invalid
from ._lifetime import Handle
from .connection import Connection, open_connection
from .errors import BusyError, RpcError, TargetError
from .paths import built

if TYPE_CHECKING:
    from _typeshed import StrPath

_IMAGE_BLOCK = 4096
_RPC_SECONDS = 60


def _blocks(size: int, block_size: int) -> int:
    if _abi.unsigned("size", size, 63) == 0 or size % block_size != 0:
        raise invalid(f"size is {size}, but must be a positive multiple of {block_size}")
    return size // block_size


def _open(path: StrPath, flags: int, cleanup: contextlib.ExitStack) -> int:
    _abi.string("path", path)
    try:
        # Otherwise a FIFO would wait for its other end.
        descriptor = os.open(path, flags | os.O_NONBLOCK, 0o666)
    except OSError as error:
        raise failure(error.errno or errno.EIO, f"{path}: {error.strerror}") from None
    cleanup.callback(os.close, descriptor)
    mode = os.fstat(descriptor).st_mode
    if not (stat.S_ISREG(mode) or stat.S_ISBLK(mode)):
        raise invalid(f"{path} is neither a regular file nor a block device")
    return descriptor


def _open_image(path: StrPath, size: int | None, cleanup: contextlib.ExitStack) -> int:
    """Two targets on one image would each grant a lease, so it is locked."""
    if size is not None:
        _blocks(size, _IMAGE_BLOCK)
    image = _open(path, os.O_RDWR | (0 if size is None else os.O_CREAT), cleanup)
    try:
        fcntl.flock(image, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise BusyError(errno.EBUSY, f"another embedded target serves {path}") from None
    # Closing would not unlock it while a fork has the descriptor.
    cleanup.callback(fcntl.flock, image, fcntl.LOCK_UN)
    present = os.lseek(image, 0, os.SEEK_END)
    if size is not None and present == 0:
        os.ftruncate(image, size)
    elif size not in (None, present):
        raise invalid(f"size is {size}, but {path} exists and has {present} bytes")
    elif present == 0 or present % _IMAGE_BLOCK != 0:
        raise invalid(f"{path} has {present} bytes, not a positive multiple of {_IMAGE_BLOCK}")
    return image


def _path_of(descriptor: int) -> str:
    """For the target, which so gets the very file that was opened, whatever its name."""
    return f"/proc/{os.getpid()}/fd/{descriptor}"


def _stop(launcher: subprocess.Popen[bytes], line: socket.socket, log: IO[bytes]) -> None:
    line.shutdown(socket.SHUT_WR)
    if launcher.wait() != 0:
        log.seek(0)
        raise TargetError(errno.EIO, log.read().decode(errors="backslashreplace").strip())


class EmbeddedTarget(Handle):
    """A target with one bdev, "Sode0", over one of these:

    - `size` alone: that many bytes of RAM.
    - `image`: a file, which keeps what is written. With `size` it is created if it is missing.
    - `file`: any file, read in place and never written. Connection.open_raw() reaches it.
    - `disk`: a block device, which may be mounted. It is only read, for Connection.open_fd().

    `settings` are more parameters of bdev_sode_create. `cpumask` names the reactors, by default the
    last CPU that this thread may use. With `tcp` it also listens on a free loopback port.
    """

    #: The vfio-user endpoints, each for one client at a time, and the TCP address.
    endpoints: list[str]
    tcp: str | None
    pid: int
    rpc_socket: str

    def __init__(
        self,
        *,
        size: int | None = None,
        image: StrPath | None = None,
        file: StrPath | None = None,
        disk: StrPath | None = None,
        endpoints: int = 1,
        tcp: bool = False,
        cpumask: str | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        if [image if size is None else size, file, disk].count(None) != 2:
            raise invalid("an embedded target needs just one of: size or image, file, and disk")
        if _abi.unsigned("endpoints", endpoints, 8) == 0 and not tcp:
            raise invalid("an embedded target needs an endpoint, or tcp")
        super().__init__("the embedded target")
        self._cleanup = cleanup = contextlib.ExitStack()
        self._resource.release = cleanup.close
        try:
            method, base = self._base(size, image, file, disk)
            ours = {**(settings or {}), "name": "Sode0", "base_bdev_name": "Base0"}
            bdevs = [
                {"method": "bdev_set_options", "params": {"bdev_io_pool_size": 4095}},
                {"method": method, "params": {**base, "name": "Base0"}},
                {"method": "bdev_sode_create", "params": ours},
            ]
            self._launch(json.dumps(bdevs), str(endpoints), "tcp" if tcp else "", cpumask or "")
        except BaseException:
            with contextlib.suppress(TargetError):
                self.close()
            raise

    def _base(
        self, size: int | None, image: StrPath | None, file: StrPath | None, disk: StrPath | None
    ) -> tuple[str, dict[str, Any]]:
        if image is not None:
            path = _path_of(_open_image(image, size, self._cleanup))
            return "bdev_uring_create", {"filename": path, "block_size": _IMAGE_BLOCK}
        if size is not None:
            return "bdev_malloc_create", {"num_blocks": _blocks(size, 512), "block_size": 512}
        path = _path_of(_open(file or disk or "", os.O_RDONLY, self._cleanup))
        return "bdev_sode_file_create", {"filename": path, "direct": disk is not None}

    def _launch(self, *arguments: str) -> None:
        """sode_launch describes the target on its socket, and keeps it until that is shut."""
        command = [str(built("libexec/sode_launch")), str(built("bin/sode_tgt")), *arguments]
        log = self._cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        line, far_end = socket.socketpair()
        self._cleanup.enter_context(line)
        with far_end:
            far = far_end.fileno()
            # In a session of its own, it outlasts a Ctrl-C, so that volumes can still be unmounted.
            launcher = subprocess.Popen(
                command, stdin=far, stdout=far, stderr=log, start_new_session=True
            )
        self._cleanup.callback(_stop, launcher, line, log)
        with line.makefile("rb") as replies:
            reply = replies.readline()
        if not reply:
            self.close()
        description = json.loads(reply)
        self.endpoints, self.tcp = description["endpoints"], description.get("tcp")
        self.pid, self.rpc_socket = description["pid"], description["rpc_socket"]

    def connect(self) -> Connection:
        """Connects through the first free endpoint, or else TCP. It is closed with the target."""
        *others, last = [*self.endpoints, *filter(None, [self.tcp])]
        # The target never comes back, so there is nothing to wait for once it is lost.
        opts = _abi.ConnectOpts(flags=_abi.CONNECT_ONCE)
        for address in others:
            with contextlib.suppress(BusyError):
                return open_connection(address, opts, self)
        return open_connection(last, opts, self)

    def rpc(self, method: str, /, **params: Any) -> Any:
        """Calls one of SPDK's or SODE's RPCs, and returns its result."""
        self._resource.check()
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or None}
        try:
            with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as replies:
                link.settimeout(_RPC_SECONDS)
                link.connect(self.rpc_socket)
                link.sendall(json.dumps(request).encode())
                reply = json.loads(replies.readline())
        except (OSError, json.JSONDecodeError) as error:
            raise TargetError(errno.ENOTCONN, f"{method}: no answer came: {error}") from error
        if "error" in reply:
            raise RpcError(errno.EINVAL, f"{method}: {reply['error']['message']}")
        return reply["result"]
