# SPDX-License-Identifier: BSD-3-Clause
"""Which exception stands for which of libsode's errnos."""

from __future__ import annotations

import errno

from . import errors

Meanings = dict[int, type[errors.Error]]

OF_ANY_CALL: Meanings = {
    errno.EINVAL: errors.InvalidArgumentError,
    errno.ENAMETOOLONG: errors.InvalidArgumentError,
    errno.EBADF: errors.InvalidArgumentError,
    errno.EISDIR: errors.InvalidArgumentError,
    errno.ESPIPE: errors.InvalidArgumentError,
    errno.E2BIG: errors.LimitError,
    errno.ENOTSUP: errors.UnsupportedError,
    errno.EBUSY: errors.BusyError,
    errno.ETIMEDOUT: errors.DeadlineError,
    errno.ECONNREFUSED: errors.TargetError,
    errno.ECONNRESET: errors.TargetError,
    errno.ENOTCONN: errors.TargetError,
    errno.ENODEV: errors.TargetError,
    errno.EPROTO: errors.TargetError,
    errno.ENOKEY: errors.AuthenticationError,
    errno.EKEYREJECTED: errors.AuthenticationError,
    errno.ENOENT: errors.NotFoundError,
    errno.EEXIST: errors.ExistsError,
    errno.ENOTEMPTY: errors.ExistsError,
    errno.ENOSPC: errors.NoSpaceError,
    errno.EFBIG: errors.NoSpaceError,
    errno.EROFS: errors.ReadOnlyError,
    errno.ERANGE: errors.OutOfRangeError,
    errno.ESTALE: errors.StaleError,
    errno.EUCLEAN: errors.VolumeError,
    errno.EPROTONOSUPPORT: errors.VolumeError,
    errno.EMEDIUMTYPE: errors.NotFormattedError,
    errno.ENOLCK: errors.LeaseLostError,
    errno.ENOEXEC: errors.ProgramRefusedError,
}

OF_A_CHAIN: Meanings = {
    **OF_ANY_CALL,
    errno.ENOSYS: errors.PlacementError,
    errno.ECANCELED: errors.ProgramStatusError,
    errno.EFAULT: errors.FaultError,
    errno.EBADF: errors.FaultError,
    errno.EDQUOT: errors.FuelError,
    errno.ELOOP: errors.HopLimitError,
    errno.ENOBUFS: errors.OutputTooLargeError,
    errno.EMSGSIZE: errors.LimitError,
}

OF_A_SCAN: Meanings = {**OF_A_CHAIN, errno.EMSGSIZE: errors.OutputTooLargeError}

OF_A_QUEUE: Meanings = {**OF_ANY_CALL, errno.EMFILE: errors.LimitError}


def failure(number: int, message: str, meanings: Meanings = OF_ANY_CALL) -> errors.Error:
    return meanings.get(number, errors.Error)(number, message)


def invalid(message: str) -> errors.Error:
    return failure(errno.EINVAL, message)
