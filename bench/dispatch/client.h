/* SPDX-License-Identifier: BSD-3-Clause */

/* A variant that runs one kind of chain on a queue of its own, which learns from nothing else. */

#ifndef SODE_BENCH_DISPATCH_CLIENT_H
#define SODE_BENCH_DISPATCH_CLIENT_H

#include "bench/rig.h"

/* One request, with its scratch. */
struct bench_job {
	struct sode_request request;
	uint64_t key;
	_Alignas(8) uint8_t scratch[128];
};

/* A kind of chain. Embed it in what it needs. */
struct bench_work {
	const char *name;
	/* Its program, file, lengths and job count. */
	struct sode_request request;
	/* Sets a random key and its input. */
	void (*draw)(const struct bench_work *work, struct bench_job *job);
	bool (*is_right)(const struct bench_work *work, const struct bench_job *job);
};

/* Other work on the client's thread, in its turns. Embed it in what it needs. */
struct bench_companion {
	/* As a variant's. */
	int (*prepare)(struct bench_companion *companion);
	int (*poll)(struct bench_companion *companion);
};

/* Readies a job for many draws. */
void bench_job_init(struct bench_job *job, const struct bench_work *work, const char *placement);

/* Returns 0, or fails with a message that names the key. */
int bench_job_check(const struct bench_job *job, const struct bench_work *work);

int bench_client_create(struct bench_rig *rig, struct bench_variant **variant);
void bench_client_free(struct bench_variant *variant);

/* Sets the work of the rounds to come. `work` must last through them. */
void bench_client_set(struct bench_variant *variant, const struct bench_work *work,
		      const char *placement);

void bench_client_set_companion(struct bench_variant *variant, struct bench_companion *companion);

#endif
