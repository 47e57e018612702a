# SPDX-License-Identifier: BSD-3-Clause
"""libsode's structs and functions, as include/sode declares them."""

from __future__ import annotations

import ctypes
import dataclasses
import operator
import os
from ctypes import c_char, c_int, c_size_t, c_ssize_t
from ctypes import c_char_p as text
from ctypes import c_int64 as i64
from ctypes import c_uint32 as u32
from ctypes import c_uint64 as u64
from ctypes import c_void_p as pointer
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeVar

from ._failures import invalid

if TYPE_CHECKING:
    from _typeshed import DataclassInstance, StrPath

Record = TypeVar("Record", bound="DataclassInstance")

INIT_VERBOSE = 1
CONNECT_ONCE = 1
FORMAT_FORCE = 1
MOUNT_READ_ONLY = 1
OPEN_CREATE, OPEN_EXCLUSIVE, OPEN_TRUNCATE = 1, 2, 4
FD_VOUCHED, FD_NO_LEASE = 1, 2
PROGRAM_SCAN = 1
PROGRAM_HASH_SIZE = 65
SCAN_WRITE, SCAN_APPEND = 1, 2
DEFAULT_CHUNK = 1 << 20

# enum sode_fd_guard and enum sode_zone_state, without their prefixes.
FD_GUARDS = ("none", "lease", "immutable", "vouched")
ZONE_STATES = {
    0x1: "empty",
    0x2: "implicitly_open",
    0x3: "explicitly_open",
    0x4: "closed",
    0xD: "read_only",
    0xE: "full",
    0xF: "offline",
}

# sode_list_fn, sode_output_fn and sode_scan_done_fn.
ListFn = ctypes.CFUNCTYPE(c_int, text, u64, pointer)
OutputFn = ctypes.CFUNCTYPE(c_int, pointer, c_size_t, pointer)
ScanDoneFn = ctypes.CFUNCTYPE(None, pointer, c_int, pointer)


def unsigned(name: str, value: SupportsIndex, bits: int = 64) -> int:
    """ctypes would silently wrap a number that does not fit."""
    number = operator.index(value)
    if number >> bits:
        raise invalid(f"{name} is {number}, but must be from 0 to {(1 << bits) - 1}")
    return number


def string(name: str, value: StrPath) -> bytes:
    """C would silently end a string at a NUL."""
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise invalid(f"{name} is {value!r}, but may not contain a NUL")
    return encoded


class Sized(ctypes.Structure):
    """A struct that begins with its size. None leaves a field zero, which is its default."""

    def __init__(self, **values: Any) -> None:
        self.size = ctypes.sizeof(self)
        self.set(**values)

    def set(self, **values: Any) -> None:
        kinds = KINDS[type(self)]
        for name, value in values.items():
            if value is None:
                continue
            kind = kinds[name]
            if kind is u32 or kind is u64:
                value = unsigned(name, value, 32 if kind is u32 else 64)
            elif kind is text:
                value = string(name, value)
            setattr(self, name, value)

    def read(self, record: type[Record], **converted: Any) -> Record:
        """The dataclass that has these fields' names."""
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(record)}
        return record(**{**values, **converted})


KINDS: dict[type[Sized], dict[str, Any]] = {}


def _struct(c_name: str, *runs: tuple[Any, str]) -> type[Sized]:
    """Each run is a type, and the names of consecutive fields that have it."""
    kinds = {name: kind for kind, names in [(c_size_t, "size"), *runs] for name in names.split()}
    struct = type(c_name, (Sized,), {"_fields_": list(kinds.items())})
    KINDS[struct] = kinds
    return struct


