/* SPDX-License-Identifier: BSD-3-Clause */

/* The ways in which sode_hog keeps a target busy. */

#ifndef SODE_BENCH_ABUSES_H
#define SODE_BENCH_ABUSES_H

#include "bench/neighbours/raw.h"

/* A PUT, the command that acts on it, or both. One that is not to be sent has opcode 0. */
struct hog_request {
	struct raw_command put;
	struct raw_command act;
};

struct hog_abuse {
	const char *name;
	/* Writes the instructions of its program, and returns their count. */
	uint32_t (*write_program)(struct bpf_insn *insns);
	/* Fills in the request with this number. Its commands have their buffers already. */
	void (*make)(struct hog_request *request, uint64_t number);
	/* Its program is loaded by its requests, and not beforehand. */
	bool loads;
};

/* Loads what the abuse needs. */
int hog_prepare(struct bench_plain *link, const char *name, const struct hog_abuse **abuse);

#endif
