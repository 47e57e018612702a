/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Protection keys. Most of these run on a target whose tasks are not confined: see unconfined/.
 * Where the CPU has no keys, `make test-vm` runs those that are skipped.
 */

#include "support/chains.h"
#include "unconfined/intruder.h"

#define UNCONFINED "unconfined_tgt"
#define SLOTS 128
#define SLOT_KEYS 13
#define OFF "\"protection_keys\": \"off\""

static struct sode_file *g_file;
static uint32_t g_round;
static sode_trace_fn g_trace;

static bool
machine_has_keys(void)
{
	int key = pkey_alloc(0, PKEY_DISABLE_ACCESS);

	return key > 0 && pkey_free(key) == 0;
}

static void
need_keys(void)
{
	if (!machine_has_keys()) {
		print_message("this machine has no protection keys: run `make test-vm`\n");
		skip();
	}
}

static void
start(const char *application, struct rig_opts opts)
{
	setenv(APPLICATION_VARIABLE, application, 1);
	opts.program = UNCONFINED;
	rig_start(&opts);
	g_script = rig_load("script", NULL);
	g_file = rig_create("file", (char[512]){0}, 512);
}

static int
stop(void **state)
{
	sode_close(g_file);
	sode_program_free(g_script);
	g_file = NULL;
	g_script = NULL;
	return rig_teardown(state);
}

static int
stop_world(void **state)
{
	return g_rig.child != NULL ? world_teardown(state) : 0;
}

/* `reason` is part of the one given, or NULL if the heap is covered and so there is none. */
static void
assert_stats(uint32_t slot_keys, const char *reason)
{
	struct json_object *keys, *bdevs;

	bdevs = rig_rpc("bdev_sode_get_stats", NULL);
	assert_int_equal(json_pointer_get(bdevs, "/0/protection_keys", &keys), 0);
#define MEMBER(type, name) json_object_get_##type(json_object_object_get(keys, name))
	assert_int_equal(MEMBER(boolean, "in_force"), slot_keys > 0);
	assert_int_equal(MEMBER(int, "slot_keys"), slot_keys);
	assert_int_equal(MEMBER(boolean, "covers_heap"), reason == NULL);
	assert_non_null(strstr(MEMBER(string, "reason") ?: "(none)", reason ?: "(none)"));
#undef MEMBER
	json_object_put(bdevs);
}

static struct sode_request
order_request(struct order *order, uint32_t job_count)
{
	return (struct sode_request){
		.size = sizeof(struct sode_request),
		.program = g_script,
		.files = &g_file,
		.input = order,
		.input_len = sizeof(*order),
		.result = order,
		.result_len = sizeof(*order),
		.max_hops = 1U << 24,
		.timeout_ms = RIG_PATIENCE * 1000,
		.placement = "device",
		.job_count = job_count,
		.trace = g_trace,
	};
}

/* Runs an intruder beside `others` requests, whose secrets are 1, 2, 3 and so on. */
static struct survey
intrude(enum deed deed, uint32_t others, uint32_t job_count)
{
	struct sode_queue *queue = queue_create(others + 1);
	struct {
		struct order order;
		struct sode_request request;
		struct outcome outcome;
	} *all = must_alloc((others + 1) * sizeof(*all));
	struct survey survey;

	g_round++;
	for (uint32_t i = 0; i <= others; i++) {
		all[i].order =
			(struct order){i == 0 ? deed : DEED_STAND_BY, g_round, others + 1, i, {}};
		all[i].request = order_request(&all[i].order, i == 0 ? job_count : 0);
		assert_ok(sode_submit(queue, &all[i].request, record_outcome, &all[i].outcome));
	}
	for (uint32_t i = 0; i <= others; i++) {
		queue_wait_for(queue, &all[i].outcome);
		assert_string_equal(all[i].outcome.message, "");
	}
	survey = all[0].order.survey;
	sode_queue_destroy(queue);
	free(all);
	assert_true(survey.own_arena);
	return survey;
}

static void
assert_heap(struct survey survey, bool reached)
{
	assert_int_equal(survey.ram_disk, reached);
	assert_int_equal(survey.io_buffer, reached);
	assert_int_equal(survey.late_memory, reached);
	/* SPDK registers a vfio-user client's memory only if the kernel maps it on a 2 MiB
	 * boundary. */
	if (g_rig.tcp || reached) {
		assert_int_equal(survey.reply_buffer, reached);
	}
}

