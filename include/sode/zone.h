/* SPDX-License-Identifier: BSD-3-Clause */

/** \file
 * Zoned namespaces: zones that are written in order and erased whole. They need no volume or lease,
 * so any client may change any zone. sode/sode.h has the rules for errors, structs and threads.
 *
 * Zones are numbered from 0. Beside the errors that it lists, each call returns -ENOTSUP if the
 * namespace is not zoned, and -ERANGE if it has no such zone.
 *
 * A call that changes a zone is never repeated after a reconnect. If the connection breaks under
 * it, it returns -ECONNRESET, and sode_zone_get_info() then tells how far it got.
 */

#ifndef SODE_ZONE_H
#define SODE_ZONE_H

#include "sode.h"

#ifdef __cplusplus
extern "C" {
#endif

struct sode_zones_info {
	size_t size;
	uint64_t zone_count;
	/** The bytes from one zone's start to the next's. A zone's capacity can be less. */
	uint64_t zone_size;
};

/** Describe the namespace's zones. */
int sode_conn_get_zones(struct sode_conn *conn, struct sode_zones_info *info);

/** NVMe's own numbers. */
enum sode_zone_state {
	SODE_ZONE_EMPTY = 0x1,
	SODE_ZONE_IMPLICITLY_OPEN = 0x2,
	SODE_ZONE_EXPLICITLY_OPEN = 0x3,
	SODE_ZONE_CLOSED = 0x4,
	SODE_ZONE_READ_ONLY = 0xd,
	SODE_ZONE_FULL = 0xe,
	SODE_ZONE_OFFLINE = 0xf,
};

struct sode_zone_info {
	size_t size;
	uint64_t zone;
	/** In bytes: its place in the namespace, what it can hold, and what it does hold. */
	uint64_t start;
	uint64_t capacity;
	uint64_t written;
	/** An enum sode_zone_state. */
	uint64_t state;
};

/** Describe one zone, as it is now. */
int sode_zone_get_info(struct sode_conn *conn, uint64_t zone, struct sode_zone_info *info);

/** Called for each zone. A non-zero return stops the report. */
typedef int (*sode_zone_fn)(const struct sode_zone_info *info, void *arg);

/** Report the zones from `first` on. `fn` may use the connection. Returns 0 or what `fn` did. */
int sode_zone_report(struct sode_conn *conn, uint64_t first, sode_zone_fn fn, void *arg);

/**
 * Append any whole number of blocks, from any memory. They lie back to back, whoever else is
 * appending. Only a media error, a lost connection or -ESTALE can leave a part of them.
 *
 * \param offset Receives where in the zone they start. It may be NULL.
 * \return 0, or:
 * - -ENOSPC: the zone is full, or they do not fit. Nothing was written.
 * - -EROFS: it is read-only or offline.
 * - -EMFILE: the device has too many open zones.
 * - -EBUSY: others' long appends kept it for 30 seconds.
 * - -ESTALE: it was reset or finished during the append, or went to another writer while this one
 *   stalled for 2 seconds.
 */
int sode_zone_append(struct sode_conn *conn, uint64_t zone, const void *buf, size_t len,
		     uint64_t *offset);

/** For sode_zone_finish(): every zone that is open or closed. For sode_zone_reset(): every zone. */
#define SODE_ALL_ZONES UINT64_MAX

/** Make a zone full. What it holds stays as it is. Returns 0 or -EROFS. */
int sode_zone_finish(struct sode_conn *conn, uint64_t zone);

/**
 * Empty a zone. Every client's requests that are reading it are invalidated, as by a truncation: a
 * read, a chain or a pull starts again, and a scan fails with -ESTALE.
 *
 * \return 0 or -EROFS.
 */
int sode_zone_reset(struct sode_conn *conn, uint64_t zone);

/**
 * Open a zone as a file, for reads and programs. Its size is what has been written, and it
 * follows every client's appends and resets: sode_file_size() asks the target.
 *
 * sode_pwrite() appends as sode_zone_append() does, but fails with -ESPIPE unless its offset is the
 * file's size. sode_truncate() fails with -ENOTSUP.
 *
 * A scan that writes is one such append, and zeros fill its last block. With several chunks it runs
 * twice, first to be measured, and fails with -EBADMSG if the output's length then changes. Any
 * failure of the second run can leave a part of the output.
 */
int sode_open_zone(struct sode_conn *conn, uint64_t zone, struct sode_file **file);

#ifdef __cplusplus
}
#endif

#endif
