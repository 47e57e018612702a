/* SPDX-License-Identifier: BSD-3-Clause */

/* What a program can count on, on either side. */

#include "support/chains.h"

static void
read_xrp_runs_a_program_written_for_xrp(void **state)
{
	/* A list that visits every node, and ends where it would return to node 0. */
	enum {
		NODES = 32,
		STEP = 13
	};
	static uint64_t nodes[NODES][64];
	uint64_t scratch[512] = {[7] = 77, [511] = 5}, expected[512], last[64];
	struct sode_program *program = rig_load("xrp", NULL);
	struct sode_file *file;

	memcpy(expected, scratch, sizeof(scratch));
	for (uint64_t i = 0; i < NODES; i++) {
		nodes[i][0] = (i + STEP) % NODES * sizeof(nodes[0]);
		nodes[i][1] = i * i;
		nodes[i][63] = ~i;
		expected[0]++;
		expected[511] += i * i;
	}
	file = rig_create("list", nodes, sizeof(nodes));

	assert_int_equal(sode_read_xrp(file, last, sizeof(last), 0, program, scratch),
			 sizeof(last));
	assert_memory_equal(scratch, expected, sizeof(scratch));
	assert_memory_equal(last, nodes[NODES - STEP], sizeof(last));
	assert_fails(sode_read_xrp(file, last, sizeof(last), sizeof(nodes), program, scratch),
		     -ERANGE, "end");
	sode_close(file);
	sode_program_free(program);
}

static void
no_bytes_survive_from_one_request_to_the_next(void **state)
{
	static const uint32_t scratch_sizes[] = {0, SODE_MAX_SCRATCH, 0, 9000, 9000, 0};
	struct sode_program *program = rig_load("residue", NULL);
	uint32_t seed = 0;

	FOR_EACH(side, g_sides) {
		FOR_EACH(scratch_size, scratch_sizes) {
			/* After another program's request, and then after its own. */
			check_walk(&g_world, walk_random_shape(seed++, WALK_FILES), *side);
			for (uint64_t hops = 1; hops <= 3; hops++) {
				uint64_t found = UINT64_MAX;
				struct sode_request request = {
					.size = sizeof(request),
					.program = program,
					.files = g_world.files,
					.offset = 3,
					.length = 100,
					.input = &hops,
					.input_len = sizeof(hops),
					.result = &found,
					.result_len = sizeof(found),
					.scratch_size = *scratch_size,
					.fuel = 1U << 24,
					.placement = *side,
				};

				assert_ok(sode_run(&request));
				assert_int_equal(found, 0);
			}
		}
	}
	sode_program_free(program);
}

static void
a_chain_reads_from_the_most_files(void **state)
{
	uint64_t trail[SCRIPT_MAX_STEPS][3];
	struct sode_file *files[SODE_MAX_FILES];

	for (uint64_t i = 0; i < SODE_MAX_FILES; i++) {
		char name[16];

		snprintf(name, sizeof(name), "file%" PRIu64, i);
		files[i] = rig_create(name, &i, sizeof(i));
	}
	FOR_EACH(placement, g_placements) {
		struct script script = {0};
		struct sode_request request = script_request(&script, files, *placement);

		for (uint32_t i = 1; i < SCRIPT_MAX_STEPS; i++) {
			script.steps[i - 1] = (struct script_step){SCRIPT_READ, .file = 2 * i + 1};
		}
		request.file_count = SODE_MAX_FILES;
		request.length = sizeof(uint64_t);
		request.trail = trail;
		request.trail_size = sizeof(trail);
		assert_ok(sode_run(&request));
		assert_int_equal(request.trail_len, sizeof(trail));
		for (uint32_t i = 1; i < SCRIPT_MAX_STEPS; i++) {
			assert_int_equal(trail[i][2], 2 * i + 1);
		}
	}
	for (uint32_t i = 0; i < SODE_MAX_FILES; i++) {
		sode_close(files[i]);
	}
}

