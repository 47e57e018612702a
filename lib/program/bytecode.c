/* SPDX-License-Identifier: BSD-3-Clause */

/* Checks bytecode from anywhere, so that the later stages see only well-formed programs. */

#include "program/bytecode.h"

#include <string.h>

#include "program/helper.h"
#include "sode/bpf.h"
#include "util/error.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "bytecode is read in place");
_Static_assert(sizeof(struct sode_bytecode_header) + SODE_MAX_INSNS * sizeof(struct bpf_insn) +
			       SODE_MAX_PROGRAM_DATA <=
		       SODE_MAX_BYTECODE,
	       "every program that links can travel");

#define ARGUMENT(reg, member)                                                                      \
	{SODE_OP_LOAD, reg, BPF_REG_4, offsetof(struct bpf_sode_scan, member), 0}

const struct bpf_insn sode_scan_prologue[] = {
	{SODE_OP_MOV_REG, BPF_REG_4, BPF_REG_1, 0, 0},
	ARGUMENT(BPF_REG_1, output),
	ARGUMENT(BPF_REG_2, input),
	ARGUMENT(BPF_REG_3, length),
};

static int
check_header(const void *bytes, size_t len, struct sode_bytecode_header *header)
{
	if (len < sizeof(*header)) {
		return sode_fail(-ENOEXEC, "the bytecode is truncated");
	}
	memcpy(header, bytes, sizeof(*header));
	if (header->magic != SODE_BYTECODE_MAGIC) {
		return sode_fail(-ENOEXEC, "this is not SODE bytecode");
	}
	if (header->version != SODE_BYTECODE_VERSION) {
		return sode_fail(-ENOEXEC, "the bytecode has version %u, and this side reads %u",
				 header->version, SODE_BYTECODE_VERSION);
	}
	if (header->insn_count > SODE_MAX_INSNS || header->data_size > SODE_MAX_PROGRAM_DATA) {
		return sode_fail(-E2BIG,
				 "the bytecode has more than %u instructions or %u KiB of data",
				 SODE_MAX_INSNS, SODE_MAX_PROGRAM_DATA >> 10);
	}
	if (header->insn_count == 0 || header->image_size > header->data_size ||
	    header->reserved != 0 ||
	    len != sizeof(*header) + header->insn_count * sizeof(struct bpf_insn) +
			    header->image_size) {
		return sode_fail(-ENOEXEC, "the bytecode does not match its header");
	}
	return 0;
}

/* An ALU or branch instruction takes a register or a constant, and leaves the other zero. */
static bool
has_one_operand(struct bpf_insn insn)
{
	return BPF_SRC(insn.code) == BPF_X ? insn.imm == 0 : insn.src_reg == 0;
}

static bool
is_valid_alu(struct bpf_insn insn)
{
	bool wide = BPF_CLASS(insn.code) == BPF_ALU64, from_reg = BPF_SRC(insn.code) == BPF_X;

	switch (BPF_OP(insn.code)) {
	case BPF_END:
		return !(wide && from_reg) && insn.src_reg == 0 && insn.off == 0 &&
		       (insn.imm == 16 || insn.imm == 32 || insn.imm == 64);
	case BPF_NEG:
		return !from_reg && insn.src_reg == 0 && insn.off == 0 && insn.imm == 0;
	case BPF_DIV:
	case BPF_MOD:
		return has_one_operand(insn) && (insn.off == 0 || insn.off == 1);
	case BPF_MOV:
		return has_one_operand(insn) &&
		       (insn.off == 0 || (from_reg && (insn.off == 8 || insn.off == 16 ||
						       (wide && insn.off == 32))));
	default:
		return BPF_OP(insn.code) < BPF_END && has_one_operand(insn) && insn.off == 0;
	}
}

static bool
is_valid_control(struct bpf_insn insn)
{
	bool no_regs = insn.dst_reg == 0 && insn.src_reg == 0;

	switch (BPF_OP(insn.code)) {
	case BPF_JA:
		return no_regs && ((insn.code == SODE_OP_GOTO && insn.imm == 0) ||
				   (insn.code == SODE_OP_FAR_GOTO && insn.off == 0));
	case BPF_CALL:
		return (sode_insn_is_local_call(insn) || sode_insn_is_helper_call(insn)) &&
		       insn.dst_reg == 0 && insn.off == 0;
	case BPF_EXIT:
		return insn.code == SODE_OP_EXIT && no_regs && insn.off == 0 && insn.imm == 0;
	default:
		return BPF_OP(insn.code) <= BPF_JSLE && has_one_operand(insn);
	}
}

static bool
is_valid_atomic(struct bpf_insn insn)
{
	int32_t op = insn.imm & ~BPF_FETCH;

	return sode_insn_width(insn) >= 4 &&
	       (op == BPF_ADD || op == BPF_OR || op == BPF_AND || op == BPF_XOR ||
		insn.imm == BPF_XCHG || insn.imm == BPF_CMPXCHG);
}

