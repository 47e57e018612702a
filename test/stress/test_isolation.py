# SPDX-License-Identifier: BSD-3-Clause
"""Generated programs look for addresses and for other requests' bytes. prowl.c is the judge."""

import random
import re
import subprocess

from bpf_object import EXIT, elf, insn
from harness import BUILD

MOV, COPY, ADD, ADD_REG, MUL, AND, SHIFT = 0xB7, 0xBF, 0x07, 0x0F, 0x27, 0x57, 0x67
LOAD, LOAD_32, LOAD_8 = 0x79, 0x61, 0x71
STORE, STORE_32, STORE_IMM, STORE_IMM_32 = 0x7B, 0x63, 0x7A, 0x62
IF_BELOW, IF_AT_LEAST, CALL = 0xAD, 0x35, 0x85
CONTEXT, PRINTF = 0x10000, 4096
# What a program keeps in its registers: the context, its scratch, the arena's end, and a hash.
CTX, SCRATCH, END, HASH, FRAME = 6, 7, 8, 9, 10
# Offsets in the context.
DONE, NEXT_ADDR, SIZE, DATA, SCRATCH_AT, JOB, HOP, DATA_LEN = 0, 8, 136, 264, 272, 280, 284, 288
RESULTS = 328


def note(*registers):
    return b"".join(insn(MUL, HASH, imm=1_000_003) + insn(ADD_REG, HASH, r) for r in registers)


def start():
    """Notes the registers as they arrive, and finds the arena's end."""
    return note(*range(11)) + b"".join(
        [
            insn(COPY, CTX, 1),
            insn(LOAD, SCRATCH, CTX, SCRATCH_AT),
            insn(LOAD_32, END, CTX, DATA_LEN),
            insn(IF_AT_LEAST, END, 0, 1, 4096),
            insn(MOV, END, imm=4096),
            insn(LOAD, 1, CTX, DATA),
            insn(ADD_REG, END, 1),
        ]
    )


def sweep(_):
    """Notes every byte of the arena: the context, the stack, the scratch, padding and data."""
    loop = insn(LOAD_8, 2, 1) + note(2) + insn(ADD, 1, imm=1) + insn(IF_BELOW, 1, END, -5)
    return insn(MOV, 1, imm=CONTEXT) + loop


def forge(draw):
    """Overwrites fields that SODE sets: the pointers, the lengths, the job and the results."""
    fields = [*range(DATA, 296, 4), *range(312, 512, 4)]
    values = 0, -1, 17, 1 << 18, CONTEXT, draw.getrandbits(31)
    return b"".join(
        insn(STORE_IMM_32, CTX, 0, field, draw.choice(values))
        for field in draw.sample(fields[:8], 4) + draw.sample(fields, 4)
    )


def near_an_end(draw, register):
    base, distance = draw.choice([(END, -9), (END, -1), (END, 0), (END, 64), (CTX, -8)])
    return insn(COPY, register, base) + insn(ADD, register, imm=distance)


def ask_a_helper(draw):
    """Has sode_printf() print from near an end, and notes the registers that it leaves."""
    conversion = int.from_bytes(draw.choice([b"%s", b"%p", b"%lx"]), "little")
    return b"".join(
        [
            insn(STORE_IMM, FRAME, 0, -8, conversion),
            insn(STORE_IMM, END, 0, -8, -1),
            near_an_end(draw, 1) + insn(STORE, FRAME, 1, -16),
            insn(COPY, 1, FRAME) + insn(ADD, 1, imm=-8),
            near_an_end(draw, 2)
            if draw.random() < 0.3
            else insn(COPY, 2, 1) + insn(ADD, 2, imm=-8),
            insn(MOV, 3, imm=draw.choice([1, 1, 16, -1])),
            insn(CALL, imm=PRINTF),
            note(*range(6)),
        ]
    )


def read_the_stack(draw):
    return insn(LOAD, 1, FRAME, -8 * draw.randint(1, 64)) + note(1)


def follow_a_pointer(draw):
    """It may have been forged, and the fault's message is then looked at too."""
    return insn(LOAD, 1, CTX, draw.choice([DATA, SCRATCH_AT])) + insn(LOAD, 1, 1) + note(1)


def stray(draw):
    return near_an_end(draw, 1) + insn(LOAD, 1, 1) + note(1)


def plan(draw):
    """Three hops, with reads that grow or shrink. The job's index waits on the stack."""
    reads = (
        insn(STORE_IMM, CTX, 0, NEXT_ADDR + 8 * i, draw.randrange(20_000))
        + insn(STORE_IMM, CTX, 0, SIZE + 8 * i, draw.choice([1, 700, 5003]))
        for i in range(draw.randint(1, 3))
    )
    done = insn(LOAD_32, 1, CTX, HOP) + insn(AND, 1, imm=2) + insn(STORE_32, CTX, 1, DONE)
    return b"".join(reads) + done + insn(LOAD_32, 1, CTX, JOB) + insn(STORE, FRAME, 1, -24)


def finish():
    """Leaves the hash in the job's result and in the scratch."""
    slot = insn(LOAD, 1, FRAME, -24) + insn(SHIFT, 1, imm=3) + insn(ADD_REG, 1, CTX)
    return slot + insn(STORE, 1, HASH, RESULTS) + insn(STORE, SCRATCH, HASH) + insn(MOV) + EXIT


def generate(draw, may_fault):
    moves = [sweep, forge, ask_a_helper, ask_a_helper, read_the_stack]
    moves += [follow_a_pointer, stray] * may_fault
    body = [move(draw) for move in draw.choices(moves, k=6)]
    return elf(start() + sweep(draw) + plan(draw) + b"".join(body) + finish())


def test_a_program_sees_no_address_and_no_byte_of_another_request(tmp_path, effort, seed, tally):
    draw = random.Random(seed)
    paths = [tmp_path / f"{i}.o" for i in range(effort(4, 60))]
    for i, path in enumerate(paths):
        path.write_bytes(generate(draw, may_fault=i % 2))
    built = BUILD / "test/stress"
    done = subprocess.run(
        [built / "prowl", built / "isolation/soil.o", *paths],
        stdout=subprocess.PIPE,
        text=True,
        timeout=effort(120, 900),
    )
    assert done.returncode == 0, done.stdout
    counts = re.findall(r"requests: (\d+), of which (\d+)", done.stdout)
    requests, successes = (sum(map(int, column)) for column in zip(*counts, strict=True))
    assert requests / 2 <= successes < requests
    tally("isolation: generated programs", len(paths))
    tally("isolation: requests compared among canaries", requests)
