/* SPDX-License-Identifier: BSD-3-Clause */

/* A file that changes under a chain never gives it stale bytes, nor another file's. */

#include "support/chains.h"

#include <stdatomic.h>

#define CLUSTERS 6U
#define FILE_SIZE (CLUSTERS * RIG_CLUSTER)
#define WORDS (RIG_CLUSTER / sizeof(struct stamp))
/* The bytes that a tour reads from each cluster. */
#define SAMPLE 64U

/* What fills the victim. */
struct stamp {
	uint32_t generation;
	/* Its own offset, complemented so that zeros are no stamp. */
	uint32_t place;
};

/* A chain that reads from each of the victim's clusters in turn. */
struct tour {
	struct script script;
	struct sode_request request;
	struct outcome outcome;
	struct {
		struct sode_trail_entry entry;
		struct stamp stamps[SAMPLE / sizeof(struct stamp)];
	} trail[CLUSTERS];
};

/* The intruder takes over every cluster that the victim gives up. */
static struct sode_file *g_victim, *g_intruder;
static struct sode_queue *g_queue;
static uint32_t g_generation;
/* Of each cluster's present bytes, or, while it is cut off, of its next ones. */
static _Atomic uint32_t g_generations[CLUSTERS];

static const uint32_t g_extents[] = {0, CLUSTERS / 2, CLUSTERS - 1};

static bool
intrude(uint32_t clusters)
{
	static uint8_t foreign[FILE_SIZE];

	memset(foreign, 0x66, sizeof(foreign));
	return sode_pwrite(g_intruder, foreign, clusters * RIG_CLUSTER,
			   sode_file_size(g_intruder)) >= 0;
}

/* Truncates the victim to `keep` clusters. These helpers do not assert, as any thread runs them. */
static bool
cut(uint32_t keep)
{
	if (sode_truncate(g_victim, keep * RIG_CLUSTER) != 0) {
		return false;
	}
	g_generation++;
	for (uint32_t i = keep; i < CLUSTERS; i++) {
		g_generations[i] = g_generation;
	}
	return intrude(CLUSTERS - keep);
}

/* Grows the victim back, with each cluster an extent of its own. */
static bool
regrow(void)
{
	struct stamp stamps[WORDS];

	for (uint32_t at = sode_file_size(g_victim); at < FILE_SIZE; at += RIG_CLUSTER) {
		for (uint32_t i = 0; i < WORDS; i++) {
			stamps[i] = (struct stamp){g_generation, ~(at + i * sizeof(stamps[0]))};
		}
		if (sode_pwrite(g_victim, stamps, sizeof(stamps), at) < 0 || !intrude(1)) {
			return false;
		}
	}
	return true;
}

static void
create_files(void)
{
	g_victim = rig_create("victim", "", 0);
	g_intruder = rig_create("intruder", "", 0);
	assert_true(cut(0) && regrow());
}

static void
close_files(void)
{
	sode_close(g_victim);
	sode_close(g_intruder);
	g_victim = g_intruder = NULL;
}

static void
submit_tour(struct tour *tour, const char *placement)
{
	memset(tour, 0, sizeof(*tour));
	for (uint32_t i = 1; i < CLUSTERS; i++) {
		tour->script.steps[i - 1] =
			(struct script_step){SCRIPT_READ, .value = i * RIG_CLUSTER};
	}
	tour->request = script_request(&tour->script, &g_victim, placement);
	tour->request.length = SAMPLE;
	tour->request.trail = tour->trail;
	tour->request.trail_size = sizeof(tour->trail);
	assert_ok(sode_submit(g_queue, &tour->request, record_outcome, &tour->outcome));
}

static void
assert_stamps(const struct stamp *stamps, uint32_t count, uint32_t cluster, uint32_t oldest)
{
	for (uint32_t i = 0; i < count; i++) {
		assert_int_equal(~stamps[i].place, cluster * RIG_CLUSTER + i * sizeof(*stamps));
		assert_in_range(stamps[i].generation, oldest, g_generations[cluster]);
	}
}

