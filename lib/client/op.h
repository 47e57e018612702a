/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A request on the host, from submission to callback:
 *
 *   request.c   takes it from the user, and gives it back
 *   attempt.c   starts it, ends it, and starts it again if a file has changed
 *   op.c        decides what happens next
 *   dispatch.c  places each hop, and times the host's
 *   remote.c    sends the chain to the device, and reads the reply
 *   fd/hop.c    what differs when its files are descriptors
 *   trace.c     tells the user what each hop did
 *   pull.c      makes a request of a pull
 *   failure.c   puts a failure into words
 */

#ifndef SODE_CLIENT_OP_H
#define SODE_CLIENT_OP_H

#include "client/handles.h"
#include "util/error.h"

struct sode_pull_run;

/* What the op's transfer is for. */
enum sode_op_state {
	SODE_OP_STATE_READING,
	/* Reading descriptors, on the queue's ring. */
	SODE_OP_STATE_READING_LOCALLY,
	SODE_OP_STATE_RUNNING,
	SODE_OP_STATE_FETCHING,
	SODE_OP_STATE_LOADING_PROGRAM,
	SODE_OP_STATE_LOADING_MAP,
	/* Asking if its zones have changed: before it succeeds or fails, or starts an attempt. */
	SODE_OP_STATE_SURVEYING_DONE,
	SODE_OP_STATE_SURVEYING_FAILED,
	SODE_OP_STATE_SURVEYING_START,
};

/* Belongs to the queue's poller from sode_op_start() until it completes, else to its user. */
struct sode_op {
	TAILQ_ENTRY(sode_op) link;
	struct sode_queue *queue;
	struct sode_request *user_request;
	/* NULL unless that was made for a pull. */
	struct sode_pull_run *pull;
	sode_done_fn done;
	void *done_arg;
	int status;
	/* It has completed, but its transfer has not, so it cannot be reused yet. */
	atomic_bool abandoned;

	/* The user's, with defaults filled in and trailing zeros cut from the input. */
	struct sode_request request;
	/* An index into the target's policies. */
	uint32_t policy;
	uint64_t submitted_at;
	uint64_t deadline;
	struct sode_tally_key tally_key;

	enum sode_op_state state;
	/* What goes to the device, and then what comes back. */
	uint8_t *message;
	uint32_t reply_len;
	/* A bit for each file whose map the device lacks. */
	uint32_t missing_maps;
	/* How many of the chain's maps are held. */
	uint32_t map_count;
	bool on_descriptors;
	/* The device cannot take this attempt: a map is too large for it, say. */
	bool needs_host;
	/* The hops of this attempt so far. */
	uint32_t hops;
	/* For placement: its share of the load, and what the device is told. */
	struct sode_load charge;
	struct sode_host_report report;
	/* When it last left for the device, or 0 if that will take more than one round trip. */
	uint64_t sent_at;
	/* When the host began a hop's reads, if it is traced or they wait for the kernel. */
	uint64_t read_at;
	/* The page cache had the data of its present reads. */
	bool was_cached;
	struct sode_transfer transfer;

	/* It has not begun until the host first needs its arena. */
	struct sode_chain chain;
	uint64_t epochs[SODE_MAX_FILES];
	char error[SODE_ERROR_MAX];
};

/* On the user's end. */
int sode_op_prepare(struct sode_op *op, struct sode_request *request, struct sode_pull_run *pull);
void sode_op_report(struct sode_op *op);

/* On the poller's end. */
void sode_op_start(struct sode_op *op);
void sode_op_abandon(struct sode_op *op);

/* Places the next hop, and starts its reads or sends it. */
void sode_op_next_hop(struct sode_op *op);

/* Starts the transfer that has been prepared in `op->transfer`. */
void sode_op_transfer(struct sode_op *op, enum sode_op_state state);

static inline bool
sode_op_has_begun(const struct sode_op *op)
{
	return op->chain.data_at != 0;
}

/* Whether its placement rules the host out. On descriptors none does. */
bool sode_op_needs_device(const struct sode_op *op);

/* Places the next hop. The op counts as load on that side until it is placed again or retired. */
enum sode_side sode_op_place(struct sode_op *op);
void sode_op_retire(struct sode_op *op);

/* Takes what the device reported with a reply. */
void sode_op_hear(struct sode_op *op, const struct sode_device_report *report);

/* Runs the hop whose data is in the arena. */
enum sode_step sode_op_step(struct sode_op *op);

/* For a traced op: the host's reads have just ended, and sode_op_step(). */
void sode_op_trace_reads(struct sode_op *op);
enum sode_step sode_op_trace_step(struct sode_op *op);

/* Sends the chain to the device, as it stands. */
void sode_remote_run(struct sode_op *op);

/* Sends the rest of a reply's fetch, the program, or the first missing map. */
void sode_remote_fetch(struct sode_op *op);
void sode_remote_load_program(struct sode_op *op);
int sode_remote_load_map(struct sode_op *op);

/* Returns false if the reply is malformed. It also learns how long replies are. */
bool sode_remote_parse(struct sode_op *op, struct sode_reply *reply);

/* Returns the failure's errno, with the message set. */
int sode_op_describe(const struct sode_op *op, const struct sode_failure *failure);

#endif
