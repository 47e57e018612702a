/* SPDX-License-Identifier: BSD-3-Clause */

/* The messages and replies of a scan's commands. docs/wire.md describes them. */

#ifndef SODE_RESUBMIT_SCAN_WIRE_H
#define SODE_RESUBMIT_SCAN_WIRE_H

#include "resubmit/chunk.h"
#include "resubmit/wire.h"

/* The input follows the parameters, and there is no map. */
#define SODE_WIRE_SCAN_INPUT (1U << 0)
/* A reply that overflows stays until it is dropped, however much has been fetched. */
#define SODE_WIRE_SCAN_KEEP (1U << 1)
/* The host has found the program worth optimising. */
#define SODE_WIRE_SCAN_HOT (1U << 2)

/* The message of SODE_OP_SCAN. The parameters follow. */
struct sode_wire_scan {
	uint64_t program;
	uint64_t map;
	/* Random, and the same for all of a scan's chunks. SODE_OP_DROP can name it. */
	uint64_t scan;
	struct sode_chunk_spec spec;
	/* SODE_WIRE_SCAN_* */
	uint32_t flags;
	uint32_t reserved;
};

#define SODE_MAX_SCAN_MESSAGE (sizeof(struct sode_wire_scan) + SODE_MAX_PARAMS + SODE_MAX_CHUNK)

#define SODE_REPORT_OPTIMISED (1U << 0)
/* The chunk ran on the reactor that serves the queue pair. */
#define SODE_REPORT_ON_REACTOR (1U << 1)

/* What a chunk cost the device. */
struct sode_chunk_report {
	/* Real time: the program's, and that with filling the arena. */
	uint64_t compute_ns;
	uint64_t busy_ns;
	/* On one of the `processors`, modelled if there is a profile. */
	uint64_t task_ns;
	uint32_t fuel_used;
	/* Differs for each profile, and is 0 with none. */
	uint32_t profile;
	/* The modelled link's time for a byte. */
	uint32_t byte_ps;
	uint16_t processors;
	/* How many other clients had work there. */
	uint8_t rivals;
	/* SODE_REPORT_* */
	uint8_t flags;
};

/* The reply to SODE_OP_SCAN. The output follows, or a struct sode_failure. */
struct sode_wire_scan_reply {
	/* Of a run's fields it has the length, the kind, the ticket, the stay and the lag. */
	struct sode_wire_reply header;
	struct sode_chunk_report report;
};

/* The most that one SODE_OP_STORE_KEPT writes. */
#define SODE_MAX_STORE (256U << 10)

/* The data of SODE_OP_STORE_KEPT: where in a kept reply the bytes start. */
struct sode_wire_store {
	uint64_t ticket;
	uint64_t at;
};

/* A scan's message. Its pointers are into it, and `input` is NULL if there is a map. */
struct sode_decoded_scan {
	struct sode_wire_scan header;
	const uint8_t *params;
	const uint8_t *input;
};

/* Returns false if the message is malformed, or passes a limit. */
bool sode_wire_decode_scan(const uint8_t *in, size_t len, struct sode_decoded_scan *scan);

/* Whether the first `len` bytes at `reply` could start the reply to `spec`. */
bool sode_wire_check_scan_reply(const struct sode_chunk_spec *spec,
				const struct sode_wire_scan_reply *reply, size_t len);

#endif
