/* SPDX-License-Identifier: BSD-3-Clause */

/* Which compiler each side uses. unit/program/optimiser_ut.c shows that they all agree. */

#include "program/program.h"
#include "support/scans.h"

static const struct churn_params g_params = {.body = 100};

/* Scans on one side, checks the output, and returns whether that side ran optimised code. */
static bool
scan_is_optimised(struct sode_program *program, const char *side, uint64_t length)
{
	struct sode_scan scan = churn_read(&g_params, 0, side);

	scan.program = program;
	scan.length = length;
	check_read(&scan);
	return scan.optimised_chunks == scan.chunks;
}

static void
scan_until_optimised(struct sode_program *program, const char *side, uint64_t length)
{
	for (time_t start = time(NULL); !scan_is_optimised(program, side, length); usleep(2000)) {
		assert_patience(start);
	}
}

static struct sode_program_info
info_of(const struct sode_program *program)
{
	struct sode_program_info info = {.size = sizeof(info)};

	assert_ok(sode_program_get_info(program, &info));
	return info;
}

static int
setup(void **state)
{
	rig_start(&(struct rig_opts){.params = *state});
	scans_setup();
	return 0;
}

static void
each_side_optimises_a_program_that_is_hot_there(void **state)
{
	FOR_EACH(side, g_sides) {
		assert_false(scan_is_optimised(g_churn, *side, 100));
		assert_int_equal(info_of(g_churn).optimise_ns, 0);
		scan_until_optimised(g_churn, *side, SCAN_DATA_SIZE);
	}
	assert_true(info_of(g_churn).optimise_ns > 0);
}

/* Runs this short never make a program hot. */
static void
both_sides_optimise_a_program_when_asked(void **state)
{
	struct sode_program_info info;

	assert_ok(sode_program_optimise(g_churn));
	assert_true(scan_is_optimised(g_churn, "host", 100));
	scan_until_optimised(g_churn, "device", 100);
	assert_ok(sode_program_optimise(g_churn));

	info = info_of(g_churn);
	assert_in_range(info.instructions, 10, info.confined_instructions);
	assert_true(info.prove_ns > 0 && info.jit_ns > 0 && info.unchecked_loops > 0);
	assert_fails(sode_program_optimise(NULL), -EINVAL, "NULL");
}

static void
each_side_can_be_kept_from_the_optimiser(void **state)
{
	static const uint64_t flags[] = {SODE_PROGRAM_NO_OPTIMISER, SODE_PROGRAM_INTERPRET};
	struct json_object *bdevs = rig_rpc("bdev_get_bdevs", NULL);

	assert_non_null(strstr(json_object_to_json_string(bdevs), *state));
	json_object_put(bdevs);
	FOR_EACH(flag, flags) {
		struct sode_program *program =
			rig_load_with("churn", NULL, SODE_PROGRAM_SCAN | *flag);

		assert_fails(sode_program_optimise(program), -ENOTSUP,
			     sode_has_optimiser() ? "turned off" : "without LLVM");
		assert_false(scan_is_optimised(program, "host", 10000));
		sode_program_free(program);
	}
	/* The target was asked first, so it would be done by now. */
	assert_int_equal(sode_program_optimise(g_churn), sode_has_optimiser() ? 0 : -ENOTSUP);
	usleep(100000);
	assert_false(scan_is_optimised(g_churn, "device", 10000));
}

int
main(void)
{
	const struct CMUnitTest always[] = {
		cmocka_unit_test_prestate_setup_teardown(each_side_can_be_kept_from_the_optimiser,
							 setup, scans_teardown,
							 "\"compiler\": \"interpreter\""),
	};
	const struct CMUnitTest with_llvm[] = {
		cmocka_unit_test_setup_teardown(each_side_optimises_a_program_that_is_hot_there,
						setup, scans_teardown),
		cmocka_unit_test_setup_teardown(both_sides_optimise_a_program_when_asked, setup,
						scans_teardown),
	};

	return cmocka_run_group_tests(always, NULL, NULL) +
	       (sode_has_optimiser() ? cmocka_run_group_tests(with_llvm, NULL, NULL) : 0);
}
