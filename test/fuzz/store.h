/* SPDX-License-Identifier: BSD-3-Clause */

/* Runs a store's program on a hostile file, both as eBPF and natively under the sanitizers. */

#ifndef SODE_TEST_FUZZ_STORE_H
#define SODE_TEST_FUZZ_STORE_H

#include "fuzz.h"
#include "sode/bpf.h"

#ifdef __cplusplus
extern "C" {
#endif

struct store_program {
	/* Within the build. */
	const char *path;
	int (*native)(struct bpf_sode *ctx);
	/* Loaded by the first run. */
	const struct sode_code *code;
};

struct store_request {
	struct fuzz_input file;
	uint64_t offset;
	uint32_t length;
	uint32_t job_count;
	const void *input;
	size_t input_len;
};

/*
 * The two must agree at every hop. The program may neither fault nor spend its fuel, nor natively
 * touch a byte beyond those read. Returns whether the chain got past its first hop, or finished.
 */
bool store_run(struct store_program *program, const struct store_request *request);

#ifdef __cplusplus
}
#endif

#endif
