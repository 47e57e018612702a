/* SPDX-License-Identifier: BSD-3-Clause */

/* Calls of helpers, and sode_printf(). */

#include <limits.h>
#include <stdio.h>

#include "program/helper.h"
#include "sode/bpf.h"
#include "support.h"

#define HELPER(number) sode_insn(SODE_OP_CALL, 0, 0, 0, number)
#define ARENA_SIZE 16384

enum {
	WEIGH = SODE_FIRST_APP_HELPER,
	FILL,
	SPEND,
	MISSING,
};

static uint64_t
weigh(struct sode_call *call, const uint64_t args[5], void *arg)
{
	return *(int *)arg + args[0] + 10 * args[1] + 100 * args[2] + 1000 * args[3] +
	       10000 * args[4];
}

static uint64_t
fill(struct sode_call *call, const uint64_t args[5], void *arg)
{
	void *bytes = sode_call_memory(call, args[0], args[1]);

	if (bytes != NULL) {
		memset(bytes, 0xff, args[1]);
	}
	return 0;
}

static uint64_t
spend(struct sode_call *call, const uint64_t args[5], void *arg)
{
	return sode_call_charge(call, args[0]);
}

static int
register_helpers(void **state)
{
	static int bias = 600000;

	return sode_helper_register(WEIGH, weigh, &bias) ||
	       sode_helper_register(FILL, fill, NULL) || sode_helper_register(SPEND, spend, NULL);
}

static struct sode_outcome
run_once(const struct listing *listing, uint32_t fuel)
{
	struct sode_code *code = listing_compile(listing);
	struct sode_outcome outcome = run_with(code, ARENA_SIZE, fuel, 0);

	sode_code_free(code);
	return outcome;
}

static void
a_helper_gets_five_arguments_and_keeps_the_callee_saved_registers(void **state)
{
	struct listing *listing = listing_start();

	for (int reg = 1; reg <= 9; reg++) {
		APPEND(listing, MOV(reg, reg < 6 ? reg : 1000000 << (reg - 6)));
	}
	/* Through a local function, which must not disturb them either. */
	APPEND(listing, CALL(5), ADD_REG(0, 6), ADD_REG(0, 7), ADD_REG(0, 8), ADD_REG(0, 9), EXIT,
	       HELPER(WEIGH), EXIT);
	assert_int_equal(run_once(listing, 1000).value, 15654321);
}

/* The longest is past the reach of a short jump. */
static void
each_call_goes_on_from_its_own_place(void **state)
{
	const int counts[] = {1, 2, 7, SODE_MAX_HELPER_CALLS};
	struct listing *listing = NULL;
	struct sode_code *code;
	uint32_t insn;

	for (size_t i = 0; i < COUNT(counts); i++) {
		listing = LISTING(MOV(6, 0));
		for (int call = 1; call <= counts[i]; call++) {
			APPEND(listing, MOV(1, 0), HELPER(SPEND), ADD(6, call), ADD_REG(6, 0),
			       STORE(BPF_DW, 10, -8, 6), LOAD(BPF_DW, 6, 10, -8));
			for (int padding = 0; padding < 12; padding++) {
				APPEND(listing, ADD(6, 0));
			}
		}
		APPEND(listing, COPY(0, 6), EXIT);
		assert_int_equal(run_once(listing, PLENTY_OF_FUEL).value,
				 counts[i] * (counts[i] + 3) / 2);
	}
	APPEND(listing, HELPER(SPEND), EXIT);
	assert_int_equal(sode_code_compile(listing, listing_size(listing), &code, &insn), -E2BIG);
	assert_error_has("more than 512 places");
}

static void
a_helper_reaches_the_whole_arena_and_nothing_else(void **state)
{
	const struct {
		int64_t offset, length;
		enum sode_exit exit;
	} cases[] = {
		{0, ARENA_SIZE, SODE_EXIT_RETURN},   {ARENA_SIZE, 0, SODE_EXIT_RETURN},
		{1, ARENA_SIZE, SODE_EXIT_BAD_CALL}, {-1, 1, SODE_EXIT_BAD_CALL},
		{8, -8, SODE_EXIT_BAD_CALL},	     {ARENA_SIZE + 1, 0, SODE_EXIT_BAD_CALL},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct sode_outcome outcome =
			run_once(LISTING(ADD(1, cases[i].offset), MOV(2, cases[i].length),
					 HELPER(FILL), EXIT),
				 1000);

		assert_int_equal(outcome.exit, cases[i].exit);
		if (outcome.exit != SODE_EXIT_RETURN) {
			assert_int_equal(outcome.insn, 2);
			assert_int_equal(outcome.value, SODE_ARENA_ORIGIN + cases[i].offset);
			assert_int_equal(outcome.width, cases[i].length);
		}
	}
}

