/* SPDX-License-Identifier: BSD-3-Clause */

#include "errands.h"

#define MOST_SPINS 2000

static struct errand
choose(uint64_t *seed, const struct sode_pull *pull, uint32_t block_size)
{
	static const enum errand_kind kinds[] = {ERRAND_READ,	ERRAND_READ, ERRAND_RETURN,
						 ERRAND_RETURN, ERRAND_PEEK, ERRAND_SPIN};
	struct errand errand = {.kind = kinds[random_below(seed, SPDK_COUNTOF(kinds))]};
	uint64_t start;

	errand.zone = random_below(seed, pull->file_count);
	errand.length = random_below(seed, pull->memory_size + 1) >> random_below(seed, 3) * 5;
	errand.at = random_below(seed, pull->memory_size - errand.length + 1);
	start = random_below(seed, WALK_FILE_SIZE - spdk_max(errand.length, ERRAND_PEEK_SIZE) + 1);
	errand.lba = random_below(seed, start / block_size + 1);
	errand.offset = start - errand.lba * block_size;
	errand.length %= errand.kind == ERRAND_SPIN ? MOST_SPINS : ULONG_MAX;
	return errand;
}

static void
expect(struct errands *errands, const void *bytes, size_t len)
{
	memcpy(errands->output + errands->output_len, bytes, len);
	errands->output_len += len;
}

static void
model(struct errands *errands, const struct errand *errand, const uint8_t *source, uint8_t *memory)
{
	unsigned long value;

	switch (errand->kind) {
	case ERRAND_READ:
		memcpy(memory + errand->at, source, errand->length);
		errands->bytes_read += errand->length;
		break;
	case ERRAND_PEEK:
		expect(errands, source, ERRAND_PEEK_SIZE);
		errands->bytes_read += ERRAND_PEEK_SIZE;
		break;
	case ERRAND_RETURN:
		expect(errands, memory + errand->at, errand->length);
		break;
	default:
		value = errand_spin(errand->length);
		expect(errands, &value, sizeof(value));
		break;
	}
}

struct errands *
errands_create(const struct walk_world *world, struct sode_program *program, uint32_t block_size,
	       uint64_t seed)
{
	static const uint32_t memories[] = {4096, 5001, 64 << 10, SODE_MAX_DATA};
	struct errands *errands = must_alloc(sizeof(*errands));
	struct sode_pull *pull = &errands->pull;
	uint8_t *memory;

	*pull = (struct sode_pull){
		.size = sizeof(*pull),
		.program = program,
		.files = world->files,
		.file_count = world->file_count,
		.params = errands->list,
		.params_len = sizeof(errands->list),
		.memory_size = memories[seed % SPDK_COUNTOF(memories)],
	};
	memory = must_alloc(pull->memory_size);
	errands->output = must_alloc((size_t)ERRANDS_MOST * pull->memory_size);
	for (struct errand *errand = errands->list; errand < errands->list + ERRANDS_MOST;
	     errand++) {
		*errand = choose(&seed, pull, block_size);
		model(errands, errand,
		      world->bytes[errand->zone] + errand->lba * block_size + errand->offset,
		      memory);
	}
	free(memory);
	pull->output_size = errands->output_len;
	pull->output = must_alloc(pull->output_size + 1);
	return errands;
}

void
errands_note_end(struct sode_pull *pull, int status, void *arg)
{
	struct errands *errands = arg;

	errands->ended = pull == &errands->pull;
	errands->status = status;
}

void
errands_wait(struct sode_queue *queue, const struct errands *errands)
{
	while (!errands->ended) {
		assert_true(sode_wait(queue) > 0);
	}
	assert_ok(errands->status);
}

void
errands_check(const struct errands *errands)
{
	const struct sode_pull *pull = &errands->pull;

	assert_int_equal(pull->output_len, errands->output_len);
	assert_true(memcmp(pull->output, errands->output, errands->output_len) == 0);
	assert_int_equal(pull->bytes_read, errands->bytes_read);
}

void
errands_free(struct errands *errands)
{
	free(errands->pull.output);
	free(errands->output);
	free(errands);
}
