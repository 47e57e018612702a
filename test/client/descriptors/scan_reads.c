/* SPDX-License-Identifier: BSD-3-Clause */

/* Scans that read a descriptor: where their chunks run, and what they see while it changes. */

#include <sys/fsuid.h>

#include "site.h"
#include "test/client/support/scans.h"
#include "util/page_cache.h"

#define CHUNK (64U << 10)
#define CHUNKS (SCAN_DATA_SIZE / CHUNK)
#define NOBODY 65534
#define CACHESTAT 451

static const struct churn_params g_short = {.body = 9}, g_copy = {.body = CHUNK};

static struct sode_scan
read_of(struct sode_file *file, const struct churn_params *params, uint32_t chunks,
	const char *placement)
{
	struct sode_scan scan = churn_read(params, CHUNK, placement);

	scan.file = file;
	scan.length = (uint64_t)chunks * CHUNK;
	return scan;
}

static void
every_placement_reads_the_same_bytes_and_holes(void **state)
{
	static const int modes[] = {O_RDONLY, O_RDONLY | O_DIRECT, O_RDWR};
	const struct churn_params params = {.body = 5001, .key = 1};
	const size_t hole = 1000001, after_hole = 1900003;

	memset(g_data + hole, 0, after_hole - hole);
	site_write("data", g_data, hole, 0);
	site_write("data", g_data + after_hole, SCAN_DATA_SIZE - after_hole, (off_t)after_hole);
	FOR_EACH(mode, modes) {
		struct sode_file *file = site_open("data", *mode, 0);
		bool pushes = g_site.target != 0 && *mode != O_RDWR;

		FOR_EACH(placement, g_scan_placements) {
			struct sode_scan scan = churn_read(&params, 100003, *placement);

			scan.file = file;
			scan.offset = 77;
			scan.length -= scan.offset;
			check_read(&scan);
			if (!pushes || placement == &g_scan_placements[0]) {
				assert_int_equal(scan.device_chunks, pushes ? scan.chunks : 0);
			}
		}
		sode_close(file);
	}
	arc4random_buf(g_data + hole, after_hole - hole);
}

/* Returns a descriptor of "data", of which every `stride`th chunk is cached, or with 0 none. */
static int
make_partly_cached(uint32_t stride)
{
	static uint8_t bytes[CHUNK], *pinned;
	int fd;

	if (pinned != NULL) {
		munmap(pinned, SCAN_DATA_SIZE);
	}
	site_write("data", g_data, SCAN_DATA_SIZE, 0);
	fd = open("data", O_RDONLY);
	assert_ok(fd < 0 || fdatasync(fd));
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
	/* Some kernels evict pages even while memory is free. */
	pinned = mmap(NULL, SCAN_DATA_SIZE, PROT_READ, MAP_SHARED, fd, 0);
	assert_ok(pinned == MAP_FAILED || madvise(pinned, SCAN_DATA_SIZE, MADV_RANDOM));
	for (uint32_t i = 0; stride > 0 && i < CHUNKS; i += stride) {
		assert_int_equal(pread(fd, bytes, CHUNK, (off_t)i * CHUNK), CHUNK);
		assert_ok(mlock(pinned + (size_t)i * CHUNK, CHUNK));
	}
	return fd;
}

static uint64_t
cached_bytes(int fd, uint64_t offset, uint64_t len, enum sode_cache_probe *probe)
{
	return (uint64_t)(sode_page_cache_share(fd, offset, len, probe) * (double)(len + 1));
}

static void
expect_success(struct sode_scan *scan, int status, void *arg)
{
	assert_ok(status);
}

/* On a new queue, whose placement has learnt nothing. */
static void
check_fresh_read(struct sode_scan *scan)
{
	uint8_t *expected = churn_model(scan, &scan->output_size);
	struct sode_queue *queue;

	scan->output = malloc(scan->output_size);
	assert_ok(sode_queue_create(g_rig.conn, NULL, &queue));
	assert_ok(sode_scan_submit(queue, scan, expect_success, NULL));
	sode_queue_destroy(queue);
	assert_memory_equal(scan->output, expected, scan->output_size);
	free(scan->output);
	free(expected);
}

