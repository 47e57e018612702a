/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Media that fails, stalls or is removed, at each step of a chain. The disk is four bdevs end to
 * end, so a script chooses which of its reads meets the error bdev or the delay bdev.
 */

#include "street.h"

#define MIB (1U << 20)
#define BAD_AT (8 * MIB)
#define SLOW_AT (9 * MIB)
#define DISK_SIZE (18 * MIB)
/* Between a hop's reads, so that only one of them is in either of those. */
#define STRIDE (2 * MIB)
#define READS 4
#define HOPS 4
#define DELAY_US 300000
#define SHORT_TIMEOUT_MS 100

#define CALL(method, params) "{\"method\": \"" method "\", \"params\": " params "}"
#define RAM(name, blocks)                                                                          \
	CALL("bdev_malloc_create",                                                                 \
	     "{\"name\": \"" name "\", \"num_blocks\": " #blocks ", \"block_size\": 512}")
#define DELAY                                                                                      \
	"{\"name\": \"Slow\", \"base_bdev_name\": \"B\", \"avg_write_latency\": 0, "               \
	"\"p99_write_latency\": 0, "                                                               \
	"\"avg_read_latency\": " SPDK_STRINGIFY(                                                   \
		DELAY_US) ", \"p99_read_latency\": " SPDK_STRINGIFY(DELAY_US) "}"
#define JOIN                                                                                       \
	"{\"name\": \"Base\", \"raid_level\": \"concat\", \"strip_size_kb\": 64, "                 \
	"\"base_bdevs\": [\"First\", \"EE_A\", \"Slow\", \"Last\"]}"

/* One way of reading the troubled part. */
struct trial {
	struct script script;
	struct sode_request request;
	struct outcome outcome;
};

/* For each side, with and without jobs: the first read, and a later hop's one or one of four. */
#define SHAPES (1 + (HOPS - 1) * (1 + READS))
#define TRIALS (2 * 2 * SHAPES)

static struct trial g_trials[TRIALS];
static struct sode_file *g_disk;
static struct sode_queue *g_queue;

static void
open_disk(void)
{
	assert_ok(sode_open_raw(g_rig.conn, 0, DISK_SIZE, &g_disk));
	g_queue = queue_create(TRIALS);
}

static void
close_disk(void)
{
	sode_queue_destroy(g_queue);
	sode_close(g_disk);
	g_queue = NULL;
	g_disk = NULL;
}

static int
setup(void **state)
{
	char *base = spdk_sprintf_alloc(
		"%s, %s, %s, %s, %s, %s, %s", RAM("First", 16384), RAM("A", 2048), RAM("B", 2048),
		RAM("Last", 16384), CALL("bdev_error_create", "{\"base_name\": \"A\"}"),
		CALL("bdev_delay_create", DELAY), CALL("bdev_raid_create", JOIN));

	street_start(base, "");
	free(base);
	open_disk();
	return 0;
}

static int
teardown(void **state)
{
	close_disk();
	return street_teardown(state);
}

static void
submit_trial(uint32_t index, uint64_t address, uint32_t timeout_ms)
{
	struct trial *trial = &g_trials[index];
	uint32_t shape = index % SHAPES;

	*trial = (struct trial){};
	trial->request = script_request(&trial->script, &g_disk, g_sides[index / SHAPES % 2]);
	trial->request.job_count = index / SHAPES / 2 * 3;
	trial->request.timeout_ms = timeout_ms;
	for (uint32_t hop = 1; hop < HOPS; hop++) {
		trial->script.steps[hop - 1] = (struct script_step){SCRIPT_READ, .size = 512};
	}
	if (shape == 0) {
		trial->request.offset = address;
	} else {
		struct script_step *step = &trial->script.steps[(shape - 1) / (1 + READS)];
		uint32_t read = (shape - 1) % (1 + READS);

		step->more = read < READS ? READS - 1 : 0;
		step->stride = STRIDE;
		step->value = address - (uint64_t)(read % READS) * STRIDE;
	}
	assert_ok(sode_submit(g_queue, &trial->request, record_outcome, &trial->outcome));
}

static void
submit_trials(uint64_t address, uint32_t timeout_ms)
{
	for (uint32_t i = 0; i < TRIALS; i++) {
		submit_trial(i, address, timeout_ms);
	}
}

/* A failure gives no result, so its script is as it was. */
static void
expect_trials(int status, const char *text)
{
	FOR_EACH(trial, g_trials)
	{
		queue_wait_for(g_queue, &trial->outcome);
		if (trial->outcome.status != status ||
		    strstr(trial->outcome.message, text) == NULL) {
			fail_msg("trial %td gave %d: %s", trial - g_trials, trial->outcome.status,
				 trial->outcome.message);
		}
		assert_int_equal(trial->script.position, status == 0 ? HOPS - 1 : 0);
	}
}

static void
check_others(uint32_t round)
{
	FOR_EACH(side, g_sides)
	{
		check_walk(&g_world, walk_random_shape(g_seed + round, 1), *side);
	}
}

static void
inject(const char *count)
{
	char params[128];

	snprintf(params, sizeof(params),
		 "{\"name\": \"EE_A\", \"io_type\": \"read\", \"error_type\": \"failure\", "
		 "\"num\": %s}",
		 count);
	rig_command("bdev_error_inject_error", params);
}

static void
an_error_at_any_step_fails_its_chain_alone(void **state)
{
	for (uint32_t round = 0; round < g_rounds; round++) {
		inject("1000000");
		submit_trials(BAD_AT, 0);
		check_others(round);
		expect_trials(-EIO, "I/O error");
		inject("0");
		submit_trials(BAD_AT, 0);
		expect_trials(0, "");
	}
	street_await_most("busy_slots", 0);
	street_tally("chains that met a media error", (uint64_t)g_rounds * TRIALS);
}

static void
a_stall_at_any_step_ends_its_chain_at_the_deadline(void **state)
{
	submit_trials(SLOW_AT, SHORT_TIMEOUT_MS);
	check_others(0);
	expect_trials(-ETIMEDOUT, "deadline");
	submit_trials(SLOW_AT, 0);
	expect_trials(0, "");
	street_await_most("busy_slots", 0);
	street_tally("chains that met a stall", TRIALS);
}

/* Each chain is at its own step, in a read that has stalled. Only a last hop can still end well. */
static void
remove_under_chains(const char *method, const char *params)
{
	/* The delay bdev passes a read on at once, and holds its completion. */
	uint64_t reads = rig_reads("B");
	time_t start = time(NULL);
	uint32_t failed = 0;

	submit_trials(SLOW_AT, 0);
	while (rig_reads("B") < reads + TRIALS) {
		sode_poll(g_queue);
		assert_patience(start);
	}
	rig_command(method, params);
	FOR_EACH(trial, g_trials)
	{
		queue_wait_for(g_queue, &trial->outcome);
		if (trial->outcome.status != 0 && trial->outcome.status != -ENODEV) {
			fail_msg("trial %td gave %d: %s", trial - g_trials, trial->outcome.status,
				 trial->outcome.message);
		}
		assert_int_equal(trial->script.position, trial->outcome.status == 0 ? HOPS - 1 : 0);
		failed += trial->outcome.status != 0;
	}
	assert_true(failed > 0);
	submit_trials(0, 0);
	expect_trials(-ENODEV, "removed");
	street_tally("chains that met a removal", failed);
}

/* Each transport tries one way, and the next seed the other. */
static void
removal_fails_the_chains_at_every_step(void **state)
{
	if (g_rig.tcp == g_seed % 2) {
		remove_under_chains("bdev_raid_delete", "{\"name\": \"Base\"}");
	} else {
		remove_under_chains("bdev_sode_delete", "{\"name\": \"Sode0\"}");
	}
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_error_at_any_step_fails_its_chain_alone),
		cmocka_unit_test(a_stall_at_any_step_ends_its_chain_at_the_deadline),
		cmocka_unit_test(removal_fails_the_chains_at_every_step),
	};

	street_read_args(argc, argv);
	return rig_run("media", tests, setup, teardown) != 0;
}
