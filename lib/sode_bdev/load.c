/* SPDX-License-Identifier: BSD-3-Clause */

/* Filling the caches of programs and extent maps. */

#include "sode_bdev/slot.h"
#include "spdk/util.h"
#include "util/error.h"

/* How long a program may wait for its proof to start. */
#define MAX_QUEUE_SECONDS 20

/* In bytes, for all but a map's last. */
#define LEAST_EXTENT 512

static void
destroy_program(struct sode_cache_entry *entry)
{
	struct sode_cached_program *program =
		SPDK_CONTAINEROF(entry, struct sode_cached_program, entry);

	sode_account_close(program->account);
	sode_code_free(program->code);
	free(program);
}

/* Returns 0 if the program is cached, -ENOENT, or -EEXIST if another has its id. */
static int
find_program(struct sode_device *device, uint64_t id, const uint8_t *digest)
{
	struct sode_cache_entry *cached = sode_cache_find(&device->programs, id);
	int rc = -ENOENT;

	if (cached != NULL) {
		const struct sode_cached_program *program =
			SPDK_CONTAINEROF(cached, struct sode_cached_program, entry);

		rc = memcmp(program->digest, digest, SODE_DIGEST_SIZE) == 0
			     ? 0
			     : sode_fail(-EEXIST, "has the id of another program on the target");
		sode_cache_put(cached);
	}
	return rc;
}

/* Takes ownership of the program. The list, or the cache, may have changed during its proof. */
static int
cache_program(struct sode_device *device, struct sode_cached_program *program)
{
	int rc;

	pthread_mutex_lock(&device->allowed.lock);
	rc = sode_allowed_check(&device->allowed, program->digest);
	if (rc == 0) {
		rc = find_program(device, program->entry.id, program->digest);
	}
	if (rc == -ENOENT) {
		rc = sode_cache_insert(&device->programs, &program->entry) == 0 ? 0
										: sode_fail_nomem();
	} else {
		destroy_program(&program->entry);
	}
	pthread_mutex_unlock(&device->allowed.lock);
	sode_ledger_trim(&device->stats.ledger);
	return rc;
}

static int
prove_and_cache(struct sode_slot *slot, uint64_t id, const uint8_t *digest, uint32_t *insn)
{
	struct sode_device *device = slot->channel->device;
	struct sode_cached_program *program;
	int rc;

	pthread_mutex_lock(&device->allowed.lock);
	rc = sode_allowed_check(&device->allowed, digest);
	pthread_mutex_unlock(&device->allowed.lock);
	if (rc != 0 || (rc = find_program(device, id, digest)) != -ENOENT) {
		return rc;
	}

	program = calloc(1, sizeof(*program));
	if (program == NULL) {
		return sode_fail_nomem();
	}
	sode_prover_heed(&slot->cancelled);
	rc = sode_code_compile(slot->message, slot->message_len, &program->code, insn);
	if (rc != 0 || (rc = sode_code_check_helpers(program->code, "the target", insn)) != 0) {
		sode_code_free(program->code);
		free(program);
		return rc;
	}
	sode_code_restrict(program->code, device->best_compiler);
	program->account = sode_ledger_open(&device->stats.ledger, id, NULL);
	if (program->account == NULL) {
		destroy_program(&program->entry);
		return sode_fail_nomem();
	}
	memcpy(program->digest, digest, SODE_DIGEST_SIZE);
	program->calls_helpers = sode_code_calls_helpers(program->code);
	program->divides_often = sode_code_divides_often(program->code);
	program->entry.id = id;
	program->entry.bytes = slot->message_len;
	program->entry.client = slot->work.client;
	program->entry.destroy = destroy_program;
	return cache_program(device, program);
}

static void
optimise(struct sode_device *device, uint64_t id)
{
	struct sode_cache_entry *cached = sode_cache_find(&device->programs, id);

	if (cached != NULL) {
		sode_code_optimise(
			SPDK_CONTAINEROF(cached, struct sode_cached_program, entry)->code);
		sode_cache_put(cached);
	}
}