static void
a_pointer_that_a_helper_has_overwritten_is_checked_again(void **state)
{
	struct listing *listing =
		LISTING(COPY(6, 1), MOV(2, ARENA_SIZE), HELPER(FILL), LOAD(BPF_DW, 0, 6, 0), EXIT);

	assert_int_equal(run_once(listing, 1000).exit, SODE_EXIT_BAD_READ);
}

static void
a_helper_spends_the_task_s_fuel(void **state)
{
	uint32_t base = run_once(LISTING(MOV(1, 0), HELPER(SPEND), EXIT), 1000).fuel_used;
	struct listing *listing = LISTING(MOV(1, 500), HELPER(SPEND), EXIT);

	assert_int_equal(run_once(listing, 1000).fuel_used, base + 500);
	assert_int_equal(run_once(listing, base + 500).exit, SODE_EXIT_RETURN);
	assert_int_equal(run_once(listing, base + 499).exit, SODE_EXIT_NO_FUEL);
	assert_int_equal(run_once(LISTING(MOV(1, -1), HELPER(SPEND), EXIT), 1000).exit,
			 SODE_EXIT_NO_FUEL);
	assert_int_equal(run_once(LISTING(HELPER(WEIGH), GOTO(-2)), 100000).exit,
			 SODE_EXIT_NO_FUEL);
}

static void
a_missing_helper_is_named_and_never_called(void **state)
{
	struct sode_code *code = listing_compile(LISTING(HELPER(WEIGH), HELPER(MISSING), EXIT));
	uint32_t insn;

	assert_int_equal(sode_code_check_helpers(code, "this test", &insn), -ENOSYS);
	assert_error_has("calls helper 5003, which this test lacks");
	assert_int_equal(insn, 1);
	assert_int_equal(run_with(code, ARENA_SIZE, 1000, 0).exit, SODE_EXIT_NO_HELPER);
	sode_code_free(code);
}

static void
a_bad_registration_is_refused(void **state)
{
	uint32_t number = 10000;

	assert_int_equal(sode_helper_register(SODE_HELPER_PRINTF, spend, NULL), -EINVAL);
	assert_int_equal(sode_helper_register(1U << 31, spend, NULL), -EINVAL);
	assert_int_equal(sode_helper_register(MISSING, NULL, NULL), -EINVAL);
	assert_int_equal(sode_helper_register(SPEND, spend, NULL), -EEXIST);
	while (sode_helper_register(number, spend, NULL) == 0) {
		number++;
	}
	assert_error_has("256 helpers already");
	assert_int_equal(number - 10000, SODE_MAX_APP_HELPERS - 3);
}

/* The context holds the helper's three arguments, and then the values. */
#define VALUES_AT 24
#define STRING_AT 256
#define STRING (SODE_ARENA_ORIGIN + STRING_AT)

static struct sode_code *g_printer;
static struct sode_console g_console;

static int
compile_printer(void **state)
{
	g_printer =
		listing_compile(LISTING(LOAD(BPF_DW, 3, 1, 16), LOAD(BPF_DW, 2, 1, 8),
					LOAD(BPF_DW, 1, 1, 0), HELPER(SODE_HELPER_PRINTF), EXIT));
	return 0;
}

static int
free_printer(void **state)
{
	sode_code_free(g_printer);
	return 0;
}

/* The format ends with the arena, and so has no NUL. */
static void
print(const char *format, const uint64_t values[SODE_MAX_PRINTF_ARGS], uint64_t count)
{
	size_t len = strlen(format);
	uint64_t args[] = {SODE_ARENA_ORIGIN + ARENA_SIZE - len, SODE_ARENA_ORIGIN + VALUES_AT,
			   count};
	uint8_t *arena = arena_create(g_printer, ARENA_SIZE);
	struct sode_outcome heard, unheard;

	memcpy(arena, args, sizeof(args));
	memcpy(arena + VALUES_AT, values, SODE_MAX_PRINTF_ARGS * sizeof(values[0]));
	memcpy(arena + STRING_AT, "hello", sizeof("hello"));
	for (size_t i = 0; i < len; i++) {
		arena[ARENA_SIZE - len + i] = format[i];
	}
	g_console = (struct sode_console){};
	sode_code_run_printing(g_printer, arena, ARENA_SIZE, 1000, &g_console, &heard);
	sode_code_run(g_printer, arena, ARENA_SIZE, 1000, &unheard);
	assert_int_equal(heard.exit, SODE_EXIT_RETURN);
	assert_int_equal(heard.fuel_used, unheard.fuel_used);
	assert_in_range(g_console.len, 0, SODE_CONSOLE_SIZE);
	arena_destroy(arena, ARENA_SIZE);
}

