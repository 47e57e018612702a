/* SPDX-License-Identifier: BSD-3-Clause */

/* Queues, their host pollers, and the application's threads. */

#include "support/chains.h"

#define THREADS 6

static void
a_full_queue_refuses_and_destroying_it_completes_the_rest(void **state)
{
	struct sode_queue *queue = queue_create(4);
	struct walk_shape shape = walk_simple_shape(1);
	struct outcome outcomes[5] = {0};
	struct walk *walks[5];

	assert_int_equal(sode_wait(queue), 0);
	for (int i = 0; i < 5; i++) {
		walks[i] = walk_create(&g_world, &shape, NULL);
	}
	for (int i = 0; i < 4; i++) {
		assert_ok(sode_submit(queue, &walks[i]->request, record_outcome, &outcomes[i]));
		assert_int_equal(outcomes[0].calls, 0);
	}
	assert_fails(sode_submit(queue, &walks[4]->request, record_outcome, &outcomes[4]), -EAGAIN,
		     "full");
	sode_queue_destroy(queue);
	for (int i = 0; i < 4; i++) {
		assert_int_equal(outcomes[i].calls, 1);
		finish_walk(walks[i], outcomes[i].status);
	}
	assert_int_equal(outcomes[4].calls, 0);
	walk_free(walks[4]);
}

static void
the_deepest_queue_completes_every_chain(void **state)
{
	struct sode_queue_opts too_deep = {.size = sizeof(too_deep), .depth = 1025};
	struct sode_queue *queue;

	assert_fails(sode_queue_create(g_rig.conn, &too_deep, &queue), -E2BIG, "depth");
	queue = queue_create(1024);
	check_walks(&g_world, queue, 0, 1024, "idle");
	assert_int_equal(queue_stats(queue).chains, 1024);
	sode_queue_destroy(queue);
}

static void
long_replies_are_fetched_before_the_device_drops_them(void **state)
{
	enum {
		COUNT = 300
	};
	struct sode_queue *queue = queue_create(COUNT);
	static struct sode_request requests[COUNT];
	static struct outcome outcomes[COUNT];
	static uint8_t data[SODE_MAX_DATA];
	struct script script = {0};
	uint64_t chains;

	for (int i = 0; i < COUNT; i++) {
		requests[i] = script_request(&script, g_world.files, "device");
		requests[i].data = data;
		requests[i].length = requests[i].data_size = sizeof(data);
		outcomes[i] = (struct outcome){0};
	}
	assert_ok(sode_run(&requests[0]));
	chains = rig_stat("chains");
	for (int i = 0; i < COUNT; i++) {
		assert_ok(sode_submit(queue, &requests[i], record_outcome, &outcomes[i]));
	}
	sode_queue_destroy(queue);
	FOR_EACH(outcome, outcomes) {
		assert_string_equal(outcome->message, "");
	}
	assert_memory_equal(data, g_world.bytes[0], sizeof(data));
	assert_int_equal(rig_stat("chains") - chains, COUNT);
}

struct relay {
	struct sode_queue *queue;
	struct walk *walk;
	pthread_t thread;
	int left;
};

static void
submit_again(struct sode_request *request, int status, void *arg)
{
	struct relay *relay = arg;

	assert_true(pthread_equal(pthread_self(), relay->thread));
	assert_null(walk_mismatch(relay->walk, status));
	if (--relay->left > 0) {
		assert_ok(sode_submit(relay->queue, request, submit_again, relay));
	}
}

static void
check_relay(struct sode_queue *queue)
{
	struct walk_shape shape = walk_simple_shape(1);
	struct relay relay = {queue, walk_create(&g_world, &shape, NULL), pthread_self(), 10};
	int callbacks = 0;

	assert_ok(sode_submit(queue, &relay.walk->request, submit_again, &relay));
	while (relay.left > 0) {
		callbacks += sode_wait(queue);
	}
	assert_int_equal(callbacks, 10);
	walk_free(relay.walk);
}

static void
a_callback_can_submit_to_the_slot_that_it_frees(void **state)
{
	struct sode_queue *queue = queue_create(1);

	check_relay(queue);
	sode_queue_destroy(queue);
}

static void
statistics_count_hops_commands_and_bytes(void **state)
{
	struct sode_queue *queue = queue_create(0);
	struct walk_shape shape = walk_simple_shape(1);
	struct sode_queue_stats stats[2];

	/* Until the client has forgotten the long replies of other tests. */
	for (int i = 0; i < 1000; i++) {
		check_walk(&g_world, shape, "device");
	}
	for (int i = 0; i < 2; i++) {
		struct walk *walk = walk_create(&g_world, &shape, g_sides[i]);
		struct outcome outcome = {0};

		assert_ok(sode_submit(queue, &walk->request, record_outcome, &outcome));
		queue_wait_for(queue, &outcome);
		finish_walk(walk, outcome.status);
		stats[i] = queue_stats(queue);
	}
	sode_queue_destroy(queue);

	assert_int_equal(stats[0].device_hops, 6);
	assert_int_equal(stats[0].host_hops, 0);
	assert_int_equal(stats[0].commands, 1);
	assert_int_equal(stats[0].bytes_sent, 64);
	assert_in_range(stats[0].bytes_received, shape.result_len, 2048);
	assert_int_equal(stats[1].chains, 2);
	assert_int_equal(stats[1].device_hops, 6);
	assert_int_equal(stats[1].host_hops, 6);
	assert_true(stats[1].commands >= 1 + 6);
	assert_true(stats[1].bytes_received > stats[0].bytes_received + 512);
}

