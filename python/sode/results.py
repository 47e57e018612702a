# SPDX-License-Identifier: BSD-3-Clause
"""What calls return. The fields mean what those of the same names do in include/sode."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ConnectionInfo:
    capacity: int
    block_size: int
    can_flush: bool
    placement: str
    reconnects: int
    wire_version: int
    pushdown_off: bool


@dataclass(frozen=True)
class VolumeInfo:
    capacity: int
    available: int
    file_count: int
    cluster_size: int
    can_flush: bool


@dataclass(frozen=True)
class DescriptorInfo:
    """With the guard "none" the file's requests run on the host, and `reason` says why."""

    guard: Literal["none", "lease", "immutable", "vouched"]
    reason: str
    settling: bool
    direct: bool
    extents: int
    hole_bytes: int
    partition_offset: int


@dataclass(frozen=True)
class ZoneInfo:
    zone: int
    start: int
    capacity: int
    written: int
    state: Literal[
        "empty", "implicitly_open", "explicitly_open", "closed", "read_only", "full", "offline"
    ]


@dataclass(frozen=True)
class TrailEntry:
    """One read of a chain. `file` is an index into its files."""

    file: int
    offset: int
    data: memoryview


@dataclass(frozen=True)
class ChainStats:
    hops: int
    device_hops: int
    round_trips: int
    retries: int
    lag_ns: int


@dataclass(frozen=True)
class ChainResult:
    """The start of the final scratch, the last hop's data, and every read, as far as asked for."""

    result: memoryview
    data: memoryview
    trail: list[TrailEntry]
    stats: ChainStats


@dataclass(frozen=True)
class ScanStats:
    output_len: int
    written_at: int
    chunks: int
    device_chunks: int
    optimised_chunks: int
    fuel_used: int
    compute_ns: int
    bytes_moved: int
    lag_ns: int


@dataclass(frozen=True)
class ScanResult:
    """The chunks' outputs, back to back."""

    output: memoryview
    stats: ScanStats


@dataclass(frozen=True)
class PullStats:
    run_ns: int
    compile_ns: int
    instructions: int
    bytes_read: int
    bytes_moved: int
    bytes_saved: int
    hops: int
    device_hops: int
    optimised_hops: int
    round_trips: int
    lag_ns: int


@dataclass(frozen=True)
class PullResult:
    output: memoryview
    stats: PullStats
