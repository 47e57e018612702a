# SPDX-License-Identifier: BSD-3-Clause
"""The exceptions. Each has the `errno` that libsode returned, and its message."""

from __future__ import annotations


class Error(OSError):
    """Any failure. It is raised as it is for an errno that has no class of its own."""


class InvalidArgumentError(Error, ValueError):
    """An argument is out of range, or does not go with the others."""


class ClosedError(Error, ValueError):
    """The object, or one that it came from, has been closed."""


class ForkError(Error):
    """The object, or libsode itself, belongs to the process that this one was forked from."""


class LimitError(Error):
    """A request or a program passes one of SODE's limits."""


class UnsupportedError(Error):
    """The namespace, the file or this build cannot do that."""


class BusyError(Error):
    """Another client has the endpoint, the lease or the image."""


class DeadlineError(Error, TimeoutError):
    """A request or a connection passed its timeout."""


class TargetError(Error, ConnectionError):
    """The target cannot be started or reached, or is gone."""


class AuthenticationError(TargetError):
    """A key is missing or wrong."""


class RpcError(Error):
    """The target refused an RPC."""


class NotFoundError(Error, FileNotFoundError):
    """No file has that name."""


class ExistsError(Error, FileExistsError):
    """The name is taken, or the namespace holds data."""


class NoSpaceError(Error):
    """The volume is full, or the file would be too large."""


class ReadOnlyError(Error):
    """The volume or the file cannot be written."""


class OutOfRangeError(Error):
    """A range lies outside its file or namespace."""


class StaleError(Error):
    """The file was truncated under the call."""


class VolumeError(Error):
    """The volume cannot be used: it is damaged, or of a later release."""


class NotFormattedError(VolumeError):
    """The namespace has no volume."""


class LeaseLostError(VolumeError):
    """Another mount has taken the lease."""


class ProgramError(Error):
    """A program cannot be run, or has failed."""


class ProgramRefusedError(ProgramError):
    """The object is not a program that can be loaded."""


class PlacementError(ProgramError):
    """The side that was asked for cannot run the program."""


class ProgramStatusError(ProgramError):
    """The program returned an error of its own, which is `status`."""

    status: int = 0


class FaultError(ProgramError):
    """The program reached outside its arena, or named a file that the request lacks."""


class FuelError(ProgramError):
    """The program spent its fuel."""


class HopLimitError(ProgramError):
    """The chain or pull passed `max_hops`."""


class OutputTooLargeError(ProgramError):
    """The output or the trail does not fit."""
