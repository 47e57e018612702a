/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Files on a zoned namespace: a zone, or a raw range. Any client may change what is under them, so
 * their maps carry the namespace's epoch, which the device checks. A request that is refused, or
 * that needs to know, surveys its files: that invalidates or extends their sources.
 */

#ifndef SODE_CLIENT_ZONE_FILE_H
#define SODE_CLIENT_ZONE_FILE_H

#include "client/handles.h"
#include "resubmit/zone_wire.h"

struct sode_zone_file {
	struct sode_map_source source;
	uint64_t address;
	/* A raw range has this size. A zone has what is written. */
	bool is_raw;
	uint64_t length;
	/* Of the zone at `address`. */
	_Atomic uint64_t capacity;
	/* Guards `map`. */
	pthread_mutex_t lock;
	struct sode_extent_map *map;
};

/* One file's part in a survey. It does not refer to the file, which may be closed meanwhile. */
struct sode_zone_survey {
	uint64_t address;
	uint64_t length;
	struct sode_wire_zone_state state;
};

static inline bool
sode_file_is_zone(const struct sode_file *file)
{
	return file != NULL && file->zoned != NULL && !file->zoned->is_raw;
}

static inline uint64_t
sode_zone_file_number(const struct sode_file *file)
{
	return file->zoned->address / file->zoned->length;
}

/* The bytes lie inside the namespace. */
int sode_zone_file_open(struct sode_conn *conn, const char *name, uint64_t address, uint64_t length,
			bool is_raw, struct sode_file **file);
/* NULL is allowed. */
void sode_zone_file_free(struct sode_zone_file *zoned);

/* Prepares a transfer that fills a survey for each file, and then acts on those: 0 or -ENOMEM. */
void sode_transfer_survey(struct sode_transfer *transfer, struct sode_file *const *files,
			  uint32_t count, struct sode_zone_survey *surveys);
int sode_zone_files_update(struct sode_file *const *files, uint32_t count,
			   const struct sode_zone_survey *surveys);

/* Both of those, waiting in between. */
int sode_zone_file_refresh(struct sode_file *file);

/* The size as last heard, if the target cannot be asked. */
uint64_t sode_zone_file_size(struct sode_file *file);

#endif
