/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/dispatch/reads.h"

#include "spdk/env.h"
#include "spdk/util.h"
#include "util/error.h"

#define BUFFERS_SIZE ((size_t)BENCH_MAX_IN_FLIGHT * BENCH_READS_MAX_LEN)

static struct bench_reads *
reads_of(struct bench_variant *variant)
{
	return SPDK_CONTAINEROF(variant, struct bench_reads, variant);
}

static uint64_t *
buffer_of(const struct bench_reads *reads, size_t slot)
{
	return (uint64_t *)(reads->buffers + slot * BENCH_READS_MAX_LEN);
}

static int
reads_prepare(struct bench_variant *variant)
{
	struct bench_reads *reads = reads_of(variant);

	return reads->profile[0] != '\0' ? bench_rig_set_profile(reads->rig, reads->profile) : 0;
}

static void
read_done(void *arg, const struct spdk_nvme_cpl *cpl)
{
	struct bench_read *read = arg;

	bench_complete(&read->reads->variant, read - read->reads->slots, bench_plain_status(cpl));
}

static int
reads_start(struct bench_variant *variant, uint32_t slot)
{
	struct bench_reads *reads = reads_of(variant);

	reads->slots[slot] = (struct bench_read){reads, reads->next_address};
	reads->next_address = (reads->next_address + reads->len) % (3 * BUFFERS_SIZE);
	return bench_plain_read(reads->plain, 0, buffer_of(reads, slot), reads->len,
				reads->slots[slot].address, read_done, &reads->slots[slot]);
}

static int
reads_poll(struct bench_variant *variant)
{
	return bench_plain_poll(reads_of(variant)->plain, 0);
}

/* Each word of the pattern is its own address. */
static int
reads_check(struct bench_variant *variant, uint32_t slot)
{
	const struct bench_reads *reads = reads_of(variant);
	const uint64_t *words = buffer_of(reads, slot);
	uint64_t address = reads->slots[slot].address, wrong = 0;

	for (uint64_t i = 0; i < reads->len / sizeof(*words); i++) {
		wrong |= words[i] ^ (address + i * sizeof(*words));
	}
	return wrong == 0 ? 0
			  : sode_fail(-EBADMSG, "a plain read at %" PRIu64 " was wrong", address);
}

static void
reads_get_traffic(struct bench_variant *variant, struct bench_traffic *traffic)
{
	*traffic = reads_of(variant)->plain->traffic;
}

static const struct bench_variant_ops g_ops = {
	.prepare = reads_prepare,
	.start = reads_start,
	.poll = reads_poll,
	.check = reads_check,
	.get_traffic = reads_get_traffic,
};

int
bench_reads_open(struct bench_reads *reads)
{
	int rc = 0;

	reads->variant.ops = &g_ops;
	reads->buffers = spdk_dma_malloc(BUFFERS_SIZE, BENCH_READS_MAX_LEN, NULL);
	if (reads->buffers == NULL) {
		return sode_fail_nomem();
	}
	for (uint64_t address = 0; rc == 0 && address < 3 * BUFFERS_SIZE; address += BUFFERS_SIZE) {
		for (uint64_t i = 0; i < BUFFERS_SIZE / sizeof(uint64_t); i++) {
			buffer_of(reads, 0)[i] = address + i * sizeof(uint64_t);
		}
		rc = bench_plain_write(reads->plain, reads->buffers, BUFFERS_SIZE, address);
	}
	return rc;
}

void
bench_reads_close(struct bench_reads *reads)
{
	spdk_dma_free(reads->buffers);
}
