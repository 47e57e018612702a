/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A slot holds one request on the device: its message as the pieces arrive, its chain while that
 * runs, and its reply if that must wait to be fetched. A channel has a fixed number.
 */

#ifndef SODE_BDEV_SLOT_H
#define SODE_BDEV_SLOT_H

#include "resubmit/cursor.h"
#include "sode_bdev/device.h"
#include "spdk/env.h"

#define SODE_SLOTS 128
#define SODE_NO_TASK UINT32_MAX

/* An entry of the program cache. */
struct sode_cached_program {
	struct sode_cache_entry entry;
	struct sode_code *code;
	bool calls_helpers;
	bool divides_often;
	uint8_t digest[SODE_DIGEST_SIZE];
	struct sode_account *account;
	struct sode_meter meter;
	/* A pull has emptied that, since the code had been optimised. */
	atomic_bool meter_is_renewed;
	/* The mean length of its chains, for sode_hops_left(). */
	_Atomic uint32_t hops;
	/* How many of its hops have gone to the host since one ran here. */
	_Atomic uint32_t offloads;
	/* Until this tick its chains keep a way back, since one had a long hop. */
	_Atomic uint64_t careful_until;
};

/* An entry of the map cache. */
struct sode_cached_map {
	struct sode_cache_entry entry;
	struct sode_extent_map *map;
	uint64_t epoch;
};

/* One read of the base, for a hop. */
struct sode_slot_read {
	struct sode_slot *slot;
	struct sode_piece piece;
	struct iovec iov;
	struct spdk_iobuf_entry buffer_wait;
	struct sode_base_op op;
};

/* One run of the program: a job, or with `job` equal to their count, the leader. */
struct sode_task {
	struct sode_slot *slot;
	uint32_t job;
	/* What it took, if its hop is timed. */
	uint32_t ns;
	struct sode_processor *processor;
	struct sode_booking booking;
};

/* What a chain has done since it arrived. */
struct sode_stay {
	uint32_t request_len;
	uint32_t hops;
	uint64_t bytes_read;
	/* Some tracepoint was on when it arrived. */
	bool has_tpoints;
};

/* Belongs to its channel's thread, except while it is lent to a processor or a worker. */
struct sode_slot {
	TAILQ_ENTRY(sode_slot) link;
	struct sode_channel *channel;
	struct sode_client *client;
	/* The command that the reply goes to. */
	struct sode_io *io;
	/* When joining, running or being parked must end, in ticks. */
	uint64_t deadline;

	/* How many more hops may take the way of short_cut.c. */
	uint32_t short_cuts;
	/* The next that runs here has been chosen to be timed. */
	bool is_sample;

	/* The request's. The chain's own is what a reactor gives each task, and may be less. */
	uint32_t fuel;
	/* The arena is copied before each step, so that a long one can be taken back. */
	bool careful;
	/* The first task of this hop that is left to the runner, or SODE_NO_TASK. */
	uint32_t long_task;
	/* What this hop has added to its client's `away_ns`. */
	uint32_t away_ns;

	/* The PKRU bits that its tasks close, or 0 if keys are not in force. */
	uint32_t closed_keys;
	/* An earlier slot has the same key. */
	bool repeats_key;

	/* The request's message, and later its reply. A scan's may be in one of `areas`. */
	uint8_t *message;
	uint32_t message_len;
	/* How much of the slot's own buffer this request has written to. */
	uint32_t message_used;
	/* How much of the message has arrived, or of a parked reply has been sent. */
	uint32_t transferred;
	uint64_t connection;
	/* The message's tag, or a parked reply's ticket. */
	uint64_t tag;
	/* The modelled time at which the last piece is there. */
	uint64_t joined_at;
	/* The parked reply stays until it is dropped, by its ticket or by this scan's id. */
	bool kept;
	uint64_t scan;
	struct sode_area *areas[SODE_USES];

	struct sode_cached_program *program;
	uint32_t map_count;
	/* The oldest of the maps' epochs, or 0 if they are all raw ranges. */
	uint64_t epoch;
	const struct sode_policy *policy;
	uint32_t first_hop;
	/* When the chain must go back to the client, in ticks. */
	uint64_t yield_at;

	/* For placement. `shed_ns` is as much of the client's as the view includes. */
	struct sode_hop_view view;
	struct sode_load charge;
	uint64_t shed_ns;
	/* 0 unless the stay is being timed. */
	uint64_t arrived_ticks;
	struct sode_stay stay;

	/* The tasks in hand: what each should take, and what the hop's have taken so far. */
	uint32_t estimate_ns;
	uint64_t hop_ns;
	bool timed;
	/* Their events are being added to `events`. */
	bool counted;
	/* The hop was placed as if its time were unknown. */
	bool doubted;
	uint32_t tasks_left;
	/* The modelled time at which the last of them ends. */
	uint64_t tasks_end;
	enum sode_step step;