static void
assert_tour_saw(const struct tour *tour, const uint32_t oldest[CLUSTERS])
{
	assert_string_equal(tour->outcome.message, "");
	assert_int_equal(tour->request.trail_len, sizeof(tour->trail));
	/* A retry that kept the scratch of the try before it would have skipped steps. */
	assert_int_equal(tour->script.position, CLUSTERS - 1);
	for (uint32_t i = 0; i < CLUSTERS; i++) {
		assert_stamps(tour->trail[i].stamps, SAMPLE / sizeof(struct stamp), i, oldest[i]);
	}
}

static void
note_generations(uint32_t generations[CLUSTERS])
{
	for (uint32_t i = 0; i < CLUSTERS; i++) {
		generations[i] = g_generations[i];
	}
}

/* Waits for a tour, which must have seen the victim as it is now. */
static void
finish_tour(struct tour *tour)
{
	uint32_t present[CLUSTERS];

	note_generations(present);
	queue_wait_for(g_queue, &tour->outcome);
	assert_tour_saw(tour, present);
}

static void
check_tour(const char *placement)
{
	static struct tour tour;

	submit_tour(&tour, placement);
	finish_tour(&tour);
}

/* Returns a tour that is under way, on a map that the target has cached. */
static struct tour *
start_tour(const char *placement)
{
	static struct tour tour;

	check_tour("device");
	do {
		submit_tour(&tour, placement);
	} while (sode_poll(g_queue) != 0);
	return &tour;
}

static void
a_chain_starts_again_when_any_extent_moves(void **state)
{
	FOR_EACH(placement, g_placements) {
		FOR_EACH(extent, g_extents) {
			struct tour *tour = start_tour(*placement);

			assert_true(cut(*extent) && regrow());
			finish_tour(tour);
			assert_true(tour->request.retries > 0);
		}
	}
}

static void
a_chain_fails_when_any_extent_is_cut_off(void **state)
{
	FOR_EACH(placement, g_placements) {
		FOR_EACH(extent, g_extents) {
			struct tour *tour = start_tour(*placement);

			assert_true(cut(*extent));
			queue_wait_for(g_queue, &tour->outcome);
			assert_true(regrow());
			assert_int_equal(tour->outcome.status, -ERANGE);
			assert_int_equal(tour->script.position, 0);
			assert_true(spdk_mem_all_zero(tour->trail, sizeof(tour->trail)));
		}
	}
}

static void
a_chain_keeps_its_file_when_the_name_is_replaced_or_deleted(void **state)
{
	FOR_EACH(placement, g_placements) {
		for (int replace = 0; replace <= 1; replace++) {
			struct tour *tour = start_tour(*placement);

			assert_ok(replace ? sode_rename(g_rig.volume, "intruder", "victim")
					  : sode_delete(g_rig.volume, "victim"));
			assert_true(intrude(CLUSTERS));
			finish_tour(tour);
			close_files();
			create_files();
		}
	}
}

static void
a_chain_gives_up_on_a_file_that_changes_during_every_try(void **state)
{
	FOR_EACH(side, g_sides) {
		struct tour *tour = start_tour(*side);
		time_t start = time(NULL);

		while (tour->outcome.calls == 0) {
			assert_patience(start);
			assert_ok(sode_truncate(g_victim, FILE_SIZE - 1));
			assert_ok(sode_truncate(g_victim, FILE_SIZE));
			sode_poll(g_queue);
		}
		assert_int_equal(tour->outcome.status, -ESTALE);
		assert_non_null(strstr(tour->outcome.message, "truncated"));
		assert_true(tour->request.retries > 1);
		assert_true(cut(CLUSTERS - 1) && regrow());
	}
}

static atomic_bool g_racing, g_racer_failed;
static atomic_uint g_successes;

static void *
race(void *arg)
{
	uint64_t seed = 1;

	for (int round = 0; round < 60 && g_racing; round++) {
		g_racer_failed |= !cut(random_below(&seed, CLUSTERS)) || !regrow();
		/* Now and then it lets a chain through, so that there is something to check. */
		for (unsigned int seen = g_successes; round % 3 == 0 && seen == g_successes;) {
			usleep(100);
		}
	}
	g_racing = false;
	return NULL;
}

