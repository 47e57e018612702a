/* SPDX-License-Identifier: BSD-3-Clause */

/* Hops that leave the reactor give what they would have given on it. Here nearly all do. */

#include "street.h"
#include "test/client/programs/jobs.h"

#define REACTOR_FUEL 1024

static int
setup(void **state)
{
	street_start_on_ram(", \"reactor_fuel\": " SPDK_STRINGIFY(REACTOR_FUEL));
	return 0;
}

static void
the_first_long_hop_costs_a_round_trip_and_later_ones_none(void **state)
{
	check_walk(&g_world, walk_simple_shape(0), "device");
	assert_int_equal(rig_stat("restarts"), 1);
	assert_int_equal(check_walk(&g_world, walk_simple_shape(1), "device").round_trips, 1);
	assert_int_equal(rig_stat("restarts"), 1);
	assert_int_equal(rig_stat("long_hops"), rig_stat("device_hops"));
}

/* They write all over their arenas, and have trails and jobs. */
static void
walks_agree_with_the_model(void **state)
{
	static const char *const profiles[] = {"{\"processors\": {\"count\": 2}}", NULL};
	struct sode_queue *queue = queue_create(16);

	FOR_EACH(profile, profiles)
	{
		assert_ok(rig_set_profile(*profile));
		for (uint32_t i = 0; i < g_rounds; i++) {
			check_walks(&g_world, queue, g_seed + 16 * i, 16,
				    g_placements[i % 2 ? 2 + i / 2 % 2 : 0]);
		}
	}
	sode_queue_destroy(queue);
	assert_in_range(rig_stat("most_reactor_fuel"), 1, REACTOR_FUEL);
	street_tally("hops run away from the reactor", rig_stat("long_hops"));
}

static void
a_loop_of_divisions_leaves_the_reactor_sooner(void **state)
{
	enum {
		TURNS = REACTOR_FUEL / 12
	};
	struct script script = {.steps = {{SCRIPT_LOOP, .value = TURNS}}};
	struct sode_request request = script_request(&script, g_world.files, "device");
	uint64_t long_hops = rig_stat("long_hops"), turns_and_sum[2] = {TURNS}, sum = 0;

	assert_ok(sode_run(&request));
	assert_int_equal(rig_stat("long_hops"), long_hops);

	request.program = street_load("quotients");
	request.input = request.result = turns_and_sum;
	request.input_len = request.result_len = sizeof(turns_and_sum);
	/* It needs no more fuel than a reactor gives other programs. */
	request.fuel = REACTOR_FUEL;
	assert_ok(sode_run(&request));
	assert_int_equal(rig_stat("long_hops"), long_hops + 1);
	for (uint64_t i = 1; i <= TURNS; i++) {
		sum += TURNS / i;
	}
	assert_int_equal(turns_and_sum[1], sum);
	sode_program_free(request.program);
}

/* Returns the status, and leaves the message in `text`. */
static int
run_on(const char *side, struct sode_request request, char text[512])
{
	int status;

	request.placement = side;
	status = sode_run(&request);
	snprintf(text, 512, "%s", status != 0 ? sode_last_error() : "");
	return status;
}

static void
assert_sides_fail_alike(struct sode_request request, int error)
{
	char device[512], host[512];

	assert_int_equal(run_on("device", request, device), error);
	assert_int_equal(run_on("host", request, host), error);
	assert_string_equal(device, host);
}

static void
the_request_s_own_fuel_is_what_runs_out(void **state)
{
	static const uint32_t fuels[] = {REACTOR_FUEL - 1, REACTOR_FUEL, REACTOR_FUEL + 1,
					 1U << 24};
	struct script script = {.steps = {{SCRIPT_LOOP, .value = UINT64_MAX}}};
	struct sode_request request = script_request(&script, g_world.files, NULL);

	FOR_EACH(fuel, fuels)
	{
		request.fuel = *fuel;
		assert_sides_fail_alike(request, -EDQUOT);
	}
}

static void
the_lowest_job_s_failure_counts_however_long_it_took(void **state)
{
	struct jobs jobs = {.looping = 1U << 3, .straying = 1U << 5};
	struct sode_request request = {
		.size = sizeof(request),
		.program = street_load("jobs"),
		.files = g_world.files,
		.input = &jobs,
		.input_len = sizeof(jobs),
		.job_count = SODE_MAX_JOBS,
	};

	assert_sides_fail_alike(request, -EDQUOT);
	jobs.straying = 1U << 2;
	assert_sides_fail_alike(request, -EFAULT);
	jobs = (struct jobs){.looping = 1U << SODE_MAX_JOBS};
	assert_sides_fail_alike(request, -EDQUOT);
	sode_program_free(request.program);
}

/* One client gets one thread here, so its later chains are handed back while they queue. */
static void
a_hop_that_waited_too_long_is_run_later(void **state)
{
	enum {
		DEPTH = 64,
		TURNS = 20000000
	};
	static struct script scripts[DEPTH];
	struct sode_queue *queue = queue_create(DEPTH);
	struct sode_request requests[DEPTH];
	struct outcome outcomes[DEPTH];
	uint64_t yields = rig_stat("yields");

	for (size_t count = 4; count <= DEPTH && rig_stat("yields") == yields; count *= 2) {
		for (size_t i = 0; i < count; i++) {
			scripts[i] = (struct script){.steps = {{SCRIPT_READ, .size = 512},
							       {SCRIPT_LOOP, .value = TURNS}}};
			requests[i] = script_request(&scripts[i], g_world.files, "device");
			requests[i].fuel = SODE_MAX_FUEL;
			requests[i].timeout_ms = SODE_MAX_TIMEOUT_MS;
			outcomes[i] = (struct outcome){};
			assert_ok(sode_submit(queue, &requests[i], record_outcome, &outcomes[i]));
		}
		for (size_t i = 0; i < count; i++) {
			queue_wait_for(queue, &outcomes[i]);
			assert_string_equal(outcomes[i].message, "");
			assert_int_equal(scripts[i].accumulator, TURNS);
			assert_int_equal(requests[i].hops, 2);
		}
	}
	assert_true(rig_stat("yields") > yields);
	sode_queue_destroy(queue);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_long_hop_costs_a_round_trip_and_later_ones_none),
		cmocka_unit_test(walks_agree_with_the_model),
		cmocka_unit_test(a_loop_of_divisions_leaves_the_reactor_sooner),
		cmocka_unit_test(the_request_s_own_fuel_is_what_runs_out),
		cmocka_unit_test(the_lowest_job_s_failure_counts_however_long_it_took),
		cmocka_unit_test(a_hop_that_waited_too_long_is_run_later),
	};

	street_read_args(argc, argv);
	return rig_run("long hops", tests, setup, street_teardown) != 0;
}
