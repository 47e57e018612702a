/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The second wall around a task, after its confinement. SPDK's heap, the spare arenas and the slots
 * carry protection keys. Every thread has them all open, and closes them while it runs a task,
 * except those of the task's own memory.
 */

#ifndef SODE_BDEV_WALL_H
#define SODE_BDEV_WALL_H

#include "sode_bdev/keys.h"
#include "sode_bdev/pkru.h"
#include "spdk/json.h"

/* A device's. Constant once it is set up. */
struct sode_wall {
	/* "auto", "on" or "off". */
	const char *mode;
	bool in_force;
};

/* With NULL the mode is "auto". These two belong to the application thread. */
int sode_wall_init(struct sode_wall *wall, const char *mode);
void sode_wall_fini(struct sode_wall *wall);

/* Writes the member "protection_keys" of a device's statistics. */
void sode_wall_write_stats(const struct sode_wall *wall, struct spdk_json_write_ctx *w);

struct sode_channel;

/* Gives a channel's slots and spare arena their keys. Returns 0 or a negative errno. */
int sode_wall_enclose_channel(struct sode_channel *channel);

/* The same for a processor's spare arena. */
int sode_wall_enclose_spare(const struct sode_wall *wall, uint8_t *arena);

/*
 * Before a thread has itself interrupted by signals. A handler starts with the rights to key 0
 * alone, and io_uring's I/O would then fail. So if the thread has used that, the heap loses its
 * key. Returns false without memory.
 */
bool sode_wall_allow_signals(void);

/* The PKRU bits that this thread's tasks may not close. */
extern __thread uint32_t t_sode_wall_gap;

/* `closed` is a slot's `closed_keys`, and not 0. Returns the rights to restore afterwards. */
static inline uint32_t
sode_wall_raise(uint32_t closed, bool is_job)
{
	uint32_t rights = sode_pkru_read();

	if (is_job) {
		closed &= ~SODE_PKRU_BITS(g_sode_keys.spare_arenas);
	}
	sode_pkru_write(rights | (closed & ~t_sode_wall_gap));
	return rights;
}

#endif
