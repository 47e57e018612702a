/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The computational bdev: it passes ordinary I/O to its base, and runs chains for NVMe
 * pass-through commands. Call these on SPDK's application thread. A failure sets the message that
 * sode_last_error() returns.
 */

#ifndef SODE_BDEV_SODE_H
#define SODE_BDEV_SODE_H

#include "spdk/bdev_module.h"
#include "spdk/json.h"
#include "spdk/uuid.h"

struct sode_bdev_opts {
	char *name;
	char *base_bdev_name;
	/* The reactors that run tasks. With NULL, the one that received the command does. */
	char *cpumask;
	/* NULL is "auto". */
	char *placement;
	/* "auto", "on" or "off". NULL is "auto". Keys also need sode_keys_reserve(), of keys.h. */
	char *protection_keys;
	/* The device to emulate, or NULL. */
	const struct spdk_json_val *profile;
	/* All zeros derives one from the base's. */
	struct spdk_uuid uuid;
	uint32_t lease_ms;
	uint32_t max_programs;
	uint32_t max_maps;
	/* The most fuel that a hop spends on a reactor. A longer one runs on another thread. */
	uint32_t reactor_fuel;
	/* Empty every zone of a zoned base. It is not saved, so a restart erases nothing. */
	bool reset_zones;
	/* "all", "none", or hashes in a string or an array of strings. NULL is "all". */
	const struct spdk_json_val *allowed_programs;
	/* "auto", "jit" or "interpreter". NULL is "auto". */
	char *compiler;
	/* Unset, no task runs here. The default is set. */
	bool pushdown;
};

/* Sets the defaults. */
void sode_bdev_opts_init(struct sode_bdev_opts *opts);

typedef void (*sode_bdev_create_cb)(void *arg, int rc);

/*
 * If the base does not exist, this waits for the examinations under way, which may bring it.
 * `done` runs exactly once, perhaps before this returns. `opts` must last until then.
 */
void sode_bdev_create(const struct sode_bdev_opts *opts, sode_bdev_create_cb done, void *arg);

/* `done` runs if this returns 0. */
int sode_bdev_delete(const char *name, spdk_bdev_unregister_cb done, void *arg);

int sode_bdev_set_placement(const char *name, const char *placement);

/* Requests in flight go on at the host. */
int sode_bdev_set_pushdown(const char *name, bool pushdown);

/* NULL ends the emulation. A failure leaves the running profile as it was. */
int sode_bdev_set_profile(const char *name, const struct spdk_json_val *profile);

/* Chains of a program that is no longer allowed end their stay. A failure changes nothing. */
int sode_bdev_set_allowed_programs(const char *name, const struct spdk_json_val *allowed);

/* Ends every bdev's emulation. Call it before stopping SPDK, which waits for held commands. */
void sode_bdev_drop_profiles(void);

/* Returns 0 if a SODE bdev has this name, or -ENODEV. */
int sode_bdev_check_name(const char *name);

/* Writes an array with an object for the named bdev, or with NULL for each. */
void sode_bdev_write_stats(const char *name, struct spdk_json_write_ctx *w);

#endif