static void
assert_walled_in(struct survey survey)
{
	assert_int_equal(survey.arenas, 0);
	assert_int_equal(survey.messages, 0);
	assert_int_equal(survey.leftovers, 0);
	assert_false(survey.spare_leftovers);
	assert_heap(survey, false);
}

static void
without_keys_an_unconfined_task_reaches_everything(void **state)
{
	start("", (struct rig_opts){.params = OFF});
	assert_stats(0, "protection_keys is off");
	intrude(DEED_SURVEY, 8, 2);
	for (uint32_t jobs = 0; jobs <= 2; jobs += 2) {
		struct survey survey = intrude(DEED_SURVEY, 4, jobs);

		assert_int_equal(survey.arenas, 4);
		assert_int_equal(survey.messages, 4);
		assert_int_equal(survey.secrets, 1 + 2 + 3 + 4);
		assert_int_equal(survey.slots, SLOTS - 1);
		assert_true(survey.leftovers > 0 && survey.spare_leftovers && survey.spare_arena);
		assert_heap(survey, true);
	}
}

static void
check_the_wall(struct rig_opts opts)
{
	need_keys();
	start("", opts);
	assert_stats(SLOT_KEYS, NULL);
	for (uint32_t jobs = 0; jobs <= 2; jobs += 2) {
		struct survey survey = intrude(DEED_SURVEY, SLOT_KEYS - 1, jobs);

		assert_walled_in(survey);
		assert_int_equal(survey.spare_arena, jobs > 0);
	}
}

static void
with_keys_it_reaches_neither_other_requests_nor_the_heap(void **state)
{
	check_the_wall((struct rig_opts){0});
}

static void
the_wall_stands_on_a_processor_of_another_reactor(void **state)
{
	check_the_wall((struct rig_opts){.processors = true, .two_reactors = true});
}

static void
the_wall_stands_under_a_profile(void **state)
{
	check_the_wall(
		(struct rig_opts){.params = "\"profile\": {\"processors\": {\"count\": 3}}"});
}

static void
a_crowd_shares_keys_until_it_has_gone(void **state)
{
	struct survey survey;

	need_keys();
	start("", (struct rig_opts){0});
	survey = intrude(DEED_SURVEY, 63, 0);
	assert_in_range(survey.slots, SLOTS / SLOT_KEYS - 1, SLOTS / SLOT_KEYS);
	assert_in_range(survey.arenas, 63 / SLOT_KEYS - 1, 63 / SLOT_KEYS);
	assert_heap(survey, false);
	for (int i = 0; i < 3; i++) {
		assert_walled_in(intrude(DEED_SURVEY, SLOT_KEYS - 1, 0));
	}
}

static void
ignore_event(const struct sode_trace_event *event, void *arg)
{
}

static void
a_trace_does_not_outlast_its_request(void **state)
{
	need_keys();
	g_trace = ignore_event;
	start("", (struct rig_opts){0});
	intrude(DEED_SURVEY, 0, 0);
	g_trace = NULL;
	assert_walled_in(intrude(DEED_SURVEY, 0, 0));
}

static void
handlers_and_threads_keep_the_heap(void **state)
{
	struct survey survey;

	need_keys();
	start("", (struct rig_opts){0});
	survey = intrude(DEED_SURVEY_AMID_OTHERS, 1, 0);
	assert_true(survey.handler_worked && survey.thread_worked);
	assert_walled_in(survey);
}

static void
io_uring_opens_the_heap_but_no_arena(void **state)
{
	struct survey survey;

	need_keys();
	start("", (struct rig_opts){0});
	survey = intrude(DEED_SURVEY_AMID_IO_URING, 4, 0);
	assert_int_equal(survey.io_uring_result, 1);
	assert_int_equal(survey.arenas + survey.messages, 0);
	assert_heap(survey, true);
	assert_stats(SLOT_KEYS, "io_uring");
}

static void
a_violation_ends_the_target_and_is_named(void **state)
{
	static const struct {
		enum deed deed;
		const char *said;
	} cases[] = {
		{DEED_TOUCH_RAM_DISK, "stopped a task from reaching SPDK's heap"},
		{DEED_TOUCH_ARENA, "stopped a task from reaching another request"},
		{DEED_TOUCH_UNMAPPED, NULL},
	};

	need_keys();
	FOR_EACH(bad, cases) {
		struct order order = {.deed = bad->deed, .round = ++g_round, .company = 1};
		struct sode_request request;

		start("", (struct rig_opts){.reconnect_ms = 50});
		request = order_request(&order, 0);
		assert_true(sode_run(&request) < 0);
		assert_true(sode_child_stop(g_rig.child) < 0);
		if (bad->said != NULL) {
			assert_non_null(strstr(sode_last_error(), bad->said));
		} else {
			assert_null(strstr(sode_last_error(), "protection key"));
		}
		g_rig.child = NULL;
		sode_close(g_file);
		sode_unmount(g_rig.volume);
		g_file = NULL;
		g_rig.volume = NULL;
		stop(state);
	}
}

