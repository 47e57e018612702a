/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * libsode.a inside an SPDK application. The tests run on a thread of their own, and hand the work
 * to the application's SPDK thread. An assertion that fails there ends the process.
 */

#include "support/chains.h"

#include "spdk/event.h"
#include "spdk/thread.h"

#include <semaphore.h>

#define WALKS 20

static char g_directory[] = "/tmp/sode-XXXXXX", g_rpc_socket[64];
static int g_reactor, g_failed;
static cpu_set_t g_allowed;
static pthread_t g_tester;
static sem_t g_finished;

static struct sode_queue *g_queue;
static int g_in_flight;

static void
wait_until_finished(void)
{
	struct timespec deadline = {.tv_sec = time(NULL) + RIG_PATIENCE};

	assert_return_code(sem_timedwait(&g_finished, &deadline), errno);
}

static void
call_and_finish(void *fn)
{
	((void (*)(void))fn)();
	sem_post(&g_finished);
}

static void
on_app_thread(void (*fn)(void))
{
	assert_int_equal(spdk_thread_send_msg(spdk_thread_get_app_thread(), call_and_finish, fn),
			 0);
	wait_until_finished();
}

static void
connect_mount_and_write(void)
{
	world_setup(NULL);
	assert_ptr_equal(spdk_get_thread(), spdk_thread_get_app_thread());
}

static void
release_everything(void)
{
	world_teardown(NULL);
}

static int
setup(void **state)
{
	on_app_thread(connect_mount_and_write);
	return 0;
}

static int
teardown(void **state)
{
	on_app_thread(release_everything);
	return 0;
}

static void
walk_done(struct sode_request *request, int status, void *walk)
{
	assert_ptr_equal(spdk_get_thread(), spdk_thread_get_app_thread());
	finish_walk(walk, status);
	if (--g_in_flight == 0) {
		sem_post(&g_finished);
	}
}

static void
submit_walks(void)
{
	g_queue = queue_create(0);
	for (g_in_flight = 0; g_in_flight < WALKS; g_in_flight++) {
		struct walk_shape shape = walk_random_shape(g_in_flight, WALK_FILES);
		struct walk *walk = walk_create(&g_world, &shape, g_placements[g_in_flight % 5]);

		assert_ok(sode_submit(g_queue, &walk->request, walk_done, walk));
	}
}

static void
destroy_queue(void)
{
	assert_int_equal(queue_stats(g_queue).chains, WALKS);
	sode_queue_destroy(g_queue);
}

static void
an_spdk_thread_gets_its_callbacks_without_polling(void **state)
{
	on_app_thread(submit_walks);
	wait_until_finished();
	on_app_thread(destroy_queue);
}

static void
run_blocking(void)
{
	FOR_EACH(placement, g_placements) {
		check_walk(&g_world, walk_simple_shape(1), *placement);
	}
	assert_file_holds(g_world.files[0], g_world.bytes[0], WALK_FILE_SIZE);
}

static void
blocking_calls_work_on_spdk_threads_and_on_others(void **state)
{
	on_app_thread(run_blocking);
	run_blocking();
	sode_close(rig_create("from another thread", "x", 1));
}

/* The ticks that host pollers have spent working, by thread_get_stats. */
static uint64_t
host_busy_ticks(void)
{
	struct json_object *stats = rig_rpc(g_rpc_socket, "thread_get_stats");
	struct json_object *threads = json_object_object_get(stats, "threads");
	uint64_t ticks = 0;

	for (size_t i = 0; i < json_object_array_length(threads); i++) {
		struct json_object *thread = json_object_array_get_idx(threads, i);
		const char *name = json_object_get_string(json_object_object_get(thread, "name"));

		if (strncmp(name, "sode_host_", strlen("sode_host_")) == 0) {
			ticks += json_object_get_uint64(json_object_object_get(thread, "busy"));
		}
	}
	json_object_put(stats);
	return ticks;
}

static void
a_host_poller_is_seen_to_work_on_a_reactor(void **state)
{
	struct sode_queue_opts opts = {sizeof(opts), .flags = SODE_QUEUE_OWN_CORE,
				       .core = g_reactor};
	struct sode_queue *queue;
	uint64_t before;

	assert_ok(sode_queue_create(g_rig.conn, &opts, &queue));
	before = host_busy_ticks();
	check_walks(&g_world, queue, 0, WALKS, "host");
	assert_true(host_busy_ticks() > before);
	assert_true(queue_stats(queue).host_hops >= WALKS);
	sode_queue_destroy(queue);

	opts.core = g_reactor + 1;
	assert_fails(sode_queue_create(g_rig.conn, &opts, &queue), -EINVAL, "reactor");
}

static void *
run_tester(void *arg)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_spdk_thread_gets_its_callbacks_without_polling),
		cmocka_unit_test(blocking_calls_work_on_spdk_threads_and_on_others),
		cmocka_unit_test(a_host_poller_is_seen_to_work_on_a_reactor),
	};

	sched_setaffinity(0, sizeof(g_allowed), &g_allowed);
	g_failed = rig_run("an SPDK application", tests, setup, teardown);
	spdk_app_stop(0);
	return NULL;
}

static void
app_started(void *arg)
{
	assert_int_equal(pthread_create(&g_tester, NULL, run_tester, NULL), 0);
}

int
main(void)
{
	struct spdk_app_opts opts;
	char mask[16];
	int rc;

	/* Otherwise a failure on the SPDK thread would have no message. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	sem_init(&g_finished, 0, 0);
	sched_getaffinity(0, sizeof(g_allowed), &g_allowed);
	g_reactor = rig_first_cpu();
	snprintf(mask, sizeof(mask), "[%d]", g_reactor);
	assert_non_null(mkdtemp(g_directory));
	snprintf(g_rpc_socket, sizeof(g_rpc_socket), "%s/rpc.sock", g_directory);

	spdk_app_opts_init(&opts, sizeof(opts));
	opts.name = "test_spdk_app";
	opts.reactor_mask = mask;
	opts.rpc_addr = g_rpc_socket;
	opts.mem_size = 256;
	opts.no_huge = opts.no_pci = opts.disable_cpumask_locks = true;
	opts.num_entries = 0;
	opts.print_level = SPDK_LOG_WARN;
	rc = spdk_app_start(&opts, app_started, NULL);
	if (rc == 0) {
		pthread_join(g_tester, NULL);
	}
	spdk_app_fini();
	rmdir(g_directory);
	return rc != 0 || g_failed != 0;
}
