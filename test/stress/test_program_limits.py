# SPDX-License-Identifier: BSD-3-Clause
"""Objects at and past each limit on a program, loaded under a cap on CPU time and memory."""

import struct
import zlib

import pytest
from bpf_object import (
    COMPRESSED,
    EXECUTABLE,
    EXIT,
    NOBITS,
    PROGBITS,
    REL,
    STRTAB,
    TEXT,
    Section,
    call,
    elf,
    insn,
    symbol,
)
from caps import CPU_SECONDS, MIB, run_capped
from harness import BUILD

pytestmark = pytest.mark.own_proofs

LOAD = insn(0x71, dst=3, src=2)


def verify(tmp_path, image, cpu_seconds=CPU_SECONDS):
    """Returns the message of `sode verify`, which is empty if it accepts the object."""
    (tmp_path / "x.o").write_bytes(image)
    command = BUILD / "bin/sode", "verify", "x.o"
    status, message = run_capped(*command, cwd=tmp_path, cpu_seconds=cpu_seconds)
    assert status == (1 if message else 0), message
    return message


def nested(depth, calls):
    """Each function calls the next so many times."""
    body = b"".join(call(calls - i) for i in range(calls)) + EXIT
    symbols = b"".join(symbol(first=i * (calls + 1)) for i in range(1, depth))
    return elf(body * (depth - 1) + EXIT, symbols=symbols)


def with_zeros(size):
    code = insn(0x18, dst=2) + insn(0) + EXIT
    relocation = Section(REL, struct.pack("<QII", 0, 1, 2), info=TEXT)
    return elf(code, Section(NOBITS, size=size), relocation, symbols=symbol(0, TEXT + 1))


def copied_sections():
    """libelf copies a table that is not aligned, once for each section that names it."""
    body = bytes(8 * MIB)
    return elf(EXIT, *[Section(6, body, skew=1)] * 60_000)


def shared_relocations():
    """Each function has a section, and each of those the same half a million relocations."""
    count, relocations = 8000, struct.pack("<QQ", 1 << 40, 0) * 500_000
    sections = [Section(PROGBITS, EXIT, EXECUTABLE)] * count
    sections += [Section(REL, relocations, info=TEXT + 1 + i) for i in range(count)]
    calls = b"".join(struct.pack("<QII", 8 * i, 10, 2 + i) for i in range(count))
    symbols = b"".join(symbol(section=TEXT + 1 + i) for i in range(count))
    code = call(-1) * count + EXIT
    return elf(code, *sections, Section(REL, calls, info=TEXT), symbols=symbols)


def compressed_names():
    """libelf inflates a table of names by itself."""
    size, packer = 512 * MIB, zlib.compressobj()
    # A full flush makes a piece stand alone, so one can be repeated.
    first, piece = (packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    end = b"\3\0" + struct.pack(">HH", size % 65521, 1)
    body = struct.pack("<IIQQ", 1, 0, size, 1) + first + piece * (size // MIB - 1) + end
    return elf(EXIT, Section(STRTAB, body, COMPRESSED), symbol_names=TEXT + 1)


def endless_names():
    """libelf seeks the end of a table of names again for each name."""
    return elf(EXIT, symbols=symbol() * 300_000, names=b"\0f\0" + b"x" * (8 * MIB))


def long_names_in_lines():
    """Line records are sorted by their sections' names."""
    strings = b"x" * (6 * MIB) + b"\0"
    btf = struct.pack("<IIIIII", 0, 24, 0, 0, 0, len(strings)) + strings
    lines = b"".join(struct.pack("<IIIIII", i, 1, 0, 0, 0, 0) for i in range(200_000))
    ext = struct.pack("<IIIIIII", 0, 24, 0, 0, 0, len(lines) + 4, 16) + lines
    sections = Section(PROGBITS, btf, name=3), Section(PROGBITS, ext, name=8)
    return elf(EXIT, *sections, names=b"\0f\0.BTF\0.BTF.ext\0")


def stack_access(depth):
    return elf(insn(0x72, dst=10, offset=-depth) + EXIT)


def helper_calls(count):
    return elf(insn(0x85, imm=4096) * count + EXIT)


PAST_A_LIMIT = {
    "object": (lambda: elf(EXIT, Section(PROGBITS, bytes(16 * MIB))), "larger than 16 MiB"),
    "instructions": (lambda: elf(EXIT * 16_385), "past 16384 instructions"),
    "a million instructions": (lambda: elf(EXIT * MIB), "past 16384 instructions"),
    "inlining": (lambda: nested(16, 1000), "32768 instructions once its calls are inlined"),
    "checks": (lambda: elf(LOAD * 16_000 + EXIT), "65535 instructions once its checks are added"),
    "depth": (lambda: nested(17, 1), "more than 16 deep"),
    "stack": (lambda: stack_access(513), "512-byte stack frame"),
    "helper calls": (lambda: helper_calls(513), "more than 512 places"),
    "variables": (lambda: with_zeros(65_537), "past 64 KiB"),
    "an exabyte of variables": (lambda: with_zeros(1 << 60), "past 64 KiB"),
    "copied sections": (copied_sections, "sections overlap"),
    "shared relocations": (shared_relocations, "sections overlap"),
    "compressed names": (compressed_names, "table of names"),
    "endless names": (endless_names, "table of names"),
}

AT_A_LIMIT = {
    "instructions": lambda: elf(EXIT * 16_384),
    "depth": lambda: nested(16, 1),
    "stack": lambda: stack_access(512),
    "helper calls": lambda: helper_calls(512),
    "variables": lambda: with_zeros(65_536),
    "symbols": lambda: elf(EXIT, symbols=symbol() * 600_000),
    "long names": long_names_in_lines,
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_past_a_limit_the_refusal_is_quick_and_names_it(name, tmp_path):
    make, reason = PAST_A_LIMIT[name]
    assert reason in verify(tmp_path, make())


@pytest.mark.parametrize("name", AT_A_LIMIT)
def test_at_a_limit_a_program_loads(name, tmp_path):
    assert verify(tmp_path, AT_A_LIMIT[name](), cpu_seconds=20) == ""