static bool
is_valid(struct bpf_insn insn)
{
	uint8_t mode = BPF_MODE(insn.code);

	if (insn.dst_reg > BPF_REG_10 || insn.src_reg > BPF_REG_10) {
		return false;
	}
	switch (BPF_CLASS(insn.code)) {
	case BPF_LD:
		return insn.code == SODE_OP_WIDE && insn.src_reg == 0 && insn.off == 0;
	case BPF_LDX:
		return insn.imm == 0 &&
		       (mode == BPF_MEM || (mode == BPF_MEMSX && sode_insn_width(insn) < 8));
	case BPF_ST:
		return mode == BPF_MEM && insn.src_reg == 0;
	case BPF_STX:
		return mode == BPF_ATOMIC ? is_valid_atomic(insn)
					  : mode == BPF_MEM && insn.imm == 0;
	default:
		return sode_insn_is_alu(insn) ? is_valid_alu(insn) : is_valid_control(insn);
	}
}

/* r10 becomes a constant, so it can stand only where a pointer or a constant can. */
static bool
misuses_frame_pointer(struct bpf_insn insn)
{
	if (insn.dst_reg == BPF_REG_10 && (!sode_insn_is_access(insn) || sode_insn_is_load(insn))) {
		return true;
	}
	return insn.src_reg == BPF_REG_10 &&
	       (sode_insn_is_atomic(insn) || (sode_insn_is_alu(insn) && insn.off > 1));
}

static int
check_insn(const struct sode_bytecode *bytecode, uint32_t at)
{
	struct bpf_insn insn = bytecode->insns[at], half;

	if (sode_insn_is_helper_call(insn) && insn.imm < SODE_FIRST_HELPER) {
		return sode_fail(-ENOEXEC,
				 "calls unknown helper %d: SODE has none of Linux's, and its own "
				 "start at %d",
				 insn.imm, SODE_FIRST_HELPER);
	}
	if (insn.code == (SODE_OP_CALL | BPF_X)) {
		return sode_fail(-ENOEXEC,
				 "calls through a function pointer, which is not supported");
	}
	if (!is_valid(insn)) {
		return sode_fail(-ENOEXEC, "is not a supported eBPF instruction (opcode 0x%02x)",
				 insn.code);
	}
	if (misuses_frame_pointer(insn)) {
		return sode_fail(-ENOEXEC, "misuses the frame pointer, r10");
	}
	if (insn.code == SODE_OP_WIDE) {
		half = at + 1 < bytecode->header.insn_count ? bytecode->insns[at + 1] : insn;
		if (half.code != 0 || half.dst_reg != 0 || half.src_reg != 0 || half.off != 0) {
			return sode_fail(-ENOEXEC, "lacks the second half of its 64-bit constant");
		}
	}
	return 0;
}

static bool
starts_insn(const struct sode_bytecode *bytecode, int64_t at)
{
	return at >= 0 && at < bytecode->header.insn_count && bytecode->insns[at].code != 0;
}

static int
find_functions(struct sode_bytecode *bytecode, uint32_t *insn)
{
	uint32_t end = bytecode->header.insn_count;

	bytecode->function_end[0] = end;
	for (uint32_t at = 0; at < end; at++) {
		int64_t target = sode_insn_target(bytecode->insns[at], at);

		if (!sode_insn_is_local_call(bytecode->insns[at])) {
			continue;
		}
		if (!starts_insn(bytecode, target)) {
			*insn = at;
			return sode_fail(-ENOEXEC, "calls something that is not a function");
		}
		bytecode->function_end[target] = end;
	}
	for (uint32_t at = end; at-- > 0;) {
		if (bytecode->function_end[at] != 0) {
			bytecode->function_end[at] = end;
			end = at;
		}
	}
	return 0;
}

static int
check_jumps(const struct sode_bytecode *bytecode, uint32_t *insn)
{
	uint32_t start = 0;

	for (uint32_t at = 0; at < bytecode->header.insn_count; at++) {
		int64_t target = sode_insn_target(bytecode->insns[at], at);

		if (bytecode->function_end[at] != 0) {
			start = at;
		}
		if (sode_insn_is_jump(bytecode->insns[at]) &&
		    (target < start || target >= bytecode->function_end[start] ||
		     !starts_insn(bytecode, target))) {
			*insn = at;
			return sode_fail(-ENOEXEC, "jumps to no instruction of its function");
		}
	}
	return 0;
}

int
sode_bytecode_check(const void *bytes, size_t len, struct sode_bytecode *bytecode, uint32_t *insn)
{
	const struct sode_bytecode_header *header = &bytecode->header;
	int rc = check_header(bytes, len, &bytecode->header);

	if (rc != 0) {
		return rc;
	}
	memcpy(bytecode->insns, (const char *)bytes + sizeof(*header),
	       header->insn_count * sizeof(struct bpf_insn));
	bytecode->image = (const char *)bytes + len - header->image_size;

	for (uint32_t at = 0; at < header->insn_count; at++) {
		rc = check_insn(bytecode, at);
		if (rc != 0) {
			*insn = at;
			return rc;
		}
		at += bytecode->insns[at].code == SODE_OP_WIDE;
	}
	rc = find_functions(bytecode, insn);
	return rc != 0 ? rc : check_jumps(bytecode, insn);
}
