/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/tracepoints.h"

#include "spdk/util.h"

#define NUMBER(name) {name, SPDK_TRACE_ARG_TYPE_INT, 4}
#define TIME(name) {name, SPDK_TRACE_ARG_TYPE_INT, 8}
#define WORD(name) {name, SPDK_TRACE_ARG_TYPE_STR, 8}
#define PROGRAM {"prog", SPDK_TRACE_ARG_TYPE_PTR, 8}

#define POINT(name, object, is_first, ...)                                                         \
	{                                                                                          \
		"SODE_" #name, SODE_TPOINT_##name, SODE_TPOINT_OWNER, object, is_first,            \
		{                                                                                  \
			__VA_ARGS__                                                                \
		}                                                                                  \
	}

SPDK_TRACE_REGISTER_FN(sode_register_tpoints, "sode", SODE_TPOINT_GROUP)
static void
sode_register_tpoints(void)
{
	static const struct spdk_trace_tpoint_opts points[] = {
		POINT(BEGIN, SODE_TPOINT_OBJECT, true, PROGRAM, NUMBER("hop")),
		POINT(READ, SODE_TPOINT_OBJECT, false, NUMBER("hop"), NUMBER("reads")),
		POINT(PLACE, SODE_TPOINT_OBJECT, false, WORD("side")),
		POINT(HOP, SODE_TPOINT_OBJECT, false, NUMBER("fuel"), NUMBER("ns")),
		POINT(REPLY, SODE_TPOINT_OBJECT, false, WORD("kind"), NUMBER("hops")),
		POINT(ABORT, SODE_TPOINT_OBJECT, false, NUMBER("status")),
		POINT(RELEASE, SODE_TPOINT_OBJECT, false, TIME("lag")),
		POINT(MISS, OBJECT_NONE, false, PROGRAM, WORD("cache")),
	};

	spdk_trace_register_owner_type(SODE_TPOINT_OWNER, 'e');
	spdk_trace_register_object(SODE_TPOINT_OBJECT, 'c');
	spdk_trace_register_description_ext(points, SPDK_COUNTOF(points));
}
