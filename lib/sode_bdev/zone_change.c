/* SPDX-License-Identifier: BSD-3-Clause */

/* NVMe's rules for a zone's state. A zone's changes run in turn, each on its own thread. */

#include "sode_bdev/device.h"
#include "spdk/env.h"
#include "spdk/util.h"

/* How long a claim keeps others out after its last piece. */
#define CLAIM_SECONDS 2

#define BIT(state) (1U << SPDK_NVME_ZONE_STATE_##state)
#define ACTIVE (BIT(IOPEN) | BIT(EOPEN) | BIT(CLOSED))

static const struct transition {
	enum spdk_bdev_zone_action base_action;
	/* The states that it changes: of a zone that is named, and when all are selected. */
	uint32_t from;
	uint32_t from_if_all;
	enum spdk_nvme_zns_zone_state to;
} g_transitions[] = {
	[SPDK_NVME_ZONE_CLOSE] = {SPDK_BDEV_ZONE_CLOSE, ACTIVE, ACTIVE,
				  SPDK_NVME_ZONE_STATE_CLOSED},
	[SPDK_NVME_ZONE_FINISH] = {SPDK_BDEV_ZONE_FINISH, ACTIVE | BIT(EMPTY), ACTIVE,
				   SPDK_NVME_ZONE_STATE_FULL},
	[SPDK_NVME_ZONE_OPEN] = {SPDK_BDEV_ZONE_OPEN, ACTIVE | BIT(EMPTY), BIT(CLOSED),
				 SPDK_NVME_ZONE_STATE_EOPEN},
	[SPDK_NVME_ZONE_RESET] = {SPDK_BDEV_ZONE_RESET, ACTIVE | BIT(FULL), ACTIVE | BIT(FULL),
				  SPDK_NVME_ZONE_STATE_EMPTY},
	[SPDK_NVME_ZONE_OFFLINE] = {SPDK_BDEV_ZONE_OFFLINE, BIT(RONLY), BIT(RONLY),
				    SPDK_NVME_ZONE_STATE_OFFLINE},
};

static struct sode_zones *
zones_of(const struct sode_io *io)
{
	return io->channel->device->base.zones;
}

static struct sode_zone *
zone_of(const struct sode_io *io)
{
	return &zones_of(io)->table[io->change.zone];
}

static void begin(void *arg);

/* Gives the zone to the next in line. */
static void
leave(struct sode_io *io)
{
	struct sode_zone *zone = zone_of(io);
	struct sode_io *next;

	pthread_spin_lock(&zones_of(io)->lock);
	STAILQ_REMOVE_HEAD(&zone->changes, change.link);
	next = STAILQ_FIRST(&zone->changes);
	pthread_spin_unlock(&zones_of(io)->lock);
	if (next != NULL) {
		spdk_thread_send_msg(next->channel->thread, begin, next);
	}
	if (io->change.is_store) {
		spdk_iobuf_put(&io->channel->iobuf, io->iov.iov_base, io->iov.iov_len);
	}
}

static void
end(struct sode_io *io, enum sode_status status)
{
	leave(io);
	sode_io_finish(io, status, 0);
}

static struct sode_base_op *
base_op(struct sode_io *io, enum spdk_bdev_io_type type,
	void (*done)(struct sode_base_op *op, bool success))
{
	struct sode_base_op *op = sode_io_base_op(io, type, done);

	op->offset_blocks = io->change.zone * zones_of(io)->zone_size;
	return op;
}

static void
hold_claim(struct sode_zone *zone, uint64_t claim, uint64_t left)
{
	zone->claim = left > 0 ? claim : 0;
	zone->claim_left = left;
	zone->claim_until = spdk_get_ticks() + CLAIM_SECONDS * spdk_get_ticks_hz();
}

static enum sode_status
check_write(const struct sode_zone *zone, const struct sode_zone_change *change)
{
	if (change->kind == SODE_ZONE_CHANGE_WRITE && change->claim != 0) {
		if (change->claim != zone->claim || change->len > zone->claim_left) {
			return SODE_STATUS_ZONE_RESET;
		}
	} else if (zone->claim != 0 && spdk_get_ticks() < zone->claim_until) {
		return SODE_STATUS_NOT_READY;
	}
	switch (zone->state) {
	case SPDK_NVME_ZONE_STATE_FULL:
		return SODE_STATUS_ZONE_FULL;
	case SPDK_NVME_ZONE_STATE_RONLY:
		return SODE_STATUS_ZONE_READ_ONLY;
	case SPDK_NVME_ZONE_STATE_OFFLINE:
		return SODE_STATUS_ZONE_OFFLINE;
	default:
		break;
	}
	if (change->at != SODE_ZONE_ANYWHERE && change->at != zone->written) {
		return SODE_STATUS_ZONE_INVALID_WRITE;
	}
	return change->len > zone->capacity - zone->written ? SODE_STATUS_ZONE_BOUNDARY
							    : SODE_STATUS_OK;
}

