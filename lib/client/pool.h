/* SPDX-License-Identifier: BSD-3-Clause */

/* The queues that blocking calls borrow. There are as many as have ever been needed at once. */

#ifndef SODE_CLIENT_POOL_H
#define SODE_CLIENT_POOL_H

#include <pthread.h>

#include "client/env.h"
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

/* If it waits for longer than `patience`, which may be NULL, it returns -ETIMEDOUT alone. */
int sode_pool_borrow(struct sode_conn *conn, struct sode_patience *patience,
		     struct sode_queue **queue);
void sode_pool_return(struct sode_conn *conn, struct sode_queue *queue);

/* For a write scan. The volume borrows while it holds one, so they have a pool of their own. */
int sode_pool_borrow_writer(struct sode_conn *conn, struct sode_queue **queue);
void sode_pool_return_writer(struct sode_conn *conn, struct sode_queue *queue);

/* Lets the idle queues leave a session that is lost. */
void sode_pool_poll_idle(struct sode_pool *pool);

/* sode_link_run() on a borrowed queue. If the session is lost, it starts again on the next. */
int sode_pool_transfer_message(struct sode_conn *conn, struct sode_transfer *transfer,
			       const void *message, uint32_t len);

static inline int
sode_pool_transfer(struct sode_conn *conn, struct sode_transfer *transfer)
{
	return sode_pool_transfer_message(conn, transfer, NULL, 0);
}

#endif
