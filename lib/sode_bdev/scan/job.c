/* SPDX-License-Identifier: BSD-3-Clause */

/* A chunk's arrival, its turn and its end. Nothing from the wire is trusted. */

#include "sode_bdev/scan/job.h"

#include "sode_bdev/hop.h"

/* A client's chunks that may have arenas, when the base needs several reads in flight. */
#define READ_AHEAD 8

static void
leave(struct sode_scan_job *job)
{
	struct sode_scans *scans = &job->slot->channel->scans;

	TAILQ_REMOVE(&scans->active, job, link);
	job->slot->client->scans.started--;
	sode_area_put(&scans->stacks, &job->stack);
}

/* For a job that has left. */
static void
conclude(struct sode_scan_job *job)
{
	struct sode_slot *slot = job->slot;
	bool late = spdk_get_ticks() > slot->deadline;

	/* A new writer may have reused the blocks while they were being read. */
	if (sode_slot_is_fenced(slot)) {
		sode_slot_finish(slot, SODE_STATUS_FENCED, 0);
	} else if (slot->read_status != SODE_STATUS_OK) {
		sode_slot_finish(slot, slot->read_status, 0);
	} else if (job->fiber.finished) {
		sode_scan_job_reply(job);
	} else if (!job->stop) {
		sode_slot_finish(slot, SODE_STATUS_NO_MEMORY, 0);
	} else if (late) {
		job->chunk.failure = (struct sode_failure){.cause = SODE_CAUSE_DEADLINE};
		sode_scan_job_reply(job);
	} else {
		sode_slot_finish(slot,
				 slot->channel->device->removing ? SODE_STATUS_REMOVED
								 : SODE_STATUS_EXPIRED,
				 0);
	}
}

void
sode_scan_job_ran(void *arg)
{
	struct sode_scan_job *job = arg;
	struct sode_channel *channel = job->slot->channel;

	leave(job);
	conclude(job);
	sode_scans_start_waiting(channel);
}

/* With a RAM disk, few arenas keep the processors busy, and then those stay in their caches. */
static bool
may_start(const struct sode_scan_job *job)
{
	const struct sode_channel *channel = job->slot->channel;
	const struct sode_client *client = job->slot->client;
	uint32_t most = spdk_max(2 * channel->device->processor_count, 1);

	most += channel->device->base.memory == NULL ? READ_AHEAD : 0;
	return client->scans.started < most && sode_scan_may_take(channel, client, SODE_USE_ARENA);
}

static void
start(struct sode_scan_job *job)
{
	struct sode_slot *slot = job->slot;

	job->state = SODE_JOB_STARTED;
	slot->channel->scans.round =
		spdk_max(slot->channel->scans.round, job->stop ? 0 : job->round);
	slot->client->scans.started++;
	if (job->stop || !sode_scan_take(slot, SODE_USE_ARENA, job->chunk.size) ||
	    (job->stack = sode_area_get(&slot->channel->scans.stacks, SODE_FIBER_STACK)) == NULL) {
		sode_scan_job_ran(job);
		return;
	}
	job->chunk.arena = slot->areas[SODE_USE_ARENA]->base;
	sode_scan_job_launch(job);
}

static struct sode_scan_job *
next_to_start(struct sode_scans *scans)
{
	struct sode_scan_job *job;

	TAILQ_FOREACH(job, &scans->active, link) {
		if (job->state == SODE_JOB_WAITING && (job->stop || may_start(job))) {
			break;
		}
	}
	return job;
}

void
sode_scans_start_waiting(struct sode_channel *channel)
{
	struct sode_scans *scans = &channel->scans;
	struct sode_scan_job *job;

	/* A job that fails at once comes back here, and must not recurse. */
	if (scans->starting) {
		return;
	}
	scans->starting = true;
	while ((job = next_to_start(scans)) != NULL) {
		start(job);
	}
	scans->starting = false;
}

