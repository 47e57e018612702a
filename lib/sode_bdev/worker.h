/* SPDX-License-Identifier: BSD-3-Clause */

/* POSIX threads for work that blocks or takes long, and so may not run on a reactor. */

#ifndef SODE_BDEV_WORKER_H
#define SODE_BDEV_WORKER_H

#include "spdk/queue.h"
#include "spdk/thread.h"

struct sode_work {
	/* Runs on the worker. */
	void (*run)(struct sode_work *work);
	/* Then runs on the SPDK thread that submitted the work, with the work as its argument. */
	spdk_msg_fn done;
	/* Whose it is. Clients take turns, and each one's work starts in order. */
	uintptr_t client;
	/* For `run`: which of the worker's threads has it, from 0. */
	uint32_t thread;

	bool queued;
	struct spdk_thread *origin;
	TAILQ_ENTRY(sode_work) link;
};

struct sode_worker;

/* With one thread. */
int sode_worker_create(const char *name, struct sode_worker **worker);

/* With several, of which one client gets at most `share` at a time. */
int sode_worker_create_shared(const char *name, uint32_t threads, uint32_t share,
			      struct sode_worker **worker);

/* No work may be outstanding. NULL is allowed. */
void sode_worker_destroy(struct sode_worker *worker);

void sode_worker_submit(struct sode_worker *worker, struct sode_work *work);

/* Takes back work that has not started, and returns whether it did. `done` is then not called. */
bool sode_worker_withdraw(struct sode_worker *worker, struct sode_work *work);

#endif
