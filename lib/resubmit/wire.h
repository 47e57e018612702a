/* SPDX-License-Identifier: BSD-3-Clause */

/* The wire format. docs/wire.md describes it. Everything is little-endian. */

#ifndef SODE_RESUBMIT_WIRE_H
#define SODE_RESUBMIT_WIRE_H

#include "resubmit/chain.h"
#include "resubmit/estimate.h"
#include "resubmit/placement.h"
#include "resubmit/version.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "structs go on the wire as they are");

#define SODE_WIRE_MAGIC UINT64_C(0x4552495745444f53) /* "SODEWIRE" */

/* Holds a whole arena with a whole trail, the largest program, or the largest map. */
#define SODE_MAX_MESSAGE (672U << 10)
#define SODE_MAX_EXTENTS 32768U

/* Vendor-specific NVMe I/O opcodes. The low two bits are the direction: 1 in, 2 out, 0 no data. */
enum sode_opcode {
	SODE_OP_LOAD_MAP = 0x80,
	SODE_OP_PUT = 0x81,
	SODE_OP_HELLO = 0x82,
	SODE_OP_ZERO = 0x84,
	SODE_OP_WRITE = 0x85,
	SODE_OP_RUN = 0x86,
	SODE_OP_FLUSH = 0x88,
	SODE_OP_PUT_STATS = 0x89,
	SODE_OP_RUN_INLINE = 0x8a,
	SODE_OP_FETCH = 0x8e,
	SODE_OP_LOAD_PROGRAM = 0x92,
	SODE_OP_LEASE = 0x96,
	SODE_OP_READ = 0x9a,
	SODE_OP_GET_STATS = 0x9e,
	SODE_OP_DROP = 0xa0,
	SODE_OP_STORE_KEPT = 0xa1,
	SODE_OP_SCAN = 0xa2,
	SODE_OP_DISK = 0xa6,
	SODE_OP_ZONE_CLAIM = 0xb0,
	SODE_OP_ZONE_STATE = 0xb2,
};

/* One of NVMe's own statuses, as an enum sode_status. */
#define SODE_NVME_STATUS(type, code) (0x1000 | (type) << 8 | (code))

/* Status codes, under NVMe's vendor-specific status type. */
enum sode_status {
	SODE_STATUS_OK,
	SODE_STATUS_VERSION, /* dword 0: the target's nearest version */
	SODE_STATUS_MALFORMED,
	SODE_STATUS_NO_PROGRAM,
	SODE_STATUS_NO_MAP, /* dword 0: a bit for each file whose map is missing */
	SODE_STATUS_EXPIRED,
	SODE_STATUS_AGAIN,
	SODE_STATUS_FENCED,
	SODE_STATUS_HELD_BY_WRITER,  /* dword 0: milliseconds left */
	SODE_STATUS_HELD_BY_READERS, /* the same */
	SODE_STATUS_MEDIA,
	SODE_STATUS_READ_ONLY,
	SODE_STATUS_REMOVED,
	SODE_STATUS_NO_MEMORY,
	SODE_STATUS_OTHER_DISK,
	SODE_STATUS_PUSHDOWN_OFF,

	SODE_STATUS_ZONE_RESET = 0x20,
	SODE_STATUS_UNWRITTEN,

	SODE_STATUS_INVALID_OPCODE = SODE_NVME_STATUS(0, 0x01),
	SODE_STATUS_INVALID_FIELD = SODE_NVME_STATUS(0, 0x02),
	SODE_STATUS_OUT_OF_RANGE = SODE_NVME_STATUS(0, 0x80),
	SODE_STATUS_NOT_READY = SODE_NVME_STATUS(0, 0x82),
	SODE_STATUS_ZONE_BOUNDARY = SODE_NVME_STATUS(1, 0xb8),
	SODE_STATUS_ZONE_FULL,
	SODE_STATUS_ZONE_READ_ONLY,
	SODE_STATUS_ZONE_OFFLINE,
	SODE_STATUS_ZONE_INVALID_WRITE,
	SODE_STATUS_TOO_MANY_ACTIVE_ZONES,
	SODE_STATUS_TOO_MANY_OPEN_ZONES,
	SODE_STATUS_ZONE_TRANSITION,
};

/* NVMe's status if it is about a zone, and otherwise SODE_STATUS_MEDIA. */
static inline enum sode_status
sode_status_of_zone(int type, int code)
{
	int status = SODE_NVME_STATUS(type, code);

	return status >= SODE_STATUS_ZONE_BOUNDARY && status <= SODE_STATUS_ZONE_TRANSITION
		       ? (enum sode_status)status
		       : SODE_STATUS_MEDIA;
}

