/* SPDX-License-Identifier: BSD-3-Clause */

#include "model/model.h"
#include "spdk/stdinc.h"

/* cmocka.h needs this first. */
#include <setjmp.h>

#include <cmocka.h>

static struct sode_model g_model;

static void
start(struct sode_profile profile)
{
	sode_model_init(&g_model, &profile);
}

static void
a_request_waits_for_its_first_unit_and_occupies_the_next(void **state)
{
	start((struct sode_profile){.media = {.units = 4, .read = {100, 10, 5}, .write = {900}}});
	assert_int_equal(sode_model_media(&g_model, 0, false, 3 << 12, 4097), 120);
	assert_int_equal(sode_model_media(&g_model, 0, false, 1 << 12, 512), 110);
	assert_int_equal(sode_model_media(&g_model, 0, false, 7 << 12, 512), 115 + 110);
	assert_int_equal(sode_model_media(&g_model, 0, true, 0, 512), 125 + 900);
}

static void
without_units_nothing_waits(void **state)
{
	start((struct sode_profile){.media.read = {100, 10, 5}});
	assert_int_equal(sode_model_media(&g_model, 7, false, 0, 8192), 127);
	assert_int_equal(sode_model_media(&g_model, 7, false, 0, 8192), 127);
}

static void
each_direction_of_the_link_queues_alone(void **state)
{
	start((struct sode_profile){.link = {.latency_ns = 50, .mb_per_s = 2000}});
	assert_int_equal(sode_model_link(&g_model, 0, SODE_TO_HOST, 4000), 2050);
	assert_int_equal(sode_model_link(&g_model, 0, SODE_TO_HOST, 4000), 4050);
	assert_int_equal(sode_model_link(&g_model, 0, SODE_TO_DEVICE, 4000), 2050);
	assert_int_equal(sode_model_link(&g_model, 0, SODE_TO_HOST, 0), 50);
}

static void
tasks_take_the_processor_that_is_free_first(void **state)
{
	static const uint64_t costs[] = {100, 30, 30, 50}, ends[] = {110, 40, 70, 120};

	start((struct sode_profile){.processors = {2, 1}});
	for (size_t i = 0; i < 4; i++) {
		assert_int_equal(
			sode_model_task(&g_model, 10, sode_model_pick(&g_model, 10), costs[i]),
			ends[i]);
	}
	assert_int_equal(sode_model_backlog(&g_model, 10, sode_model_pick(&g_model, 10)), 100);
	assert_int_equal(sode_model_backlog(&g_model, 115, sode_model_pick(&g_model, 115)), 0);
}

static void
a_task_waits_for_one_slice_of_a_chunk_and_delays_the_next(void **state)
{
	const uint64_t chunk = 10 * (uint64_t)SODE_SLICE_NS;

	start((struct sode_profile){.processors = {.count = 1}});
	assert_int_equal(sode_model_chunk(&g_model, 0, chunk), chunk);
	assert_int_equal(sode_model_task(&g_model, 10, 0, 7), SODE_SLICE_NS + 7);
	assert_int_equal(sode_model_task(&g_model, 20, 0, 7), SODE_SLICE_NS + 14);
	assert_int_equal(sode_model_chunk(&g_model, 30, chunk), 2 * chunk + 14);
}

/* In MB/s, for sequential reads that are all waiting from the start. */
static uint64_t
bandwidth(const char *path)
{
	const uint64_t count = 100000;
	struct sode_profile profile;
	uint64_t end = 0;

	assert_int_equal(sode_profile_load(path, &profile), 0);
	start(profile);
	for (uint64_t i = 0; i < count; i++) {
		end = sode_model_media(&g_model, 0, false, i * 4096, 4096);
		end = sode_model_link(&g_model, end, SODE_TO_HOST, 4096);
	}
	return count * 4096 * 1000 / end;
}

static void
the_shipped_profiles_have_their_devices_bandwidths(void **state)
{
	assert_in_range(bandwidth("profiles/optane.json"), 2570, 2590);
	assert_in_range(bandwidth("profiles/lambda-io.json"), 3210, 3230);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_request_waits_for_its_first_unit_and_occupies_the_next),
		cmocka_unit_test(without_units_nothing_waits),
		cmocka_unit_test(each_direction_of_the_link_queues_alone),
		cmocka_unit_test(tasks_take_the_processor_that_is_free_first),
		cmocka_unit_test(a_task_waits_for_one_slice_of_a_chunk_and_delays_the_next),
		cmocka_unit_test(the_shipped_profiles_have_their_devices_bandwidths),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
