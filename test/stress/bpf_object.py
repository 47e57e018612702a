# SPDX-License-Identifier: BSD-3-Clause
"""Writes eBPF objects that no compiler would."""

import struct
from dataclasses import dataclass

PROGBITS, SYMTAB, STRTAB, NOBITS, REL = 1, 2, 3, 8, 9
EXECUTABLE, COMPRESSED = 0x4, 0x800
GLOBAL_FUNCTION, LOCAL_FUNCTION = 0x12, 0x02
# The sections that elf() always writes. Others follow.
NAMES, SYMBOLS, TEXT = 1, 2, 3


def insn(opcode, dst=0, src=0, offset=0, imm=0):
    return struct.pack("<BBhi", opcode, dst | src << 4, offset, imm)


EXIT = insn(0x95)


def call(distance):
    return insn(0x85, src=1, imm=distance)


def symbol(info=LOCAL_FUNCTION, section=TEXT, first=0, count=0, name=1):
    """`first` and `count` are in instructions."""
    return struct.pack("<IBBHQQ", name, info, 0, section, 8 * first, 8 * count)


@dataclass
class Section:
    """Sections that are given the very same `body` share its bytes in the file."""

    kind: int
    body: bytes = b""
    flags: int = 0
    link: int = 0
    info: int = 0
    name: int = 1
    size: int | None = None
    # Bytes of padding before it, which spoil its alignment.
    skew: int = 0


def elf(code, *more, symbols=b"", names=b"\0f\0", symbol_names=NAMES):
    """An object whose entry starts `code`."""
    sections = [
        Section(STRTAB, names),
        Section(SYMTAB, bytes(24) + symbol(GLOBAL_FUNCTION) + symbols, link=symbol_names),
        Section(PROGBITS, code, EXECUTABLE),
        *more,
    ]
    bodies, table, places = bytearray(), [bytes(64)], {}
    for s in sections:
        if id(s.body) not in places:
            bodies += bytes(s.skew)
            places[id(s.body)] = 64 + len(bodies)
            bodies += s.body
            bodies += bytes(-len(bodies) % 8)
        size = len(s.body) if s.size is None else s.size
        fields = s.name, s.kind, s.flags, 0, places[id(s.body)], size, s.link, s.info, 8, 0
        table.append(struct.pack("<IIQQQQIIQQ", *fields))
    fields = 1, 247, 1, 0, 0, 64 + len(bodies), 0, 64, 0, 0, 64, len(table), NAMES
    header = struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", *fields)
    return header + bodies + b"".join(table)
