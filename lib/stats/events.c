/* SPDX-License-Identifier: BSD-3-Clause */

#include "stats/events.h"

#include <perfmon/pfmlib_perf_event.h>

#include "spdk/env.h"
#include "spdk/string.h"
#include "spdk/util.h"

#define DEFAULT_EVENTS "cycles,instructions"
#define CALIBRATION_ROUNDS 16

#define READ_FORMAT                                                                                \
	(PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* What read(2) gives in that format. */
struct reading {
	uint64_t count;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint64_t values[SODE_MAX_EVENTS];
};

/* One thread's counters. The kernel schedules them together, and the first reads them all. */
struct group {
	bool tried;
	uint32_t count;
	int fds[SODE_MAX_EVENTS];
	bool started;
	struct reading start;
};

/* Constant once sode_events() has returned. */
static struct sode_event_set g_set;
static struct perf_event_attr g_attrs[SODE_MAX_EVENTS];
static uint32_t g_count;
/* What an empty interval counts as. */
static uint64_t g_overhead[SODE_MAX_EVENTS];
static pthread_key_t g_thread_end;

static __thread struct group t_group;

static bool __attribute__((format(printf, 1, 2)))
give_up(const char *format, ...)
{
	char reason[sizeof(g_set.reason)] = {};
	va_list args;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	memset(g_set.names, 0, sizeof(g_set.names));
	memcpy(g_set.reason, reason, sizeof(reason));
	return false;
}

static bool
add_event(const char *text, size_t len)
{
	pfm_perf_encode_arg_t arg = {.attr = &g_attrs[g_count], .size = sizeof(arg)};
	char *name;
	int rc;

	if (g_count == SODE_MAX_EVENTS) {
		return give_up("SODE_EVENTS names more than %d events", SODE_MAX_EVENTS);
	}
	if (len == 0 || len >= SODE_EVENT_NAME_SIZE) {
		return give_up("each name in SODE_EVENTS must have from 1 to %d bytes",
			       SODE_EVENT_NAME_SIZE - 1);
	}
	name = memcpy(g_set.names[g_count], text, len);
	for (uint32_t i = 0; i < g_count; i++) {
		if (strcmp(g_set.names[i], name) == 0) {
			return give_up("SODE_EVENTS names %s twice", name);
		}
	}
	/* Tasks run in user mode, and counting only that needs no privilege. */
	arg.attr->size = sizeof(*arg.attr);
	rc = pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT, &arg);
	if (rc != PFM_SUCCESS) {
		return give_up("libpfm cannot encode %s: %s", name, pfm_strerror(rc));
	}
	arg.attr->read_format = READ_FORMAT;
	g_count++;
	return true;
}

static bool
choose_events(const char *list)
{
	int rc;

	if (strcmp(list, "none") == 0) {
		return give_up("SODE_EVENTS is none");
	}
	if ((rc = pfm_initialize()) != PFM_SUCCESS) {
		return give_up("libpfm did not start: %s", pfm_strerror(rc));
	}
	do {
		size_t len = strcspn(list, ",");

		if (!add_event(list, len)) {
			return false;
		}
		list += len;
	} while (*list++ == ',');
	return true;
}

static void
close_group(void *arg)
{
	struct group *group = arg;

	while (group->count > 0) {
		close(group->fds[--group->count]);
	}
}

/* Returns 0, or a negative errno with the event at fault in `*failed`. */
static int
open_group(struct group *group, uint32_t *failed)
{
	group->tried = true;
	for (*failed = 0; *failed < g_count; ++*failed) {
		int fd = perf_event_open(&g_attrs[*failed], 0, -1,
					 group->count > 0 ? group->fds[0] : -1,
					 PERF_FLAG_FD_CLOEXEC);

		if (fd < 0) {
			int rc = -errno;

			close_group(group);
			return rc;
		}
		group->fds[group->count++] = fd;
	}
	pthread_setspecific(g_thread_end, group);
	return 0;
}

static bool
read_group(const struct group *group, struct reading *reading)
{
	return group->count > 0 && read(group->fds[0], reading, sizeof(*reading)) > 0;
}

void
sode_events_start(void)
{
	struct group *group = &t_group;
	uint32_t failed;

	if (!group->tried) {
		open_group(group, &failed);
	}
	/* The overhead was measured warm, so the first reading only warms the caches. */
	read_group(group, &group->start);
	group->started = read_group(group, &group->start);
}

void
sode_events_stop(struct sode_event_sample *sample)
{
	const struct group *group = &t_group;
	struct reading end;

	/* With more events than counters, the kernel lets the groups take turns. */
	if (!group->started || !read_group(group, &end) ||
	    end.running_ns - group->start.running_ns != end.enabled_ns - group->start.enabled_ns) {
		sample->spoiled = true;
		return;
	}
	for (uint32_t i = 0; i < g_count; i++) {
		uint64_t count = end.values[i] - group->start.values[i];

		sample->counts[i] += count - spdk_min(count, g_overhead[i]);
	}
}

static void
calibrate(void)
{
	uint64_t least[SODE_MAX_EVENTS] = {};
	bool known = false;

	for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
		struct sode_event_sample sample = {};

		sode_events_start();
		spdk_get_ticks();
		spdk_get_ticks();
		sode_events_stop(&sample);
		for (uint32_t i = 0; i < g_count && !sample.spoiled; i++) {
			least[i] = known ? spdk_min(least[i], sample.counts[i]) : sample.counts[i];
		}
		known |= !sample.spoiled;
	}
	memcpy(g_overhead, least, sizeof(least));
}

static const char *
explain(int error)
{
	switch (error) {
	case ENOENT:
	case ENODEV:
	case EOPNOTSUPP:
		return "this machine has no such counter, as is usual in a virtual machine";
	case EACCES:
	case EPERM:
		return "kernel.perf_event_paranoid is above 2, or a sandbox forbids it";
	case ENOSYS:
		return "the kernel has no perf_event";
	default:
		return "the kernel refused";
	}
}

static void
set_up(void)
{
	const char *list = secure_getenv("SODE_EVENTS");
	uint32_t failed;
	int rc;

	if (!choose_events(list != NULL && list[0] != '\0' ? list : DEFAULT_EVENTS)) {
		return;
	}
	if ((rc = pthread_key_create(&g_thread_end, close_group)) != 0) {
		give_up("pthread_key_create: %s", spdk_strerror(rc));
	} else if ((rc = open_group(&t_group, &failed)) != 0) {
		give_up("cannot count %s: %s (perf_event_open: %s)", g_set.names[failed],
			explain(-rc), spdk_strerror(-rc));
	} else {
		calibrate();
	}
}

const struct sode_event_set *
sode_events(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, set_up);
	return &g_set;
}