/* One at a time and so few, no chunk has cause to leave home. The host's would be cached after. */
static void
cached_chunks_run_on_the_host_and_cold_ones_on_the_device(void **state)
{
	enum sode_cache_probe probe = SODE_PROBE_CACHESTAT;
	int fd = make_partly_cached(3);
	struct sode_file *file = site_open("data", O_RDONLY, 0);
	struct sode_scan scan = read_of(file, &g_short, 15, "auto");

	scan.depth = 1;
	check_fresh_read(&scan);
	assert_int_equal(scan.device_chunks, 10);
	assert_int_equal(cached_bytes(fd, 0, scan.length, &probe), 5 * CHUNK);
	sode_close(file);
	close(fd);
}

static void
the_host_does_not_read_ahead_into_the_devices_chunks(void **state)
{
	enum sode_cache_probe probe = SODE_PROBE_CACHESTAT;
	int fd = make_partly_cached(0);
	struct sode_file *file = site_open("data", O_RDONLY, 0);
	struct sode_scan scan = read_of(file, &g_short, CHUNKS, "auto");

	check_fresh_read(&scan);
	assert_in_range(scan.device_chunks, 2, CHUNKS - 1);
	assert_int_equal(cached_bytes(fd, 0, scan.length, &probe),
			 (CHUNKS - scan.device_chunks) * CHUNK);
	sode_close(file);
	close(fd);
}

/* The filter and the user are this thread's alone. */
static void *
probe_without_cachestat(void *fd)
{
	enum sode_cache_probe probe = SODE_PROBE_CACHESTAT;

	site_forbid(CACHESTAT, ENOSYS);
	assert_int_equal(cached_bytes(*(int *)fd, CHUNK / 2, 2 * CHUNK, &probe), CHUNK);
	assert_int_equal(cached_bytes(*(int *)fd, 0, 32U << 20, &probe), CHUNKS / 2 * CHUNK);
	assert_int_equal(probe, SODE_PROBE_MINCORE);

	setfsuid(NOBODY);
	probe = SODE_PROBE_CACHESTAT;
	assert_int_equal(cached_bytes(*(int *)fd, CHUNK, CHUNK, &probe), 0);
	assert_int_equal(probe, SODE_PROBE_NONE);
	return NULL;
}

static void
an_older_kernel_tells_the_owner_what_is_cached_and_misleads_nobody(void **state)
{
	int fd = make_partly_cached(2);
	pthread_t thread;

	assert_ok(pthread_create(&thread, NULL, probe_without_cachestat, &fd));
	pthread_join(thread, NULL);
	close(fd);
}

struct witness {
	uint32_t seen;
	/* What happens as the second chunk is delivered, and the bytes of the chunks after it. */
	void (*event)(void);
	const uint8_t *later;
};

static int
witness_chunk(const void *output, size_t len, void *arg)
{
	struct witness *witness = arg;
	const uint8_t *bytes = witness->seen < 2 ? g_data : witness->later;

	assert_memory_equal((const uint8_t *)output + sizeof(struct churn_receipt),
			    bytes + (size_t)witness->seen * CHUNK, CHUNK);
	if (++witness->seen == 2) {
		witness->event();
	}
	return 0;
}

/* Returns how a scan on the device ended. */
static int
interrupt_scan(void (*event)(void), const uint8_t *later)
{
	struct witness witness = {.event = event, .later = later};
	struct sode_file *file;
	struct sode_scan scan;
	int rc;

	site_write("data", g_data, SCAN_DATA_SIZE, 0);
	file = site_open("data", O_RDONLY, 0);
	scan = read_of(file, &g_copy, CHUNKS, "device");
	scan.consume = witness_chunk;
	scan.consume_arg = &witness;
	rc = sode_scan(&scan);
	assert_in_range(scan.device_chunks, 2, CHUNKS - 1);
	assert_int_equal(witness.seen, rc == 0 ? CHUNKS : 2);
	sode_close(file);
	return rc;
}

static void
truncate_data(void)
{
	assert_return_code(truncate("data", 0), errno);
}

static void
rewrite_data(void)
{
	truncate_data();
	site_write("data", g_data + 1, SCAN_DATA_SIZE - 1, 0);
}

