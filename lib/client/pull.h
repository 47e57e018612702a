/* SPDX-License-Identifier: BSD-3-Clause */

/* A pull runs as a request that libsode makes up for it. This is what that request cannot hold. */

#ifndef SODE_CLIENT_PULL_H
#define SODE_CLIENT_PULL_H

#include "client/op.h"
#include "sode/pull.h"

/* Belongs to its op from submission to callback. */
struct sode_pull_run {
	/* The user's, with defaults filled in. */
	struct sode_pull pull;
	struct sode_pull *user_pull;
	sode_pull_done_fn done;
	void *done_arg;

	struct sode_request request;
	/* It has asked how much its zones hold. */
	bool has_surveyed;
	/* Its result. */
	struct sode_pull_state last_state;
};

/* sode_submit() and sode_run(), for the request of `run` unless that is NULL. */
int sode_queue_submit(struct sode_queue *queue, struct sode_request *request,
		      struct sode_pull_run *run, sode_done_fn done, void *arg);
int sode_pool_run(struct sode_request *request, struct sode_pull_run *run);

/* For an attempt that has its maps: lays out the arena, and plans hop 0. */
void sode_op_begin_pull(struct sode_op *op);

/* On the poller's end: notes what only the op knows, as it completes. */
void sode_op_end_pull(const struct sode_op *op);

#endif
