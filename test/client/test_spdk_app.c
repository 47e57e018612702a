/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * libsode.a inside an SPDK application with two reactors. The tests run on a thread of their own,
 * and hand the work to an SPDK thread. An assertion that fails there ends the process.
 */

#include "support/chains.h"

#include "client/pool.h"
#include "launch/rpc.h"
#include "spdk/event.h"
#include "spdk/thread.h"

#include <semaphore.h>

#define WALKS 20

/* The application's thread, which mounts the volume, is on the first reactor. */
#define REACTORS 2
/* Long enough for a call to take its locks and start waiting. */
#define HEAD_START_US 100000

static char g_directory[] = "/tmp/sode-XXXXXX", g_rpc_socket[64];
static int g_failed;
static cpu_set_t g_allowed;
static pthread_t g_tester;
static sem_t g_finished;

static struct spdk_thread *g_threads[REACTORS];
static struct spdk_poller *g_yielders[REACTORS];
static sem_t g_held;

static struct sode_queue *g_queue;
static struct sode_file *g_file;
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
on_thread(struct spdk_thread *thread, void (*fn)(void))
{
	assert_int_equal(spdk_thread_send_msg(thread, call_and_finish, fn), 0);
	wait_until_finished();
}

static void
on_app_thread(void (*fn)(void))
{
	on_thread(spdk_thread_get_app_thread(), fn);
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
	struct json_object *stats = NULL, *threads;
	uint64_t ticks = 0;

	assert_ok(sode_rpc_call(g_rpc_socket, "thread_get_stats", NULL, &stats));
	threads = json_object_object_get(stats, "threads");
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
	struct sode_queue_opts opts = {sizeof(opts), .flags = SODE_QUEUE_OWN_CORE};
	struct sode_queue *queue;
	uint64_t before;

	assert_ok(sode_queue_create(g_rig.conn, &opts, &queue));
	before = host_busy_ticks();
	check_walks(&g_world, queue, 0, WALKS, "host");
	assert_true(host_busy_ticks() > before);
	assert_true(queue_stats(queue).host_hops >= WALKS);
	sode_queue_destroy(queue);

	opts.core = REACTORS;
	assert_fails(sode_queue_create(g_rig.conn, &opts, &queue), -EINVAL, "reactor");
}

static void
hold_reactor_then_call(void *fn)
{
	sem_post(&g_held);
	usleep(HEAD_START_US);
	call_and_finish(fn);
}

/* Returns once the reactor is held. `fn` then runs there. */
static void
hold_first_reactor(void (*fn)(void))
{
	assert_int_equal(spdk_thread_send_msg(g_threads[0], hold_reactor_then_call, fn), 0);
	sem_wait(&g_held);
}

/* Starts `early` on the second reactor while the first is held, and then runs `late` there. */
static void
overlap(void (*early)(void), void (*late)(void))
{
	hold_first_reactor(late);
	on_thread(g_threads[1], early);
	wait_until_finished();
}

static void
create_own_file(void)
{
	const char *name = spdk_thread_get_name(spdk_get_thread());
	struct sode_file *file = rig_create(name, name, strlen(name));

	assert_file_holds(file, name, strlen(name));
	sode_close(file);
	assert_ok(sode_delete(g_rig.volume, name));
}

static void
two_reactors_create_files_at_once(void **state)
{
	overlap(create_own_file, create_own_file);
}

static void
write_own_byte(void)
{
	uint32_t core = spdk_env_get_current_core();

	rig_write(g_file, &"ab"[core], 1, core);
}

static void
two_reactors_write_one_file_at_once(void **state)
{
	g_file = rig_create("shared", "", 0);
	overlap(write_own_byte, write_own_byte);
	assert_file_holds(g_file, "ab", 2);
	sode_close(g_file);
}

static void
walk_on_the_other_reactor(void)
{
	struct sode_queue_opts opts = {sizeof(opts), .flags = SODE_QUEUE_OWN_CORE,
				       .core = 1 - spdk_env_get_current_core()};
	struct sode_queue *queue;

	assert_ok(sode_queue_create(g_rig.conn, &opts, &queue));
	check_walks(&g_world, queue, 0, WALKS, "host");
	sode_queue_destroy(queue);
}

