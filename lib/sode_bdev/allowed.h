/* SPDX-License-Identifier: BSD-3-Clause */

/* Which programs the operator lets a bdev run: all, none, or those with listed hashes. */

#ifndef SODE_BDEV_ALLOWED_H
#define SODE_BDEV_ALLOWED_H

#include "resubmit/wire.h"
#include "spdk/json.h"

struct sode_allowed {
	/* Held to check or to set. Only the application thread sets, so it may read without. */
	pthread_mutex_t lock;
	bool restricted;
	/* Sorted, and no two have the same id. */
	uint8_t (*digests)[SODE_DIGEST_SIZE];
	uint32_t count;
};

void sode_allowed_init(struct sode_allowed *allowed);
void sode_allowed_fini(struct sode_allowed *allowed);

/* Takes the parameter allowed_programs, or NULL for all. A failure changes nothing. */
int sode_allowed_set(struct sode_allowed *allowed, const struct spdk_json_val *json);

/* Writes it, as a member of the open object. */
void sode_allowed_write(const struct sode_allowed *allowed, struct spdk_json_write_ctx *w);

/* Fails with -ENOSYS, which tells a client of any release to run the program itself. */
int sode_allowed_check(const struct sode_allowed *allowed, const uint8_t *digest);

#endif
