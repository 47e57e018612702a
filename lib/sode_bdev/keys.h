/* SPDX-License-Identifier: BSD-3-Clause */

/* The process's protection keys: getting them, and what a fault on one of them does. */

#ifndef SODE_BDEV_KEYS_H
#define SODE_BDEV_KEYS_H

#include <stdint.h>

/* There are 16, and everything starts with key 0. */
#define SODE_MAX_KEYS 15

/*
 * An application that wants its SODE bdevs to use keys calls this once, before it starts SPDK or
 * any thread: a thread has rights to a key only if it inherits them. It takes up to `most` keys,
 * and handles SIGSEGV, passing other faults to the handler that it found. If it cannot, it takes
 * nothing, and the bdevs' statistics say why.
 */
void sode_keys_reserve(uint32_t most);

/*
 * The application calls this on a thread before that thread first submits to an io_uring. The
 * kernel carries such I/O on whenever the thread is interrupted, with the rights that it has just
 * then, so SPDK's heap must stay open to the thread's tasks.
 */
void sode_keys_note_io_uring(void);

/* The rest is for the bdev. This is constant once there are threads. */
struct sode_keys {
	/* Why there are none, or NULL. */
	const char *absence;
	int heap;
	int spare_arenas;
	int slots[SODE_MAX_KEYS];
	uint32_t slot_count;
	/* The PKRU bits of them all. */
	uint32_t bits;
};

extern struct sode_keys g_sode_keys;

void sode_keys_handle_faults(void);

#endif
