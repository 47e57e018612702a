/* SPDX-License-Identifier: BSD-3-Clause */

/* The shipped scan programs against plain models, by uBPF's JIT and then optimised. */

#include <stdio.h>
#include <sys/param.h>

#include "bpf/scans.h"
#include "resubmit/chunk.h"
#include "support.h"

#define MOST_INPUT (3 * SODE_GREP_ROW)
#define MOST_OUTPUT (MOST_INPUT / 2 * 255)
#define CASES 120

struct scan_case {
	_Alignas(8) uint8_t input[MOST_INPUT];
	uint32_t length;
	_Alignas(8) uint8_t params[SODE_GREP_ROW];
	uint32_t params_len;
	_Alignas(8) uint8_t output[MOST_OUTPUT];
	uint64_t seed;
};

/* May change the random input and parameters. Returns what the program should, with its output. */
typedef long model_fn(struct scan_case *c);

static uint32_t
below(struct scan_case *c, uint32_t bound)
{
	return (random_next(&c->seed) >> 16) % bound;
}

/* Makes the length a multiple of `unit` in most cases, and returns whether it is one. */
static bool
is_whole(struct scan_case *c, uint32_t unit)
{
	c->length = below(c, 8) != 0 ? roundup(c->length, unit) : c->length;
	return c->length % unit == 0;
}

static long
model_stats(struct scan_case *c, uint32_t width)
{
	struct sode_stats_result result = {INT64_MIN, INT64_MAX, 0};

	if (!is_whole(c, width)) {
		return SODE_SCAN_BAD_INPUT;
	}
	for (uint32_t i = 0; i < c->length / width; i++) {
		int64_t number = width == 8 ? ((int64_t *)c->input)[i] : ((int32_t *)c->input)[i];

		result.max = MAX(result.max, number);
		result.min = MIN(result.min, number);
		__builtin_add_overflow(result.sum, number, &result.sum);
	}
	memcpy(c->output, &result, sizeof(result));
	return sizeof(result);
}

static long
model_stats64(struct scan_case *c)
{
	return model_stats(c, 8);
}

static long
model_stats32(struct scan_case *c)
{
	return model_stats(c, 4);
}

static long
model_knn(struct scan_case *c)
{
	const struct sode_knn_row *row = (struct sode_knn_row *)c->input;
	struct sode_knn_result *result = (struct sode_knn_result *)c->output;

	c->params_len = below(c, 8) != 0 ? below(c, 2) * sizeof(row->features) : 8;
	if (!is_whole(c, sizeof(*row))) {
		return SODE_SCAN_BAD_INPUT;
	}
	if (c->params_len == 8) {
		return SODE_SCAN_BAD_PARAMS;
	}
	for (; (uint8_t *)row < c->input + c->length; row++, result++) {
		*result = (struct sode_knn_result){row->id, 0};
		for (int i = 0; i < SODE_KNN_FEATURES; i++) {
			__int128 gap = (__int128)row->features[i] -
				       (c->params_len != 0 ? ((int64_t *)c->params)[i] : 0);

			result->distance += gap < 0 ? -gap : gap;
		}
	}
	return (uint8_t *)result - c->output;
}

/* Few letters make many near misses. The pattern comes from the text, often from a row's end. */
static long
model_grep(struct scan_case *c)
{
	uint32_t letters = 2 << below(c, 7), from;
	long long *result = (long long *)c->output;

	for (uint32_t i = 0; i < MOST_INPUT; i++) {
		c->input[i] %= letters;
	}
	c->params_len =
		below(c, 8) != 0 ? below(c, 24) : SODE_GREP_ROW - below(c, 2) * below(c, 4000);
	from = below(c, 2) != 0 ? below(c, 2 * SODE_GREP_ROW)
				: SODE_GREP_ROW - c->params_len + below(c, 2);
	memcpy(c->params, c->input + from, c->params_len);
	if (c->params_len == 0) {
		return SODE_SCAN_BAD_PARAMS;
	}
	for (uint32_t at = 0; at < c->length; at += SODE_GREP_ROW) {
		const uint8_t *found = memmem(c->input + at, MIN(c->length - at, SODE_GREP_ROW),
					      c->params, c->params_len);

		*result++ = found != NULL ? found - (c->input + at) : -1;
	}
	return (uint8_t *)result - c->output;
}

static long
model_bitmap(struct scan_case *c)
{
	long used = 0;

	c->length = 1 + c->length % 500;
	for (uint32_t at = 0; at < c->length && c->input[at] != 0; at += 2) {
		if (at + 1 == c->length) {
			return SODE_SCAN_BAD_INPUT;
		}
		memset(c->output + used, c->input[at + 1], c->input[at]);
		used += c->input[at];
	}
	return used;
}