static void
written(struct sode_base_op *op, bool success)
{
	struct sode_io *io = SPDK_CONTAINEROF(op, struct sode_io, op);
	struct spdk_bdev_io *bdev_io = spdk_bdev_io_from_ctx(io);
	enum sode_status status = sode_base_status(op, success);
	struct sode_zone *zone = zone_of(io);

	if (success) {
		zone->written += op->num_blocks;
		if (zone->state != SPDK_NVME_ZONE_STATE_EOPEN) {
			zone->state = SPDK_NVME_ZONE_STATE_IOPEN;
		}
		io->dword0 = (uint32_t)(io->change.is_store ? io->iov.iov_len : op->offset_blocks);
	}
	/* After a media error the base's write pointer may be past blocks that hold old bytes. */
	if (zone->written == zone->capacity || status == SODE_STATUS_MEDIA) {
		zone->state = SPDK_NVME_ZONE_STATE_FULL;
	}
	hold_claim(zone, io->change.claim,
		   success && io->change.claim != 0 ? zone->claim_left - op->num_blocks : 0);
	if (bdev_io->type == SPDK_BDEV_IO_TYPE_ZONE_APPEND) {
		bdev_io->u.bdev.offset_blocks = op->offset_blocks;
	}
	leave(io);
	sode_io_finish_base(io, status);
}

static void
write_or_claim(struct sode_io *io)
{
	const struct sode_zone_change *change = &io->change;
	struct sode_zone *zone = zone_of(io);
	enum sode_status status = check_write(zone, change);
	struct sode_base_op *op;

	if (status != SODE_STATUS_OK) {
		end(io, status);
	} else if (change->kind == SODE_ZONE_CHANGE_CLAIM) {
		uint64_t pointer = change->zone * zones_of(io)->zone_size + zone->written;

		hold_claim(zone, change->claim, change->len);
		leave(io);
		sode_io_finish(io, SODE_STATUS_OK, (uint32_t)pointer);
	} else {
		op = base_op(io, SPDK_BDEV_IO_TYPE_WRITE, written);
		op->iovs = io->iovs;
		op->iovcnt = io->iovcnt;
		op->offset_blocks += zone->written;
		op->num_blocks = change->len;
		sode_base_issue(op);
	}
}

static bool
applies(const struct sode_zone_change *change, enum spdk_nvme_zns_zone_state state)
{
	const struct transition *transition = &g_transitions[change->action];

	return (change->kind == SODE_ZONE_CHANGE_ALL_STATES ? transition->from_if_all
							    : transition->from) &
	       (1U << state);
}

static void
end_or_move_on(struct sode_io *io, enum sode_status status)
{
	if (io->change.kind == SODE_ZONE_CHANGE_ALL_STATES && status == SODE_STATUS_OK) {
		leave(io);
		io->change.zone++;
		sode_zone_change(io);
	} else {
		end(io, status);
	}
}

static void
state_changed(struct sode_base_op *op, bool success)
{
	struct sode_io *io = SPDK_CONTAINEROF(op, struct sode_io, op);

	if (success) {
		zone_of(io)->state = g_transitions[io->change.action].to;
	} else if (io->change.action == SPDK_NVME_ZONE_RESET) {
		/* It can be neither read nor written until a reset works. */
		zone_of(io)->state = SPDK_NVME_ZONE_STATE_FULL;
	}
	end_or_move_on(io, sode_base_status(op, success));
}

static void
change_state(struct sode_io *io)
{
	const struct sode_zone_change *change = &io->change;
	const struct transition *transition = &g_transitions[change->action];
	struct sode_zone *zone = zone_of(io);
	struct sode_base_op *op;

	if (!applies(change, zone->state)) {
		end_or_move_on(io, zone->state == transition->to ||
						   change->kind == SODE_ZONE_CHANGE_ALL_STATES
					   ? SODE_STATUS_OK
					   : SODE_STATUS_ZONE_TRANSITION);
		return;
	}
	if (change->action != SPDK_NVME_ZONE_OPEN && change->action != SPDK_NVME_ZONE_CLOSE) {
		zone->claim = 0;
	}
	if (change->action == SPDK_NVME_ZONE_RESET || change->action == SPDK_NVME_ZONE_OFFLINE) {
		sode_zone_forget(zones_of(io), zone);
	}
	op = base_op(io, SPDK_BDEV_IO_TYPE_ZONE_MANAGEMENT, state_changed);
	op->zone_action = transition->base_action;
	sode_base_issue(op);
}

static void
begin(void *arg)
{
	struct sode_io *io = arg;

	if (io->change.kind == SODE_ZONE_CHANGE_WRITE ||
	    io->change.kind == SODE_ZONE_CHANGE_CLAIM) {
		write_or_claim(io);
	} else {
		change_state(io);
	}
}

void
sode_zone_change(struct sode_io *io)
{
	struct sode_zones *zones = zones_of(io);
	struct sode_zone_change *change = &io->change;
	bool is_first;

	while (change->kind == SODE_ZONE_CHANGE_ALL_STATES && change->zone < zones->count &&
	       !applies(change, zone_of(io)->state)) {
		change->zone++;
	}
	if (change->zone == zones->count) {
		sode_io_finish(io, SODE_STATUS_OK, 0);
		return;
	}
	pthread_spin_lock(&zones->lock);
	is_first = STAILQ_EMPTY(&zone_of(io)->changes);
	STAILQ_INSERT_TAIL(&zone_of(io)->changes, io, change.link);
	pthread_spin_unlock(&zones->lock);
	if (is_first) {
		begin(io);
	}
}

enum spdk_nvme_zns_zone_send_action
sode_zone_nvme_action(enum spdk_bdev_zone_action base_action)
{
	for (uint32_t action = SPDK_NVME_ZONE_CLOSE; action < SPDK_COUNTOF(g_transitions);
	     action++) {
		if (g_transitions[action].base_action == base_action) {
			return action;
		}
	}
	return 0;
}
