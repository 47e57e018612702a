/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/lease.h"

#include "resubmit/lease_record.h"
#include "sode_bdev/device.h"
#include "spdk/env.h"
#include "spdk/util.h"
#include "util/error.h"

struct sode_lease_holder {
	uint64_t mount;
	uint64_t expires;
	LIST_ENTRY(sode_lease_holder) link;
};

static uint64_t
now_ms(void)
{
	return spdk_get_ticks() / (spdk_get_ticks_hz() / 1000);
}

int
sode_lease_init(struct sode_lease *lease, uint32_t duration_ms)
{
	pthread_mutex_init(&lease->lock, NULL);
	lease->duration_ms = duration_ms;
	lease->record.iov_len = SODE_LEASE_PAGE_SIZE;
	lease->record.iov_base = spdk_dma_zmalloc(SODE_LEASE_PAGE_SIZE, SODE_LEASE_PAGE_SIZE, NULL);
	return lease->record.iov_base != NULL ? 0 : sode_fail_nomem();
}

/* Forgets `mount`, and every holder that expires by `now`. */
static void
drop_holders(struct sode_lease *lease, uint64_t mount, uint64_t now)
{
	struct sode_lease_holder *holder, *next;

	LIST_FOREACH_SAFE(holder, &lease->holders, link, next) {
		if (holder->mount == mount || holder->expires <= now) {
			LIST_REMOVE(holder, link);
			free(holder);
		}
	}
}

void
sode_lease_fini(struct sode_lease *lease)
{
	drop_holders(lease, 0, UINT64_MAX);
	spdk_dma_free(lease->record.iov_base);
	pthread_mutex_destroy(&lease->lock);
}

bool
sode_lease_begin_write(struct sode_lease *lease, uint64_t mount, uint64_t epoch)
{
	/* Counted before the check: a grant changes the writer and then waits for the count. */
	lease->writes_in_flight++;
	if (mount != 0 && mount == lease->writer && sode_lease_is_current(lease, epoch)) {
		return true;
	}
	sode_lease_end_write(lease);
	return false;
}

void
sode_lease_end_write(struct sode_lease *lease)
{
	lease->writes_in_flight--;
}

/* Starts or restarts the mount's time. */
static enum sode_status
hold(struct sode_lease *lease, uint64_t mount)
{
	struct sode_lease_holder *holder;
	uint32_t count = 0;

	LIST_FOREACH(holder, &lease->holders, link) {
		if (holder->mount == mount) {
			break;
		}
		count++;
	}
	if (holder == NULL) {
		holder = count < SODE_MAX_READERS ? calloc(1, sizeof(*holder)) : NULL;
		if (holder == NULL) {
			return SODE_STATUS_NO_MEMORY;
		}
		holder->mount = mount;
		LIST_INSERT_HEAD(&lease->holders, holder, link);
	}
	holder->expires = now_ms() + lease->duration_ms;
	return SODE_STATUS_OK;
}

static struct sode_lease *
lease_of(struct sode_io *io)
{
	return &io->channel->device->lease;
}

static bool
is_for_writing(const struct sode_wire_cmd *cmd)
{
	return cmd->action == SODE_LEASE_ACQUIRE_WRITE || cmd->action == SODE_LEASE_RESUME_WRITE;
}

static void
end_grant(struct sode_io *io, enum sode_status status)
{
	struct sode_lease *lease = lease_of(io);
	struct sode_wire_lease reply = {.epoch = lease->epoch, .resumptions = lease->resumptions};

	pthread_mutex_lock(&lease->lock);
	if (status == SODE_STATUS_OK && (status = hold(lease, io->cmd.mount)) == SODE_STATUS_OK) {
		lease->writer = lease->heir = is_for_writing(&io->cmd) ? io->cmd.mount : 0;
		lease->has_granted = true;
	}
	lease->granting = false;
	pthread_mutex_unlock(&lease->lock);

	if (status == SODE_STATUS_OK) {
		sode_io_reply(io, &reply, sizeof(reply));
	} else {
		sode_io_finish(io, status, 0);
	}
}

