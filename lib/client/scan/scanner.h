/* SPDX-License-Identifier: BSD-3-Clause */

/* A queue's scans. It gets this with its first one, so that chains alone pay nothing for it. */

#ifndef SODE_CLIENT_SCAN_SCANNER_H
#define SODE_CLIENT_SCAN_SCANNER_H

#include "client/scan/pass.h"

TAILQ_HEAD(sode_passes, sode_pass);

/* Passes on their way from one thread to another. */
struct sode_handover {
	struct sode_passes passes;
	/* So that an empty one costs no lock. */
	atomic_uint count;
};

struct sode_scanner {
	struct sode_queue *queue;

	/* Guards the handovers, and `stopping`. */
	pthread_mutex_t lock;
	struct sode_handover submitted;
	struct sode_handover finished;

	struct sode_handover writes;
	pthread_cond_t writes_changed;
	pthread_t writer;
	bool has_writer;
	bool stopping;
	/* Where the writer began the write that it has in hand, plus one, or 0. */
	atomic_int writer_cpu;

	/* The poller's end. `running` also has the reported passes whose transfers go on. */
	struct sode_passes running;
	struct sode_areas areas;
	struct sode_balance balance;
	uint64_t last_poll;
	/* The ticks so far in which it was free to see a reply: it ran and delivered no chunk. */
	uint64_t watch;
	/* Until this tick, the poller is taken to have chains too. */
	uint64_t chains_until;
	/* The parts that have an arena and have yet to run, and those that have a command out. */
	uint32_t arenas;
	uint32_t commands;
	/* The chunks sent so far, and the pass that has the next turn, if one waits for it. */
	uint64_t sends;
	struct sode_pass *next_sender;
	/* What the target's profile added to a round trip and to a byte, when last looked at. */
	uint64_t model;

	/* To time the link: the parts that are being read, and what that has taken and moved. */
	uint32_t streams;
	uint64_t poll_ticks;
	uint64_t stream_ticks;
	uint64_t stream_bytes;
};

/* On the user's end. If the pass has a `done`, this takes over the caller's reference. */
int sode_scanner_submit(struct sode_queue *queue, struct sode_pass *pass);

/* Runs a pass on a borrowed queue, and sets its status. */
void sode_scanner_run(struct sode_queue *queue, struct sode_pass *pass);

/* On the user's end: calls back for the scans that have finished, and returns how many. */
uint32_t sode_scanner_reap(struct sode_scanner *scanner);

/* On the poller's end, in place of a poll of the link. Returns how much it did. */
int sode_scanner_poll(struct sode_scanner *scanner);

static inline bool
sode_scanner_has_work(const struct sode_scanner *scanner)
{
	return !TAILQ_EMPTY(&scanner->running) || scanner->submitted.count > 0;
}

/* Once the queue is empty and its link is closed. NULL is allowed. */
void sode_scanner_destroy(struct sode_scanner *scanner);

/* A part's reads start, and end with so many bytes moved. The second may be called anyway. */
void sode_part_open_stream(struct sode_pass *pass, struct sode_part *part);
void sode_part_close_stream(struct sode_pass *pass, struct sode_part *part, uint64_t bytes);

void sode_handover_give(struct sode_scanner *scanner, struct sode_handover *handover,
			struct sode_pass *pass);
struct sode_pass *sode_handover_take(struct sode_scanner *scanner, struct sode_handover *handover);

/* writer.c */
int sode_writer_submit(struct sode_scanner *scanner, struct sode_pass *pass);
void sode_writer_stop(struct sode_scanner *scanner);

#endif
