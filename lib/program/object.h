/* SPDX-License-Identifier: BSD-3-Clause */

/* A linked program, and where each of its instructions came from. */

#ifndef SODE_PROGRAM_OBJECT_H
#define SODE_PROGRAM_OBJECT_H

#include "program/bytecode.h"
#include "program/elf_file.h"

struct sode_origin {
	const struct sode_function *function;
	/* The instruction's number in its section. */
	uint32_t number;
	/* NULL without debug information. */
	const struct sode_line *line;
};

/* Immutable once parsed, so any thread may use it. */
struct sode_object {
	char *name;
	enum sode_kind kind;
	struct sode_elf_file file;
	void *bytecode;
	size_t bytecode_len;
	uint32_t insn_count;
	struct sode_origin origins[SODE_MAX_INSNS];
};

/*
 * Makes the bytecode and the origins, from `entry` and all that it uses. On failure `*insn` is the
 * instruction at fault, if there is one, and the message reads on from sode_object_locate().
 */
int sode_object_link(struct sode_object *object, const struct sode_function *entry, uint32_t *insn);

#endif
