/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/processor.h"

#include "sode_bdev/device.h"
#include "spdk/env.h"
#include "util/error.h"

static int
parse_mask(struct spdk_cpuset *mask, const char *text)
{
	struct spdk_cpuset reactors = {}, both;
	uint32_t core;

	if (spdk_cpuset_parse(mask, text) != 0 || spdk_cpuset_count(mask) == 0) {
		return sode_fail(-EINVAL,
				 "cpumask '%s' is not a mask like 0x6 or a list like [1,2]", text);
	}
	SPDK_ENV_FOREACH_CORE(core) {
		spdk_cpuset_set_cpu(&reactors, core, true);
	}
	spdk_cpuset_copy(&both, mask);
	spdk_cpuset_and(&both, &reactors);
	if (!spdk_cpuset_equal(&both, mask)) {
		return sode_fail(-EINVAL, "cpumask '%s' is not within the reactors' mask, 0x%s",
				 text, spdk_cpuset_fmt(&reactors));
	}
	return 0;
}

static int
start_one(struct sode_device *device, uint32_t core)
{
	struct sode_processor *processor = &device->processors[device->processor_count];
	struct spdk_cpuset mask = {};
	char name[128];

	spdk_cpuset_set_cpu(&mask, core, true);
	snprintf(name, sizeof(name), "%.100s_processor_%u", device->bdev.name, core);
	*processor = (struct sode_processor){
		.thread = spdk_thread_create(name, &mask),
		.spare_arena = sode_slab_area(&device->spare_arenas, device->processor_count),
	};
	if (processor->thread == NULL) {
		return sode_fail(-ENOMEM, "cannot create the SPDK thread %s", name);
	}
	sode_lane_init(&processor->lane);
	spdk_thread_bind(processor->thread, true);
	device->processor_count++;
	if (sode_wall_enclose_spare(&device->wall, processor->spare_arena) != 0) {
		return sode_fail(-ENOMEM, "cannot give %s's arena a protection key", name);
	}
	return 0;
}

int
sode_processors_start(struct sode_device *device, const char *cpumask)
{
	int rc = parse_mask(&device->cpumask, cpumask);
	uint32_t core;

	if (rc != 0) {
		return rc;
	}
	device->processors =
		aligned_alloc(sizeof(struct sode_processor),
			      spdk_cpuset_count(&device->cpumask) * sizeof(struct sode_processor));
	if (device->processors == NULL ||
	    sode_slab_init(&device->spare_arenas, spdk_cpuset_count(&device->cpumask),
			   SODE_CHAIN_ARENA_SIZE) != 0) {
		return sode_fail_nomem();
	}
	SPDK_ENV_FOREACH_CORE(core) {
		if (rc == 0 && spdk_cpuset_get_cpu(&device->cpumask, core)) {
			rc = start_one(device, core);
		}
	}
	return rc;
}

static void
exit_thread(void *unused)
{
	spdk_thread_exit(spdk_get_thread());
}

void
sode_processors_stop(struct sode_device *device)
{
	for (uint32_t i = 0; i < device->processor_count; i++) {
		spdk_thread_send_msg(device->processors[i].thread, exit_thread, NULL);
	}
	sode_slab_fini(&device->spare_arenas);
	free(device->processors);
}

struct sode_processor *
sode_processors_pick(const struct sode_device *device)
{
	struct sode_processor *best = &device->processors[0];

	for (uint32_t i = 1; i < device->processor_count; i++) {
		struct sode_processor *other = &device->processors[i];

		/* Counting the tasks too spreads those whose time is unknown. */
		if (other->backlog_ns + other->backlog_tasks <
		    best->backlog_ns + best->backlog_tasks) {
			best = other;
		}
	}
	return best;
}