static void
race_with_tours(void)
{
	static struct tour tours[SPDK_COUNTOF(g_placements)];
	uint32_t oldest[CLUSTERS];

	note_generations(oldest);
	for (size_t i = 0; i < SPDK_COUNTOF(tours); i++) {
		submit_tour(&tours[i], g_placements[i]);
	}
	FOR_EACH(tour, tours) {
		queue_wait_for(g_queue, &tour->outcome);
		if (tour->outcome.status != -ERANGE && tour->outcome.status != -ESTALE) {
			assert_tour_saw(tour, oldest);
			g_successes++;
		}
	}
}

static void
race_with_a_read(void)
{
	static struct stamp stamps[CLUSTERS][WORDS];
	uint32_t oldest[CLUSTERS];
	ssize_t len;

	note_generations(oldest);
	len = sode_pread(g_victim, stamps, sizeof(stamps), 0);
	assert_true(len >= 0 || len == -ESTALE);
	for (ssize_t i = 0; i < len / (ssize_t)RIG_CLUSTER; i++) {
		assert_stamps(stamps[i], WORDS, i, oldest[i]);
	}
}

static void
chains_and_reads_race_safely_with_a_thread_that_remaps(void **state)
{
	pthread_t racer;

	g_racing = true;
	assert_int_equal(pthread_create(&racer, NULL, race, NULL), 0);
	while (g_racing) {
		race_with_tours();
		race_with_a_read();
	}
	pthread_join(racer, NULL);
	assert_false(g_racer_failed);
}

/* Each time, the victim's id and version are as like its predecessor's as can be. */
static void
check_tours_across(void (*change)(void))
{
	for (uint32_t round = 0; round < 3; round++) {
		check_tour("device");
		close_files();
		change();
		g_victim = rig_create("victim", "", 0);
		g_intruder = rig_create("intruder", "", 0);
		assert_true(intrude(round + 1) && cut(0) && regrow());
		FOR_EACH(placement, g_placements) {
			check_tour(*placement);
		}
	}
}

static void
delete_victim(void)
{
	assert_ok(sode_delete(g_rig.volume, "victim"));
}

static void
remount(void)
{
	rig_unmount();
	assert_ok(sode_mount(g_rig.conn, NULL, &g_rig.volume));
}

static void
warm_caches_survive_recreating_a_file(void **state)
{
	check_tours_across(delete_victim);
}

static void
warm_caches_survive_a_remount(void **state)
{
	check_tours_across(remount);
}

static void
warm_caches_survive_a_reformat(void **state)
{
	check_tours_across(rig_format);
}

static int
start(const struct rig_opts *opts)
{
	rig_start(opts);
	g_script = rig_load("script", NULL);
	g_queue = queue_create(0);
	create_files();
	return 0;
}

static int
setup_fast(void **state)
{
	return start(&(struct rig_opts){0});
}

/* A tour takes long enough for a change to land in the middle of it. */
static int
setup_slow(void **state)
{
	return start(&(struct rig_opts){.base = RIG_DELAY, .read_delay_us = 1000});
}

static int
teardown(void **state)
{
	sode_queue_destroy(g_queue);
	close_files();
	return world_teardown(state);
}

int
main(void)
{
	const struct CMUnitTest slow_tests[] = {
		cmocka_unit_test(a_chain_starts_again_when_any_extent_moves),
		cmocka_unit_test(a_chain_fails_when_any_extent_is_cut_off),
		cmocka_unit_test(a_chain_keeps_its_file_when_the_name_is_replaced_or_deleted),
		cmocka_unit_test(a_chain_gives_up_on_a_file_that_changes_during_every_try),
		cmocka_unit_test(chains_and_reads_race_safely_with_a_thread_that_remaps),
	};
	const struct CMUnitTest fast_tests[] = {
		cmocka_unit_test(warm_caches_survive_recreating_a_file),
		cmocka_unit_test(warm_caches_survive_a_remount),
		cmocka_unit_test(warm_caches_survive_a_reformat),
		cmocka_unit_test(chains_and_reads_race_safely_with_a_thread_that_remaps),
	};
	int failed = rig_run("a slow disk", slow_tests, setup_slow, teardown);

	failed += rig_run("RAM", fast_tests, setup_fast, teardown);
	return failed != 0;
}