InitOpts = _struct("sode_init_opts", (u32, "heap_mib flags"))
ConnectOpts = _struct(
    "sode_connect_opts",
    (text, "hostnqn"),
    (u32, "nsid timeout_ms"),
    (text, "dhchap_key dhchap_ctrlr_key tls_psk"),
    (u32, "reconnect_ms flags"),
)
ConnInfo = _struct(
    "sode_conn_info",
    (u64, "capacity"),
    (u32, "block_size can_flush"),
    (c_char * 32, "placement"),
    (u64, "reconnects"),
    (u32, "wire_version pushdown_off"),
)
FormatOpts = _struct("sode_format_opts", (u32, "cluster_size flags"))
MountOpts = _struct("sode_mount_opts", (u64, "flags"))
VolumeInfo = _struct(
    "sode_volume_info", (u64, "capacity available file_count"), (u32, "cluster_size can_flush")
)
FdOpts = _struct("sode_fd_opts", (u64, "flags"), (text, "name"))
FdInfo = _struct(
    "sode_fd_info",
    (u32, "guard direct"),
    (u64, "extents hole_bytes partition_offset checks check_ns"),
    (c_char * 512, "reason"),
    (u64, "settling"),
)
ZonesInfo = _struct("sode_zones_info", (u64, "zone_count zone_size"))
ZoneInfo = _struct("sode_zone_info", (u64, "zone start capacity written state"))
ProgramOpts = _struct("sode_program_opts", (text, "entry name"), (u64, "flags"))
QueueOpts = _struct("sode_queue_opts", (u32, "depth flags"), (u64, "core"))
Request = _struct(
    "sode_request",
    (pointer, "program files"),
    (u32, "file_count length"),
    (u64, "offset"),
    (pointer, "input result"),
    (u32, "input_len result_len scratch_size fuel max_hops timeout_ms"),
    (text, "placement"),
    (pointer, "data trail"),
    (u32, "data_size trail_size"),
    (u64, "trail_hint job_count"),
    (pointer, "trace trace_arg"),
    (u64, "trace_flags"),
    (u32, "data_len trail_len hops device_hops round_trips retries"),
    (i64, "program_status"),
    (u64, "lag_ns"),
)
Scan = _struct(
    "sode_scan",
    (pointer, "program file"),
    (u64, "flags offset length"),
    (pointer, "input output"),
    (u64, "output_size"),
    (OutputFn, "consume"),
    (pointer, "consume_arg params"),
    (u32, "params_len chunk_size capacity fuel depth timeout_ms"),
    (text, "placement"),
    (u32, "profile_period profile_length"),
    (u64, "output_len written_at chunks device_chunks optimised_chunks"),
    (u64, "fuel_used compute_ns bytes_moved"),
    (i64, "program_status"),
    (u64, "lag_ns"),
)
Pull = _struct(
    "sode_pull",
    (pointer, "program files"),
    (u32, "file_count params_len"),
    (pointer, "params output"),
    (u64, "output_size"),
    (u32, "memory_size fuel max_hops timeout_ms"),
    (text, "placement"),
    (pointer, "trace trace_arg"),
    (u64, "trace_flags output_len run_ns compile_ns instructions bytes_read bytes_moved"),
    (i64, "bytes_saved"),
    (u32, "hops device_hops optimised_hops round_trips"),
    (i64, "program_status"),
    (u64, "lag_ns"),
)

# The result, and then the arguments.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "sode_last_error": (text,),
    "sode_init": (c_int, pointer),
    "sode_metrics": (c_ssize_t, pointer, c_size_t),
    "sode_connect": (c_int, text, pointer, pointer),
    "sode_connect_none": (c_int, pointer),
    "sode_disconnect": (None, pointer),
    "sode_conn_get_info": (c_int, pointer, pointer),
    "sode_format": (c_int, pointer, pointer),
    "sode_mount": (c_int, pointer, pointer, pointer),
    "sode_unmount": (c_int, pointer),
    "sode_volume_get_info": (c_int, pointer, pointer),
    "sode_list_prefix": (c_int, pointer, text, ListFn, pointer),
    "sode_rename": (c_int, pointer, text, text),
    "sode_rename_prefix": (c_int, pointer, text, text),
    "sode_hard_link": (c_int, pointer, text, text),
    "sode_conn_get_zones": (c_int, pointer, pointer),
    "sode_zone_get_info": (c_int, pointer, u64, pointer),
    "sode_zone_append": (c_int, pointer, u64, pointer, c_size_t, pointer),
    "sode_zone_finish": (c_int, pointer, u64),
    "sode_zone_reset": (c_int, pointer, u64),
    "sode_open_zone": (c_int, pointer, u64, pointer),
    "sode_delete": (c_int, pointer, text),
    "sode_open": (c_int, pointer, text, u32, pointer),
    "sode_open_raw": (c_int, pointer, u64, u64, pointer),
    "sode_open_fd": (c_int, pointer, c_int, pointer, pointer),
    "sode_fd_settle": (c_int, pointer),
    "sode_fd_get_info": (c_int, pointer, pointer),
    "sode_close": (None, pointer),
    "sode_file_size": (u64, pointer),
    "sode_pread": (c_ssize_t, pointer, pointer, c_size_t, u64),
    "sode_pwrite": (c_ssize_t, pointer, pointer, c_size_t, u64),
    "sode_truncate": (c_int, pointer, u64),
    "sode_sync": (c_int, pointer),
    "sode_program_load": (c_int, pointer, pointer, c_size_t, pointer, pointer),
    "sode_program_load_file": (c_int, pointer, text, pointer, pointer),
    "sode_program_get_hash": (c_int, pointer, pointer),
    "sode_program_optimise": (c_int, pointer),
    "sode_program_free": (None, pointer),
    "sode_run": (c_int, pointer),
    "sode_scan": (c_int, pointer),
    "sode_pull": (c_int, pointer),
    "sode_queue_create": (c_int, pointer, pointer, pointer),
    "sode_queue_destroy": (None, pointer),
    "sode_scan_submit": (c_int, pointer, pointer, ScanDoneFn, pointer),
}
