/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Chains against changes to their file. Each word of it names its offset and its generation, so a
 * stale byte, a misplaced one and another file's are all told from a good one.
 */

#include <linux/fs.h>

#include "client/fd/fd.h"
#include "site.h"

#define SIZE (64 * SITE_BLOCK)
#define WORDS (SIZE / sizeof(uint64_t))
#define FOREIGN 0xF0
/* Enough to take every free block of a file system that the ballast has nearly filled. */
#define SPARE (2U << 20)
#define READS 8
#define HOPS 6
#define ROUNDS 6

/* Takes the file from generation `generation` - 1 to that, by way of whatever it likes. */
struct change {
	const char *name;
	void (*make)(uint32_t generation);
	bool needs_reflink;
	/* On its way, the file may be short or read as zeros. */
	bool has_gaps;
	/* It needs no descriptor that is open for writing. */
	bool breaks_no_lease;
};

static struct sode_file **const g_file = &g_world.files[0];
/* The generation that the file wholly has, and the one that it may partly have. */
static atomic_uint g_finished, g_begun;
static atomic_bool g_stop;

static void
write_generation(const char *name, uint32_t generation)
{
	uint64_t *words = must_alloc(SIZE);

	for (size_t i = 0; i < WORDS; i++) {
		words[i] = (uint64_t)generation << 32 | i * sizeof(*words);
	}
	site_write(name, words, SIZE, 0);
	free(words);
}

static void
sync_all(void)
{
	int fd = must_open(".", O_RDONLY);

	syncfs(fd);
	close(fd);
}

/* Writes another file's bytes to every free block, and frees them again. */
static void
reuse_blocks(void)
{
	static uint8_t bytes[16 * SITE_BLOCK] __attribute__((aligned(SITE_BLOCK)));
	int fd = must_open("foreign", O_WRONLY | O_CREAT | O_DIRECT);
	ssize_t len = sizeof(bytes);

	sync_all();
	memset(bytes, FOREIGN, sizeof(bytes));
	while (len >= SITE_BLOCK) {
		len = write(fd, bytes, len) == len ? len : len / 2;
	}
	assert_return_code(ftruncate(fd, 0), errno);
	close(fd);
	sync_all();
}

static void
overwrite(uint32_t generation)
{
	write_generation("file", generation);
}

static void
truncate_and_reuse(uint32_t generation)
{
	assert_return_code(truncate("file", 0), errno);
	reuse_blocks();
	overwrite(generation);
}

static void
punch_and_reuse(uint32_t generation)
{
	int fd = must_open("file", O_WRONLY);

	assert_return_code(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, SIZE),
			   errno);
	close(fd);
	reuse_blocks();
	overwrite(generation);
}

/* The clone keeps the old blocks, and then gives them up. */
static void
copy_on_write(uint32_t generation)
{
	int fd = must_open("file", O_RDONLY), clone = must_open("clone", O_WRONLY | O_CREAT);

	assert_return_code(ioctl(clone, FICLONE, fd), errno);
	overwrite(generation);
	assert_return_code(ftruncate(clone, 0), errno);
	close(clone);
	close(fd);
	reuse_blocks();
}

/* The bytes stay those of generation 1, but move. */
static void
deduplicate(uint32_t generation)
{
	struct file_dedupe_range *range = must_alloc(sizeof(*range) + sizeof(range->info[0]));
	int fd = must_open("file", O_RDONLY), twin;

	write_generation("twin", 1);
	twin = must_open("twin", O_RDONLY);
	*range = (struct file_dedupe_range){.src_length = SIZE, .dest_count = 1};
	range->info[0].dest_fd = fd;
	assert_return_code(ioctl(twin, FIDEDUPERANGE, range), errno);
	assert_int_equal(range->info[0].bytes_deduped, SIZE);
	close(twin);
	close(fd);
	unlink("twin");
	free(range);
	reuse_blocks();
}

static const struct change g_changes[] = {
	{"overwrite", overwrite, .has_gaps = false},
	{"truncate", truncate_and_reuse, .has_gaps = true},
	{"punch", punch_and_reuse, .has_gaps = true},
	{"reflink", copy_on_write, .needs_reflink = true},
	{"dedupe", deduplicate, .needs_reflink = true, .breaks_no_lease = true},
};

struct race {
	const struct change *change;
	enum sode_fd_guard guard;
};

