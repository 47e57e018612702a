/* SPDX-License-Identifier: BSD-3-Clause */

/* The queues that blocking calls borrow. There are as many as have ever been needed at once. */

#ifndef SODE_CLIENT_POOL_H
#define SODE_CLIENT_POOL_H

#include <pthread.h>

#include "client/link.h"

/* Leaves most of the heap, and of the target's queue pairs, to the application's own queues. */
#define SODE_POOL_QUEUES 32

struct sode_pool {
	pthread_mutex_t lock;
	pthread_cond_t returned;
	SLIST_HEAD(, sode_queue) idle;
	uint32_t count;
	/* Set once no more could be made. Callers then take turns. */
	bool full;
};

void sode_pool_init(struct sode_pool *pool);
void sode_pool_fini(struct sode_pool *pool);

int sode_pool_borrow(struct sode_conn *conn, struct sode_queue **queue);
void sode_pool_return(struct sode_conn *conn, struct sode_queue *queue);

/* sode_link_run() on a borrowed queue. */
int sode_pool_transfer(struct sode_conn *conn, struct sode_transfer *transfer);

#endif
