/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/client.h"

#include "sode_bdev/pause.h"
#include "sode_bdev/slot.h"
#include "spdk/nvmf_cmd.h"
#include "spdk/nvmf_transport.h"

/* A client is at one of this many places in the table. */
#define PROBES 8

/* How much work one client may have queued at each processor, ahead of the others'. */
#define MAX_AWAY_NS 100000

/* A client with one request at a time is idle between them, and must not lose its protection. */
#define CONTENTION_SECONDS 1

void
sode_clients_init(struct sode_clients *clients)
{
	clients->granted = SODE_POLL_BUDGET;
	TAILQ_INIT(&clients->waiting);
	TAILQ_INIT(&clients->deferred);
	for (size_t i = 0; i < SODE_CLIENTS; i++) {
		TAILQ_INIT(&clients->table[i].waiting);
		TAILQ_INIT(&clients->table[i].arriving);
		TAILQ_INIT(&clients->table[i].ready);
	}
}

/*
 * The NVMe-oF target passes its request as the callback's argument, and the request's own vector as
 * the data. Comparing the two addresses shows that, without reading what may be something else.
 */
static const struct spdk_nvmf_qpair *
qpair_of(struct spdk_bdev_io *bdev_io)
{
	const struct spdk_nvmf_request *request = spdk_bdev_io_get_cb_arg(bdev_io);
	uintptr_t vector = (uintptr_t)request + offsetof(struct spdk_nvmf_request, iov);

	return (uintptr_t)bdev_io->u.nvme_passthru.iovs == vector &&
			       bdev_io->type == SPDK_BDEV_IO_TYPE_NVME_IOV_MD
		       ? request->qpair
		       : NULL;
}

uintptr_t
sode_client_id(struct spdk_bdev_io *bdev_io)
{
	const struct spdk_nvmf_qpair *qpair = qpair_of(bdev_io);

	if (qpair == NULL || qpair->ctrlr == NULL) {
		return 0;
	}
	/* The address alone would soon be another's, and each subsystem has its own numbers. */
	return (uintptr_t)qpair->ctrlr ^ (uintptr_t)spdk_nvmf_ctrlr_get_id(qpair->ctrlr) << 48;
}

bool
sode_client_has_left(struct spdk_bdev_io *bdev_io)
{
	const struct spdk_nvmf_qpair *qpair = qpair_of(bdev_io);

	return qpair != NULL && qpair->disconnect_started;
}

bool
sode_client_shares_memory(struct spdk_bdev_io *bdev_io)
{
	const struct spdk_nvmf_qpair *qpair = qpair_of(bdev_io);

	return qpair != NULL && qpair->transport->ops->type == SPDK_NVME_TRANSPORT_VFIOUSER;
}

uint64_t
sode_client_pause_age(struct spdk_bdev_io *bdev_io)
{
	const struct spdk_nvmf_qpair *qpair = qpair_of(bdev_io);

	if (qpair == NULL || qpair->ctrlr == NULL) {
		return 0;
	}
	return sode_pause_age(spdk_nvmf_request_get_subsystem(spdk_bdev_io_get_cb_arg(bdev_io)));
}

struct sode_client *
sode_client_find(struct sode_clients *clients, uintptr_t id)
{
	size_t home = sode_spread(id, SODE_CLIENTS);
	struct sode_client *spare = NULL;

	for (size_t i = 0; i < PROBES; i++) {
		struct sode_client *client = &clients->table[(home + i) % SODE_CLIENTS];

		if (client->id == id) {
			return client;
		}
		/* The one that worked longest ago, so that no debt is forgotten. */
		if (sode_client_is_idle(client) &&
		    (spare == NULL || client->spent < spare->spent)) {
			spare = client;
		}
	}
	if (spare == NULL) {
		return &clients->table[home];
	}
	spare->id = id;
	spare->spent = 0;
	return spare;
}

void
sode_client_enter(struct sode_channel *channel, struct sode_client *client)
{
	struct sode_clients *clients = &channel->clients;

	if (sode_client_is_idle(client) && ++clients->in_use > 1) {
		clients->contended = true;
		clients->contended_at = spdk_thread_get_last_tsc(channel->thread);
	}
}

/* An emulated device serves its clients in the order of the modelled clock. */
static bool
may_work(const struct sode_channel *channel, const struct sode_client *client)
{
	return channel->pacer.generation != 0 ||
	       (sode_client_has_credit(&channel->clients, client) &&
		client->away_ns <= (uint64_t)MAX_AWAY_NS * channel->device->processor_count);
}

bool
sode_client_defer(struct sode_slot *slot, bool is_ready)
{
	struct sode_client *client = slot->client;
	struct sode_slot_list *list = is_ready ? &client->ready : &client->arriving;

	if (may_work(slot->channel, client)) {
		return false;
	}
	if (TAILQ_EMPTY(&client->arriving) && TAILQ_EMPTY(&client->ready)) {
		TAILQ_INSERT_TAIL(&slot->channel->clients.deferred, client, deferred_link);
	}
	TAILQ_INSERT_TAIL(list, slot, link);
	return true;
}

bool
sode_clients_grant(struct sode_channel *channel)
{
	struct sode_clients *clients = &channel->clients;
	struct sode_client *client, *next;

	/* A client that is between two requests is as good as in use. */
	clients->granted += SODE_POLL_BUDGET / spdk_max(clients->in_use, 2);
	sode_slots_admit_waiting(channel);
	TAILQ_FOREACH_SAFE(client, &clients->deferred, deferred_link, next) {
		if (may_work(channel, client)) {
			TAILQ_REMOVE(&clients->deferred, client, deferred_link);
			TAILQ_CONCAT(&channel->arriving, &client->arriving, link);
			TAILQ_CONCAT(&channel->ready, &client->ready, link);
		}
	}
	return !TAILQ_EMPTY(&clients->deferred) || !TAILQ_EMPTY(&clients->waiting);
}

void
sode_clients_settle(struct sode_channel *channel, uint64_t now)
{
	struct sode_clients *clients = &channel->clients;

	if (clients->in_use > 1) {
		clients->contended_at = now;
	} else if (clients->contended && TAILQ_EMPTY(&clients->deferred) &&
		   now > clients->contended_at + CONTENTION_SECONDS * spdk_get_ticks_hz()) {
		clients->contended = false;
		sode_slots_admit_waiting(channel);
	}
}