static void
begin_race(const struct race *race)
{
	site_clear(NULL);
	write_generation("file", 1);
	g_begun = g_finished = 1;
	site_set_immutable("file", race->guard == SODE_FD_GUARD_IMMUTABLE);
	*g_file = site_open("file", O_RDONLY, 0);
	assert_int_equal(site_info(*g_file).guard, race->guard);
}

static void
make_change(const struct race *race)
{
	bool immutable = race->guard == SODE_FD_GUARD_IMMUTABLE;

	if (immutable) {
		site_set_immutable("file", false);
	}
	g_begun += !race->change->breaks_no_lease;
	race->change->make(g_begun);
	g_finished = g_begun;
	if (immutable) {
		site_set_immutable("file", true);
	}
}

/* A chain that brings back all that it read. */
struct probe {
	struct sode_request request;
	struct script script;
	struct outcome outcome;
	uint32_t least;
	uint64_t trail[HOPS * READS * (SITE_BLOCK + sizeof(struct sode_trail_entry)) / 8];
};

static void
submit_probe(struct sode_queue *queue, struct probe *probe)
{
	*probe = (struct probe){.least = g_finished};
	for (uint64_t i = 0; i < HOPS - 1; i++) {
		probe->script.steps[i] =
			(struct script_step){SCRIPT_READ, .value = i * 4104, .size = 512,
					     .more = READS - 1, .stride = SIZE / READS};
	}
	probe->request = script_request(&probe->script, g_file, "device");
	probe->request.trail = probe->trail;
	probe->request.trail_size = sizeof(probe->trail);
	probe->request.timeout_ms = RIG_PATIENCE * 1000;
	assert_ok(sode_submit(queue, &probe->request, record_outcome, &probe->outcome));
}

static void
check_probe(struct sode_queue *queue, struct probe *probe, bool has_gaps)
{
	const uint64_t *at = probe->trail;

	queue_wait_for(queue, &probe->outcome);
	if (has_gaps && (probe->outcome.status == -ERANGE || probe->outcome.status == -ESTALE)) {
		assert_null(memchr(probe->trail, FOREIGN, sizeof(probe->trail)));
		return;
	}
	assert_string_equal(probe->outcome.message, "");
	assert_int_equal(probe->request.hops, HOPS);
	while (at < probe->trail + probe->request.trail_len / sizeof(*at)) {
		const struct sode_trail_entry *entry = (const void *)at;

		at += sizeof(*entry) / sizeof(*at);
		for (uint32_t i = 0; i < entry->length; i += sizeof(*at), at++) {
			if (*at != 0 || !has_gaps) {
				assert_int_equal((uint32_t)*at, entry->offset + i);
				assert_in_range(*at >> 32, probe->least, g_begun);
			}
		}
	}
}

/* The device is made to read only after the change, through the map from before it. */
static void
lose_race(const struct race *race, void (*interfere)(void))
{
	struct sode_queue *queue = queue_create(1);
	static struct probe probe;

	begin_race(race);
	submit_probe(queue, &probe);
	check_probe(queue, &probe, false);
	assert_int_equal(probe.request.device_hops, HOPS);
	site_stop_target();
	submit_probe(queue, &probe);
	if (interfere != NULL) {
		interfere();
	}
	make_change(race);
	site_continue_target();
	probe.least = g_finished;
	check_probe(queue, &probe, false);
	assert_int_equal(probe.request.retries, 1);
	assert_int_equal(probe.request.device_hops, 0);
	sode_queue_destroy(queue);
}

static void
for_each_race(void (*run)(const struct race *race))
{
	FOR_EACH(change, g_changes) {
		if (g_site.is_xfs || !change->needs_reflink) {
			print_message("%s\n", change->name);
			run(&(struct race){change, SODE_FD_GUARD_LEASE});
			run(&(struct race){change, SODE_FD_GUARD_IMMUTABLE});
		}
	}
}

static void
lose_plainly(const struct race *race)
{
	lose_race(race, NULL);
}

static void
a_chain_that_is_overtaken_runs_again_on_the_host(void **state)
{
	for_each_race(lose_plainly);
}

/* What the kernel does, unannounced, to a process that is stopped past lease-break-time. */
static void
revoke_lease(void)
{
	assert_return_code(fcntl((*g_file)->fd->lease_number, F_SETLEASE, F_UNLCK), errno);
}

static void
a_lease_that_was_taken_away_is_noticed(void **state)
{
	lose_race(&(struct race){&g_changes[0], SODE_FD_GUARD_LEASE}, revoke_lease);
}

