/* SPDX-License-Identifier: BSD-3-Clause */

/* What a compiled program can and cannot do: bounds, fuel, and what it sees. */

#include "support.h"

#define ORIGIN ((uint64_t)SODE_ARENA_ORIGIN)

static void
check_bounds(struct bpf_insn access, enum sode_exit fault)
{
	static const uint32_t sizes[] = {512, 513, 4096, 4099, 70001, SODE_MAX_ARENA};
	struct sode_code *code =
		listing_compile(LISTING(LOAD(BPF_DW, 2, 1, 0), MOV(3, -1), access, EXIT));
	uint32_t width = sode_insn_width(access);

	for (size_t i = 0; i < COUNT(sizes); i++) {
		uint64_t last = ORIGIN + sizes[i] - width;
		const uint64_t good[] = {ORIGIN, last};
		const uint64_t bad[] = {0,
					ORIGIN - 1,
					last + 1,
					last + width,
					ORIGIN + (1ULL << 31),
					ORIGIN + (1ULL << 32),
					ORIGIN + (1ULL << 63),
					UINT64_MAX,
					(uintptr_t)&last};

		for (size_t j = 0; j < COUNT(good); j++) {
			assert_int_equal(run_with(code, sizes[i], 100, good[j] - access.off).exit,
					 SODE_EXIT_RETURN);
		}
		for (size_t j = 0; j < COUNT(bad); j++) {
			struct sode_outcome outcome =
				run_with(code, sizes[i], 100, bad[j] - access.off);

			assert_int_equal(outcome.exit, fault);
			assert_int_equal(outcome.insn, 2);
			assert_int_equal(outcome.value, bad[j]);
			assert_int_equal(outcome.width, width);
		}
	}
	sode_code_free(code);
}

static void
bounds_are_exact_for_every_width_and_arena_size(void **state)
{
	static const uint8_t sizes[] = {BPF_B, BPF_H, BPF_W, BPF_DW};

	for (size_t i = 0; i < COUNT(sizes); i++) {
		check_bounds(LOAD(sizes[i], 0, 2, INT16_MAX), SODE_EXIT_BAD_READ);
		check_bounds(STORE(sizes[i], 2, INT16_MIN, 3), SODE_EXIT_BAD_WRITE);
		check_bounds(STORE_IMM(sizes[i], 2, 0, -1), SODE_EXIT_BAD_WRITE);
	}
	check_bounds(ATOMIC(BPF_DW, BPF_XCHG, 2, 8, 3), SODE_EXIT_BAD_WRITE);
}

static void
constant_pointers_are_bounded_too(void **state)
{
	const struct {
		struct bpf_insn access;
		/* The least arena in which it is allowed, or 0. */
		uint32_t needs;
	} cases[] = {
		{LOAD(BPF_DW, 0, 1, 504), 512}, {LOAD(BPF_DW, 0, 1, 505), 513},
		{LOAD(BPF_B, 0, 1, -1), 0},	{LOAD(BPF_B, 0, 2, 0), 0},
		{LOAD(BPF_W, 0, 10, 100), 616},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct sode_code *code = listing_compile(LISTING(MOV(2, 0), cases[i].access, EXIT));

		for (uint32_t size = 512; size < 620; size++) {
			assert_int_equal(run_with(code, size, 100, 0).exit == SODE_EXIT_RETURN,
					 cases[i].needs != 0 && size >= cases[i].needs);
		}
		sode_code_free(code);
	}
}

static void
a_fault_keeps_earlier_writes_and_makes_no_later_ones(void **state)
{
	struct sode_code *code =
		listing_compile(LISTING(STORE_IMM(BPF_B, 1, 600, 1), STORE_IMM(BPF_DW, 1, 1020, -1),
					STORE_IMM(BPF_B, 1, 601, 1), EXIT));
	uint8_t *arena = arena_create(code, 1024), expected[1024] = {[600] = 1};
	struct sode_outcome outcome;

	sode_code_run(code, arena, 1024, 100, &outcome);
	assert_int_equal(outcome.exit, SODE_EXIT_BAD_WRITE);
	assert_int_equal(outcome.insn, 1);
	assert_memory_equal(arena, expected, sizeof(expected));
	arena_destroy(arena, 1024);
	sode_code_free(code);
}

static void
registers_start_with_no_real_address(void **state)
{
	struct listing *listing = listing_start();
	struct sode_code *code;
	struct sode_outcome outcome;
	uint64_t expected[MAX_BPF_REG] = {[1] = ORIGIN, [10] = ORIGIN + 1024};
	uint8_t *arena;

	for (int reg = 0; reg < MAX_BPF_REG; reg++) {
		APPEND(listing, STORE(BPF_DW, 1, 8 * reg, reg));
	}
	code = listing_compile(APPEND(listing, EXIT));
	arena = arena_create(code, 1024);
	sode_code_run(code, arena, 1024, 100, &outcome);
	assert_int_equal(outcome.exit, SODE_EXIT_RETURN);
	assert_memory_equal(arena, expected, sizeof(expected));
	arena_destroy(arena, 1024);
	sode_code_free(code);
}

static void
check_endless(const struct listing *listing)
{
	struct sode_code *code = listing_compile(listing);
	struct sode_outcome outcome = run_with(code, 1024, 1U << 20, 0);

	assert_int_equal(outcome.exit, SODE_EXIT_NO_FUEL);
	assert_int_equal(outcome.fuel_used, 1U << 20);
	assert_in_range(outcome.insn, 0, listing->header.insn_count - 1);
	sode_code_free(code);
}