static void
record_io(struct sode_io *io, enum spdk_bdev_io_type type,
	  void (*done)(struct sode_base_op *op, bool success))
{
	struct sode_base_op *op = sode_io_base_op(io, type, done);

	op->iovs = &lease_of(io)->record;
	op->iovcnt = 1;
	op->offset_blocks = SODE_LEASE_ADDRESS / op->base->block_size;
	op->num_blocks = SODE_LEASE_PAGE_SIZE / op->base->block_size;
	sode_base_submit(op);
}

static void
record_flushed(struct sode_base_op *op, bool success)
{
	struct sode_io *io = SPDK_CONTAINEROF(op, struct sode_io, op);

	lease_of(io)->unrecorded = !success;
	end_grant(io, success ? SODE_STATUS_OK : SODE_STATUS_MEDIA);
}

static void
record_written(struct sode_base_op *op, bool success)
{
	struct sode_io *io = SPDK_CONTAINEROF(op, struct sode_io, op);

	if (success) {
		record_io(io, SPDK_BDEV_IO_TYPE_FLUSH, record_flushed);
	} else {
		end_grant(io, SODE_STATUS_MEDIA);
	}
}

static void
write_record(struct sode_io *io)
{
	struct sode_lease *lease = lease_of(io);
	struct sode_lease_record *record = lease->record.iov_base;

	lease->unrecorded = true;
	memset(record, 0, SODE_LEASE_PAGE_SIZE);
	record->magic = SODE_LEASE_MAGIC;
	record->epoch = lease->epoch;
	record->crc = sode_lease_record_crc(record);
	record->resumptions = lease->resumptions;
	record_io(io, SPDK_BDEV_IO_TYPE_WRITE, record_written);
}

static void
acquire(struct sode_io *io, uint64_t epoch)
{
	struct sode_lease *lease = lease_of(io);

	/* With no record to go on from, a random start matches no earlier volume's epoch. */
	if (epoch == 0) {
		epoch = ((uint64_t)arc4random() << 24) + 1;
	}
	if (is_for_writing(&io->cmd)) {
		lease->epoch = epoch + 1;
		lease->resumptions = 0;
		write_record(io);
		return;
	}
	lease->epoch = epoch;
	/* After a restart, a writer could be given an epoch that the disk never had. */
	if (lease->unrecorded) {
		write_record(io);
	} else {
		end_grant(io, SODE_STATUS_OK);
	}
}

/*
 * Only the epoch's writer can have changed the volume. A reader may have been let in while that
 * writer's lease had lapsed, which a restart forgets. So the first of them to come back wins, and a
 * writer that does leaves a mark for the reader.
 */
static void
resume(struct sode_io *io, uint64_t epoch)
{
	struct sode_lease *lease = lease_of(io);
	bool write = is_for_writing(&io->cmd);

	if (epoch == 0 || io->cmd.epoch != epoch ||
	    (!write && io->cmd.length != lease->resumptions)) {
		end_grant(io, SODE_STATUS_FENCED);
		return;
	}
	lease->epoch = epoch;
	if (write && !lease->has_granted) {
		lease->resumptions++;
		write_record(io);
	} else {
		end_grant(io, SODE_STATUS_OK);
	}
}

static void
record_read(struct sode_base_op *op, bool success)
{
	struct sode_io *io = SPDK_CONTAINEROF(op, struct sode_io, op);
	struct sode_lease *lease = lease_of(io);
	const struct sode_lease_record *record = lease->record.iov_base;
	uint64_t epoch = lease->epoch;

	if (!success) {
		end_grant(io, SODE_STATUS_MEDIA);
		return;
	}
	if (sode_lease_record_is_valid(record) && record->epoch >= epoch) {
		epoch = record->epoch;
		lease->resumptions = record->resumptions;
	}
	(io->cmd.action <= SODE_LEASE_ACQUIRE_WRITE ? acquire : resume)(io, epoch);
}

static void
drain_old_writer(void *io)
{
	if (lease_of(io)->writes_in_flight > 0) {
		spdk_thread_send_msg(spdk_get_thread(), drain_old_writer, io);
	} else {
		record_io(io, SPDK_BDEV_IO_TYPE_READ, record_read);
	}
}