/* Linux truncates for this open(2), although it neither asks for writing nor breaks a lease. */
static void
a_truncation_that_breaks_no_lease_is_noticed(void **state)
{
	struct sode_queue *queue = queue_create(1);
	static struct probe probe;

	begin_race(&(struct race){.guard = SODE_FD_GUARD_LEASE});
	close(must_open("file", O_RDONLY | O_TRUNC));
	reuse_blocks();
	submit_probe(queue, &probe);
	check_probe(queue, &probe, true);
	assert_int_equal(probe.outcome.status, -ERANGE);
	sode_queue_destroy(queue);
}

/* What e4defrag does. The kernel exports no header for it. */
static void
defragment(int fd)
{
	struct move_extent {
		uint32_t reserved, donor;
		uint64_t start, donor_start, blocks, moved;
	} move = {.donor = must_open("donor", O_RDWR | O_CREAT), .blocks = SIZE / SITE_BLOCK};

	assert_return_code(fallocate((int)move.donor, 0, 0, SIZE), errno);
	assert_return_code(ioctl(fd, _IOWR('f', 15, struct move_extent), &move), errno);
	assert_int_equal(move.moved, move.blocks);
	close((int)move.donor);
	unlink("donor");
}

/* ext4 allows that, and leaves ctime alone. */
static void
a_descriptor_older_than_the_attribute_cannot_defragment_unseen(void **state)
{
	struct sode_queue *queue;
	static struct probe probe;
	int writer;

	write_generation("file", g_begun = g_finished = 1);
	writer = must_open("file", O_RDWR);
	site_set_immutable("file", true);
	*g_file = site_open("file", O_RDONLY, 0);
	assert_int_equal(site_info(*g_file).guard, SODE_FD_GUARD_IMMUTABLE);
	defragment(writer);
	close(writer);
	reuse_blocks();
	queue = queue_create(1);
	submit_probe(queue, &probe);
	check_probe(queue, &probe, false);
	sode_queue_destroy(queue);
}

static atomic_uint g_device_chains;

/* Lets the device have some chains between changes, and settles during them too. */
static void *
keep_changing(void *race)
{
	for (int round = 0; round < ROUNDS; round++) {
		uint32_t chains = g_device_chains;

		for (time_t start = time(NULL); g_device_chains < chains + 8; usleep(500)) {
			assert_ok(sode_fd_settle(*g_file));
			assert_patience(start);
		}
		make_change(race);
	}
	g_stop = true;
	return NULL;
}

static void
race_freely(const struct race *race)
{
	static struct probe probes[4];
	struct sode_queue *queue = queue_create(SPDK_COUNTOF(probes));
	pthread_t thread;

	begin_race(race);
	g_stop = false;
	assert_int_equal(pthread_create(&thread, NULL, keep_changing, (void *)race), 0);
	while (!g_stop) {
		for (size_t i = 0; i < SPDK_COUNTOF(probes); i++) {
			submit_probe(queue, &probes[i]);
		}
		if (race->guard == SODE_FD_GUARD_LEASE) {
			assert_ok(sode_fd_settle(*g_file));
		}
		for (size_t i = 0; i < SPDK_COUNTOF(probes); i++) {
			check_probe(queue, &probes[i], race->change->has_gaps);
			g_device_chains += probes[i].request.device_hops > 0;
		}
		usleep(100);
	}
	pthread_join(thread, NULL);
	sode_queue_destroy(queue);
}

static void
racing_chains_see_no_stale_or_foreign_byte(void **state)
{
	for_each_race(race_freely);
}

/* Without a name, so that it outlasts site_clear(). */
static void
take_ballast(void)
{
	int fd = must_open(".", O_TMPFILE | O_WRONLY);
	off_t size = 0;

	for (off_t step = 256 << 20; step >= SITE_BLOCK; step /= 2) {
		while (fallocate(fd, 0, size, step) == 0) {
			size += step;
		}
	}
	assert_return_code(ftruncate(fd, size - SPARE), errno);
	sync_all();
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_chain_that_is_overtaken_runs_again_on_the_host),
		TEST(a_lease_that_was_taken_away_is_noticed),
		TEST(a_truncation_that_breaks_no_lease_is_noticed),
		TEST(racing_chains_see_no_stale_or_foreign_byte),
	};
	const struct CMUnitTest on_ext4[] = {
		TEST(a_descriptor_older_than_the_attribute_cannot_defragment_unseen),
	};
	int failed;

	site_enter(argc, argv);
	take_ballast();
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	failed += g_site.is_xfs ? 0 : cmocka_run_group_tests(on_ext4, NULL, NULL);
	site_leave();
	return failed;
}
