/* SPDX-License-Identifier: BSD-3-Clause */

/* The proof shows that confined code is safe. These show that it still means the same. */

#include "generate.h"
#include "interpret.h"

/* The same source, compiled natively, checks the linker too. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#include "samples.bpf.c" /* NOLINT(bugprone-suspicious-include) */

#define RANDOM_PROGRAMS 40
#define ARENA_SIZE REFERENCE_SIZE

static void
fill(uint8_t *bytes, size_t len, uint64_t *seed)
{
	for (size_t i = 0; i < len; i++) {
		bytes[i] = random_next(seed) >> 40;
	}
}

/* Runs both ways from `arena`. Only the stack frames, which the interpreter keeps apart, differ. */
static struct sode_outcome
run_both(const struct sode_bytecode_header *header, const struct sode_code *code, uint8_t *arena,
	 uint32_t size)
{
	uint32_t prefix = sode_code_layout(code)->prefix_size;
	struct sode_outcome outcome;
	enum interpretation end;
	uint64_t expected;

	memcpy(g_reference, arena, size);
	sode_code_run(code, arena, size, PLENTY_OF_FUEL, &outcome);
	end = interpret(header, size, PLENTY_OF_FUEL, &expected);
	assert_int_not_equal(end, INTERPRETER_REFUSED);
	if (end == INTERPRETER_RETURNED) {
		assert_int_equal(outcome.exit, SODE_EXIT_RETURN);
		assert_int_equal(outcome.value, expected);
	} else {
		assert_in_range(outcome.exit, SODE_EXIT_BAD_READ, SODE_EXIT_BAD_WRITE);
		assert_true(outcome.value + outcome.width > SODE_ARENA_ORIGIN + size);
	}
	assert_memory_equal(arena, g_reference, SODE_CONTEXT_SIZE + header->data_size);
	assert_memory_equal(arena + prefix, g_reference + prefix, size - prefix);
	return outcome;
}

/* SODE_RANDOM_PROGRAMS asks for a longer search. */
static void
random_programs_agree_with_the_interpreter(void **state)
{
	const char *wanted = getenv("SODE_RANDOM_PROGRAMS");
	uint64_t programs = wanted != NULL ? strtoull(wanted, NULL, 10) : RANDOM_PROGRAMS;
	uint32_t returned = 0, faulted = 0;

	for (uint64_t program = 0; program < programs; program++) {
		const struct listing *listing = generate_program(program);
		struct sode_code *code = listing_compile(listing);
		uint8_t *arena = arena_create(code, GENERATED_ARENA);
		uint64_t seed = program;

		for (int run = 0; run < 20; run++) {
			fill(arena, GENERATED_ARENA, &seed);
			if (run_both(&listing->header, code, arena, GENERATED_ARENA).exit ==
			    SODE_EXIT_RETURN) {
				returned++;
			} else {
				faulted++;
			}
		}
		arena_destroy(arena, GENERATED_ARENA);
		sode_code_free(code);
	}
	assert_in_range(faulted, 1, returned);
}

static void
check_sample(const char *file, const char *entry, u64 (*native)(void *))
{
	struct sode_object *object = parse_built(file, entry);
	struct sode_code *code = compile_object(object);
	uint8_t *arena = arena_create(code, ARENA_SIZE);
	_Alignas(8) uint8_t input[SODE_CONTEXT_SIZE];
	uint64_t seed = 1;
	size_t len;
	const void *bytecode = sode_object_bytecode(object, &len);

	total = 1000;
	memset(counts, 0, sizeof(counts));
	for (int run = 0; run < 10; run++) {
		struct sode_outcome outcome;

		fill(input, sizeof(input), &seed);
		memcpy(arena, input, sizeof(input));
		outcome = run_both(bytecode, code, arena, ARENA_SIZE);
		assert_int_equal(outcome.exit, SODE_EXIT_RETURN);
		assert_int_equal(outcome.value, native(input));
		assert_memory_equal(arena, input, sizeof(input));
	}
	arena_destroy(arena, ARENA_SIZE);
	sode_code_free(code);
	sode_object_free(object);
}

static void
c_agrees_with_the_interpreter_and_native_code(void **state)
{
	check_sample(*state, "sort_and_search", sort_and_search);
	check_sample(*state, "sum_varints", sum_varints);
	check_sample(*state, "spell_from_tables", spell_from_tables);
	check_sample(*state, "nest_frames", nest_frames);
	check_sample(*state, "mix_signs", mix_signs);
	check_sample(*state, "update_atomically", update_atomically);
	check_sample(*state, "count_in_variables", count_in_variables);
}

/* Its loop and its first checks jump further than a conditional jump can. */
static void
a_very_long_program_agrees_with_the_interpreter(void **state)
{
	struct listing *listing = LISTING(MOV(0, 0), MOV(4, 2), LOAD(BPF_DW, 2, 1, 0));
	uint64_t pointer = SODE_ARENA_ORIGIN + 1024, seed = 1;
	struct sode_code *code;
	uint8_t *arena;

	for (int i = 0; i < 3500; i++) {
		APPEND(listing, LOAD(BPF_B, 3, 2, i % 16), ADD_REG(0, 3));
	}
	APPEND(listing, ADD(4, -1), BRANCH(BPF_JNE, 4, 0, -7002), EXIT);
	code = listing_compile(listing);
	arena = arena_create(code, ARENA_SIZE);
	fill(arena, ARENA_SIZE, &seed);
	memcpy(arena, &pointer, sizeof(pointer));
	assert_int_equal(run_both(&listing->header, code, arena, ARENA_SIZE).exit,
			 SODE_EXIT_RETURN);
	assert_int_equal(run_both(&listing->header, code, arena, 1024 + 5).insn, 3 + 2 * 5);
	arena_destroy(arena, ARENA_SIZE);
	sode_code_free(code);
}

#define AT_CPU(cpu)                                                                                \
	{.name = "c_agrees_with_the_interpreter_and_native_code_at_" cpu,                          \
	 .test_func = c_agrees_with_the_interpreter_and_native_code,                               \
	 .initial_state = "samples_" cpu ".o"}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_programs_agree_with_the_interpreter),
		AT_CPU("v1"),
		AT_CPU("v2"),
		AT_CPU("v3"),
		AT_CPU("v4"),
		cmocka_unit_test(a_very_long_program_agrees_with_the_interpreter),
	};

	return cmocka_run_group_tests(tests, interpreter_map, NULL);
}
