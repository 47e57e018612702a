/* SPDX-License-Identifier: BSD-3-Clause */

/* Parallel hops: the blocking call, and failures. The random walks cover what jobs see. */

#include "programs/jobs.h"
#include "support/chains.h"

static const struct rig_opts *g_opts;
static struct sode_program *g_jobs;

static int
setup(void **state)
{
	world_start(g_opts);
	g_jobs = rig_load("jobs", NULL);
	return 0;
}

static int
teardown(void **state)
{
	sode_program_free(g_jobs);
	return world_teardown(state);
}

static struct sode_request
jobs_request(struct jobs *jobs, uint64_t job_count, const char *placement)
{
	return (struct sode_request){
		.size = sizeof(struct sode_request),
		.program = g_jobs,
		.files = g_world.files,
		.input = jobs,
		.input_len = sizeof(*jobs),
		.result = jobs,
		.result_len = sizeof(*jobs),
		.placement = placement,
		.job_count = job_count,
	};
}

static void
every_job_count_gives_the_same_sum(void **state)
{
	uint8_t data[5000];
	uint64_t sum = 0;

	for (size_t i = 0; i < sizeof(data); i++) {
		sum += g_world.bytes[0][7 + i];
	}
	for (uint32_t count = 1; count <= SODE_MAX_JOBS; count++) {
		struct jobs *jobs = must_alloc(SODE_PAGE_SIZE);

		assert_int_equal(sode_read_parallel(g_world.files[0], data, sizeof(data), 7, g_jobs,
						    jobs, count),
				 sizeof(data));
		assert_int_equal(jobs->sum, sum);
		assert_memory_equal(data, g_world.bytes[0] + 7, sizeof(data));
		free(jobs);
	}
}

static void
the_first_job_to_fail_fails_the_request(void **state)
{
	static const struct {
		struct jobs jobs;
		int error;
		const char *message;
	} cases[] = {
		{{.returning = 1U << 2}, -ECANCELED, "in job 2, the program returned 102"},
		{{.straying = 1U << 0}, -EFAULT, "in job 0, wrote 1 byte"},
		{{.looping = 1U << 3}, -EDQUOT, "in job 3, spent all"},
		{{.looping = 1U << 1, .returning = 1U << 3}, -EDQUOT, "in job 1,"},
		{{.returning = 1U << 4}, -ECANCELED, ": the program returned 104"},
	};

	FOR_EACH(placement, g_placements) {
		FOR_EACH(bad, cases) {
			struct jobs jobs = bad->jobs;
			struct sode_request request = jobs_request(&jobs, 4, *placement);

			assert_fails(sode_run(&request), bad->error, bad->message);
			assert_int_equal(jobs.sum, 0);
		}
	}
}

static void
a_bad_job_count_is_refused(void **state)
{
	struct jobs *jobs = must_alloc(SODE_PAGE_SIZE);
	struct sode_request request = jobs_request(jobs, SODE_MAX_JOBS + 1, NULL);
	uint8_t data[8];

	assert_fails(sode_run(&request), -E2BIG, "job_count is 17");
	request.job_count = UINT64_C(1) << 32;
	assert_fails(sode_run(&request), -E2BIG, "job_count is 4294967296");
	assert_fails(sode_read_parallel(g_world.files[0], data, sizeof(data), 0, g_jobs, jobs, 0),
		     -EINVAL, "job_count is 0");
	free(jobs);
}

static void
the_jobs_together_get_no_more_fuel_than_a_hop(void **state)
{
	struct jobs jobs = {0};
	struct sode_request request = jobs_request(&jobs, 16, "device");

	request.fuel = 1U << 24;
	assert_ok(sode_run(&request));
	request.fuel++;
	assert_fails(sode_run(&request), -E2BIG, "the limit with 16 jobs is 16777216");
	request.fuel = 1U << 28;
	assert_fails(sode_run(&request), -E2BIG, "the limit with 16 jobs is 16777216");
}

int
main(void)
{
	static const struct {
		const char *name;
		struct rig_opts opts;
	} rigs[] = {
		{"no processors", {.base = RIG_RAM}},
		{"a processor", {.processors = true}},
		{"three emulated processors",
		 {.params = "\"profile\": {\"processors\": {\"count\": 3}}"}},
	};
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_job_count_gives_the_same_sum),
		cmocka_unit_test(the_first_job_to_fail_fails_the_request),
		cmocka_unit_test(a_bad_job_count_is_refused),
		cmocka_unit_test(the_jobs_together_get_no_more_fuel_than_a_hop),
	};
	int failed = 0;

	FOR_EACH(rig, rigs) {
		g_opts = &rig->opts;
		failed += rig_run(rig->name, tests, setup, teardown);
	}
	return failed != 0;
}
