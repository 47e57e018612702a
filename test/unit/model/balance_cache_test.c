/* SPDX-License-Identifier: BSD-3-Clause */

/* The placement of a descriptor's chunks, by a simulated poller that shares a disk with a device.
 */

#include <setjmp.h>
#include <stdarg.h>
#include <sys/param.h>

#include <cmocka.h>

#include "resubmit/balance.h"

#define CHUNK 1000000U
#define DEPTH 16
#define PROCESSORS 4

/* Nanoseconds for a byte: of all the processors together, of the poller, the disk and the link. */
struct world {
	double device, host, disk, link, ratio;
	/* What a read on the device takes from the poller's core. */
	double theft;
	/* Of each two chunks. */
	uint32_t cached;
	bool alone;
	/* The page cache has no room for the cold ones. */
	bool full;

	struct sode_balance balance;
	double now, disk_free, link_free, processors_free[PROCESSORS];
	/* By whether it was cached, and by side. */
	uint32_t placed[2][2];
};

struct flight {
	struct sode_chunk_view view;
	struct sode_charge charge;
	/* When the device is done, or the host has the input. */
	double start, ready;
	bool done;
};

static double
book(double *free_at, double at, double ns_per_byte)
{
	return *free_at = MAX(*free_at, at) + ns_per_byte * CHUNK;
}

static void
launch(struct world *world, struct flight *flight, enum sode_side side)
{
	double *processor = &world->processors_free[0];

	for (size_t i = 1; i < PROCESSORS; i++) {
		processor = world->processors_free[i] < *processor ? &world->processors_free[i]
								   : processor;
	}
	flight->start = flight->ready = world->now;
	if (side == SODE_SIDE_DEVICE || !flight->view.cached) {
		double read = book(&world->disk_free, world->now, world->disk);

		flight->ready = side == SODE_SIDE_DEVICE
					? book(processor, read, world->device * PROCESSORS)
					: book(&world->link_free, read, world->link);
	}
	world->now += side == SODE_SIDE_DEVICE ? world->theft * CHUNK : 0;
	sode_balance_charge(&world->balance, &flight->view, side, &flight->charge);
	world->placed[flight->view.cached][side]++;
}

static void
land(struct world *world, struct flight *flight)
{
	enum sode_side side = flight->charge.side;
	uint32_t output_len = (uint32_t)(world->ratio * CHUNK);

	if (side == SODE_SIDE_HOST) {
		flight->ready = book(&world->now, 0, world->host);
		sode_balance_hear_host(&world->balance, &flight->view, output_len,
				       (uint64_t)(world->host * CHUNK));
	} else {
		sode_balance_hear_device(&world->balance, &flight->view, CHUNK, output_len,
					 &(struct sode_chunk_report){});
	}
	sode_balance_hear_way(&world->balance, &flight->view, side, (uint64_t)flight->start,
			      (uint64_t)flight->ready);
	sode_balance_discharge(&world->balance, &flight->charge);
	flight->done = true;
}

/* Takes the replies, and runs one chunk. With nothing to do, it waits. */
static void
poll_once(struct world *world, struct flight *flights, uint32_t head, uint32_t tail)
{
	double seen = world->now, next = 1e300;
	bool ran = false;

	for (uint32_t i = head; i < tail; i++) {
		struct flight *flight = &flights[i % DEPTH];
		bool on_host = flight->charge.side == SODE_SIDE_HOST;

		if (flight->done) {
			continue;
		}
		next = MIN(next, flight->ready);
		if (flight->ready <= seen && !(on_host && ran)) {
			ran |= on_host;
			land(world, flight);
		}
	}
	world->now = MAX(world->now, next);
}

/* Returns the time for a byte. */
static double
scan(struct world *world, uint32_t chunks)
{
	struct flight flights[DEPTH];
	uint32_t head = 0, tail = 0;
	double start = world->now;

	world->placed[0][0] = world->placed[0][1] = world->placed[1][0] = world->placed[1][1] = 0;
	while (head < chunks) {
		for (; tail < chunks && tail - head < (world->alone ? 1 : DEPTH); tail++) {
			struct flight *flight = &flights[tail % DEPTH];
			enum sode_choice choice;

			*flight = (struct flight){.view = {.key = 1,
							   .program = 1,
							   .length = CHUNK,
							   .alone = world->alone,
							   .descriptor = true,
							   .cached = tail % 2 < world->cached}};
			flight->view.would_evict = world->full && !flight->view.cached;
			choice = sode_balance_place(&world->balance, &flight->view);
			if (choice == SODE_CHOOSE_LATER) {
				break;
			}
			launch(world, flight, (enum sode_side)choice);
		}
		assert_true(head < tail);
		poll_once(world, flights, head, tail);
		while (head < tail && flights[head % DEPTH].done) {
			head++;
		}
	}
	return (world->now - start) / chunks / CHUNK;
}