static void
chunks_that_the_device_read_before_a_change_are_not_delivered_after_it(void **state)
{
	assert_ok(interrupt_scan(rewrite_data, g_data + 1));
	assert_fails(interrupt_scan(truncate_data, g_data), -ESTALE, "was truncated");
}

/* Each word of "data" is its own offset, or zero while it is a hole. No other file has such words.
 */
struct race {
	uint64_t words[CHUNKS * CHUNK / sizeof(uint64_t)];
	uint32_t round;
	pthread_t writer;
	uint64_t seen;
};

static void *
give_blocks_away(void *arg)
{
	struct race *race = arg;
	int data = open("data", O_WRONLY),
	    other = open("other", O_WRONLY | O_CREAT | O_TRUNC, 0600);

	assert_ok(race->round % 2 == 0 ? ftruncate(data, 0)
				       : fallocate(data, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
						   0, sizeof(race->words)));
	assert_ok(data < 0 || fsync(data));
	assert_int_equal(write(other, g_data, SCAN_DATA_SIZE), SCAN_DATA_SIZE);
	assert_ok(other < 0 || fdatasync(other));
	assert_int_equal(write(data, race->words, sizeof(race->words)), sizeof(race->words));
	close(other);
	close(data);
	return NULL;
}

/* It dawdles, so that the writer has its effect while chunks are still to be read. */
static int
check_words(const void *output, size_t len, void *arg)
{
	struct race *race = arg;
	const uint64_t *words = (const uint64_t *)((const struct churn_receipt *)output + 1);

	if (race->seen == 0) {
		assert_ok(pthread_create(&race->writer, NULL, give_blocks_away, race));
	}
	usleep(race->round % 5 * 100);
	for (size_t i = 0; i < CHUNK / sizeof(*words); i++, race->seen += sizeof(*words)) {
		if (words[i] != race->seen && words[i] != 0) {
			fail_msg("offset %" PRIu64 " has %#" PRIx64, race->seen, words[i]);
		}
	}
	return 0;
}

static void
no_scan_sees_a_block_that_has_gone_to_another_file(void **state)
{
	static struct race race;
	uint32_t overtaken = 0;
	time_t start = time(NULL);
	struct sode_file *file;

	for (size_t i = 0; i < SPDK_COUNTOF(race.words); i++) {
		race.words[i] = i * sizeof(race.words[0]);
	}
	site_write("data", race.words, sizeof(race.words), 0);
	file = site_open("data", O_RDONLY, 0);
	for (; overtaken < 14; race.round++) {
		struct sode_scan scan =
			read_of(file, &g_copy, CHUNKS, race.round % 3 ? "device" : "auto");
		int rc;

		assert_patience(start);
		assert_ok(sode_fd_settle(file));
		race.seen = 0;
		scan.consume = check_words;
		scan.consume_arg = &race;
		rc = sode_scan(&scan);
		assert_true(race.seen > 0 && (rc == 0 || rc == -ESTALE));
		pthread_join(race.writer, NULL);
		overtaken +=
			race.round % 3 && scan.device_chunks > 0 && scan.device_chunks < CHUNKS;
	}
	sode_close(file);
}

static void
end_target(void)
{
	assert_return_code(kill(g_site.target, SIGKILL), errno);
}

static void
a_scan_outlives_its_target(void **state)
{
	assert_ok(interrupt_scan(end_target, g_data));
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest anywhere[] = {TEST(every_placement_reads_the_same_bytes_and_holes)};
	const struct CMUnitTest with_target[] = {
		TEST(cached_chunks_run_on_the_host_and_cold_ones_on_the_device),
		TEST(the_host_does_not_read_ahead_into_the_devices_chunks),
		TEST(an_older_kernel_tells_the_owner_what_is_cached_and_misleads_nobody),
		TEST(chunks_that_the_device_read_before_a_change_are_not_delivered_after_it),
		TEST(no_scan_sees_a_block_that_has_gone_to_another_file),
		TEST(a_scan_outlives_its_target),
	};
	int failed;

	site_enter(argc, argv);
	scans_load();
	failed = cmocka_run_group_tests(anywhere, NULL, NULL);
	failed += g_site.target != 0 ? cmocka_run_group_tests(with_target, NULL, NULL) : 0;
	scans_unload();
	site_leave();
	return failed;
}
