/* SPDX-License-Identifier: BSD-3-Clause */

/* A POSIX thread for work that blocks, and so may not run on a reactor. */

#ifndef SODE_BDEV_WORKER_H
#define SODE_BDEV_WORKER_H

#include "spdk/queue.h"
#include "spdk/thread.h"

struct sode_work {
	/* Runs on the worker. */
	void (*run)(struct sode_work *work);
	/* Then runs on the SPDK thread that submitted the work, with the work as its argument. */
	spdk_msg_fn done;
	struct spdk_thread *origin;
	STAILQ_ENTRY(sode_work) link;
};

struct sode_worker;

int sode_worker_create(const char *name, struct sode_worker **worker);

/* No work may be outstanding. NULL is allowed. */
void sode_worker_destroy(struct sode_worker *worker);

void sode_worker_submit(struct sode_worker *worker, struct sode_work *work);

#endif
