/* SPDX-License-Identifier: BSD-3-Clause */

/* The three lifetimes of the bdev: the device, each of its channels, and each I/O. */

#ifndef SODE_BDEV_DEVICE_H
#define SODE_BDEV_DEVICE_H

#include "resubmit/scan_wire.h"
#include "sode_bdev/allowed.h"
#include "sode_bdev/base.h"
#include "sode_bdev/bdev_sode.h"
#include "sode_bdev/cache.h"
#include "sode_bdev/client.h"
#include "sode_bdev/disk.h"
#include "sode_bdev/emulator.h"
#include "sode_bdev/lease.h"
#include "sode_bdev/processor.h"
#include "sode_bdev/stats.h"
#include "sode_bdev/usage.h"
#include "sode_bdev/wall.h"
#include "sode_bdev/zones.h"
#include "util/slab.h"

/* The name under which the module takes buffers from SPDK's pool. */
#define SODE_IOBUF_MODULE "sode"

#define SODE_WAITING_BUCKETS 1024

/* The waiting commands that are parts of messages, by a hash of the message. */
struct sode_io_bucket {
	LIST_HEAD(, sode_io) parts;
	/* The message that was last turned away. Until this tick, so are its other parts. */
	uint64_t connection;
	uint64_t tag;
	uint64_t refused_until;
};

/* A place in a table of `size`, for a number that may have any pattern. */
static inline size_t
sode_spread(uint64_t number, size_t size)
{
	return (number * UINT64_C(0x9e3779b97f4a7c15) >> 40) % size;
}

/* Made and ended on the application thread. The parts that change guard themselves. */
struct sode_device {
	struct spdk_bdev bdev;
	struct sode_base base;
	struct sode_lease lease;
	struct sode_cache programs;
	struct sode_cache maps;
	struct sode_allowed allowed;
	struct sode_worker *compiler;
	/* A hop that needs more than this goes to the runner, whose threads have arenas. */
	uint32_t reactor_fuel;
	enum sode_compiler best_compiler;
	struct sode_worker *runner;
	struct sode_slab runner_arenas;
	struct sode_device_stats stats;
	uint16_t tpoint_owner;
	struct sode_wall wall;

	/* Empty unless a core mask was given. */
	struct sode_processor *processors;
	uint32_t processor_count;
	struct spdk_cpuset cpumask;
	struct sode_slab spare_arenas;

	atomic_uint default_policy;
	/* While it is unset, every hop is handed to the host, and every chunk is refused. */
	atomic_bool pushdown;
	/* Set once the device is going away, so that chains end at their next hop. */
	atomic_bool removing;

	bool registered;
	sode_bdev_create_cb created;
	void *created_arg;
	TAILQ_ENTRY(sode_device) link;

	struct sode_emulator emulator;
	/* As in struct sode_hop_view, but of all chains. */
	_Atomic uint64_t processor_load_ns;
	struct sode_disk disk;
};

/* Belongs to its SPDK thread. */
struct sode_channel {
	struct sode_device *device;
	struct spdk_thread *thread;
	struct spdk_io_channel *base;
	struct spdk_iobuf_channel iobuf;
	/* The most that one read of the base covers. */
	uint32_t max_span;

	struct sode_cache_front programs;
	struct sode_cache_front maps;

	/* A slot that is on none of these lists is waiting for the base or another thread. */
	struct sode_slot_list free;
	/* The last of those with `repeats_key` unset, which come first. */
	struct sode_slot *last_own_key;
	struct sode_slot_list joining;
	struct sode_slot_list arriving;
	struct sode_slot_list ready;
	struct sode_slot_list parked;
	uint32_t parked_count;
	/* Those that are with the compiler or the runner. */
	struct sode_slot_list lent;
	uint32_t free_count;
	bool admitting;
	/* Plain reads of a RAM disk. */
	TAILQ_HEAD(, sode_io) copying;

