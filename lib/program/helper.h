/* SPDX-License-Identifier: BSD-3-Clause */

/* The process's helpers, and a call of one. */

#ifndef SODE_PROGRAM_HELPER_H
#define SODE_PROGRAM_HELPER_H

#include "program/program.h"
#include "sode/helper.h"

#define SODE_FIRST_HELPER 4096
#define SODE_MAX_APP_HELPERS 256

/* Entries are only ever added, so a pointer to one stays valid. */
struct sode_helper {
	uint32_t number;
	sode_helper_fn fn;
	void *arg;
};

/* Belongs to the thread that runs the task. */
struct sode_call {
	/* The address of a program's bytes, or NULL if they are not all its own. */
	void *(*reach)(const struct sode_call *call, uint64_t pointer, uint64_t length);
	uint8_t *arena;
	uint32_t arena_size;
	uint64_t fuel;
	/* NULL if nobody is listening. */
	struct sode_console *console;

	/* Anything but SODE_EXIT_RETURN stops the task, and the first cause stands. */
	enum sode_exit exit;
	uint64_t bad_pointer;
	uint64_t bad_length;
};

static inline bool
sode_helper_is_service(uint32_t number)
{
	return number >= SODE_FIRST_SERVICE && number <= SODE_LAST_SERVICE;
}

/* Returns NULL if this process has no such helper. */
const struct sode_helper *sode_helper_find(uint32_t number);

/* The helper behind sode_printf(). */
uint64_t sode_helper_printf(struct sode_call *call, const uint64_t args[5], void *arg);

#endif
