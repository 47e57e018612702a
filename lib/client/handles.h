/* SPDX-License-Identifier: BSD-3-Clause */

/* What the public handles to files and programs hold. Any thread may use them. */

#ifndef SODE_CLIENT_HANDLES_H
#define SODE_CLIENT_HANDLES_H

#include "client/grant.h"
#include "stats/ledger.h"

/* How often a read or a chain starts again on a file that keeps being truncated. */
#define SODE_MAX_RETRIES 8

struct sode_file {
	struct sode_conn *conn;
	struct sode_map_source *source;
	/* A map's id on the device is this plus its version. */
	uint64_t scope;
	/* The lease's, or 0 for a raw range. */
	uint64_t epoch;
	/* Both are NULL for a raw range. */
	const struct sode_grant *grant;
	struct sode_inode *inode;
	/* For a raw range only. */
	struct sode_map_source raw_source;
	struct sode_extent_map *raw_map;
	/* In place of those, for any file on a zoned namespace. */
	struct sode_zone_file *zoned;
	/* Or for a descriptor. */
	struct sode_fd *fd;
	char name[];
};

struct sode_program {
	/* NULL if the program was only checked. */
	struct sode_conn *conn;
	enum sode_kind kind;
	/* It calls helpers of sode/bpf_pull.h. */
	bool pulls;
	struct sode_object *object;
	struct sode_code *code;
	uint64_t id;
	/* What proving and compiling it took here. */
	uint64_t compile_ticks;
	/* If only `sole_side` has all the program's helpers, what the other lacks. Else NULL. */
	char *lack;
	enum sode_side sole_side;
	/* To predict replies: the recent size of the trail and data, and of an offloaded state. */
	atomic_uint blocks_hint;
	atomic_uint state_hint;
	/* With a connection: its account there, and what that already held. */
	struct sode_account *account;
	struct sode_statement at_load;
};

/* A file with only `conn` and `name` set, or NULL with the message set. */
struct sode_file *sode_file_alloc(struct sode_conn *conn, const char *name);

/* 0, or -EROFS. */
int sode_file_check_writable(const struct sode_file *file);
/* Returns `rc`, with the file's name added to a message of the volume's that needs it. */
int sode_file_name_failure(const struct sode_file *file, int rc);
/* Fails with -E2BIG, for a map that is too large for the device. */
int sode_file_fail_extents(const struct sode_file *file, const struct sode_extent_map *map);

/* Prepares the command whose message is a program's bytecode, and reads the target's verdict on it.
 */
void sode_program_prepare_upload(struct sode_transfer *transfer, struct sode_wire_verdict *verdict);
int sode_program_check_verdict(const struct sode_program *program,
			       const struct sode_wire_verdict *verdict);

/* For when pushdown is off. Returns 0, or -ENOSYS if only the target has the program's helpers. */
int sode_program_check_host_can_run(const struct sode_program *program);

#endif
