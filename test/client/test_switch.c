/* SPDX-License-Identifier: BSD-3-Clause */

/* The operator's switch: with pushdown off the host runs everything, to the same results. */

#include "launch/rpc.h"
#include "sode/stats.h"
#include "support/chains.h"
#include "support/errands.h"
#include "support/scans.h"

#define CHUNK 16384
#define CHAINS 16

static const struct churn_params g_params = {.body = 100};
static struct sode_program *g_errand;

static int
setup(void **state)
{
	/* With a short lease, the client greets the target more often. */
	world_start(&(struct rig_opts){.params = "\"lease_ms\": 200"});
	scans_setup();
	g_errand = rig_load("errand", NULL);
	return 0;
}

static int
teardown(void **state)
{
	sode_program_free(g_errand);
	sode_close(g_data_file);
	scans_unload();
	return world_teardown(state);
}

/* The client does not know yet. */
static void
flip(bool on)
{
	struct json_object *params = json_tokener_parse("{\"name\": \"Sode0\"}");

	json_object_object_add(params, "pushdown", json_object_new_boolean(on));
	assert_ok(sode_rpc_call(sode_child_rpc_socket(g_rig.child), "bdev_sode_set_pushdown",
				params, NULL));
}

static void
flip_and_wait(bool on)
{
	struct sode_conn_info info = {.size = sizeof(info)};
	time_t start = time(NULL);

	flip(on);
	do {
		assert_patience(start);
		usleep(1000);
		assert_ok(sode_conn_get_info(g_rig.conn, &info));
	} while (info.pushdown_off == on);
}

/* The model would hold the placement "device" to its word. */
static struct walk *
lenient_walk(struct walk_shape shape, const char *placement)
{
	struct walk *walk = walk_create(&g_world, &shape, placement);

	walk->needs_device = false;
	return walk;
}

static uint64_t
device_hops_of_a_chain(const char *placement)
{
	struct walk *walk = lenient_walk(walk_simple_shape(1), placement);
	int status = sode_run(&walk->request);
	uint32_t hops = walk->request.device_hops;

	finish_walk(walk, status);
	return hops;
}

static uint64_t
device_hops_of_a_pull(const char *placement)
{
	struct errands *errands = errands_create(&g_world, g_errand, 512, 1);
	uint32_t hops;

	errands->pull.placement = placement;
	assert_ok(sode_pull(&errands->pull));
	errands_check(errands);
	hops = errands->pull.device_hops;
	errands_free(errands);
	return hops;
}

static uint64_t
device_chunks_of_a_read(const char *placement)
{
	struct sode_scan scan = churn_read(&g_params, 16 * CHUNK, placement);

	check_read(&scan);
	return scan.device_chunks;
}

static uint64_t
device_chunks_of_a_write(const char *placement)
{
	struct sode_scan scan = churn_write(rig_create("out", "", 0), &g_params, CHUNK, placement);
	uint8_t *expected;
	size_t len;

	scan.length = 5 * CHUNK;
	expected = churn_model(&scan, &len);
	assert_ok(sode_scan(&scan));
	assert_file_holds(scan.file, expected, len);
	sode_close(scan.file);
	free(expected);
	return scan.device_chunks;
}

static uint64_t (*const g_kinds[])(const char *placement) = {
	device_hops_of_a_chain,
	device_hops_of_a_pull,
	device_chunks_of_a_read,
	device_chunks_of_a_write,
};

static void
nothing_is_sent_while_it_is_off_and_all_is_once_it_is_on(void **state)
{
	uint64_t chains = rig_stat("chains"), chunks = rig_stat("scan_chunks");

	flip_and_wait(false);
	FOR_EACH(kind, g_kinds) {
		FOR_EACH(placement, g_placements) {
			assert_int_equal((*kind)(*placement), 0);
		}
	}
	assert_int_equal(rig_stat("chains"), chains);
	assert_int_equal(rig_stat("scan_chunks"), chunks);
	flip_and_wait(true);
	FOR_EACH(kind, g_kinds) {
		assert_true((*kind)("device") > 0);
	}
}

static void
the_target_runs_nothing_for_a_client_that_has_not_heard(void **state)
{
	uint64_t hops = rig_stat("device_hops");

	FOR_EACH(kind, g_kinds) {
		flip(false);
		assert_int_equal((*kind)("device"), 0);
		flip_and_wait(true);
	}
	assert_int_equal(rig_stat("device_hops"), hops);
}

static void
chains_in_flight_lose_nothing_as_it_goes_off_and_on(void **state)
{
	struct sode_queue *queue = queue_create(CHAINS);
	struct outcome outcomes[CHAINS] = {};
	struct walk *walks[CHAINS];
	bool on = true;

	for (uint32_t i = 0; i < CHAINS; i++) {
		walks[i] = lenient_walk(walk_random_shape(i, WALK_FILES), "device");
		assert_ok(sode_submit(queue, &walks[i]->request, record_outcome, &outcomes[i]));
	}
	for (uint32_t i = 0; i < CHAINS; i++) {
		while (outcomes[i].calls == 0) {
			flip(on = !on);
			sode_poll(queue);
		}
		finish_walk(walks[i], outcomes[i].status);
	}
	sode_queue_destroy(queue);
	flip_and_wait(true);
}

static int
flip_at_the_first_output(const void *output, size_t len, void *stream)
{
	if (ftell(stream) == 0) {
		flip(false);
	}
	return fwrite(output, 1, len, stream) == len ? 0 : -ENOMEM;
}

static void
a_scan_that_is_under_way_moves_to_the_host(void **state)
{
	struct sode_scan scan = churn_read(&g_params, CHUNK, "device");
	size_t expected_len, len;
	uint8_t *expected = churn_model(&scan, &expected_len);
	char *found;

	scan.consume = flip_at_the_first_output;
	scan.consume_arg = open_memstream(&found, &len);
	assert_ok(sode_scan(&scan));
	fclose(scan.consume_arg);
	assert_int_equal(len, expected_len);
	assert_memory_equal(found, expected, len);
	assert_in_range(scan.device_chunks, 1, SCAN_DATA_SIZE / CHUNK / 2);
	free(found);
	free(expected);
	flip_and_wait(true);
}

static void
metrics_show_it_and_are_cut_as_snprintf_cuts(void **state)
{
	static char text[1 << 16];
	ssize_t len;

	flip_and_wait(false);
	len = sode_metrics(text, sizeof(text));
	assert_int_equal(len, strlen(text));
	assert_memory_equal(strchr(strstr(text, "\nsode_client_pushdown{"), '}'), "} 0\n", 4);
	assert_int_equal(sode_metrics(NULL, 0), len);
	assert_int_equal(sode_metrics(text, 7), len);
	assert_string_equal(text, "# HELP");
	assert_fails(sode_metrics(NULL, 1), -EINVAL, "NULL");
	flip_and_wait(true);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nothing_is_sent_while_it_is_off_and_all_is_once_it_is_on),
		cmocka_unit_test(the_target_runs_nothing_for_a_client_that_has_not_heard),
		cmocka_unit_test(chains_in_flight_lose_nothing_as_it_goes_off_and_on),
		cmocka_unit_test(a_scan_that_is_under_way_moves_to_the_host),
		cmocka_unit_test(metrics_show_it_and_are_cut_as_snprintf_cuts),
	};

	return rig_run("switch", tests, setup, teardown) != 0;
}