static void
a_poller_with_its_own_core_works_while_the_caller_sleeps(void **state)
{
	struct sode_queue_opts opts = {sizeof(opts), .flags = SODE_QUEUE_OWN_CORE,
				       .core = rig_first_cpu()};
	struct walk_shape shape = walk_simple_shape(1);
	struct walk *walk = walk_create(&g_world, &shape, "host");
	struct outcome outcome = {0};
	struct sode_queue *queue;
	time_t start = time(NULL);

	assert_ok(sode_queue_create(g_rig.conn, &opts, &queue));
	assert_ok(sode_submit(queue, &walk->request, record_outcome, &outcome));
	while (queue_stats(queue).host_hops < shape.params.hops) {
		assert_patience(start);
		usleep(1000);
	}
	assert_int_equal(outcome.calls, 0);
	queue_wait_for(queue, &outcome);
	finish_walk(walk, outcome.status);

	check_relay(queue);
	FOR_EACH(placement, g_placements) {
		check_walks(&g_world, queue, 0, 64, *placement);
	}
	assert_true(queue_stats(queue).busy_ns > 0);
	sode_queue_destroy(queue);

	opts.core = 100000;
	assert_fails(sode_queue_create(g_rig.conn, &opts, &queue), -EINVAL, "100000");
}

static void
queues_run_out_with_a_clear_error_and_come_back(void **state)
{
	struct sode_queue_opts opts = {.size = sizeof(opts), .depth = 1};
	struct sode_queue *queues[1024];
	size_t count = 0;
	int rc;

	while ((rc = sode_queue_create(g_rig.conn, &opts, &queues[count])) == 0) {
		assert_true(++count < SPDK_COUNTOF(queues));
	}
	assert_fails(rc, rc == -ENOMEM ? rc : -EMFILE, rc == -ENOMEM ? "heap" : "queue pair");
	assert_true(count >= 16);
	check_walks(&g_world, queues[count - 1], 0, 1, NULL);
	while (count > 0) {
		sode_queue_destroy(queues[--count]);
	}
	queues[0] = queue_create(0);
	check_walks(&g_world, queues[0], 0, 8, NULL);
	sode_queue_destroy(queues[0]);
}

/* Odd threads have a queue, and even ones block. It returns what went wrong, if anything did. */
static void *
work(void *arg)
{
	uint32_t index = *(const uint32_t *)arg;
	struct sode_queue *queue = NULL;
	struct sode_file *file = NULL;
	const char *problem = NULL;

	if (sode_open(g_rig.volume, (char[]){'a' + index, 0}, SODE_OPEN_CREATE, &file) != 0 ||
	    (index % 2 && sode_queue_create(g_rig.conn, NULL, &queue) != 0)) {
		problem = sode_last_error();
	}
	for (uint32_t i = 0; i < 20 && problem == NULL; i++) {
		struct walk_shape shape = walk_random_shape(100 * index + i, WALK_FILES);
		struct walk *walk = walk_create(&g_world, &shape, g_placements[i % 5]);
		struct outcome outcome = {0};
		uint32_t seed = 0;

		if (queue == NULL) {
			outcome.status = sode_run(&walk->request);
		} else if ((outcome.status = sode_submit(queue, &walk->request, record_outcome,
							 &outcome)) == 0) {
			sode_wait(queue);
		}
		problem = walk_mismatch(walk, outcome.status);
		if (sode_pwrite(file, &shape.params.seed, 4, 1001 * i) != 4 ||
		    sode_pread(file, &seed, 4, 1001 * i) != 4 || seed != shape.params.seed) {
			problem = "a write was not read back";
		}
		walk_free(walk);
	}
	problem = problem ? strdup(problem) : NULL;
	sode_queue_destroy(queue);
	sode_close(file);
	return (void *)problem;
}

static void
threads_share_a_connection_a_volume_and_a_program(void **state)
{
	pthread_t threads[THREADS];
	uint32_t indexes[THREADS];
	void *problems[THREADS];

	for (uint32_t i = 0; i < THREADS; i++) {
		indexes[i] = i;
		assert_int_equal(pthread_create(&threads[i], NULL, work, &indexes[i]), 0);
	}
	for (int i = 0; i < THREADS; i++) {
		pthread_join(threads[i], &problems[i]);
	}
	FOR_EACH(problem, problems) {
		assert_string_equal(*problem ?: "", "");
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_full_queue_refuses_and_destroying_it_completes_the_rest),
		cmocka_unit_test(the_deepest_queue_completes_every_chain),
		cmocka_unit_test(a_callback_can_submit_to_the_slot_that_it_frees),
		cmocka_unit_test(statistics_count_hops_commands_and_bytes),
		cmocka_unit_test(long_replies_are_fetched_before_the_device_drops_them),
		cmocka_unit_test(a_poller_with_its_own_core_works_while_the_caller_sleeps),
		cmocka_unit_test(queues_run_out_with_a_clear_error_and_come_back),
		cmocka_unit_test(threads_share_a_connection_a_volume_and_a_program),
	};

	return rig_run("queues", tests, world_setup, world_teardown) != 0;
}
