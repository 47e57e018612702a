/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The second page of a volume, where the device stores the lease's epoch. The host only needs to
 * tell it from data. docs/volume.md has the format.
 */

#ifndef SODE_RESUBMIT_LEASE_RECORD_H
#define SODE_RESUBMIT_LEASE_RECORD_H

#include "spdk/crc32.h"

#define SODE_LEASE_ADDRESS 4096U
#define SODE_LEASE_PAGE_SIZE 4096U
#define SODE_LEASE_MAGIC UINT64_C(0x5341454c45444f53) /* "SODELEAS" */

/* Zeros fill the rest of its page. */
struct __attribute__((packed)) sode_lease_record {
	uint64_t magic;
	uint64_t epoch;
	/* CRC-32C of the fields above. */
	uint32_t crc;
	/* How many restarted targets the epoch's writer has come back to. */
	uint32_t resumptions;
};

static inline uint32_t
sode_lease_record_crc(const struct sode_lease_record *record)
{
	return ~spdk_crc32c_update(record, offsetof(struct sode_lease_record, crc), ~0U);
}

static inline bool
sode_lease_record_is_valid(const struct sode_lease_record *record)
{
	return record->magic == SODE_LEASE_MAGIC && record->crc == sode_lease_record_crc(record);
}

#endif