enum sode_lease_action {
	SODE_LEASE_ACQUIRE_READ,
	SODE_LEASE_ACQUIRE_WRITE,
	SODE_LEASE_RENEW_READ,
	SODE_LEASE_RENEW_WRITE,
	SODE_LEASE_RELEASE,
	/* On a new connection. A reader's `length` is the count of resumptions that it got. */
	SODE_LEASE_RESUME_READ,
	SODE_LEASE_RESUME_WRITE,
};

/* The action of a PUT whose message is a scan's, and longer than SODE_MAX_MESSAGE. */
#define SODE_PUT_LONG 1
/* The action of a LOAD_PROGRAM that also asks for the optimiser. An older target ignores it. */
#define SODE_LOAD_OPTIMISE 1

/* The reply to SODE_OP_LEASE. */
struct sode_wire_lease {
	uint64_t epoch;
	uint32_t resumptions;
	uint32_t reserved;
};

/* What SODE_OP_RUN_INLINE has in place of an offset. The first field has the lowest bits. */
struct sode_wire_inline {
	uint64_t offset : 39;
	/* Less one. */
	uint64_t length : 12;
	uint64_t result_len : 13;
};

#define SODE_INLINE_MAX_OFFSET (UINT64_C(1) << 39)

/* An NVMe command, with our names for its spare fields. */
struct sode_wire_cmd {
	uint8_t opcode;
	uint8_t nvme_flags[3];
	uint32_t nsid;
	union {
		uint64_t connection;
		uint64_t mount;
		uint64_t program;
	};
	union {
		uint64_t tag;
		uint64_t epoch;
		uint64_t map;
		uint64_t ticket;
	};
	uint8_t nvme_data_pointer[16];
	union {
		uint64_t offset;
		struct sode_wire_inline packed;
		/* The id of the only disk that may take the map, or 0 for any. */
		uint64_t disk;
	};
	/* The transfer's length in blocks, less one, for vfio-user. */
	uint16_t blocks;
	uint8_t version;
	union {
		/* One more than an index into the target's policies; 0 is its default. */
		uint8_t policy;
		uint8_t action;
	};
	union {
		uint32_t length;
		struct sode_host_report report;
	};
	union {
		uint64_t message_len;
		uint64_t input;
	};
};

_Static_assert(sizeof(struct sode_wire_cmd) == 64, "an NVMe command");

#define SODE_HELLO_CAN_FLUSH (1U << 0)
#define SODE_HELLO_EMULATED (1U << 1)
#define SODE_HELLO_RESUMES (1U << 2)
/* A plain read that fails has NVMe's status for a media error. */
#define SODE_HELLO_NAMES_MEDIA (1U << 3)
#define SODE_HELLO_SCANS (1U << 4)
#define SODE_HELLO_PULLS (1U << 6)
/* A map may have extents at SODE_HOLE. */
#define SODE_HELLO_HOLES (1U << 7)
/* It has SODE_OP_DISK, and checks the `disk` of a SODE_OP_LOAD_MAP. */
#define SODE_HELLO_DISK (1U << 8)
#define SODE_HELLO_PUSHDOWN_OFF (1U << 9)

/* The reply to SODE_OP_HELLO, which a target of any version answers. */
struct sode_wire_hello {
	uint64_t magic;
	/* Of those that the target speaks, the nearest to the command's. */
	uint32_t version;
	uint32_t flags;
	uint32_t lease_ms;
	uint16_t default_policy;
	uint16_t policy_count;
	/* What the profile adds to a round trip, which it does not to this command's. */
	uint32_t round_trip_ns;
	uint32_t byte_ps;
	char policies[SODE_MAX_POLICIES][SODE_POLICY_NAME_SIZE];
	/* The counters of these names in bdev_sode_get_stats. */
	uint64_t emulated_commands;
	uint64_t emulated_ns;
	uint64_t lag_ns;
	uint64_t reserved;
};

/* The message of SODE_OP_LOAD_MAP. The extents follow. */
struct sode_wire_map {
	uint64_t id;
	/* The lease's, a zoned namespace's, or 0 for any other raw range. */
	uint64_t epoch;
	uint64_t size;
};

/* The reply to SODE_OP_LOAD_PROGRAM, whose message is the bytecode. */
struct sode_wire_verdict {
	/* 0, or a Linux errno. */
	uint32_t error;
	uint32_t insn;
	char text[504];
};

/* The message of SODE_OP_RUN. A map's id for each file follows, and then a state. */
struct sode_wire_run {
	uint64_t program;
	struct sode_chain_spec spec;
};

