/* SPDX-License-Identifier: BSD-3-Clause */

/* A rig with a zoned namespace. */

#ifndef SODE_TEST_ZONES_H
#define SODE_TEST_ZONES_H

#include "chains.h"
#include "sode/zone.h"

/* bdev_zone_block rounds a zone's size up to a power of two. */
#define ZONE_CAPACITY (768U << 10)
#define ZONE_SIZE (1U << 20)

/* A second client, and ZONE_CAPACITY random bytes. */
extern struct sode_conn *g_other;
extern uint8_t *g_bytes;

/* rig_start() with zones, and then fills those and g_script. */
void zones_start(struct rig_opts opts);
/* cmocka fixtures: for a group, and to empty every zone before a test. */
int zones_teardown(void **state);
int zones_clear(void **state);

#define zone_test(test) cmocka_unit_test_setup(test, zones_clear)

/* Has g_other append the first `len` of g_bytes to a zone, which g_rig.conn then opens. */
struct sode_file *zone_fill(uint64_t zone, size_t len);
/* Has g_other reset a zone and write it again, with `len` of g_bytes from `skip` on. */
void zone_rewrite(uint64_t zone, size_t skip, size_t len);

void assert_zone(uint64_t zone, enum sode_zone_state state, uint64_t written);

#endif
