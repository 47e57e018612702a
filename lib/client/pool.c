/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/pool.h"

#include "client/conn.h"
#include "client/queue.h"
#include "client/reactor.h"

void
sode_pool_init(struct sode_pool *pool)
{
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->returned, NULL);
}

void
sode_pool_fini(struct sode_pool *pool)
{
	struct sode_queue *queue;

	while ((queue = SLIST_FIRST(&pool->idle)) != NULL) {
		SLIST_REMOVE_HEAD(&pool->idle, pool_link);
		sode_queue_destroy(queue);
	}
	pthread_cond_destroy(&pool->returned);
	pthread_mutex_destroy(&pool->lock);
}

int
sode_pool_borrow(struct sode_conn *conn, struct sode_queue **queue)
{
	struct sode_pool *pool = &conn->pool;
	int rc = 0;

	sode_reactor_lock(&pool->lock);
	if (SLIST_EMPTY(&pool->idle) && !pool->full) {
		rc = sode_queue_create_blocking(conn, queue);
		pool->count += rc == 0;
		pool->full = rc == 0 ? pool->count == SODE_POOL_QUEUES : pool->count > 0;
		if (rc == 0 || pool->count == 0) {
			pthread_mutex_unlock(&pool->lock);
			return rc;
		}
	}
	while (SLIST_EMPTY(&pool->idle)) {
		sode_reactor_wait(&pool->returned, &pool->lock);
	}
	*queue = SLIST_FIRST(&pool->idle);
	SLIST_REMOVE_HEAD(&pool->idle, pool_link);
	pthread_mutex_unlock(&pool->lock);
	return 0;
}

void
sode_pool_return(struct sode_conn *conn, struct sode_queue *queue)
{
	struct sode_pool *pool = &conn->pool;

	sode_reactor_lock(&pool->lock);
	SLIST_INSERT_HEAD(&pool->idle, queue, pool_link);
	pthread_cond_signal(&pool->returned);
	pthread_mutex_unlock(&pool->lock);
}

int
sode_pool_transfer(struct sode_conn *conn, struct sode_transfer *transfer)
{
	struct sode_queue *queue;
	int rc = sode_pool_borrow(conn, &queue);

	if (rc == 0) {
		rc = sode_link_run(&queue->link, transfer, 0);
		sode_pool_return(conn, queue);
	}
	return rc;
}
