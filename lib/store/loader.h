/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A plug-in's program, which is inside its library. A proof takes seconds, so it is loaded only
 * when needed, and can be loaded while lookups go on. Any thread may use it.
 */

#ifndef SODE_STORE_LOADER_H
#define SODE_STORE_LOADER_H

#include "sode/sode.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Defines NAME_start and NAME_end around the object file NAME.o of PROGRAM_DIR. */
#define SODE_EMBED_PROGRAM(name)                                                                   \
	__asm__(".pushsection .rodata\n.balign 8\n" #name "_start:\n"                              \
		".incbin \"" PROGRAM_DIR "/" #name ".o\"\n" #name "_end:\n.popsection");           \
	extern __attribute__((visibility("hidden")))                                               \
	const char name##_start[] __asm__(#name "_start"),                                         \
		name##_end[] __asm__(#name "_end")

struct sode_loader;

/* Returns NULL if there is no memory. The arguments must outlive it. */
struct sode_loader *sode_loader_create(struct sode_conn *conn, const char *name, const char *start,
				       const char *end);
/* Waits for a load that is under way. NULL is allowed. */
void sode_loader_free(struct sode_loader *loader);

/* The program, or NULL if it is not loaded yet or could not be. */
struct sode_program *sode_loader_peek(struct sode_loader *loader);
/* Loads it, unless that was tried. */
struct sode_program *sode_loader_wait(struct sode_loader *loader);
/* A lookup could have used it. After some of those, it is loaded on a thread of its own. */
void sode_loader_want(struct sode_loader *loader);

#ifdef __cplusplus
}
#endif

#endif