static void
endless_loops_run_out_of_fuel(void **state)
{
	check_endless(LISTING(GOTO(-1)));
	check_endless(LISTING(sode_insn(SODE_OP_FAR_GOTO, 0, 0, 0, -1)));
	check_endless(LISTING(BRANCH(BPF_JEQ, 0, 0, -1), EXIT));
	check_endless(LISTING(CALL(0), GOTO(-1)));
	check_endless(LISTING(CALL(1), GOTO(-2), EXIT));
	/* A loop with two ways in. */
	check_endless(LISTING(BRANCH(BPF_JEQ, 0, 0, 1), ADD(2, 1), ADD(3, 1), GOTO(-3)));
}

static void
fuel_counts_the_instructions_run(void **state)
{
	struct listing *listing =
		LISTING(LOAD(BPF_DW, 2, 1, 0), ADD(0, 3), ADD(2, -1), BRANCH(BPF_JNE, 2, 0, -3));
	const uint32_t needed = 1 + 3 * 1000 + 200 + 1;
	struct sode_code *code;

	for (int i = 0; i < 200; i++) {
		APPEND(listing, ADD(0, 1));
	}
	code = listing_compile(APPEND(listing, EXIT));
	assert_int_equal(run_with(code, 512, UINT32_MAX, 1000).fuel_used, needed);
	assert_int_equal(run_with(code, 512, needed, 1000).value, 3200);
	assert_int_equal(run_with(code, 512, needed - 1, 1000).exit, SODE_EXIT_NO_FUEL);
	assert_int_equal(run_with(code, 512, 0, 1).exit, SODE_EXIT_NO_FUEL);
	sode_code_free(code);
}

static void
skipped_code_costs_little_fuel(void **state)
{
	struct listing *listing = LISTING(BRANCH(BPF_JEQ, 0, 0, 1000));
	struct sode_code *code;

	for (int i = 0; i < 1000; i++) {
		APPEND(listing, ADD(0, 1));
	}
	code = listing_compile(APPEND(listing, EXIT));
	assert_in_range(run_with(code, 512, 100, 0).fuel_used, 2, 32);
	sode_code_free(code);
}

/* Each jump leads backwards to the next, so what is live spreads by one jump a sweep. */
static void
a_maze_of_jumps_keeps_its_registers(void **state)
{
	struct listing *listing = LISTING(MOV(0, 42), GOTO(1 + 2 * 99), EXIT);
	struct sode_code *code;

	APPEND(listing, STORE_IMM(BPF_B, 1, 0, 1), GOTO(-3));
	for (int i = 1; i < 100; i++) {
		APPEND(listing, STORE_IMM(BPF_B, 1, 0, 1), GOTO(-4));
	}
	code = listing_compile(listing);
	assert_int_equal(run_with(code, 512, 1000, 0).value, 42);
	sode_code_free(code);
}

static void
the_prefix_is_only_as_large_as_the_program_needs(void **state)
{
	struct sode_code *bare = listing_compile(LISTING(EXIT));
	struct sode_code *spilling = listing_compile(LISTING(STORE(BPF_DW, 10, -72, 1), EXIT));
	struct listing *listing =
		LISTING(STORE_IMM(BPF_DW, 10, -8, 7), LOAD(BPF_DW, 0, 10, -8), EXIT);
	struct sode_code *largest;

	listing->header.data_size = SODE_MAX_PROGRAM_DATA;
	largest = listing_compile(listing);
	assert_int_equal(sode_code_layout(bare)->prefix_size, 512);
	assert_int_equal(sode_code_layout(spilling)->prefix_size, 512 + 128);
	assert_int_equal(sode_code_layout(largest)->prefix_size, 512 + SODE_MAX_PROGRAM_DATA + 64);
	assert_int_equal(run_with(largest, SODE_MAX_ARENA_PREFIX, 100, 0).value, 7);
	sode_code_free(largest);
	sode_code_free(spilling);
	sode_code_free(bare);
}

static bool
divides_often(const struct listing *listing)
{
	struct sode_code *code = listing_compile(listing);
	bool often = sode_code_divides_often(code);

	sode_code_free(code);
	return often;
}

static void
only_divisions_that_repeat_count_as_slow(void **state)
{
	struct bpf_insn divide = sode_insn(BPF_ALU64 | BPF_DIV | BPF_X, 2, 1, 0, 0);
	struct bpf_insn remainder = sode_insn(BPF_ALU | BPF_MOD, 2, 0, 0, 7);
	struct listing *listing;

	assert_true(divides_often(LISTING(divide, BRANCH(BPF_JNE, 2, 0, -2), EXIT)));
	assert_true(divides_often(
		LISTING(CALL(2), BRANCH(BPF_JNE, 0, 0, -2), EXIT, remainder, COPY(0, 2), EXIT)));
	assert_false(divides_often(
		LISTING(divide, ADD(2, -1), BRANCH(BPF_JNE, 2, 0, -2), remainder, EXIT)));

	listing = listing_start();
	for (int i = 0; i < 1000; i++) {
		APPEND(listing, divide);
	}
	assert_true(divides_often(APPEND(listing, EXIT)));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bounds_are_exact_for_every_width_and_arena_size),
		cmocka_unit_test(constant_pointers_are_bounded_too),
		cmocka_unit_test(a_fault_keeps_earlier_writes_and_makes_no_later_ones),
		cmocka_unit_test(registers_start_with_no_real_address),
		cmocka_unit_test(endless_loops_run_out_of_fuel),
		cmocka_unit_test(fuel_counts_the_instructions_run),
		cmocka_unit_test(skipped_code_costs_little_fuel),
		cmocka_unit_test(a_maze_of_jumps_keeps_its_registers),
		cmocka_unit_test(the_prefix_is_only_as_large_as_the_program_needs),
		cmocka_unit_test(only_divisions_that_repeat_count_as_slow),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