static long
model_filter(struct scan_case *c)
{
	uint64_t count = 0;

	c->params_len = 2 * below(c, 3);
	if (!is_whole(c, 4)) {
		return SODE_SCAN_BAD_INPUT;
	}
	if (c->params_len == 2) {
		return SODE_SCAN_BAD_PARAMS;
	}
	for (uint32_t i = 0; i < c->length / 4; i++) {
		count += ((uint32_t *)c->input)[i] >
			 (c->params_len != 0 ? *(uint32_t *)c->params : SODE_FILTER_THRESHOLD);
	}
	memcpy(c->output, &count, sizeof(count));
	return sizeof(count);
}

static long
model_entropy(struct scan_case *c)
{
	struct sode_entropy_result result = {0};

	for (uint32_t i = 0; i < c->length; i++) {
		result.counts[c->input[i]]++;
	}
	memcpy(c->output, &result, sizeof(result));
	return sizeof(result);
}

static struct sode_chunk
run(const struct sode_code *code, const struct scan_case *c, uint32_t capacity, uint32_t fuel)
{
	static _Alignas(4096) uint8_t arena[SODE_MAX_ARENA_PREFIX + 2 * MOST_INPUT + MOST_OUTPUT];
	struct sode_chunk chunk = {
		.code = code,
		.spec = {.length = c->length,
			 .capacity = capacity,
			 .params_len = c->params_len,
			 .fuel = fuel},
		.arena = arena,
	};

	sode_chunk_lay_out(&chunk);
	sode_chunk_prepare(&chunk, c->params);
	memcpy(sode_chunk_input(&chunk), c->input, c->length);
	sode_chunk_run(&chunk, NULL);
	return chunk;
}

/* Returns the fuel that it took. */
static uint32_t
check_case(const struct sode_code *code, model_fn *model, uint64_t seed)
{
	static struct scan_case c;
	struct sode_chunk chunk;
	long expected;

	c.seed = seed;
	for (uint32_t i = 0; i < MOST_INPUT; i++) {
		c.input[i] = below(&c, 256);
		c.params[i % sizeof(c.params)] = below(&c, 256);
	}
	c.length = 1 + below(&c, seed % 2 == 0 ? MOST_INPUT : 300);
	c.params_len = 0;
	expected = model(&c);
	chunk = run(code, &c, expected >= 0 ? expected : MOST_OUTPUT, UINT32_MAX);
	if (expected < 0) {
		assert_int_equal(chunk.failure.cause, SODE_CAUSE_RETURNED);
		assert_int_equal(chunk.failure.value, expected);
		return chunk.fuel_used;
	}
	assert_int_equal(chunk.failure.cause, 0);
	assert_int_equal(chunk.output_len, expected);
	assert_true(memcmp(sode_chunk_output(&chunk), c.output, expected) == 0);
	assert_int_equal(run(code, &c, expected, chunk.fuel_used - 1).failure.cause,
			 SODE_CAUSE_NO_FUEL);
	if (expected > 0) {
		assert_int_equal(run(code, &c, expected - 1, UINT32_MAX).failure.cause,
				 SODE_CAUSE_OUTPUT_FULL);
	}
	return chunk.fuel_used;
}

static void
check_program(const char *name, model_fn *model)
{
	struct sode_code *jit, *optimised;
	struct sode_object *object;
	char path[64];
	size_t len;
	void *elf;

	snprintf(path, sizeof(path), "../../../bpf/%s.o", name);
	elf = read_built(path, &len);
	assert_int_equal(sode_object_parse(name, elf, len, NULL, SODE_KIND_SCAN, &object), 0);
	jit = compile_object(object);
	sode_code_restrict(jit, SODE_COMPILER_JIT);
	optimised = compile_object(object);
	if (sode_has_optimiser()) {
		assert_int_equal(sode_code_await_optimised(optimised), 0);
		assert_true(sode_code_report(optimised).unchecked_loops > 0);
	}
	for (uint64_t seed = 0; seed < CASES; seed++) {
		assert_int_equal(check_case(optimised, model, seed), check_case(jit, model, seed));
	}
	sode_code_free(jit);
	sode_code_free(optimised);
	sode_object_free(object);
	free(elf);
}

#define DEFINE_TEST(name)                                                                          \
	static void name##_matches_its_model(void **state)                                         \
	{                                                                                          \
		check_program(#name, model_##name);                                                \
	}

DEFINE_TEST(stats64)
DEFINE_TEST(stats32)
DEFINE_TEST(knn)
DEFINE_TEST(grep)
DEFINE_TEST(bitmap)
DEFINE_TEST(filter)
DEFINE_TEST(entropy)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stats64_matches_its_model),
		cmocka_unit_test(stats32_matches_its_model),
		cmocka_unit_test(knn_matches_its_model),
		cmocka_unit_test(grep_matches_its_model),
		cmocka_unit_test(bitmap_matches_its_model),
		cmocka_unit_test(filter_matches_its_model),
		cmocka_unit_test(entropy_matches_its_model),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