/* Scans take turns, so that a newcomer does not wait for all the chunks that another has sent. */
static void
enqueue(struct sode_scans *scans, struct sode_scan_job *job)
{
	struct sode_scan_job *other;

	job->round = scans->round + 1;
	TAILQ_FOREACH(other, &scans->active, link) {
		if (other->request.header.scan == job->request.header.scan) {
			job->round = spdk_max(job->round, other->round + 1);
		}
	}
	TAILQ_FOREACH(other, &scans->active, link) {
		if (other->round > job->round) {
			TAILQ_INSERT_BEFORE(other, job, link);
			return;
		}
	}
	TAILQ_INSERT_TAIL(&scans->active, job, link);
}

static void
begin(struct sode_slot *slot, const struct sode_decoded_scan *request)
{
	struct sode_channel *channel = slot->channel;
	struct sode_scan_job *job = sode_scan_job_of(slot);
	const struct sode_chunk_spec *spec = &request->header.spec;

	*job = (struct sode_scan_job){
		.slot = slot,
		.arrived_ticks = spdk_get_ticks(),
		.request = *request,
		.chunk = {.code = slot->program->code, .spec = *spec},
		.range = {.offset = spec->offset, .length = spec->length},
	};
	sode_chunk_lay_out(&job->chunk);
	if (request->header.flags & SODE_WIRE_SCAN_HOT) {
		sode_code_optimise(slot->program->code);
	}
	slot->read_status = SODE_STATUS_OK;
	slot->deadline = job->arrived_ticks + spec->timeout_ms * (spdk_get_ticks_hz() / 1000);
	slot->io->scan_slot = slot;
	slot->io->tally_key = slot->program->account->key;
	enqueue(&channel->scans, job);
	sode_scan_job_book(job);
}

static bool
is_inside(const struct sode_chunk_spec *spec, const struct sode_extent_map *map)
{
	return spec->offset <= map->size && spec->length <= map->size - spec->offset;
}

void
sode_scan_start(struct sode_slot *slot)
{
	struct sode_scans *scans = &slot->channel->scans;
	struct sode_decoded_scan request;
	const struct sode_wire_scan *header = &request.header;

	if (slot->io->nbytes < sizeof(struct sode_wire_scan_reply) ||
	    !sode_wire_decode_scan(slot->message, slot->message_len, &request)) {
		sode_slot_finish(slot, SODE_STATUS_MALFORMED, 0);
		return;
	}
	if (!sode_slot_resolve(slot, header->program, &header->map, request.input == NULL)) {
		return;
	}
	if (request.input == NULL && !is_inside(&header->spec, slot->chain.maps[0])) {
		sode_slot_finish(slot, SODE_STATUS_MALFORMED, 0);
	} else if (sode_slot_is_fenced(slot)) {
		sode_slot_finish(slot, SODE_STATUS_FENCED, 0);
	} else if (!slot->channel->device->pushdown) {
		sode_slot_finish(slot, SODE_STATUS_PUSHDOWN_OFF, 0);
	} else if (scans->jobs == NULL &&
		   (scans->jobs = calloc(SODE_SLOTS, sizeof(*scans->jobs))) == NULL) {
		sode_slot_finish(slot, SODE_STATUS_NO_MEMORY, 0);
	} else {
		begin(slot, &request);
	}
}

void
sode_scans_expire(struct sode_channel *channel, uint64_t now)
{
	struct sode_scan_job *job;

	TAILQ_FOREACH(job, &channel->scans.active, link) {
		if (now > job->slot->deadline || sode_io_is_unwanted(job->slot->io)) {
			job->stop = true;
		}
	}
	sode_scans_start_waiting(channel);
	sode_scans_trim(&channel->scans, now);
}

void
sode_scan_drop(struct sode_io *io)
{
	struct sode_channel *channel = io->channel;
	struct sode_scan_job *job;

	TAILQ_FOREACH(job, &channel->scans.active, link) {
		if (job->request.header.scan == io->cmd.ticket) {
			job->stop = true;
		}
	}
	sode_slots_drop_replies(channel, io->cmd.ticket);
	sode_scans_start_waiting(channel);
	sode_io_finish(io, SODE_STATUS_OK, 0);
}