/*
 * A chain between hops. Its reads follow, for a pull its struct sode_pull_state and `read_at`, and
 * then patches up to the end of the message.
 */
struct sode_wire_state {
	uint32_t hop;
	uint32_t trail_len;
	uint32_t scratch_at;
	uint32_t read_count;
};

/* Bytes, which follow, that differ from those of a fresh arena. */
struct sode_wire_patch {
	uint32_t at;
	uint32_t len;
};

enum sode_reply_kind {
	SODE_REPLY_DONE = 1, /* then the result and the data */
	SODE_REPLY_OFFLOAD,  /* then a state, with this hop's data in it */
	SODE_REPLY_FAILED,   /* then a struct sode_failure */
	SODE_REPLY_YIELD,    /* then a state, before its reads */
};

/* The reply to a run. The device's parts of the trail and the trace follow, then the kind's. */
struct sode_wire_reply {
	/* Of the whole reply. In dword 0 it would cost TCP a response capsule of its own. */
	uint32_t len;
	uint32_t kind;
	/* How many hops the device ran. */
	uint32_t hops;
	uint32_t trail_len;
	uint32_t data_len;
	uint32_t trace_len;
	struct sode_device_report report;
	uint32_t reserved;
	/* If the reply overflowed, this fetches the rest. */
	uint64_t ticket;
};

#define SODE_DIGEST_SIZE 32

/* Hashes bytecode, and returns its id on the wire. */
uint64_t sode_wire_program_id(const void *bytecode, size_t len, uint8_t digest[SODE_DIGEST_SIZE]);

/* The spec of an inline run. */
static inline struct sode_chain_spec
sode_wire_inline_spec(uint32_t result_len)
{
	return (struct sode_chain_spec){
		.file_count = 1,
		.scratch_size = SODE_PAGE_SIZE,
		.result_len = result_len,
		.fuel = SODE_DEFAULT_FUEL,
		.max_hops = SODE_DEFAULT_HOPS,
		.timeout_ms = SODE_DEFAULT_TIMEOUT_MS,
	};
}

/* Each encoder writes at `out` and returns the end of what it wrote. */
uint8_t *sode_wire_append(uint8_t *out, const void *bytes, size_t len);
uint8_t *sode_wire_encode_map(uint8_t *out, const struct sode_extent_map *map, uint64_t id,
			      uint64_t epoch);

/* The state of a chain that has yet to begin. It needs no arena. */
uint8_t *sode_wire_encode_start(uint8_t *out, const struct sode_code *code,
				const struct sode_trail_entry *read, const void *input,
				uint32_t input_len);

/* With `filled` false, the hop's data is about to be read, so the arena's copy is dropped. */
uint8_t *sode_wire_encode_state(uint8_t *out, struct sode_chain *chain, bool filled);

/*
 * Restores a state into a chain that has just begun. Returns false if it is malformed. Otherwise
 * `*step` is the verdict on its reads.
 */
bool sode_wire_decode_state(struct sode_chain *chain, const uint8_t *in, size_t len,
			    enum sode_step *step);

/* Returns SODE_STATUS_OK, with a new map that lies inside `capacity` bytes, or why not. */
enum sode_status sode_wire_decode_map(const uint8_t *in, size_t len, uint64_t capacity,
				      struct sode_wire_map *header, struct sode_extent_map **map);

/* A bounds-checked reader of a message. */
struct sode_wire_reader {
	const uint8_t *next;
	size_t left;
};

/* Copies out the next `len` bytes, if there are that many. */
bool sode_wire_take(struct sode_wire_reader *reader, void *out, size_t len);

/* A run as either command states it. */
struct sode_decoded_run {
	struct sode_wire_run header;
	uint64_t maps[SODE_MAX_FILES];
	/* What is left of the message. It is empty for an inline run. */
	struct sode_wire_reader state;
};

/* Returns false if the run is malformed, or passes a limit. */
bool sode_wire_decode_run(const struct sode_wire_cmd *cmd, const uint8_t *in, size_t len,
			  struct sode_decoded_run *run);

/* A whole reply. Its pointers are into the message. */
struct sode_reply {
	struct sode_wire_reply header;
	const uint8_t *trail;
	const uint8_t *trace;
	struct sode_wire_reader body;
};

/*
 * Returns false unless this could be the reply to `spec`, when the host has `trail_len` bytes of
 * the trail already. The trace's records and a state are checked as they are used.
 */
bool sode_wire_decode_reply(const struct sode_chain_spec *spec, uint32_t trail_len,
			    const uint8_t *in, size_t len, struct sode_reply *reply);

#endif
