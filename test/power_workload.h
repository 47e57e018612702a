/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What both stores do while their power is cut. Change N, from 1, sets or deletes a key, and in
 * the same transaction stores N under POWER_COUNT_KEY. So a store says itself what it must hold.
 */

#ifndef SODE_TEST_POWER_WORKLOAD_H
#define SODE_TEST_POWER_WORKLOAD_H

#include <stdbool.h>
#include <stdio.h>

#include "lib/util/monotonic.h"

#define POWER_KEYS 601U
#define POWER_COUNT_KEY "count"

struct power_change {
	char key[16];
	/* Empty for a deletion. */
	char value[2048];
};

/* Any POWER_KEYS changes in a row have different keys. */
static inline struct power_change
power_change_of(unsigned int number)
{
	struct power_change change = {"", ""};

	snprintf(change.key, sizeof(change.key), "key%03u", number * 389 % POWER_KEYS);
	if (number % 7 != 0) {
		snprintf(change.value, sizeof(change.value), "%*u", (int)(number * 97 % 1500),
			 number);
	}
	return change;
}

/* The oldest change that still shows after `count` of them. */
static inline unsigned int
power_oldest(unsigned int count)
{
	return count > POWER_KEYS ? count - POWER_KEYS + 1 : 1;
}

static inline bool
power_is_synced(unsigned int number)
{
	return number % 3 == 0;
}

/* Tells the test by when a change had been synced. */
static inline void
power_acknowledge(unsigned int number)
{
	printf("%lu %u\n", sode_monotonic_ns(), number);
}

#endif
