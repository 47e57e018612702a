/* SPDX-License-Identifier: BSD-3-Clause */

/* A caller built against an older or a newer sode.h has smaller or larger structs. */

#include "support/chains.h"

#define POISON 0xA5

/* Memory for a struct that says it has `size` bytes. It holds poison after them. */
static void *
sized(size_t size)
{
	static union {
		size_t size;
		uint8_t bytes[512];
	} memory;

	memset(&memory, POISON, sizeof(memory));
	memset(&memory, 0, size);
	memory.size = size;
	return &memory;
}

static void
assert_poison_follows(const void *memory)
{
	size_t size = *(const size_t *)memory;

	for (size_t i = size; i < size + 128; i++) {
		assert_int_equal(((const uint8_t *)memory)[i], POISON);
	}
}

static struct sode_request *
sized_request(const struct walk *walk, size_t size)
{
	struct sode_request *request = sized(size);

	memcpy(request, &walk->request, spdk_min(size, sizeof(*request)));
	request->size = size;
	return request;
}

static void
smaller_options_take_defaults_for_what_they_lack(void **state)
{
	struct sode_queue_opts *opts = sized(offsetof(struct sode_queue_opts, flags));
	struct sode_program *program;
	struct sode_queue *queue;
	struct sode_conn *conn;

	opts->depth = 2;
	assert_ok(sode_queue_create(g_rig.conn, opts, &queue));
	check_walks(&g_world, queue, 0, 2, NULL);
	sode_queue_destroy(queue);

	assert_ok(sode_connect(rig_target(1), sized(sizeof(size_t)), &conn));
	sode_disconnect(conn);
	assert_ok(sode_program_load_file(NULL, beside_executable("programs/xrp.o"),
					 sized(sizeof(size_t)), &program));
	sode_program_free(program);
}

static void
larger_options_are_refused_only_if_they_ask_for_more(void **state)
{
	struct sode_queue_opts *opts = sized(sizeof(*opts) + 16);
	struct sode_queue *queue;

	assert_ok(sode_queue_create(g_rig.conn, opts, &queue));
	sode_queue_destroy(queue);
	((uint8_t *)opts)[sizeof(*opts) + 15] = 1;
	assert_fails(sode_queue_create(g_rig.conn, opts, &queue), -E2BIG, "too old");
}

static void
an_unset_size_or_an_unknown_flag_is_refused(void **state)
{
	struct sode_queue_opts opts = {0};
	struct sode_conn_info info = {0};
	struct sode_request request = {0};
	struct sode_queue *queue;
	struct sode_file *file;

	assert_fails(sode_queue_create(g_rig.conn, &opts, &queue), -EINVAL, "size");
	assert_fails(sode_conn_get_info(g_rig.conn, &info), -EINVAL, "size");
	assert_fails(sode_run(&request), -EINVAL, "size");
	opts = (struct sode_queue_opts){sizeof(opts), .flags = 1U << 31};
	assert_fails(sode_queue_create(g_rig.conn, &opts, &queue), -EINVAL, "flag");
	assert_fails(sode_open(g_rig.volume, "walk0", 1U << 31, &file), -EINVAL, "flag");
}

static void
information_fills_just_the_caller_s_struct(void **state)
{
	struct sode_conn_info *conn_info = sized(offsetof(struct sode_conn_info, block_size));
	struct sode_volume_info *volume_info;

	assert_ok(sode_conn_get_info(g_rig.conn, conn_info));
	assert_int_equal(conn_info->capacity, 32U << 20);
	assert_int_equal(conn_info->size, offsetof(struct sode_conn_info, block_size));
	assert_poison_follows(conn_info);

	volume_info = sized(sizeof(*volume_info) + 16);
	assert_ok(sode_volume_get_info(g_rig.volume, volume_info));
	assert_int_equal(volume_info->file_count, WALK_FILES);
	assert_true(spdk_mem_all_zero(volume_info + 1, 16));
	assert_poison_follows(volume_info);
}

static void
a_larger_request_runs_unless_it_asks_for_more(void **state)
{
	struct walk_shape shape = walk_simple_shape(1);
	struct walk *walk = walk_create(&g_world, &shape, NULL);
	struct sode_request *request = sized_request(walk, sizeof(*request) + 16);
	int status;

	((uint8_t *)request)[sizeof(*request)] = 1;
	assert_fails(sode_run(request), -E2BIG, "too old");
	((uint8_t *)request)[sizeof(*request)] = 0;
	status = sode_run(request);
	assert_poison_follows(request);
	walk->request = *request;
	finish_walk(walk, status);
}

/* No release has had a smaller one. */
static void
a_smaller_request_is_refused_untouched(void **state)
{
	struct walk_shape shape = walk_simple_shape(1);
	struct walk *walk = walk_create(&g_world, &shape, NULL);
	struct sode_request *request = sized_request(walk, offsetof(struct sode_request, data));

	assert_fails(sode_run(request), -EINVAL, "size");
	assert_poison_follows(request);
	walk_free(walk);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(smaller_options_take_defaults_for_what_they_lack),
		cmocka_unit_test(larger_options_are_refused_only_if_they_ask_for_more),
		cmocka_unit_test(an_unset_size_or_an_unknown_flag_is_refused),
		cmocka_unit_test(information_fills_just_the_caller_s_struct),
		cmocka_unit_test(a_larger_request_runs_unless_it_asks_for_more),
		cmocka_unit_test(a_smaller_request_is_refused_untouched),
	};

	return cmocka_run_group_tests(tests, world_setup, world_teardown) != 0;
}
