/* SPDX-License-Identifier: BSD-3-Clause */

/* An NVMe queue pair of one session, and its DMA buffers. */

#ifndef SODE_CLIENT_PAIR_H
#define SODE_CLIENT_PAIR_H

#include "client/session.h"

/* Holds a whole default scratch with its header. */
#define SODE_SMALL_BUFFER (8U << 10)
#define SODE_LARGE_BUFFER (128U << 10)

struct sode_pair;
struct sode_transfer;

struct sode_buffer {
	struct sode_pair *pair;
	uint8_t *dma;
	bool large;
	/* The command in flight, if `transfer` is set. `data` is NULL unless bytes come back. */
	bool is_reply;
	struct sode_transfer *transfer;
	uint8_t *data;
	uint32_t skip;
	uint32_t len;
	SLIST_ENTRY(sode_buffer) free;
};

struct sode_pair {
	struct sode_session *session;
	struct spdk_nvme_qpair *qpair;
	/* Free buffers: small ones, then large ones. */
	SLIST_HEAD(, sode_buffer) free[2];
	void *dma;
	struct sode_exposure exposure;
	uint32_t buffer_count;
	struct sode_buffer buffers[];
};

/* Starts connecting one, without waiting for the target. `name` starts a failure's message. */
int sode_pair_create(struct sode_session *session, const char *name, uint32_t small_buffers,
		     uint32_t large_buffers, struct sode_pair **pair);

/* Goes on connecting. Returns 0 once it has, -EAGAIN until then, or -ENOTCONN. */
int sode_pair_poll_connect(struct sode_pair *pair);

/* Commands in flight may still complete, now or later on another thread: detach them first. */
void sode_pair_destroy(struct sode_pair *pair);

#endif
