/* SPDX-License-Identifier: BSD-3-Clause */

#include "resubmit/placement.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "util/error.h"

static enum sode_side
place_device(const struct sode_hop_view *view, void *arg)
{
	return SODE_SIDE_DEVICE;
}

static enum sode_side
place_host(const struct sode_hop_view *view, void *arg)
{
	return SODE_SIDE_HOST;
}

/* The host sees no backlog, so a chain always goes back to the device. */
static enum sode_side
place_idle(const struct sode_hop_view *view, void *arg)
{
	return view->backlog_tasks == 0 ? SODE_SIDE_DEVICE : SODE_SIDE_HOST;
}

static uint64_t
longest(uint64_t a, uint64_t b, uint64_t c)
{
	uint64_t most = a > b ? a : b;

	return most > c ? most : c;
}

/* A command counts for half as much again: a reactor with two kinds of work is slower at both. */
static uint64_t
host_hop_ns(const struct sode_hop_view *view)
{
	uint64_t turn = view->host_load_ns + view->host_task_ns + view->command_ns;

	if (view->host_read_ns != 0) {
		return longest(view->host_read_ns + view->host_task_ns, turn, 0);
	}
	return longest(view->read_ns + view->host_task_ns + view->round_trip_ns, turn,
		       view->reactor_load_ns + view->reactor_command_ns * 3 / 2);
}

/*
 * On each side, the rest of the chain takes as long as its own path, or as its turns on the busiest
 * resource there. The device needs one command for all the hops, and the host one for each.
 */
static enum sode_side
place_auto(const struct sode_hop_view *view, void *arg)
{
	uint64_t hops = view->hops_left;
	uint64_t device = longest(hops * (view->read_ns + view->task_ns) + view->round_trip_ns,
				  hops * (view->processor_load_ns + view->processor_share_ns),
				  hops * (view->reactor_load_ns + view->reactor_share_ns) +
					  view->reactor_command_ns);
	uint64_t host = hops * host_hop_ns(view);

	/*
	 * A chain that is under way moves only for a clear gain, so it does not bounce. Nor does
	 * one that the host's kernel can read for, since its reads and the device's disturb each
	 * other.
	 */
	if (view->side == SODE_SIDE_DEVICE) {
		host += host / 4;
	} else if (view->hop > 0 || view->host_read_ns != 0) {
		device += device / 4;
	}
	return host < device ? SODE_SIDE_HOST : SODE_SIDE_DEVICE;
}

static struct sode_policy g_policies[SODE_MAX_POLICIES] = {
	[SODE_POLICY_AUTO] = {"auto", place_auto, NULL},
	[SODE_POLICY_DEVICE] = {"device", place_device, NULL},
	[SODE_POLICY_HOST] = {"host", place_host, NULL},
	[SODE_POLICY_IDLE] = {"idle", place_idle, NULL},
};
static atomic_uint g_count = SODE_BUILT_IN_POLICIES;
static pthread_mutex_t g_register_lock = PTHREAD_MUTEX_INITIALIZER;

uint32_t
sode_policy_count(void)
{
	return atomic_load(&g_count);
}

const struct sode_policy *
sode_policy_at(uint32_t index)
{
	return &g_policies[index];
}

int
sode_policy_find(const char *name)
{
	for (uint32_t i = 0; i < sode_policy_count(); i++) {
		if (strcmp(g_policies[i].name, name) == 0) {
			return (int)i;
		}
	}
	return -1;
}

int
sode_policy_fail_unknown(const char *name, uint32_t count,
			 const char *(*name_at)(const void *ctx, uint32_t index), const void *ctx)
{
	sode_set_error("unknown placement '%.64s': use", name);
	for (uint32_t i = 0; i < count; i++) {
		const char *separator = i + 1 < count ? "," : " or";

		sode_set_error("%s%s %s", sode_last_error(), i > 0 ? separator : "",
			       name_at(ctx, i));
	}
	return -EINVAL;
}

int
sode_policy_register(const char *name, sode_policy_fn place, void *arg)
{
	int rc = 0;

	if (name == NULL || name[0] == '\0' || strlen(name) >= SODE_POLICY_NAME_SIZE ||
	    place == NULL) {
		return sode_fail(-EINVAL, "a policy needs a function and a name of 1 to %d bytes",
				 SODE_POLICY_NAME_SIZE - 1);
	}
	pthread_mutex_lock(&g_register_lock);
	if (sode_policy_find(name) >= 0) {
		rc = sode_fail(-EEXIST, "a policy called '%s' exists", name);
	} else if (g_count == SODE_MAX_POLICIES) {
		rc = sode_fail(-ENOSPC, "there are %d policies already", SODE_MAX_POLICIES);
	} else {
		memcpy(g_policies[g_count].name, name, strlen(name) + 1);
		g_policies[g_count].place = place;
		g_policies[g_count].arg = arg;
		g_count++;
	}
	pthread_mutex_unlock(&g_register_lock);
	return rc;
}
