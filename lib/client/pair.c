/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/pair.h"

#include "client/env.h"
#include "spdk/nvme.h"
#include "spdk/util.h"
#include "util/error.h"

static void
free_pair(struct sode_exposure *exposure)
{
	struct sode_pair *pair = SPDK_CONTAINEROF(exposure, struct sode_pair, exposure);

	spdk_nvme_ctrlr_free_io_qpair(pair->qpair);
	spdk_dma_free(pair->dma);
	sode_session_put(pair->session);
	free(pair);
}

void
sode_pair_destroy(struct sode_pair *pair)
{
	sode_session_withdraw(pair->session, &pair->exposure);
}

static int
add_buffers(struct sode_pair *pair, uint32_t small_buffers, uint32_t large_buffers)
{
	uint8_t *dma = spdk_dma_malloc(
		small_buffers * SODE_SMALL_BUFFER + large_buffers * SODE_LARGE_BUFFER, 4096, NULL);

	if (dma == NULL) {
		return sode_env_fail_heap("another queue pair's buffers");
	}
	for (pair->dma = dma; pair->buffer_count < small_buffers + large_buffers;
	     pair->buffer_count++) {
		struct sode_buffer *buffer = &pair->buffers[pair->buffer_count];

		*buffer = (struct sode_buffer){
			.pair = pair, .dma = dma, .large = pair->buffer_count >= small_buffers};
		dma += buffer->large ? SODE_LARGE_BUFFER : SODE_SMALL_BUFFER;
		SLIST_INSERT_HEAD(&pair->free[buffer->large], buffer, free);
	}
	return 0;
}

static int
add_qpair(struct sode_pair *pair, const char *name)
{
	struct spdk_nvme_ctrlr *ctrlr = pair->session->ctrlr;
	struct spdk_nvme_io_qpair_opts opts;

	spdk_nvme_ctrlr_get_default_io_qpair_opts(ctrlr, &opts, sizeof(opts));
	opts.io_queue_size = spdk_min(opts.io_queue_size, spdk_max(pair->buffer_count * 2, 16));
	opts.io_queue_requests = spdk_max(opts.io_queue_size, pair->buffer_count * 2);
	/* Otherwise the driver waits for the target, past any deadline and holding its lock. */
	opts.async_mode = true;
	pair->qpair = spdk_nvme_ctrlr_alloc_io_qpair(ctrlr, &opts, sizeof(opts));
	if (pair->qpair != NULL) {
		return 0;
	}
	return sode_fail(-EMFILE,
			 "%s: cannot create another queue pair: the target has no more, or SPDK's "
			 "heap is full",
			 name);
}

int
sode_pair_create(struct sode_session *session, const char *name, uint32_t small_buffers,
		 uint32_t large_buffers, struct sode_pair **_pair)
{
	struct sode_pair *pair = calloc(1, sizeof(*pair) + (small_buffers + large_buffers) *
								   sizeof(pair->buffers[0]));
	int rc;

	if (pair == NULL) {
		return sode_fail_nomem();
	}
	pair->session = sode_session_get(session);
	pair->exposure.free = free_pair;
	if ((rc = add_buffers(pair, small_buffers, large_buffers)) != 0 ||
	    (rc = add_qpair(pair, name)) != 0) {
		free_pair(&pair->exposure);
		return rc;
	}
	*_pair = pair;
	return 0;
}

int
sode_pair_poll_connect(struct sode_pair *pair)
{
	if (sode_session_check_lost(pair->session) ||
	    spdk_nvme_qpair_process_completions(pair->qpair, 0) < 0) {
		return -ENOTCONN;
	}
	return spdk_nvme_qpair_is_connected(pair->qpair) ? 0 : -EAGAIN;
}