static void
cached_chunks_run_on_the_host_and_cold_ones_on_the_device(void **state)
{
	struct world world = {.device = 1, .host = 1, .disk = 0.5, .link = 0.5, .cached = 1};

	assert_true(scan(&world, 2000) < 0.53);
	assert_in_range(world.placed[true][SODE_SIDE_HOST], 980, 1000);
	assert_in_range(world.placed[false][SODE_SIDE_DEVICE], 950, 1000);
}

static void
a_full_cache_keeps_cold_chunks_off_even_a_quicker_host(void **state)
{
	struct world world = {.device = 4, .host = 1, .disk = 0.5, .link = 0.5, .cached = 1};

	scan(&world, 2000);
	assert_true(world.placed[false][SODE_SIDE_HOST] > 0);
	world.full = true;
	scan(&world, 2000);
	assert_int_equal(world.placed[false][SODE_SIDE_HOST], 0);
}

/* The least time for a byte, over every share of the chunks that the host could take. */
static double
best_time(const struct world *world)
{
	double best = 1e300, cached = world->cached / 2.0;

	for (int percent = 0; percent <= 100; percent++) {
		double share = percent / 100.0;

		best = MIN(best, MAX(MAX(share * world->host, (1 - share) * world->device),
				     MAX((1 - MIN(share, cached)) * world->disk,
					 MAX(share - cached, 0) * world->link)));
	}
	return best;
}

static void
no_world_takes_much_longer_than_its_best_split(void **state)
{
	static const double speeds[] = {0.05, 0.3, 1, 3, 20};
	const uint32_t worlds = 3 * 5 * 5 * 2;
	double sum = 0;

	for (uint32_t i = 0; i < worlds; i++) {
		struct world world = {.host = 1,
				      .cached = i % 3,
				      .device = speeds[i / 3 % 5],
				      .disk = speeds[i / 15 % 5] / 2,
				      .link = i / 75 ? 5 : 0.1};
		double ratio;

		scan(&world, 1000);
		ratio = scan(&world, 4000) / best_time(&world);
		if (ratio > 1.4) {
			fail_msg("%.2f times the best: %u cached, device %g, disk %g, link %g",
				 ratio, world.cached, world.device, world.disk, world.link);
		}
		sum += ratio;
	}
	assert_true(sum / worlds < 1.05);
}

static void
most_cold_chunks_stay_on_the_device_if_the_disk_is_the_limit(void **state)
{
	struct world world = {.device = 0.5, .host = 0.5, .disk = 2, .link = 0.1};

	scan(&world, 2000);
	assert_true(scan(&world, 2000) < 1.01 * world.disk);
	assert_in_range(world.placed[false][SODE_SIDE_HOST], 0, 200);
}

static void
the_device_is_left_out_for_as_long_as_it_slows_the_host(void **state)
{
	struct world world = {.device = 1, .host = 1, .theft = 2, .cached = 2};

	scan(&world, 1000);
	assert_true(scan(&world, 10000) < 1.02);
	world.theft = 0;
	scan(&world, 10000);
	assert_true(scan(&world, 10000) < 0.55);
}

static void
a_short_scan_of_cached_chunks_leaves_the_disk_alone(void **state)
{
	struct world world = {.device = 0.1, .host = 1, .cached = 2};

	scan(&world, 16);
	assert_int_equal(world.placed[true][SODE_SIDE_DEVICE], 0);
}

static void
a_lone_chunk_goes_where_it_ends_sooner(void **state)
{
	struct world world = {.device = 1, .host = 1, .disk = 1, .cached = 1, .alone = true};

	scan(&world, 1000);
	assert_in_range(world.placed[false][SODE_SIDE_HOST], 450, 500);
	world.link = 10;
	scan(&world, 1000);
	assert_in_range(world.placed[false][SODE_SIDE_DEVICE], 450, 500);
	assert_in_range(world.placed[true][SODE_SIDE_HOST], 490, 500);
}

static void
a_long_output_is_kept_off_the_link(void **state)
{
	struct world world = {.device = 0.1, .host = 0.1, .ratio = 8};

	scan(&world, 2000);
	assert_in_range(world.placed[false][SODE_SIDE_DEVICE], 1, 2);
}

static void
a_side_that_has_become_quick_is_found(void **state)
{
	struct world world = {.device = 30, .host = 1, .cached = 1};

	scan(&world, 5000);
	world.device = 0.1;
	scan(&world, 40000);
	assert_true(scan(&world, 1000) < 0.13);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cached_chunks_run_on_the_host_and_cold_ones_on_the_device),
		cmocka_unit_test(a_full_cache_keeps_cold_chunks_off_even_a_quicker_host),
		cmocka_unit_test(no_world_takes_much_longer_than_its_best_split),
		cmocka_unit_test(most_cold_chunks_stay_on_the_device_if_the_disk_is_the_limit),
		cmocka_unit_test(the_device_is_left_out_for_as_long_as_it_slows_the_host),
		cmocka_unit_test(a_short_scan_of_cached_chunks_leaves_the_disk_alone),
		cmocka_unit_test(a_lone_chunk_goes_where_it_ends_sooner),
		cmocka_unit_test(a_long_output_is_kept_off_the_link),
		cmocka_unit_test(a_side_that_has_become_quick_is_found),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
