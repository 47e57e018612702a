/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Keeps a vfio-user client's memory mapped until its commands have ended.
 *
 * When a client dies, SPDK 26.01 pauses the subsystem and then lets libvfio-user unmap. But that
 * pause does not wait for I/O, and without hugepages the queues are not told. A command that was
 * still running would crash the target. So the linker sends these calls here, and what
 * libvfio-user unmaps stays until the endpoint listens again, which it does once it has no I/O.
 */

#include "spdk/queue.h"
#include "spdk/stdinc.h"

/* For a client that keeps mapping and unmapping. The oldest is then unmapped at once. */
#define MAX_REGIONS 64

struct region {
	void *context;
	void *address;
	size_t len;
	TAILQ_ENTRY(region) link;
};

#define WRAP(name, ...)                                                                            \
	int real_##name(__VA_ARGS__) __asm__("__real_" #name);                                     \
	int wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name)

WRAP(munmap, void *address, size_t len);
WRAP(vfu_run_ctx, void *context);
WRAP(vfu_device_quiesced, void *context, int error);
WRAP(vfu_attach_ctx, void *context);
void real_destroy(void *context) __asm__("__real_vfu_destroy_ctx");
void wrap_destroy(void *context) __asm__("__wrap_vfu_destroy_ctx");

static pthread_mutex_t g_lock = PTHREAD_MUTEX_INITIALIZER;
/* The newest first. */
static TAILQ_HEAD(, region) g_regions = TAILQ_HEAD_INITIALIZER(g_regions);
/* The endpoint that this thread is serving inside libvfio-user. */
static __thread void *t_context;

static void
unmap_older(void *context, uint32_t keep)
{
	struct region *region, *next;
	uint32_t count = 0;

	pthread_mutex_lock(&g_lock);
	TAILQ_FOREACH_SAFE(region, &g_regions, link, next) {
		if (region->context == context && ++count > keep) {
			TAILQ_REMOVE(&g_regions, region, link);
			real_munmap(region->address, region->len);
			free(region);
		}
	}
	pthread_mutex_unlock(&g_lock);
}

int
wrap_munmap(void *address, size_t len)
{
	struct region *region = t_context != NULL ? malloc(sizeof(*region)) : NULL;

	if (region == NULL) {
		return real_munmap(address, len);
	}
	*region = (struct region){.context = t_context, .address = address, .len = len};
	pthread_mutex_lock(&g_lock);
	TAILQ_INSERT_HEAD(&g_regions, region, link);
	pthread_mutex_unlock(&g_lock);
	unmap_older(t_context, MAX_REGIONS);
	return 0;
}

int
wrap_vfu_run_ctx(void *context)
{
	int rc;

	t_context = context;
	rc = real_vfu_run_ctx(context);
	t_context = NULL;
	return rc;
}

int
wrap_vfu_device_quiesced(void *context, int error)
{
	int rc;

	t_context = context;
	rc = real_vfu_device_quiesced(context, error);
	t_context = NULL;
	return rc;
}

int
wrap_vfu_attach_ctx(void *context)
{
	unmap_older(context, 0);
	return real_vfu_attach_ctx(context);
}

void
wrap_destroy(void *context)
{
	real_destroy(context);
	unmap_older(context, 0);
}
