/* SPDX-License-Identifier: BSD-3-Clause */

/* What passes between a process and its optimiser, which were built together. */

#ifndef SODE_PROGRAM_OPTIMISER_PROTOCOL_H
#define SODE_PROGRAM_OPTIMISER_PROTOCOL_H

#include <stdint.h>

#define SODE_OPTIMISER_CPU_SECONDS 20
/* Of the heap. LLVM's own code is shared, and does not count. */
#define SODE_OPTIMISER_MIB 512

#define SODE_MAX_MACHINE_CODE (4U << 20)

/* The confined instructions follow. */
struct sode_optimiser_request {
	uint32_t count;
	uint32_t prefix_size;
};

/*
 * All that machine code may call, in place of a loop that does the same. It starts with a word for
 * each, which whoever maps it fills with the function's address.
 */
#define SODE_IMPORTS(each) each(memset), each(memcpy), each(memmove)

/* Any other answer is text, which says what went wrong. */
#define SODE_OPTIMISER_MAGIC 0x0080c0deU

/* The machine code follows. It runs at any address that is aligned to a page. */
struct sode_optimiser_reply {
	uint32_t magic;
	uint32_t size;
	uint32_t entry;
	/* The loops that got a copy without checks. */
	uint32_t unchecked_loops;
};

#endif