	/* This thread as a processor, for a device that has no others. Its backlog is `ready`. */
	struct sode_processor own_processor;
	uint32_t tasks_until_sample;
	uint32_t chains_until_sample;
	/* As in struct sode_hop_view, but of all chains. */
	uint64_t reactor_load_ns;
	uint64_t read_ns;
	struct sode_usage usage;

	struct sode_slot *slots;
	struct sode_slab slab;
	struct spdk_poller *chain_poller;
	struct spdk_poller *expiry_poller;
	struct sode_pacer pacer;
	struct sode_channel_stats stats;

	struct sode_scans scans;
	struct sode_clients clients;
	struct sode_io_bucket waiting_parts[SODE_WAITING_BUCKETS];
};

/* Belongs to its channel's thread. It lives in the bdev_io. */
struct sode_io {
	struct sode_channel *channel;
	/* For a pass-through command: the command and its data. */
	struct sode_wire_cmd cmd;
	struct iovec *iovs;
	int iovcnt;
	size_t nbytes;
	/* Backs `iovs` when the data is one buffer. */
	struct iovec iov;
	/* The chain that it is running, or NULL. */
	struct sode_slot *slot;
	/* Where that chain's program is counted. It lasts until the reply has left. */
	struct sode_tally_key tally_key;

	/* How it completes, and what it sends. */
	enum sode_status status;
	uint32_t dword0;
	uint64_t bytes_out;
	bool has_report;
	/* What must still hold when a profile lets it complete. */
	struct sode_zone_guard guard;

	/* For a command that needs a slot: its sender, and the tick until which it may wait. */
	struct sode_client *client;
	uint64_t wait_until;
	LIST_ENTRY(sode_io) part_link;

	struct sode_timing timing;
	struct sode_base_op op;
	TAILQ_ENTRY(sode_io) link;

	union {
		/* For SODE_OP_SCAN. */
		struct sode_slot *scan_slot;
		/* For SODE_OP_STORE_KEPT. */
		struct {
			struct sode_wire_store source;
			uint32_t written;
			struct spdk_iobuf_entry buffer_wait;
		} store;
		/* For a command that changes a zone. */
		struct sode_zone_change change;
	};
};

int sode_channel_create(void *device, void *channel);
void sode_channel_destroy(void *device, void *channel);

/* The bdev's submit_request. */
void sode_io_submit(struct spdk_io_channel *ch, struct spdk_bdev_io *bdev_io);

/* Completes an I/O that sends nothing back. */
void sode_io_finish(struct sode_io *io, enum sode_status status, uint32_t dword0);

/* Whether the bdev or the command's sender is going away, or a pause is waiting for the command. */
bool sode_io_is_unwanted(struct sode_io *io);

/* Completes a command that has waited too long, or is unwanted. Its sender may try again. */
void sode_io_give_up(struct sode_io *io);

/* Completes a pass-through command with as much of a reply as fits, then zeros. */
void sode_io_reply(struct sode_io *io, const void *reply, uint32_t len);

/* Completes an I/O that was an operation of the base. */
void sode_io_finish_base(struct sode_io *io, enum sode_status status);

/* Points `io->op` at the base, for its owner to fill in the rest and submit. */
struct sode_base_op *sode_io_base_op(struct sode_io *io, enum spdk_bdev_io_type type,
				     void (*done)(struct sode_base_op *op, bool success));

void sode_io_submit_base(struct sode_io *io);

/* Does the reads on the `copying` list, and returns whether there were any. */
bool sode_io_copy_all(struct sode_channel *channel);

/* Runs SODE_OP_READ, WRITE, ZERO or FLUSH under the lease that it carries. */
void sode_fenced_io(struct sode_io *io);

/* Run SODE_OP_PUT_STATS and SODE_OP_GET_STATS. */
void sode_statement_put(struct sode_io *io);
void sode_statement_get(struct sode_io *io);

#endif
