/* SPDX-License-Identifier: BSD-3-Clause */

/* Bytecode arrives from the wire, so anything may be in it. */

#include "program/flow.h"
#include "support.h"

static void
assert_bytes_refused(const void *bytes, size_t len, int rc, uint32_t at, const char *text)
{
	struct sode_code *code = NULL;
	uint32_t insn;

	assert_int_equal(sode_code_compile(bytes, len, &code, &insn), rc);
	assert_error_has(text);
	assert_int_equal(insn, at);
	assert_null(code);
}

static void
assert_refused(const struct listing *listing, int rc, uint32_t at, const char *text)
{
	assert_bytes_refused(listing, listing_size(listing), rc, at, text);
}

static void
a_bad_header_is_refused(void **state)
{
	struct listing *listing = LISTING(EXIT);

	for (size_t len = 0; len <= listing_size(listing) + 8; len++) {
		if (len != listing_size(listing)) {
			assert_bytes_refused(listing, len, -ENOEXEC, SODE_NO_INSN, "the bytecode");
		}
	}
	listing->header.image_size = 8;
	assert_bytes_refused(listing, listing_size(listing) + 8, -ENOEXEC, SODE_NO_INSN, "header");
	listing->header.data_size = SODE_MAX_PROGRAM_DATA + 1;
	assert_refused(listing, -E2BIG, SODE_NO_INSN, "64 KiB of data");
	listing->header.version = 2;
	assert_refused(listing, -ENOEXEC, SODE_NO_INSN, "version 2, and this side reads 1");
	listing->header.magic = 0;
	assert_refused(listing, -ENOEXEC, SODE_NO_INSN, "not SODE bytecode");
	assert_refused(listing_start(), -ENOEXEC, SODE_NO_INSN, "header");
}

static void
a_bad_instruction_is_refused_by_number(void **state)
{
	const struct {
		struct bpf_insn insn;
		const char *text;
	} cases[] = {
		{sode_insn(SODE_OP_CALL, 0, 0, 0, 4095), "calls unknown helper 4095"},
		{sode_insn(SODE_OP_CALL | BPF_X, 1, 0, 0, 0), "function pointer"},
		{sode_insn(SODE_OP_CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, 1), "opcode 0x85"},
		{sode_insn(BPF_LD | BPF_ABS | BPF_H, 0, 0, 0, 0), "opcode 0x28"},
		{sode_insn(SODE_OP_WIDE, 0, BPF_PSEUDO_MAP_FD, 0, 0), "opcode 0x18"},
		{sode_insn(0xff, 0, 0, 0, 0), "opcode 0xff"},
		{sode_insn(0, 0, 0, 0, 0), "opcode 0x00"},
		{ATOMIC(BPF_B, BPF_ADD, 1, 0, 2), "not a supported"},
		{MOV(11, 0), "not a supported"},
		{sode_insn(SODE_OP_WIDE, 0, 0, 0, 0), "second half"},
		{ADD(10, 8), "frame pointer"},
		{LOAD(BPF_DW, 10, 1, 0), "frame pointer"},
		{ATOMIC(BPF_DW, BPF_XCHG, 1, 0, 10), "frame pointer"},
		{GOTO(1), "jumps to no instruction"},
		{GOTO(-3), "jumps to no instruction"},
		{sode_insn(SODE_OP_FAR_GOTO, 0, 0, 0, INT32_MAX), "jumps to no instruction"},
		{CALL(INT32_MIN), "not a function"},
		{CALL(-2), "recursive"},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_refused(LISTING(MOV(0, 0), cases[i].insn, EXIT), -ENOEXEC, 1, cases[i].text);
	}
}

static void
control_must_stay_in_its_function(void **state)
{
	struct bpf_insn wide = sode_insn(SODE_OP_WIDE, 0, 0, 0, 0), half = {0};

	assert_refused(LISTING(MOV(0, 0)), -ENOEXEC, 0, "runs past the end");
	assert_refused(LISTING(CALL(1), MOV(0, 0), EXIT), -ENOEXEC, 1, "runs past the end");
	assert_refused(LISTING(CALL(1), EXIT, GOTO(-2)), -ENOEXEC, 2, "jumps to no instruction");
	assert_refused(LISTING(GOTO(1), wide, half, EXIT), -ENOEXEC, 0, "jumps to no instruction");
	assert_refused(LISTING(CALL(1), wide, half, EXIT), -ENOEXEC, 0, "not a function");
	assert_refused(LISTING(EXIT, wide), -ENOEXEC, 1, "second half");
	assert_refused(LISTING(CALL(1), EXIT, CALL(1), EXIT, CALL(-3), EXIT), -ENOEXEC, 4,
		       "recursive");
}