static void
two_reactors_wait_for_threads_on_each_other(void **state)
{
	overlap(create_own_file, walk_on_the_other_reactor);
	overlap(walk_on_the_other_reactor, walk_on_the_other_reactor);
}

static void
read_a_byte(void)
{
	uint8_t byte;

	assert_int_equal(sode_pread(g_world.files[0], &byte, 1, 0), 1);
	assert_int_equal(byte, g_world.bytes[0][0]);
}

static void
a_reactor_that_waits_for_a_queue_pair_still_serves_the_other(void **state)
{
	struct sode_queue *borrowed[SODE_POOL_QUEUES];

	for (size_t i = 0; i < SODE_POOL_QUEUES; i++) {
		assert_ok(sode_pool_borrow(g_rig.conn, NULL, &borrowed[i]));
	}
	hold_first_reactor(read_a_byte);
	on_thread(g_threads[1], walk_on_the_other_reactor);
	FOR_EACH(queue, borrowed) {
		sode_pool_return(g_rig.conn, *queue);
	}
	wait_until_finished();
}

/* The reactors share a CPU, to leave the target one of its own. */
static int
yield(void *arg)
{
	sched_yield();
	return SPDK_POLLER_IDLE;
}

static void
start_yielding(void)
{
	g_yielders[spdk_env_get_current_core()] = SPDK_POLLER_REGISTER(yield, NULL, 0);
}

static void
leave_reactor(void)
{
	spdk_poller_unregister(&g_yielders[spdk_env_get_current_core()]);
	spdk_thread_exit(spdk_get_thread());
}

static void *
run_tester(void *arg)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_spdk_thread_gets_its_callbacks_without_polling),
		cmocka_unit_test(blocking_calls_work_on_spdk_threads_and_on_others),
		cmocka_unit_test(a_host_poller_is_seen_to_work_on_a_reactor),
		cmocka_unit_test(two_reactors_create_files_at_once),
		cmocka_unit_test(two_reactors_write_one_file_at_once),
		cmocka_unit_test(two_reactors_wait_for_threads_on_each_other),
		cmocka_unit_test(a_reactor_that_waits_for_a_queue_pair_still_serves_the_other),
	};

	sched_setaffinity(0, sizeof(g_allowed), &g_allowed);
	FOR_EACH(thread, g_threads) {
		on_thread(*thread, start_yielding);
	}
	g_failed = rig_run("an SPDK application", tests, setup, teardown);
	FOR_EACH(thread, g_threads) {
		on_thread(*thread, leave_reactor);
	}
	spdk_app_stop(0);
	return NULL;
}

static void
app_started(void *arg)
{
	for (uint32_t core = 0; core < REACTORS; core++) {
		struct spdk_cpuset mask = {};

		spdk_cpuset_set_cpu(&mask, core, true);
		g_threads[core] = spdk_thread_create(core == 0 ? "first" : "second", &mask);
		assert_non_null(g_threads[core]);
	}
	assert_int_equal(pthread_create(&g_tester, NULL, run_tester, NULL), 0);
}

int
main(void)
{
	struct spdk_app_opts opts;
	char lcores[32];
	int rc;

	/* Otherwise a failure on the SPDK thread would have no message. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	sem_init(&g_finished, 0, 0);
	sem_init(&g_held, 0, 0);
	sched_getaffinity(0, sizeof(g_allowed), &g_allowed);
	snprintf(lcores, sizeof(lcores), "(0,1)@%d", rig_first_cpu());
	assert_non_null(mkdtemp(g_directory));
	snprintf(g_rpc_socket, sizeof(g_rpc_socket), "%s/rpc.sock", g_directory);

	spdk_app_opts_init(&opts, sizeof(opts));
	opts.name = "test_spdk_app";
	opts.lcore_map = lcores;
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
