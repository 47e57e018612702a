/* SPDX-License-Identifier: BSD-3-Clause */

/* Where neighbours live: a target with no volume, and a well-behaved client on a raw range. */

#ifndef SODE_TEST_STREET_H
#define SODE_TEST_STREET_H

#include "bench/neighbours/raw.h"
#include "test/client/support/chains.h"

/* From the command line. */
extern uint64_t g_seed;
extern uint32_t g_rounds;

/* Takes the seed and the rounds, and a pattern that chooses among the tests if there is one. */
void street_read_args(int argc, char **argv);

#define STREET_RAM                                                                                 \
	"{\"method\": \"bdev_malloc_create\", \"params\": {\"name\": \"Base\", \"num_blocks\": "   \
	"16384, \"block_size\": 512}}"

/* `base` is the calls that make the bdev "Base". `params` are more for Sode0, after a comma. */
void street_start(const char *base, const char *params);
/* The same on STREET_RAM. Over TCP it also has a processor, so that both ways are tried. */
void street_start_on_ram(const char *params);
/* A cmocka fixture. */
int street_teardown(void **state);

/* The part of that which empties g_rig.conn, g_world and g_script. */
void street_disconnect(void);

/* Loads test/client/programs/NAME.bpf.c. */
struct sode_program *street_load(const char *name);

/* Waits until a member of the statistics is at least, or at most, a value. */
void street_await_least(const char *name, uint64_t value);
void street_await_most(const char *name, uint64_t value);

/* Prints a line for the Python test's tally. */
void street_tally(const char *what, uint64_t number);

#endif
