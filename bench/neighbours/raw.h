/* SPDX-License-Identifier: BSD-3-Clause */

/* SODE's commands, sent as they are given: a client with none of libsode's good manners. */

#ifndef SODE_BENCH_RAW_H
#define SODE_BENCH_RAW_H

#include "bench/plain.h"
#include "program/bytecode.h"
#include "resubmit/wire.h"

/* The most data that one command carries. */
#define RAW_MAX_DATA (128U << 10)

struct raw_command {
	struct sode_wire_cmd wire;
	/* SPDK's memory, and how much of it crosses the link. */
	uint8_t *data;
	uint32_t len;

	bool pending;
	/* Once it has completed: an enum sode_status, or -EIO for any status of NVMe's own. */
	int status;
};

/* `pair` is 0 or 1. It sets the namespace, and the length in blocks. */
int raw_send(struct bench_plain *link, uint32_t pair, struct raw_command *command);

/* Returns how many commands completed, or -ENOTCONN. */
int raw_poll(struct bench_plain *link);

/* Sends a message in PUTs and then `wire`, and waits. Returns the status, or a negative errno. */
int raw_call(struct bench_plain *link, struct sode_wire_cmd wire, const void *message, uint32_t len,
	     void *reply, uint32_t reply_len);

/* Writes bytecode at `out`, and returns its length. `salt` changes its id and nothing else. */
uint32_t raw_bytecode(uint8_t *out, const struct bpf_insn *insns, uint32_t count, uint64_t salt);

/* Each fails unless the target accepts it. A map has one extent, from address 0. */
int raw_load_program(struct bench_plain *link, const void *bytecode, uint32_t len, uint64_t *id);
int raw_load_map(struct bench_plain *link, uint64_t id, uint64_t size);

#endif
