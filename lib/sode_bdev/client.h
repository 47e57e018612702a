/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * How a channel tells its clients apart, and shares its reactor between them. A client is an NVMe
 * controller, which the transport vouches for, and never an id that a command states.
 */

#ifndef SODE_BDEV_CLIENT_H
#define SODE_BDEV_CLIENT_H

#include "sode_bdev/scan/scans.h"
#include "spdk/bdev_module.h"
#include "spdk/util.h"

/* How much one poll may do before the reactor's other pollers get a turn, in units of fuel. */
#define SODE_POLL_BUDGET 32768

/* Past this many at once on a channel, some clients count as one. */
#define SODE_CLIENTS 512

struct sode_slot;
TAILQ_HEAD(sode_slot_list, sode_slot);

/* Belongs to its channel's thread. It is in use while it has slots or waiting commands. */
struct sode_client {
	uintptr_t id;
	uint32_t slots;
	uint32_t parked;
	/* It may work while this is below the channel's `granted`. */
	uint64_t spent;
	/* The estimated time of its hops that are with the processors. */
	uint64_t away_ns;
	/* The host's time for every hop that has been handed to it. */
	uint64_t shed_ns;
	struct sode_scan_share scans;

	/* Commands that need a slot, and the bytes of the transport's buffers that they hold. */
	TAILQ_HEAD(, sode_io) waiting;
	uint64_t waiting_bytes;
	TAILQ_ENTRY(sode_client) waiting_link;

	/* Slots that were taken off the channel's lists of these names, to let others go first. */
	struct sode_slot_list arriving;
	struct sode_slot_list ready;
	TAILQ_ENTRY(sode_client) deferred_link;
};

/* A channel's. */
struct sode_clients {
	/* Several have lately been in use at once. Until then, nothing is charged or deferred. */
	bool contended;
	uint32_t in_use;
	/* The last tick at which there were several. */
	uint64_t contended_at;
	/* What each has been allowed since the channel began, in units of fuel. */
	uint64_t granted;
	/* Those that have waiting commands, and those that have deferred slots. */
	TAILQ_HEAD(, sode_client) waiting;
	TAILQ_HEAD(, sode_client) deferred;
	struct sode_client table[SODE_CLIENTS];
};

struct sode_channel;

void sode_clients_init(struct sode_clients *clients);

/* Who sent a pass-through command. All that did not come from SPDK's NVMe-oF target are 0. */
uintptr_t sode_client_id(struct spdk_bdev_io *bdev_io);

/* Whether the command's queue pair is being torn down, so that no one waits for its answer. */
bool sode_client_has_left(struct spdk_bdev_io *bdev_io);

/* Whether the command's buffer is its sender's own memory, as over vfio-user. */
bool sode_client_shares_memory(struct spdk_bdev_io *bdev_io);

/* sode_pause_age(), of the command's subsystem. */
uint64_t sode_client_pause_age(struct spdk_bdev_io *bdev_io);

struct sode_client *sode_client_find(struct sode_clients *clients, uintptr_t id);

static inline bool
sode_client_is_idle(const struct sode_client *client)
{
	return client->slots == 0 && client->waiting_bytes == 0;
}

/* Call these before an idle client gains anything, and after a client has lost something. */
void sode_client_enter(struct sode_channel *channel, struct sode_client *client);

static inline void
sode_client_leave(struct sode_clients *clients, const struct sode_client *client)
{
	clients->in_use -= sode_client_is_idle(client);
}

static inline bool
sode_client_has_credit(const struct sode_clients *clients, const struct sode_client *client)
{
	return !clients->contended || client->spent < clients->granted;
}

/* A client can save up one poll's budget. */
static inline void
sode_client_charge(const struct sode_clients *clients, struct sode_client *client, uint64_t fuel)
{
	if (clients->contended) {
		client->spent = spdk_max(client->spent, clients->granted - SODE_POLL_BUDGET) + fuel;
	}
}

/*
 * On a contended channel, for a slot just taken off `arriving` or `ready`: keeps it and returns
 * true if its client has had its share for now.
 */
bool sode_client_defer(struct sode_slot *slot, bool is_ready);

/* Starts a contended channel's poll. Returns whether anything is still being held back. */
bool sode_clients_grant(struct sode_channel *channel);

/* Ends the contention if it has been over for a while. */
void sode_clients_settle(struct sode_channel *channel, uint64_t now);

#endif