/* Functions that each fill a frame, and call the next `calls` times. */
static struct listing *
nest(uint32_t depth, int calls)
{
	struct listing *listing = listing_start();

	for (uint32_t level = 1; level < depth; level++) {
		APPEND(listing, STORE(BPF_DW, 10, -SODE_MAX_STACK_FRAME, 6));
		for (int left = calls; left > 0; left--) {
			APPEND(listing, CALL(left));
		}
		APPEND(listing, EXIT);
	}
	return APPEND(listing, ADD(0, 1), EXIT);
}

static void
calls_and_frames_are_bounded(void **state)
{
	struct sode_code *code = listing_compile(nest(SODE_MAX_CALL_DEPTH, 1));

	assert_int_equal(run_with(code, SODE_MAX_ARENA_PREFIX, 1000, 0).value, 1);
	sode_code_free(code);
	assert_refused(nest(SODE_MAX_CALL_DEPTH + 1, 1), -E2BIG, 3 * 15 + 1, "more than 16 deep");
	assert_refused(nest(SODE_MAX_CALL_DEPTH, 100), -E2BIG, SODE_NO_INSN, "calls are inlined");
	assert_refused(LISTING(LOAD(BPF_B, 0, 10, -513), EXIT), -E2BIG, 0, "512-byte stack frame");
}

static struct listing *
repeat(struct bpf_insn insn, uint32_t count)
{
	struct listing *listing = listing_start();

	while (count-- > 0) {
		APPEND(listing, insn);
	}
	return APPEND(listing, EXIT);
}

static void
length_is_bounded(void **state)
{
	/* No instruction makes more native code than a signed division. */
	struct bpf_insn divide = sode_insn(BPF_ALU64 | BPF_MOD | BPF_X, 9, 8, 1, 0);
	struct sode_code *code = listing_compile(repeat(divide, SODE_MAX_INSNS - 1));

	assert_int_equal(run_with(code, 512, PLENTY_OF_FUEL, 0).fuel_used, SODE_MAX_INSNS);
	sode_code_free(code);
	assert_refused(repeat(divide, SODE_MAX_INSNS), -E2BIG, SODE_NO_INSN, "16384 instructions");
	assert_refused(repeat(LOAD(BPF_DW, 0, 0, 0), 8000), -E2BIG, SODE_NO_INSN,
		       "checks are added");
}

/* The checker alone must catch bad instructions: the prover and uBPF cannot name the cause. */
static void
damaged_bytecode_is_refused_or_runs_confined(void **state)
{
	uint32_t ran = 0, refused = 0, insn;

	for (uint64_t round = 0, seed = 1; round < 400; round++) {
		struct listing *listing = LISTING(
			LOAD(BPF_DW, 2, 1, 0), CALL(2), BRANCH(BPF_JNE, 0, 0, -3), EXIT,
			STORE(BPF_W, 10, -4, 2), ATOMIC(BPF_W, BPF_OR, 1, 8, 2), ADD(6, 1), EXIT);
		uint64_t choice = random_next(&seed) >> 8;
		struct sode_code *code;

		((uint8_t *)listing->insns)[choice % 64] = choice >> 8 & (round % 2 ? 0xff : 0x77);
		if (sode_code_compile(listing, listing_size(listing), &code, &insn) != 0) {
			assert_null(strstr(sode_last_error(), "prove"));
			assert_null(strstr(sode_last_error(), "uBPF"));
			refused++;
			continue;
		}
		assert_in_range(run_with(code, 4096, 1000, choice).fuel_used, 0, 1000);
		sode_code_free(code);
		ran++;
	}
	assert_true(ran > 0 && refused > 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_bad_header_is_refused),
		cmocka_unit_test(a_bad_instruction_is_refused_by_number),
		cmocka_unit_test(control_must_stay_in_its_function),
		cmocka_unit_test(calls_and_frames_are_bounded),
		cmocka_unit_test(length_is_bounded),
		cmocka_unit_test(damaged_bytecode_is_refused_or_runs_confined),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
