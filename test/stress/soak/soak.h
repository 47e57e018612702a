/* SPDX-License-Identifier: BSD-3-Clause */

/* The soak's client. Any failure or wrong answer ends it, with a message. */

#ifndef SODE_TEST_SOAK_H
#define SODE_TEST_SOAK_H

#include "spdk/stdinc.h"
#include "spdk/util.h"

#include "test/client/support/model.h"

#include <err.h>

#define EXPECT(condition)                                                                          \
	((condition) ? (void)0                                                                     \
		     : errx(1, "%s:%d: %s is false. The last error was: %s", __FILE__, __LINE__,   \
			    #condition, sode_last_error()))

struct soak {
	struct sode_conn *conn;
	struct sode_volume *volume;
	uint64_t seed;
	/* What has been done and checked since the last report. */
	uint64_t file_operations, syncs, renames, chains, parallel_chains, programs, maps;
};

extern struct soak g_soak;

static inline uint64_t
draw(uint64_t bound)
{
	return random_below(&g_soak.seed, bound);
}

/* Does one thing to a set of files, and to their copies in memory. */
void files_change(void);
/* Compares the listing, and every byte, with the copies. */
void files_check(void);

/* After a mount, and before an unmount. */
void chains_open(void);
void chains_close(void);
/* Runs a batch of chains, and calls `meanwhile` while they are in flight. */
void chains_run(void (*meanwhile)(void));
/* Gives one of the chains' files new bytes and new blocks. */
void chains_replace_a_file(void);
/* Loads, runs and frees a program that is new to both sides. */
void chains_try_a_program(void);

#endif