static void
an_application_keeps_its_own_keys(void **state)
{
	struct survey survey;

	need_keys();
	start("own keys", (struct rig_opts){0});
	assert_stats(SLOT_KEYS - APPLICATION_KEYS, NULL);
	for (int i = 0; i < 2; i++) {
		survey = intrude(DEED_SURVEY, SLOT_KEYS - APPLICATION_KEYS - 1, 0);
		assert_true(survey.application_keys_kept);
		assert_walled_in(survey);
	}
}

static void
check_runs_without_keys(const char *application, const char *reason)
{
	struct survey survey;

	start(application, (struct rig_opts){0});
	assert_stats(0, reason);
	survey = intrude(DEED_SURVEY_AMID_OTHERS, 1, 0);
	assert_true(survey.handler_worked && survey.thread_worked);
	assert_heap(survey, true);
}

static void
an_application_need_not_know_of_keys(void **state)
{
	check_runs_without_keys("unaware", "has not called sode_keys_reserve()");
}

static void
an_earlier_thread_rules_keys_out(void **state)
{
	need_keys();
	check_runs_without_keys("early thread", "a thread was started before");
}

static void
too_few_keys_are_left_alone(void **state)
{
	need_keys();
	check_runs_without_keys("most keys", "fewer than 4");
}

/* On the real sode_tgt, with more walks in flight than there are keys. */
static void
check_real_chains(struct rig_opts opts, const char *reason)
{
	struct sode_queue *queue;

	need_keys();
	opts.params = "\"protection_keys\": \"on\"";
	world_start(&opts);
	queue = queue_create(32);
	check_walks(&g_world, queue, 1, 32, "device");
	sode_queue_destroy(queue);
	assert_true(rig_stat("device_hops") >= 32);
	assert_stats(SLOT_KEYS, reason);
}

static void
real_chains_run_on_a_ram_disk(void **state)
{
	check_real_chains((struct rig_opts){.base = RIG_RAM}, NULL);
}

static void
real_chains_run_on_io_uring(void **state)
{
	check_real_chains((struct rig_opts){.base = RIG_URING}, "io_uring");
}

int
main(void)
{
	const struct CMUnitTest on_each_transport[] = {
		cmocka_unit_test_teardown(without_keys_an_unconfined_task_reaches_everything, stop),
		cmocka_unit_test_teardown(with_keys_it_reaches_neither_other_requests_nor_the_heap,
					  stop),
		cmocka_unit_test_teardown(real_chains_run_on_a_ram_disk, stop_world),
		cmocka_unit_test_teardown(real_chains_run_on_io_uring, stop_world),
	};
	const struct CMUnitTest on_tcp[] = {
		cmocka_unit_test_teardown(the_wall_stands_on_a_processor_of_another_reactor, stop),
		cmocka_unit_test_teardown(the_wall_stands_under_a_profile, stop),
		cmocka_unit_test_teardown(a_crowd_shares_keys_until_it_has_gone, stop),
		cmocka_unit_test_teardown(a_trace_does_not_outlast_its_request, stop),
		cmocka_unit_test_teardown(handlers_and_threads_keep_the_heap, stop),
		cmocka_unit_test_teardown(io_uring_opens_the_heap_but_no_arena, stop),
		cmocka_unit_test_teardown(a_violation_ends_the_target_and_is_named, stop),
		cmocka_unit_test_teardown(an_application_keeps_its_own_keys, stop),
		cmocka_unit_test_teardown(an_application_need_not_know_of_keys, stop),
		cmocka_unit_test_teardown(an_earlier_thread_rules_keys_out, stop),
		cmocka_unit_test_teardown(too_few_keys_are_left_alone, stop),
	};
	int failed = rig_run("keys", on_each_transport, NULL, NULL);

	g_rig.tcp = true;
	return failed + cmocka_run_group_tests(on_tcp, NULL, NULL) != 0;
}
