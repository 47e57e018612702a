/* SPDX-License-Identifier: BSD-3-Clause */

/* A chunk's reply, with what it cost. */

#include "sode_bdev/hop.h"
#include "sode_bdev/scan/job.h"

/* An output up to this long is copied to the slot, which frees the arena for the next chunk. */
#define COPIED_OUTPUT (32U << 10)

static bool
runs_all_here(const struct sode_device *device)
{
	return device->processor_count == 0 ||
	       (device->processor_count == 1 &&
		spdk_cpuset_get_cpu(&device->cpumask, spdk_env_get_current_core()));
}

static void
report(struct sode_scan_job *job)
{
	const struct sode_channel *channel = job->slot->channel;
	const struct sode_pacer *pacer = &channel->pacer;
	struct sode_chunk_report *report = &job->report;

	report->compute_ns = sode_clock_ns(&pacer->clock, job->compute_ticks);
	report->busy_ns = report->task_ns = sode_clock_ns(&pacer->clock, job->fiber.ticks);
	report->fuel_used = job->chunk.fuel_used;
	report->processors = spdk_max(channel->device->processor_count, 1);
	report->rivals = spdk_min(channel->clients.in_use - 1, UINT8_MAX);
	report->flags |= runs_all_here(channel->device) ? SODE_REPORT_ON_REACTOR : 0;
	if (sode_slot_is_modelled(job->slot)) {
		report->task_ns = sode_profile_slow(&pacer->profile, report->compute_ns);
		report->processors = pacer->profile.processors.count;
		report->profile = pacer->generation;
		report->byte_ps = sode_profile_byte_ps(&pacer->profile);
	}
}

static void
count(const struct sode_scan_job *job, uint32_t reply_len)
{
	const struct sode_slot *slot = job->slot;
	struct sode_tally *tally = sode_io_tally(slot->io);
	bool has_input = job->request.input != NULL;
	uint32_t sent = has_input ? 0 : reply_len;

	sode_count(&slot->channel->stats, SODE_COUNT_SCAN_CHUNKS);
	sode_count_many(&slot->channel->stats, SODE_COUNT_SCAN_PREEMPTIONS, job->preemptions);
	sode_tally_add(tally, SODE_FIGURE_CHAINS, job->chunk.spec.flags & SODE_CHUNK_LAST);
	sode_tally_add(tally, SODE_FIGURE_FAILED_CHAINS, job->chunk.failure.cause != 0);
	sode_tally_add(tally, SODE_FIGURE_DEVICE_HOPS, 1);
	/* For a write, it is the output that the media has and the link is spared. */
	sode_tally_add(tally, SODE_FIGURE_BYTES_READ,
		       has_input ? job->chunk.output_len : job->chunk.spec.length);
	sode_tally_add(tally, SODE_FIGURE_BYTES_MOVED,
		       slot->message_len + spdk_max(sent, slot->io->nbytes));
	if (job->fiber.finished) {
		sode_tally_hop(tally, job->report.compute_ns, NULL);
	}
}

static void
send_reply(struct sode_timing *timing)
{
	struct sode_slot *slot = SPDK_CONTAINEROF(timing, struct sode_io, timing)->scan_slot;
	const struct sode_scan_job *job = sode_scan_job_of(slot);

	if (sode_slot_is_modelled(slot)) {
		timing->time =
			sode_pacer_chunk(&slot->channel->pacer, timing, job->report.compute_ns);
	}
	slot->kept = job->request.header.flags & SODE_WIRE_SCAN_KEEP;
	slot->scan = job->request.header.scan;
	sode_slot_reply_or_park(slot, ((const struct sode_wire_reply *)slot->message)->len);
}

void
sode_scan_job_reply(struct sode_scan_job *job)
{
	struct sode_slot *slot = job->slot;
	const struct sode_chunk *chunk = &job->chunk;
	bool failed = chunk->failure.cause != 0;
	uint32_t body_len = failed ? sizeof(chunk->failure) : chunk->output_len;
	struct sode_wire_scan_reply reply = {
		.header = {.len = sizeof(reply) + body_len,
			   .kind = failed ? SODE_REPLY_FAILED : SODE_REPLY_DONE},
	};

	report(job);
	reply.report = job->report;
	reply.header.report.residence_ns = spdk_min(
		sode_clock_since(&slot->channel->pacer.clock, job->arrived_ticks), UINT32_MAX);
	count(job, reply.header.len);
	sode_slot_own_message(slot);
	/* A long output stays where it is. What lies before it is no longer needed. */
	if (body_len > COPIED_OUTPUT) {
		slot->message = sode_chunk_output(chunk) - sizeof(reply);
	} else {
		memcpy(slot->message + sizeof(reply),
		       failed ? (const void *)&chunk->failure : sode_chunk_output(chunk), body_len);
		slot->message_used = spdk_max(slot->message_used, reply.header.len);
		sode_scan_give_back(slot, SODE_USE_ARENA);
	}
	memcpy(slot->message, &reply, sizeof(reply));
	sode_slot_wait(slot, SODE_TURN_PROCESSOR, send_reply);
}
