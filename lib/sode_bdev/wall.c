/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/wall.h"

#include "sode_bdev/slot.h"
#include "spdk/env.h"
#include "spdk/string.h"
#include "spdk/util.h"
#include "util/error.h"

/* How far apart channels start in the keys, so that lightly loaded ones seldom share any. */
#define CHANNEL_KEY_STRIDE 5

__thread uint32_t t_sode_wall_gap;

/* It translates nothing: SPDK tells a map of all registered memory, as that comes and goes. */
static struct spdk_mem_map *g_heap_map;
static uint32_t g_heap_users;
/* Why some task may reach some of the heap, or NULL. */
static const char *_Atomic g_heap_gap;
/* The heap has lost its key for good. */
static atomic_bool g_heap_is_open;
static atomic_uint g_channels;

/* Widens the range to whole pages. */
static int
assign_key(void *start, size_t len, int key)
{
	size_t lead = (uintptr_t)start % (size_t)getpagesize();

	if (pkey_mprotect((uint8_t *)start - lead, lead + len, PROT_READ | PROT_WRITE, key) != 0) {
		return -errno;
	}
	return 0;
}

/* A failure here would make SPDK refuse the memory, to whoever in the process brought it. */
static int
heap_changed(void *unused, struct spdk_mem_map *map, enum spdk_mem_map_notify_action action,
	     void *start, size_t len)
{
	if (action == SPDK_MEM_MAP_NOTIFY_UNREGISTER || g_heap_is_open) {
		assign_key(start, len, 0);
	} else if (assign_key(start, len, g_sode_keys.heap) != 0) {
		g_heap_gap = "the kernel refused a key for some of SPDK's memory";
	}
	return 0;
}

static const struct spdk_mem_map_ops g_heap_ops = {.notify_cb = heap_changed};

static int
enclose_heap(void)
{
	if (g_heap_users == 0 && (g_heap_map = spdk_mem_map_alloc(0, &g_heap_ops, NULL)) == NULL) {
		return sode_fail_nomem();
	}
	g_heap_users++;
	return 0;
}

void
sode_keys_note_io_uring(void)
{
	if (t_sode_wall_gap == 0 && g_sode_keys.absence == NULL) {
		t_sode_wall_gap = SODE_PKRU_BITS(g_sode_keys.heap);
		g_heap_gap = "SPDK's heap is open to tasks on a reactor that has used io_uring";
	}
}

bool
sode_wall_allow_signals(void)
{
	static atomic_bool opened;
	struct spdk_mem_map *map;

	if (t_sode_wall_gap == 0 || opened) {
		return true;
	}
	/* A new map is told of all the memory that there is. */
	g_heap_is_open = true;
	map = spdk_mem_map_alloc(0, &g_heap_ops, NULL);
	if (map == NULL) {
		return false;
	}
	spdk_mem_map_free(&map);
	opened = true;
	return true;
}

static const char *
find_mode(const char *name)
{
	static const char *const modes[] = {"auto", "on", "off"};

	for (size_t i = 0; i < SPDK_COUNTOF(modes); i++) {
		if (strcmp(name, modes[i]) == 0) {
			return modes[i];
		}
	}
	return NULL;
}

/* Why the wall cannot be in force, or NULL. */
static const char *
find_absence(const struct sode_wall *wall)
{
	return strcmp(wall->mode, "off") == 0 ? "protection_keys is off" : g_sode_keys.absence;
}

int
sode_wall_init(struct sode_wall *wall, const char *mode)
{
	const char *absence;
	int rc;

	wall->mode = find_mode(mode != NULL ? mode : "auto");
	if (wall->mode == NULL) {
		return sode_fail(-EINVAL, "unknown protection_keys '%s': use auto, on or off",
				 mode);
	}
	absence = find_absence(wall);
	if (absence != NULL) {
		return strcmp(wall->mode, "on") == 0
			       ? sode_fail(-ENOTSUP, "protection_keys is on, but %s", absence)
			       : 0;
	}
	rc = enclose_heap();
	wall->in_force = rc == 0;
	return rc;
}

void
sode_wall_fini(struct sode_wall *wall)
{
	if (wall->in_force && --g_heap_users == 0) {
		spdk_mem_map_free(&g_heap_map);
	}
}

void
sode_wall_write_stats(const struct sode_wall *wall, struct spdk_json_write_ctx *w)
{
	const char *gap = g_heap_is_open ? "SPDK's heap is open to all tasks, since a reactor that "
					   "has used io_uring has run a scan"
					 : g_heap_gap;
	const char *reason = wall->in_force ? gap : find_absence(wall);

	spdk_json_write_named_object_begin(w, "protection_keys");
	spdk_json_write_named_bool(w, "in_force", wall->in_force);
	spdk_json_write_named_uint32(w, "slot_keys", wall->in_force ? g_sode_keys.slot_count : 0);
	spdk_json_write_named_bool(w, "covers_heap", reason == NULL);
	if (reason != NULL) {
		spdk_json_write_named_string(w, "reason", reason);
	}
	spdk_json_write_object_end(w);
}

int
sode_wall_enclose_spare(const struct sode_wall *wall, uint8_t *arena)
{
	return wall->in_force ? assign_key(arena, SODE_CHAIN_ARENA_SIZE, g_sode_keys.spare_arenas)
			      : 0;
}

int
sode_wall_enclose_channel(struct sode_channel *channel)
{
	const struct sode_wall *wall = &channel->device->wall;
	uint32_t first;
	int rc;

	if (!wall->in_force) {
		return 0;
	}
	first = g_channels++ * CHANNEL_KEY_STRIDE;
	rc = sode_wall_enclose_spare(wall, channel->own_processor.spare_arena);
	for (uint32_t i = 0; i < SODE_SLOTS && rc == 0; i++) {
		struct sode_slot *slot = &channel->slots[i];
		int key = g_sode_keys.slots[(first + i) % g_sode_keys.slot_count];

		slot->closed_keys = g_sode_keys.bits & ~SODE_PKRU_BITS(key);
		slot->repeats_key = i >= g_sode_keys.slot_count;
		channel->last_own_key = slot->repeats_key ? channel->last_own_key : slot;
		rc = assign_key(slot->chain.arena, SODE_CHAIN_ARENA_SIZE + SODE_MAX_MESSAGE, key);
	}
	return rc;
}
