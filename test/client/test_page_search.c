/* SPDX-License-Identifier: BSD-3-Clause */

/* The shipped page search, on a root and its leaves. */

#include "bpf/page.h"
#include "support/rig.h"

#define PAGE 2048
#define LEAVES 7
#define PER_LEAF 53

static uint8_t g_pages[1 + LEAVES][PAGE];
static struct sode_program *g_program;

/* In the order of their numbers. Each odd one's key extends the key before it. */
static struct sode_page_key
key_of(uint32_t number)
{
	struct sode_page_key key = {};

	key.len = snprintf((char *)key.bytes, sizeof(key.bytes), "k%04u%s", number / 2,
			   number % 2 ? "\xff+" : "");
	return key;
}

/* Every third number is a key, starting with 3. Records are added out of order. */
static int
setup(void **state)
{
	struct sode_page *root = (struct sode_page *)g_pages[0];

	rig_setup(state);
	assert_ok(sode_program_load_file(g_rig.conn, beside_executable("../../bpf/page_search.o"),
					 NULL, &g_program));
	memset(g_pages, 0, sizeof(g_pages));
	root->level = 1;
	for (uint32_t i = 0; i < LEAVES * PER_LEAF; i++) {
		uint32_t rank = i * 101 % (LEAVES * PER_LEAF), leaf = 1 + rank / PER_LEAF;
		struct sode_page_key key = key_of(3 + 3 * rank);

		assert_true(sode_page_append((struct sode_page *)g_pages[leaf], PAGE, &key, ~rank));
		assert_true(rank % PER_LEAF != 0 ||
			    sode_page_append(root, PAGE, &key, leaf * PAGE));
	}
	return 0;
}

static int
teardown(void **state)
{
	sode_program_free(g_program);
	return rig_teardown(state);
}

static int
look_up(struct sode_file *file, struct sode_page_search *search, uint32_t jobs, const char *side)
{
	return sode_run(&(struct sode_request){
		.size = sizeof(struct sode_request),
		.program = g_program,
		.files = &file,
		.length = PAGE,
		.input = search,
		.input_len = SODE_PAGE_SEARCH_INPUT(search->key.len),
		.result = search,
		.result_len = SODE_PAGE_SEARCH_RESULT,
		.job_count = jobs,
		.placement = side,
	});
}

static void
every_key_and_no_other_is_found_with_any_number_of_jobs(void **state)
{
	struct sode_file *file = rig_create("pages", g_pages, sizeof(g_pages));

	for (uint32_t number = 0; number < 3 * LEAVES * PER_LEAF + 9; number++) {
		struct sode_page_search search = {.key = key_of(number)};
		uint32_t rank = number / 3 - 1;
		bool exists = number % 3 == 0 && rank < LEAVES * PER_LEAF;

		assert_ok(
			look_up(file, &search, number % (SODE_MAX_JOBS + 1), g_sides[number % 2]));
		assert_int_equal(search.found, exists);
		assert_int_equal(search.value, exists ? ~rank : 0);
	}
	sode_close(file);
}

static void
a_damaged_page_fails_the_search(void **state)
{
	/* Which 16-bit word of the root to set, and to what. */
	static const uint16_t damage[][2] = {{1, PAGE}, {2, 0}, {8, PAGE - 8}, {5, 0xffff}};

	FOR_EACH(word, damage) {
		struct sode_file *file = rig_create("pages", g_pages, sizeof(g_pages));

		rig_write(file, &(*word)[1], 2, (*word)[0] * UINT64_C(2));
		for (uint32_t jobs = 0; jobs <= 4; jobs += 4) {
			struct sode_page_search search = {.key = key_of(3)};

			assert_fails(look_up(file, &search, jobs, NULL), -ECANCELED, "returned 1");
		}
		sode_close(file);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_key_and_no_other_is_found_with_any_number_of_jobs),
		cmocka_unit_test(a_damaged_page_fails_the_search),
	};

	return rig_run("page search", tests, setup, teardown) != 0;
}
