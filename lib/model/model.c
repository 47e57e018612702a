/* SPDX-License-Identifier: BSD-3-Clause */

#include "model/model.h"

#include "spdk/util.h"

#define CHUNK_SIZE 4096

void
sode_model_init(struct sode_model *model, const struct sode_profile *profile)
{
	*model = (struct sode_model){.profile = *profile};
}

/* NVMeVirt's simple model. Only the first unit is waited for. */
uint64_t
sode_model_media(struct sode_model *model, uint64_t at, bool write, uint64_t address, uint64_t len)
{
	const struct sode_media_times *times =
		write ? &model->profile.media.write : &model->profile.media.read;
	uint64_t chunks = spdk_divide_round_up(len, CHUNK_SIZE);
	uint32_t units = model->profile.media.units, unit;

	if (units == 0) {
		return at + times->delay_ns + chunks * times->chunk_ns;
	}
	unit = (uint32_t)(address / CHUNK_SIZE % units);
	at = spdk_max(at, model->units[unit]) + times->delay_ns;
	for (; chunks > 0; chunks--) {
		at += times->chunk_ns;
		model->units[unit] = spdk_max(model->units[unit], at + times->trailing_ns);
		unit = unit + 1 < units ? unit + 1 : 0;
	}
	return at;
}

uint64_t
sode_model_link(struct sode_model *model, uint64_t at, enum sode_direction direction,
		uint64_t bytes)
{
	uint32_t mb_per_s = model->profile.link.mb_per_s;

	if (mb_per_s > 0 && bytes > 0) {
		at = spdk_max(at, model->link[direction]) +
		     (bytes * 1000 + mb_per_s / 2) / mb_per_s;
		model->link[direction] = at;
	}
	return at + model->profile.link.latency_ns;
}

/* A task waits for the end of a chunk's slice, unless an earlier task has had that wait. */
static uint64_t
task_start(const struct sode_model *model, uint64_t at, uint32_t processor)
{
	if (model->processors[processor] >= at) {
		return model->processors[processor];
	}
	return model->chunks[processor] > at ? at + (model->chunks[processor] - at) % SODE_SLICE_NS
					     : at;
}

uint64_t
sode_model_task(struct sode_model *model, uint64_t at, uint32_t processor, uint64_t ns)
{
	uint64_t start = task_start(model, at, processor);

	/* A chunk that is booked keeps its end, so those after it make up the time. */
	if (model->chunks[processor] > start) {
		model->chunks[processor] += ns;
	}
	model->processors[processor] = start + ns;
	return start + ns;
}

uint64_t
sode_model_chunk(struct sode_model *model, uint64_t at, uint64_t ns)
{
	uint64_t first = UINT64_MAX;
	uint32_t best = 0;

	for (uint32_t i = 0; i < model->profile.processors.count; i++) {
		uint64_t free_at = spdk_max(model->chunks[i], model->processors[i]);

		best = free_at < first ? i : best;
		first = spdk_min(first, free_at);
	}
	model->chunks[best] = spdk_max(at, first) + ns;
	return model->chunks[best];
}

uint32_t
sode_model_pick(const struct sode_model *model, uint64_t at)
{
	uint64_t first = task_start(model, at, 0);
	uint32_t best = 0;

	for (uint32_t i = 1; i < model->profile.processors.count && first > at; i++) {
		uint64_t start = task_start(model, at, i);

		best = start < first ? i : best;
		first = spdk_min(first, start);
	}
	return best;
}

uint64_t
sode_model_backlog(const struct sode_model *model, uint64_t at, uint32_t processor)
{
	return task_start(model, at, processor) - at;
}