static enum sode_status
admit_new(struct sode_lease *lease, const struct sode_wire_cmd *cmd, uint32_t *wait_ms)
{
	struct sode_lease_holder *holder;
	uint64_t now = now_ms();

	/* The mount may be asking again because the answer was lost. */
	drop_holders(lease, cmd->mount, now);
	if (!LIST_EMPTY(&lease->holders) && (is_for_writing(cmd) || lease->writer != 0)) {
		LIST_FOREACH(holder, &lease->holders, link) {
			/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misreads LIST_REMOVE. */
			*wait_ms = spdk_max(*wait_ms, (uint32_t)(holder->expires - now));
		}
		return lease->writer != 0 ? SODE_STATUS_HELD_BY_WRITER
					  : SODE_STATUS_HELD_BY_READERS;
	}
	lease->heir = 0;
	return SODE_STATUS_OK;
}

/* A writer's name rises with each connection, so a request that was overtaken is refused. */
static enum sode_status
admit_returning(struct sode_lease *lease, const struct sode_wire_cmd *cmd)
{
	bool write = is_for_writing(cmd);

	if (lease->has_granted && (!sode_lease_is_current(lease, cmd->epoch) ||
				   write != (lease->heir != 0) || cmd->mount < lease->heir)) {
		return SODE_STATUS_FENCED;
	}
	drop_holders(lease, lease->heir, 0);
	return SODE_STATUS_OK;
}

static enum sode_status
begin_grant(struct sode_io *io, uint32_t *wait_ms)
{
	const struct sode_base *base = &io->channel->device->base;
	struct sode_lease *lease = lease_of(io);
	enum sode_status status;

	if (SODE_LEASE_PAGE_SIZE % base->block_size != 0 ||
	    base->capacity < SODE_LEASE_ADDRESS + SODE_LEASE_PAGE_SIZE) {
		return SODE_STATUS_MALFORMED;
	}
	if (is_for_writing(&io->cmd) &&
	    !spdk_bdev_io_type_supported(base->bdev, SPDK_BDEV_IO_TYPE_WRITE)) {
		return SODE_STATUS_READ_ONLY;
	}
	status = io->cmd.action <= SODE_LEASE_ACQUIRE_WRITE ? admit_new(lease, &io->cmd, wait_ms)
							    : admit_returning(lease, &io->cmd);
	if (status == SODE_STATUS_OK) {
		lease->writer = 0;
		lease->granting = true;
	}
	return status;
}

/* A lease that has run out can still be renewed, as long as no conflicting mount has come since. */
static enum sode_status
renew(struct sode_lease *lease, const struct sode_wire_cmd *cmd)
{
	uint64_t writer = cmd->action == SODE_LEASE_RENEW_WRITE ? cmd->mount : 0;

	if (!sode_lease_is_current(lease, cmd->epoch) || lease->writer != writer) {
		return SODE_STATUS_FENCED;
	}
	return hold(lease, cmd->mount);
}

static enum sode_status
release(struct sode_lease *lease, uint64_t mount)
{
	drop_holders(lease, mount, 0);
	if (lease->writer == mount) {
		lease->writer = lease->heir = 0;
	}
	return SODE_STATUS_OK;
}

void
sode_lease_command(struct sode_io *io)
{
	struct sode_lease *lease = lease_of(io);
	bool grants =
		io->cmd.action <= SODE_LEASE_ACQUIRE_WRITE || io->cmd.action > SODE_LEASE_RELEASE;
	enum sode_status status;
	uint32_t wait_ms = 0;

	pthread_mutex_lock(&lease->lock);
	if (io->cmd.mount == 0 || io->cmd.action > SODE_LEASE_RESUME_WRITE) {
		status = SODE_STATUS_MALFORMED;
	} else if (io->cmd.action == SODE_LEASE_RELEASE) {
		status = release(lease, io->cmd.mount);
	} else if (lease->granting) {
		status = SODE_STATUS_AGAIN;
	} else {
		status = grants ? begin_grant(io, &wait_ms) : renew(lease, &io->cmd);
	}
	pthread_mutex_unlock(&lease->lock);

	if (status != SODE_STATUS_OK) {
		sode_io_finish(io, status, wait_ms);
	} else if (grants) {
		drain_old_writer(io);
	} else {
		sode_io_reply(io, &io->cmd.epoch, sizeof(io->cmd.epoch));
	}
}
