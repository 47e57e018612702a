/* SPDX-License-Identifier: BSD-3-Clause */

/* Filling the caches of programs and extent maps. */

#include "sode_bdev/slot.h"
#include "spdk/util.h"
#include "util/error.h"

static void
destroy_program(struct sode_cache_entry *entry)
{
	struct sode_cached_program *program =
		SPDK_CONTAINEROF(entry, struct sode_cached_program, entry);

	sode_account_close(program->account);
	sode_code_free(program->code);
	free(program);
}

static int
prove_and_cache(struct sode_device *device, const uint8_t *bytecode, size_t len, uint32_t *insn)
{
	struct sode_cached_program *program;
	struct sode_cache_entry *cached;
	uint8_t digest[SODE_DIGEST_SIZE];
	uint64_t id = sode_wire_program_id(bytecode, len, digest);
	int rc;

	cached = sode_cache_find(&device->programs, id);
	if (cached != NULL) {
		program = SPDK_CONTAINEROF(cached, struct sode_cached_program, entry);
		rc = memcmp(program->digest, digest, sizeof(digest)) == 0
			     ? 0
			     : sode_fail(-EEXIST, "has the id of another program on the target");
		sode_cache_put(cached);
		return rc;
	}
	if (device->removing) {
		return sode_fail(-ENODEV, "was not loaded, since the bdev is being removed");
	}

	program = calloc(1, sizeof(*program));
	if (program == NULL) {
		return sode_fail_nomem();
	}
	rc = sode_code_compile(bytecode, len, &program->code, insn);
	if (rc != 0 || (rc = sode_code_check_helpers(program->code, "the target", insn)) != 0) {
		sode_code_free(program->code);
		free(program);
		return rc;
	}
	program->account = sode_ledger_open(&device->stats.ledger, id, NULL);
	if (program->account == NULL) {
		destroy_program(&program->entry);
		return sode_fail_nomem();
	}
	memcpy(program->digest, digest, sizeof(digest));
	program->entry.id = id;
	program->entry.bytes = len;
	program->entry.destroy = destroy_program;
	sode_cache_insert(&device->programs, &program->entry);
	sode_ledger_trim(&device->stats.ledger);
	return 0;
}

/* On the compiler's thread. It leaves the verdict where the bytecode was. */
static void
judge_program(struct sode_work *work)
{
	struct sode_slot *slot = SPDK_CONTAINEROF(work, struct sode_slot, work);
	struct sode_wire_verdict verdict = {.insn = SODE_NO_INSN};

	verdict.error = (uint32_t)-prove_and_cache(slot->channel->device, slot->message,
						   slot->message_len, &verdict.insn);
	if (verdict.error != 0) {
		snprintf(verdict.text, sizeof(verdict.text), "%s", sode_last_error());
	}
	memcpy(slot->message, &verdict, sizeof(verdict));
}

static void
send_verdict(void *work)
{
	sode_slot_reply(SPDK_CONTAINEROF(work, struct sode_slot, work),
			sizeof(struct sode_wire_verdict));
}

void
sode_load_program(struct sode_slot *slot)
{
	slot->work = (struct sode_work){.run = judge_program, .done = send_verdict};
	sode_worker_submit(slot->channel->device->compiler, &slot->work);
}

static void
destroy_map(struct sode_cache_entry *entry)
{
	struct sode_cached_map *cached = SPDK_CONTAINEROF(entry, struct sode_cached_map, entry);

	sode_extent_map_put(cached->map);
	free(cached);
}

void
sode_load_map(struct sode_slot *slot)
{
	struct sode_device *device = slot->channel->device;
	struct sode_cached_map *cached = calloc(1, sizeof(*cached));
	enum sode_status status = SODE_STATUS_NO_MEMORY;
	struct sode_wire_map header;

	if (cached != NULL) {
		status = sode_wire_decode_map(slot->message, slot->message_len,
					      device->base.capacity, &header, &cached->map);
	}
	if (status == SODE_STATUS_OK) {
		cached->epoch = header.epoch;
		cached->entry.id = header.id;
		cached->entry.bytes = slot->message_len;
		cached->entry.destroy = destroy_map;
		sode_cache_insert(&device->maps, &cached->entry);
	} else {
		free(cached);
	}
	sode_slot_finish(slot, status, 0);
}
