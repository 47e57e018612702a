/* SPDX-License-Identifier: BSD-3-Clause */

#include "ram_disk.h"

#include "spdk/env.h"
#include "spdk/log.h"
#include "spdk/thread.h"
#include "spdk/util.h"

#include "fixture.h"
#include "util/error.h"

/* For any thread, where cmocka's assertions are only for the test's own. */
#define REQUIRE(condition)                                                                         \
	((condition) ? (void)0 : (fprintf(stderr, "ram_disk: %s is false\n", #condition), abort()))

int
start_spdk(void **state)
{
	struct spdk_env_opts opts = {.opts_size = sizeof(opts)};
	cpu_set_t cpus;
	char core[16];

	spdk_log_set_print_level(SPDK_LOG_DISABLED);
	spdk_log_set_level(SPDK_LOG_DISABLED);
	spdk_env_opts_init(&opts);
	snprintf(core, sizeof(core), "[%d]", sched_getcpu());
	opts.name = "volume_test";
	opts.core_mask = core;
	opts.no_huge = true;
	opts.no_pci = true;
	opts.mem_size = 64;
	/* SPDK pins the thread, and the tests' threads would inherit that. */
	return sched_getaffinity(0, sizeof(cpus), &cpus) != 0 || spdk_env_init(&opts) != 0 ||
	       sched_setaffinity(0, sizeof(cpus), &cpus) != 0 ||
	       spdk_thread_lib_init_ext(NULL, NULL, 0, 8191) != 0;
}

static struct ram_disk *
to_ram(struct sode_disk *disk)
{
	return SPDK_CONTAINEROF(disk, struct ram_disk, disk);
}

static int
admit(struct ram_disk *ram, uint64_t len, uint64_t address)
{
	REQUIRE(spdk_get_thread() == NULL);
	REQUIRE((len | address) % ram->disk.block_size == 0);
	REQUIRE(address <= ram->disk.capacity && len <= ram->disk.capacity - address);
	if (ram->fail_in == 0) {
		return 0;
	}
	ram->fail_in--;
	return ram->fail_in == 0 ? sode_fail(-ENOTCONN, "injected failure") : 0;
}

static void
log_event(struct ram_disk *ram, uint64_t len, uint64_t address)
{
	struct disk_event event = {address, len, NULL};

	if (ram->before == NULL) {
		return;
	}
	if (len > 0) {
		event.bytes = malloc(len);
		REQUIRE(event.bytes != NULL);
		memcpy(event.bytes, ram->bytes + address, len);
	}
	ram->events = reallocarray(ram->events, ram->event_count + 1, sizeof(event));
	REQUIRE(ram->events != NULL);
	ram->events[ram->event_count++] = event;
}

static int
ram_read(struct sode_disk *disk, void *buf, uint64_t len, uint64_t address)
{
	struct ram_disk *ram = to_ram(disk);
	int rc = admit(ram, len, address);

	if (rc == 0) {
		memcpy(buf, ram->bytes + address, len);
		ram->reads++;
	}
	return rc;
}

static int
ram_write(struct sode_disk *disk, const void *buf, uint64_t len, uint64_t address)
{
	struct ram_disk *ram = to_ram(disk);
	int rc = admit(ram, len, address);

	/* The second page is the device's lease record. */
	REQUIRE(len > 0 && (address + len <= PAGE || address >= 2 * PAGE));
	if (rc != 0) {
		return rc;
	}
	if (ram->hook != NULL) {
		ram->hook(ram, false);
	}
	if (buf == NULL) {
		memset(ram->bytes + address, 0, len);
	} else {
		memcpy(ram->bytes + address, buf, len);
	}
	ram->writes++;
	log_event(ram, len, address);
	return 0;
}

static int
ram_zero(struct sode_disk *disk, uint64_t len, uint64_t address)
{
	return ram_write(disk, NULL, len, address);
}

static int
ram_flush(struct sode_disk *disk)
{
	struct ram_disk *ram = to_ram(disk);
	int rc = admit(ram, 0, 0);

	if (rc == 0) {
		ram->flushes++;
		log_event(ram, 0, 0);
		if (ram->hook != NULL) {
			ram->hook(ram, true);
		}
	}
	return rc;
}

static void
ram_drive(struct sode_disk *disk)
{
	if (to_ram(disk)->has_reactor) {
		sched_yield();
	} else {
		/* One message at a time, so that a caller who returns too early leaves some. */
		spdk_thread_poll(disk->thread, 1, 0);
	}
}

struct ram_disk *
ram_disk_create(uint64_t capacity, uint32_t block_size, uint8_t fill)
{
	struct ram_disk *ram = calloc(1, sizeof(*ram));

	REQUIRE(ram != NULL);
	ram->disk = (struct sode_disk){
		.capacity = capacity,
		.block_size = block_size,
		.can_flush = true,
		.read = ram_read,
		.write = ram_write,
		.zero = ram_zero,
		.flush = ram_flush,
		.thread = spdk_thread_create("volume", NULL),
		.drive = ram_drive,
	};
	ram->bytes = calloc(1, capacity);
	REQUIRE(ram->disk.thread != NULL && ram->bytes != NULL);
	if (fill != 0) {
		memset(ram->bytes, fill, capacity);
	}
	return ram;
}

void
ram_disk_free(struct ram_disk *ram)
{
	struct spdk_thread *thread = ram->disk.thread;

	if (atomic_exchange(&ram->has_reactor, false)) {
		pthread_join(ram->reactor, NULL);
	}
	assert_true(spdk_thread_is_idle(thread));
	/* A thread that still has a channel or an I/O device to release does not exit. */
	spdk_set_thread(thread);
	spdk_thread_exit(thread);
	spdk_set_thread(NULL);
	spdk_thread_poll(thread, 0, 0);
	assert_true(spdk_thread_is_exited(thread));
	spdk_thread_destroy(thread);

	for (size_t i = 0; i < ram->event_count; i++) {
		free(ram->events[i].bytes);
	}
	free(ram->events);
	free(ram->before);
	free(ram->bytes);
	free(ram);
}

static void *
run_reactor(void *arg)
{
	struct ram_disk *ram = arg;

	while (ram->has_reactor) {
		if (spdk_thread_poll(ram->disk.thread, 0, 0) == 0) {
			sched_yield();
		}
	}
	return NULL;
}

void
ram_disk_start_reactor(struct ram_disk *ram)
{
	ram->has_reactor = true;
	assert_int_equal(pthread_create(&ram->reactor, NULL, run_reactor, ram), 0);
}

void
ram_disk_record(struct ram_disk *ram)
{
	ram->before = malloc(ram->disk.capacity);
	REQUIRE(ram->before != NULL);
	memcpy(ram->before, ram->bytes, ram->disk.capacity);
}

void
ram_disk_cut(const struct ram_disk *ram, size_t count, unsigned *seed, struct ram_disk *image)
{
	size_t flushed = count;

	while (flushed > 0 && ram->events[flushed - 1].len > 0) {
		flushed--;
	}
	memcpy(image->bytes, ram->before, ram->disk.capacity);
	for (size_t i = 0; i < count; i++) {
		const struct disk_event *event = &ram->events[i];

		for (uint64_t done = 0, part; done < event->len; done += part) {
			uint64_t address = event->address + done;

			part = spdk_min(event->len - done, PAGE - address % PAGE);
			if (i < flushed || rand_r(seed) % 2 == 0) {
				memcpy(image->bytes + address, event->bytes + done, part);
			}
		}
	}
}
