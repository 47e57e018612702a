/* SPDX-License-Identifier: BSD-3-Clause */

/* The "sode" group of SPDK's tracepoints. docs/statistics.md describes them. */

#ifndef SODE_BDEV_TRACEPOINTS_H
#define SODE_BDEV_TRACEPOINTS_H

#include "spdk/trace.h"

/* SPDK keeps no ids for modules outside its tree. These are gaps among its own. */
#define SODE_TPOINT_GROUP 0x7
#define SODE_TPOINT_OWNER 0x50
#define SODE_TPOINT_OBJECT 0x50

enum sode_tpoint {
	SODE_TPOINT_BEGIN = SPDK_TPOINT_ID(SODE_TPOINT_GROUP, 0),
	SODE_TPOINT_READ,
	SODE_TPOINT_PLACE,
	SODE_TPOINT_HOP,
	SODE_TPOINT_REPLY,
	SODE_TPOINT_ABORT,
	SODE_TPOINT_RELEASE,
	SODE_TPOINT_MISS,
};

static inline bool
sode_tpoints_are_on(void)
{
	return g_trace_file != NULL && g_trace_file->tpoint_mask[SODE_TPOINT_GROUP] != 0;
}

/* Records one for a struct sode_io. It evaluates no argument unless the tracepoint is on. */
#define sode_tpoint(tpoint, io, size, ...)                                                         \
	spdk_trace_record(tpoint, (io)->channel->device->tpoint_owner, size, (uintptr_t)(io),      \
			  __VA_ARGS__)

#endif
