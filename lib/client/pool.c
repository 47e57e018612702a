/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/pool.h"

#include "client/conn.h"
#include "client/env.h"
#include "client/queue.h"
#include "client/reactor.h"
#include "client/transfer.h"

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

static int
borrow(struct sode_conn *conn, struct sode_pool *pool, struct sode_patience *patience,
       struct sode_queue **queue)
{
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
		if (patience != NULL && sode_patience_is_spent(patience)) {
			pthread_mutex_unlock(&pool->lock);
			return -ETIMEDOUT;
		}
		sode_reactor_wait(&pool->returned, &pool->lock);
	}
	*queue = SLIST_FIRST(&pool->idle);
	SLIST_REMOVE_HEAD(&pool->idle, pool_link);
	pthread_mutex_unlock(&pool->lock);
	return 0;
}

static void
give_back(struct sode_pool *pool, struct sode_queue *queue)
{
	sode_reactor_lock(&pool->lock);
	SLIST_INSERT_HEAD(&pool->idle, queue, pool_link);
	pthread_cond_signal(&pool->returned);
	pthread_mutex_unlock(&pool->lock);
}

int
sode_pool_borrow(struct sode_conn *conn, struct sode_patience *patience, struct sode_queue **queue)
{
	return borrow(conn, &conn->pool, patience, queue);
}

void
sode_pool_return(struct sode_conn *conn, struct sode_queue *queue)
{
	give_back(&conn->pool, queue);
}

int
sode_pool_borrow_writer(struct sode_conn *conn, struct sode_queue **queue)
{
	return borrow(conn, &conn->writers, NULL, queue);
}

void
sode_pool_return_writer(struct sode_conn *conn, struct sode_queue *queue)
{
	give_back(&conn->writers, queue);
}

void
sode_pool_poll_idle(struct sode_pool *pool)
{
	struct sode_queue *queue;

	pthread_mutex_lock(&pool->lock);
	SLIST_FOREACH(queue, &pool->idle, pool_link)
	{
		sode_link_poll(&queue->link);
	}
	pthread_mutex_unlock(&pool->lock);
}

int
sode_pool_transfer_message(struct sode_conn *conn, struct sode_transfer *transfer,
			   const void *message, uint32_t len)
{
	struct sode_patience patience = {.ms = conn->reconnect_ms};
	const struct sode_transfer prepared = *transfer;
	struct sode_queue *queue;
	bool again;
	int rc = sode_pool_borrow(conn, NULL, &queue);

	if (rc != 0) {
		return rc;
	}
	do {
		*transfer = prepared;
		if (message != NULL) {
			sode_transfer_add_message(transfer, &queue->link, message, len);
		}
		rc = sode_link_run(&queue->link, transfer, 0);
		again = rc == -ENOTCONN
				? !conn->lost
				: message != NULL && transfer->status == SODE_STATUS_EXPIRED;
	} while (again && !sode_patience_is_spent(&patience));
	sode_pool_return(conn, queue);
	return rc;
}