/* On the compiler's thread. It leaves the verdict where the bytecode was. */
static void
judge(struct sode_work *work, bool optimises)
{
	struct sode_slot *slot = SPDK_CONTAINEROF(work, struct sode_slot, work);
	struct sode_wire_verdict verdict = {.insn = SODE_NO_INSN};
	uint8_t digest[SODE_DIGEST_SIZE];
	uint64_t id = sode_wire_program_id(slot->message, slot->message_len, digest);

	verdict.error = (uint32_t)-prove_and_cache(slot, id, digest, &verdict.insn);
	if (verdict.error != 0) {
		snprintf(verdict.text, sizeof(verdict.text), "%s", sode_last_error());
	} else if (optimises) {
		optimise(slot->channel->device, id);
	}
	memcpy(slot->message, &verdict, sizeof(verdict));
	slot->message_used = spdk_max(slot->message_used, sizeof(verdict));
}

static void
judge_program(struct sode_work *work)
{
	judge(work, false);
}

static void
judge_and_optimise(struct sode_work *work)
{
	judge(work, true);
}

static void
send_verdict(void *work)
{
	struct sode_slot *slot = sode_slot_take_back(work);

	if (slot->cancelled) {
		sode_count(&slot->channel->stats, SODE_COUNT_TURNED_AWAY);
		sode_io_give_up(slot->io);
		slot->io = NULL;
		sode_slot_finish(slot, SODE_STATUS_EXPIRED, 0);
	} else {
		sode_slot_reply(slot, sizeof(struct sode_wire_verdict));
	}
}

void
sode_load_program(struct sode_slot *slot)
{
	sode_slot_lend(slot, slot->channel->device->compiler,
		       spdk_get_ticks() + MAX_QUEUE_SECONDS * spdk_get_ticks_hz(),
		       slot->io->cmd.action == SODE_LOAD_OPTIMISE ? judge_and_optimise
								  : judge_program,
		       send_verdict);
}

static bool
is_allowed(struct sode_cache_entry *entry, void *allowed)
{
	return sode_allowed_check(
		       allowed,
		       SPDK_CONTAINEROF(entry, struct sode_cached_program, entry)->digest) == 0;
}

int
sode_load_allow(struct sode_device *device, const struct spdk_json_val *json)
{
	int rc;

	pthread_mutex_lock(&device->allowed.lock);
	rc = sode_allowed_set(&device->allowed, json);
	if (rc == 0) {
		sode_cache_filter(&device->programs, is_allowed, &device->allowed);
	}
	pthread_mutex_unlock(&device->allowed.lock);
	return rc;
}

/* A hop is read in a piece for each extent, so tiny ones would make it hold the reactor. */
static bool
has_tiny_extent(const struct sode_extent_map *map)
{
	for (uint32_t i = 1; i < map->count; i++) {
		if (map->extents[i].offset - map->extents[i - 1].offset < LEAST_EXTENT) {
			return true;
		}
	}
	return false;
}

/* An epoch of zones is checked for one extent's blocks. */
static bool
suits_zones(const struct sode_extent_map *map)
{
	return map->count == 0 || (map->count == 1 && map->extents[0].address != SODE_HOLE);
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
	enum sode_status status = SODE_STATUS_NO_MEMORY;
	bool is_zoned = device->base.zones != NULL;
	struct sode_cached_map *cached;
	struct sode_wire_map header;

	if (slot->io->cmd.disk != 0 && slot->io->cmd.disk != device->disk.identity.id) {
		sode_slot_finish(slot, SODE_STATUS_OTHER_DISK, 0);
		return;
	}
	cached = calloc(1, sizeof(*cached));
	if (cached != NULL) {
		status = sode_wire_decode_map(slot->message, slot->message_len,
					      device->base.capacity, &header, &cached->map);
	}
	if (status == SODE_STATUS_OK &&
	    (has_tiny_extent(cached->map) ||
	     (is_zoned && header.epoch != 0 && !suits_zones(cached->map)))) {
		sode_extent_map_put(cached->map);
		status = SODE_STATUS_MALFORMED;
	}
	if (status == SODE_STATUS_OK) {
		cached->entry.client = slot->client->id;
		cached->epoch = is_zoned ? 0 : header.epoch;
		cached->map->zone_epoch = is_zoned ? header.epoch : 0;
		cached->entry.id = header.id;
		cached->entry.bytes = slot->message_len;
		cached->entry.destroy = destroy_map;
		if (sode_cache_insert(&device->maps, &cached->entry) == -ENOMEM) {
			status = SODE_STATUS_NO_MEMORY;
		}
	} else {
		free(cached);
	}
	sode_slot_finish(slot, status, 0);
}