static void
a_trail_hint_changes_only_the_round_trips(void **state)
{
	static uint64_t bytes[4096], trail[8192];
	const uint64_t length = SODE_TRAIL_ENTRY_SIZE(sizeof(bytes));
	/* The first also loads the map. */
	const uint64_t hints[] = {length, length, UINT64_MAX, length / 2};
	struct sode_file *file;

	arc4random_buf(bytes, sizeof(bytes));
	file = rig_create("hinted", bytes, sizeof(bytes));
	FOR_EACH(hint, hints) {
		struct script script = {0};
		struct sode_request request = script_request(&script, &file, "device");

		memset(trail, 0, sizeof(trail));
		request.length = sizeof(bytes);
		request.trail = trail;
		request.trail_size = sizeof(trail);
		request.trail_hint = *hint;
		assert_ok(sode_run(&request));
		assert_int_equal(request.trail_len, length);
		assert_memory_equal((struct sode_trail_entry *)trail + 1, bytes, sizeof(bytes));
		assert_true(hint == hints || request.round_trips == (*hint < length ? 2U : 1U));
	}
	sode_close(file);
}

static bool
loop_fits_in_fuel(uint32_t fuel, const char *side)
{
	struct script script = {.steps = {{SCRIPT_LOOP, .value = 500}}};
	struct sode_request request = script_request(&script, g_world.files, side);
	int status;

	request.fuel = fuel;
	status = sode_run(&request);
	assert_true(status == 0 || status == -EDQUOT);
	return status == 0;
}

static void
fuel_is_counted_alike_on_each_side(void **state)
{
	uint32_t too_little = 1, enough = 1U << 16;

	while (enough - too_little > 1) {
		uint32_t fuel = (too_little + enough) / 2;

		*(loop_fits_in_fuel(fuel, "host") ? &enough : &too_little) = fuel;
	}
	assert_in_range(enough, 500, 500 * 20);
	assert_true(loop_fits_in_fuel(enough, "device"));
	assert_false(loop_fits_in_fuel(too_little, "device"));
}

static void
a_chain_may_take_exactly_its_hop_limit(void **state)
{
	FOR_EACH(side, g_sides) {
		struct walk_shape shape = walk_simple_shape(1);
		struct walk *walk = walk_create(&g_world, &shape, *side);

		walk->request.max_hops = shape.params.hops - 1;
		assert_fails(sode_run(&walk->request), -ELOOP, "hop");
		walk->request.max_hops = shape.params.hops;
		finish_walk(walk, sode_run(&walk->request));
	}
}

static void
a_chain_sees_writes_that_came_before_it(void **state)
{
	uint64_t word = 0, seen;
	struct sode_file *file = rig_create("growing", &word, sizeof(word));

	FOR_EACH(placement, g_placements) {
		/* One write in place, and one that grows the file. */
		const uint64_t offsets[] = {0, sode_file_size(file) + RIG_CLUSTER};

		FOR_EACH(offset, offsets) {
			struct script script = {0};
			struct sode_request request = script_request(&script, &file, *placement);

			word++;
			rig_write(file, &word, sizeof(word), *offset);
			request.offset = *offset;
			request.length = request.data_size = sizeof(seen);
			request.data = &seen;
			assert_ok(sode_run(&request));
			assert_int_equal(seen, word);
		}
	}
	sode_close(file);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(read_xrp_runs_a_program_written_for_xrp),
		cmocka_unit_test(no_bytes_survive_from_one_request_to_the_next),
		cmocka_unit_test(a_chain_reads_from_the_most_files),
		cmocka_unit_test(a_trail_hint_changes_only_the_round_trips),
		cmocka_unit_test(fuel_is_counted_alike_on_each_side),
		cmocka_unit_test(a_chain_may_take_exactly_its_hop_limit),
		cmocka_unit_test(a_chain_sees_writes_that_came_before_it),
	};

	return rig_run("chains", tests, world_setup, world_teardown) != 0;
}