	/* The reads in hand. They started at a modelled time, or else at a tick. */
	uint64_t read_since;
	struct sode_cursor cursor;
	uint8_t *read_to;
	void (*read_done)(struct sode_slot *slot);
	uint32_t reads_in_flight;
	enum sode_status read_status;

	struct sode_chain chain;
	struct sode_cached_map *maps[SODE_MAX_FILES];
	struct sode_task tasks[SODE_MAX_JOBS];
	struct sode_slot_read reads[SODE_MAX_READS];
	/* While it is lent: to whom, until which tick it may queue there, and whether to stop. */
	struct sode_work work;
	struct sode_worker *worker;
	uint64_t queue_until;
	atomic_bool cancelled;
	/* What each task took on the runner. */
	uint32_t long_ns[SODE_MAX_JOBS + 1];
	struct sode_event_sample events;
};

int sode_slots_init(struct sode_channel *channel);
void sode_slots_fini(struct sode_channel *channel);

/* Takes a command that needs a slot, and starts its request once the whole message is there. */
void sode_slot_admit(struct sode_io *io);

/* Gives free slots to waiting commands, as far as their clients' shares go. */
void sode_slots_admit_waiting(struct sode_channel *channel);

/* Queues a command until the tick `deadline`, or turns its request away if too many wait. */
void sode_waiting_add(struct sode_io *io, uint64_t deadline);
void sode_waiting_remove(struct sode_io *io);
/* Removes a waiting part of the slot's request, or returns NULL. */
struct sode_io *sode_waiting_take_part(struct sode_slot *slot);
void sode_waiting_expire(struct sode_channel *channel, uint64_t now);

/*
 * Has a worker call `run`, and then calls `done`, which must begin with sode_slot_take_back(). The
 * work is dropped if it has not started by the tick `queue_until`, or once it is unwanted.
 */
void sode_slot_lend(struct sode_slot *slot, struct sode_worker *worker, uint64_t queue_until,
		    void (*run)(struct sode_work *work), spdk_msg_fn done);

/* Returns the slot, whose `cancelled` is set if the work was dropped or told to stop. */
struct sode_slot *sode_slot_take_back(void *work);

/* Drops the lent work that has queued for too long, and stops what is unwanted. */
void sode_slots_recall(struct sode_channel *channel, uint64_t now);

/* Runs SODE_OP_FETCH. */
void sode_slot_fetch(struct sode_io *io);

/* The slot that has a ticket's reply, or NULL. Using a scan's long reply renews it. */
struct sode_slot *sode_slot_find_reply(struct sode_channel *channel, uint64_t ticket);

/* Frees the replies that have a ticket or a scan's id, and those that have expired. */
void sode_slots_drop_replies(struct sode_channel *channel, uint64_t id);
bool sode_slots_expire_replies(struct sode_channel *channel, uint64_t now);

/* When half a request, or a reply that has not been fetched, is given up. In ticks. */
static inline uint64_t
sode_slot_expiry(void)
{
	return spdk_get_ticks() + 2 * spdk_get_ticks_hz();
}

/* Finds the request's program and maps. On a miss it ends the request, and returns false. */
bool sode_slot_resolve(struct sode_slot *slot, uint64_t program, const uint64_t *maps,
		       uint32_t map_count);

/* Whether the lease of one of those maps has passed to another writer. */
static inline bool
sode_slot_is_fenced(const struct sode_slot *slot)
{
	return slot->epoch != 0 &&
	       !sode_lease_is_current(&slot->channel->device->lease, slot->epoch);
}

/* Lets go of all but the message, and then of that too. */
void sode_slot_drop_request(struct sode_slot *slot);
void sode_slot_release(struct sode_slot *slot);

/* Makes the slot's own buffer its message, and gives back a long one. */
void sode_slot_own_message(struct sode_slot *slot);

/* A reply that lies in a scan's arena uses none of the slot's own buffer. */
static inline void
sode_slot_note_use(struct sode_slot *slot, uint32_t len)
{
	if (slot->areas[SODE_USE_ARENA] == NULL) {
		slot->message_used = spdk_max(slot->message_used, spdk_min(len, SODE_MAX_MESSAGE));
	}
}

/* Each ends the request: without a reply, or with the first `len` bytes of `message`. */
void sode_slot_finish(struct sode_slot *slot, enum sode_status status, uint32_t dword0);
void sode_slot_reply(struct sode_slot *slot, uint32_t len);

/* The same for a message that starts with struct sode_wire_reply, and may overflow. */
void sode_slot_reply_or_park(struct sode_slot *slot, uint32_t len);

/* A poller that ends what clients have abandoned. */
int sode_slots_expire(void *channel);

/* What a slot is started on. Each ends the request sooner or later. */
void sode_load_program(struct sode_slot *slot);
void sode_load_map(struct sode_slot *slot);
void sode_run_start(struct sode_slot *slot);

/* sode_allowed_set(), and evicts the programs that are no longer allowed. */
int sode_load_allow(struct sode_device *device, const struct spdk_json_val *json);

#endif
