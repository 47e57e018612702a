/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/zone_file.h"

#include "client/conn.h"
#include "spdk/util.h"

/* An epoch this close behind is of the same target, and so from an answer that was overtaken. */
#define NEAR_EPOCHS (UINT64_C(1) << 32)

static struct sode_extent_map *
snapshot(struct sode_map_source *source)
{
	struct sode_zone_file *zoned = SPDK_CONTAINEROF(source, struct sode_zone_file, source);
	struct sode_extent_map *map;

	pthread_mutex_lock(&zoned->lock);
	map = sode_extent_map_get(zoned->map);
	pthread_mutex_unlock(&zoned->lock);
	return map;
}

static int
update(struct sode_zone_file *zoned, const struct sode_wire_zone_state *state)
{
	const struct sode_extent_map *old = zoned->map;
	uint64_t size = zoned->is_raw ? zoned->length : spdk_min(state->written, zoned->length);
	bool holds = old != NULL && sode_zone_epoch_holds(state, old->zone_epoch);
	struct sode_extent_map *map;

	zoned->capacity = state->capacity;
	if (holds ? size <= old->size
		  : old != NULL && old->zone_epoch - state->epoch - 1 < NEAR_EPOCHS) {
		return 0;
	}
	map = sode_extent_map_alloc(size > 0);
	if (map == NULL) {
		return sode_fail_nomem();
	}
	if (holds) {
		sode_map_source_extend(&zoned->source);
	} else {
		sode_map_source_invalidate(&zoned->source);
	}
	map->version = zoned->source.version;
	map->size = size;
	map->zone_epoch = state->epoch;
	if (size > 0) {
		map->extents[0].address = zoned->address;
	}
	sode_extent_map_put(zoned->map);
	zoned->map = map;
	return 0;
}

int
sode_zone_files_update(struct sode_file *const *files, uint32_t count,
		       const struct sode_zone_survey *surveys)
{
	int rc = 0;

	for (uint32_t i = 0; i < count && rc == 0; i++) {
		pthread_mutex_lock(&files[i]->zoned->lock);
		rc = update(files[i]->zoned, &surveys[i].state);
		pthread_mutex_unlock(&files[i]->zoned->lock);
	}
	return rc;
}

static bool
next_of_survey(struct sode_transfer *transfer, const struct sode_conn *conn,
	       struct sode_command *command)
{
	struct sode_zone_survey *survey =
		(struct sode_zone_survey *)transfer->data + transfer->position++;

	*command = (struct sode_command){
		.wire = {.opcode = SODE_OP_ZONE_STATE,
			 .offset = survey->address,
			 .message_len = survey->length},
		.span = sizeof(survey->state),
		.len = sizeof(survey->state),
		.data = (uint8_t *)&survey->state,
	};
	return transfer->position < transfer->len;
}

void
sode_transfer_survey(struct sode_transfer *transfer, struct sode_file *const *files, uint32_t count,
		     struct sode_zone_survey *surveys)
{
	for (uint32_t i = 0; i < count; i++) {
		surveys[i] = (struct sode_zone_survey){.address = files[i]->zoned->address,
						       .length = files[i]->zoned->length};
	}
	transfer->next = next_of_survey;
	transfer->last.wire.opcode = SODE_OP_ZONE_STATE;
	transfer->data = (uint8_t *)surveys;
	transfer->len = count;
	transfer->position = 0;
}

int
sode_zone_file_refresh(struct sode_file *file)
{
	struct sode_zone_survey survey;
	struct sode_transfer transfer;

	sode_transfer_survey(&transfer, &file, 1, &survey);
	return sode_pool_transfer(file->conn, &transfer)
		       ?: sode_zone_files_update(&file, 1, &survey);
}

uint64_t
sode_zone_file_size(struct sode_file *file)
{
	struct sode_extent_map *map;
	uint64_t size;

	if (!file->zoned->is_raw) {
		sode_zone_file_refresh(file);
	}
	map = snapshot(file->source);
	size = map->size;
	sode_extent_map_put(map);
	return size;
}

int
sode_zone_file_open(struct sode_conn *conn, const char *name, uint64_t address, uint64_t length,
		    bool is_raw, struct sode_file **_file)
{
	struct sode_file *file = sode_file_alloc(conn, name);
	int rc;

	if (file == NULL || (file->zoned = malloc(sizeof(*file->zoned))) == NULL) {
		free(file);
		return sode_fail_nomem();
	}
	/* An empty range may lie at the namespace's very end, where there is no zone. */
	*file->zoned = (struct sode_zone_file){.source.snapshot = snapshot,
					       .address = length > 0 ? address : 0,
					       .is_raw = is_raw,
					       .length = length,
					       .lock = PTHREAD_MUTEX_INITIALIZER};
	file->source = &file->zoned->source;
	file->scope = conn->id;
	if ((rc = sode_zone_file_refresh(file)) != 0) {
		sode_close(file);
		return rc;
	}
	*_file = file;
	return 0;
}

void
sode_zone_file_free(struct sode_zone_file *zoned)
{
	if (zoned != NULL) {
		sode_extent_map_put(zoned->map);
		free(zoned);
	}
}