#define assert_prints(expected, format, ...)                                                       \
	do {                                                                                       \
		print(format, (uint64_t[SODE_MAX_PRINTF_ARGS]){__VA_ARGS__},                       \
		      COUNT(((uint64_t[]){__VA_ARGS__})));                                         \
		assert_string_equal(g_console.text, expected);                                     \
	} while (0)

#define assert_prints_as_libc(...)                                                                 \
	do {                                                                                       \
		char libc[256];                                                                    \
                                                                                                   \
		snprintf(libc, sizeof(libc), __VA_ARGS__);                                         \
		assert_prints(libc, __VA_ARGS__);                                                  \
	} while (0)

static void
conversions_print_as_the_c_library_s_do(void **state)
{
	assert_prints_as_libc("%d %i %u %x %X %o %c %%", -5, INT_MIN, -5, -5, 0xabc, 8, 'z');
	assert_prints_as_libc("%hhd %hu %ld %llu %zx", 200, 70000, LONG_MIN, ULLONG_MAX, SIZE_MAX);
	assert_prints_as_libc("[%5d] [%-5d] [%05d] [%+d] [% d] [%#x] [%8.3d] [%.0d]", 1, 2, -3, 4,
			      5, 6, 7, 0);
	assert_prints_as_libc("[%*d] [%*d] [%.*d] [%.*d] [%3c]", 4, 1, -4, 2, 3, 3, -1, 4, 'c');
	assert_prints("hello [  hel] [hello  ] [] 0x10100", "%s [%5.*s] [%-7s] [%.s] %p", STRING, 3,
		      STRING, STRING, STRING, STRING);
}

static void
what_is_not_a_conversion_prints_as_it_stands(void **state)
{
	assert_prints("%n %f %1$d %m 7 %d %*d %", "%n %f %1$d %m %d %d %*d %", 7);
	assert_prints("(bad pointer) (bad pointer)", "%s %s", 0, (uintptr_t)&g_console);
	assert_prints("(bad pointer)", "%s", SODE_ARENA_ORIGIN + ARENA_SIZE - 1);
}

static void
a_task_s_output_is_bounded(void **state)
{
	const char *const formats[] = {"%2147483648d", "%.99999999999999999999d", "%*s", "x%4096c"};

	for (size_t i = 0; i < COUNT(formats); i++) {
		print(formats[i], (uint64_t[SODE_MAX_PRINTF_ARGS]){INT_MIN, STRING}, 2);
		assert_int_equal(g_console.len, SODE_CONSOLE_SIZE);
		assert_true(g_console.truncated);
	}
	print("%4096c", (uint64_t[SODE_MAX_PRINTF_ARGS]){'c'}, 1);
	assert_false(g_console.truncated);
}

static void
no_format_does_harm(void **state)
{
	static const char alphabet[] = "%%%%%%**..--+ #0199hllzdiuxXopcssn$'\\";
	uint64_t seed = 1, values[SODE_MAX_PRINTF_ARGS];
	char format[64] = "";

	for (int round = 0; round < 5000; round++) {
		for (size_t i = 0; i < sizeof(format) - 1; i++) {
			format[i] = alphabet[random_next(&seed) % (sizeof(alphabet) - 1)];
		}
		for (size_t i = 0; i < COUNT(values); i++) {
			values[i] = random_next(&seed) >> random_next(&seed) % 64;
		}
		print(format, values, random_next(&seed) >> random_next(&seed) % 64);
	}
}

#define WITH_PRINTER(test) cmocka_unit_test_setup_teardown(test, compile_printer, free_printer)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_helper_gets_five_arguments_and_keeps_the_callee_saved_registers),
		cmocka_unit_test(each_call_goes_on_from_its_own_place),
		cmocka_unit_test(a_helper_reaches_the_whole_arena_and_nothing_else),
		cmocka_unit_test(a_pointer_that_a_helper_has_overwritten_is_checked_again),
		cmocka_unit_test(a_helper_spends_the_task_s_fuel),
		cmocka_unit_test(a_missing_helper_is_named_and_never_called),
		cmocka_unit_test(a_bad_registration_is_refused),
		WITH_PRINTER(conversions_print_as_the_c_library_s_do),
		WITH_PRINTER(what_is_not_a_conversion_prints_as_it_stands),
		WITH_PRINTER(a_task_s_output_is_bounded),
		WITH_PRINTER(no_format_does_harm),
	};

	return cmocka_run_group_tests(tests, register_helpers, NULL);
}
