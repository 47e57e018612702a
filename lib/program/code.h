/* SPDX-License-Identifier: BSD-3-Clause */

/* Compiled code, as code.c and optimise.c share it. */

#ifndef SODE_PROGRAM_CODE_H
#define SODE_PROGRAM_CODE_H

#include <sched.h>
#include <sys/queue.h>

#include "program/confine.h"

/* As uBPF's extended JIT makes it. */
typedef uint64_t (*sode_native_fn)(void *unused, size_t zero, uint8_t *frame, size_t frame_size);

enum sode_optimisation_state {
	SODE_OPTIMISATION_UNASKED,
	SODE_OPTIMISATION_WAITING,
	SODE_OPTIMISATION_RUNNING,
	SODE_OPTIMISATION_DONE,
	SODE_OPTIMISATION_FAILED,
};

/* Changes under optimise.c's lock. While it is running, the rest is the optimiser's thread's. */
struct sode_optimisation {
	_Atomic enum sode_optimisation_state state;
	/* The code's owner has freed it, so the optimiser's thread must. */
	_Atomic bool abandoned;
	LIST_ENTRY(sode_code) link;
	/* Where the code was compiled, which is not on a reactor. */
	cpu_set_t cpus;

	/* The fuel that heavy runs have yet to spend. It is far from what every run reads. */
	_Atomic int64_t until_hot;

	void *machine_code;
	uint32_t size;
	uint32_t unchecked_loops;
	uint64_t ns;
	int error;
	char message[256];
};

/* Any thread may run it. Only `native` and `optimisation` change once it is in use. */
struct sode_code {
	/* NULL if it is interpreted. */
	_Atomic sode_native_fn native;
	struct ubpf_vm *vm;
	struct sode_code_layout layout;
	uint32_t registers_at;
	uint32_t site_count;
	struct sode_call_site *sites;
	bool prints;
	bool divides_often;
	enum sode_compiler best;
	/* What was proved. */
	struct bpf_insn *confined;
	/* But for the optimiser's part. */
	struct sode_code_report report;
	struct sode_optimisation optimisation;
	char image[];
};

void sode_code_destroy(struct sode_code *code);

#endif
