/* SPDX-License-Identifier: BSD-3-Clause */

#include "zones.h"

struct sode_conn *g_other;
uint8_t *g_bytes;

void
zones_start(struct rig_opts opts)
{
	opts.zone_capacity = ZONE_CAPACITY;
	opts.params = "\"reset_zones\": true";
	rig_start(&opts);
	assert_ok(sode_connect(rig_target(1), NULL, &g_other));
	g_script = rig_load("script", NULL);
	g_bytes = random_bytes(1, ZONE_CAPACITY);
}

int
zones_teardown(void **state)
{
	free(g_bytes);
	sode_disconnect(g_other);
	return world_teardown(state);
}

int
zones_clear(void **state)
{
	assert_ok(rig_set_profile(NULL));
	assert_ok(sode_zone_reset(g_other, SODE_ALL_ZONES));
	return 0;
}

struct sode_file *
zone_fill(uint64_t zone, size_t len)
{
	struct sode_file *file = NULL;

	assert_ok(sode_zone_append(g_other, zone, g_bytes, len, NULL));
	assert_ok(sode_open_zone(g_rig.conn, zone, &file));
	return file;
}

void
zone_rewrite(uint64_t zone, size_t skip, size_t len)
{
	assert_ok(sode_zone_reset(g_other, zone));
	assert_ok(sode_zone_append(g_other, zone, g_bytes + skip, len, NULL));
}

void
assert_zone(uint64_t zone, enum sode_zone_state state, uint64_t written)
{
	struct sode_zone_info info = {.size = sizeof(info)};

	assert_ok(sode_zone_get_info(g_rig.conn, zone, &info));
	assert_int_equal(info.zone, zone);
	assert_int_equal(info.state, state);
	assert_int_equal(info.written, written);
}
