/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The figures of each program, for a bdev or a connection. The I/O path never shares a counter: it
 * adds to a tally on its own thread's sheet. Whoever wants the figures first collects what the
 * tallies have gained into the ledger's accounts.
 */

#ifndef SODE_STATS_LEDGER_H
#define SODE_STATS_LEDGER_H

#include "spdk/likely.h"
#include "spdk/queue.h"
#include "spdk/stdinc.h"
#include "spdk/tree.h"
#include "stats/statement.h"
#include "util/counter.h"

/* With more open accounts than this, some share a tally, and each change of turn takes the lock. */
#define SODE_SHEET_TALLIES 64
/* How many accounts that nobody has open are kept: those that changed last. */
#define SODE_IDLE_ACCOUNTS 64
/* A thread times this many of a program's chains, and then one in so many, which is prime. */
#define SODE_EARLY_CHAINS 1024
#define SODE_CHAIN_PERIOD 13

/* What the I/O path needs of an account. A copy may outlive it. */
struct sode_tally_key {
	uint64_t program;
	uint32_t place;
};

struct sode_books {
	/* What this process has counted. */
	struct sode_statement own;
	/* What the target has been told: there by every client, and on a client by itself. */
	struct sode_statement told;
};

/* The key is constant while it is open, and the ledger's lock guards the rest. */
struct sode_account {
	struct sode_tally_key key;
	atomic_uint refs;
	uint64_t changed;
	RB_ENTRY(sode_account) node;
	struct sode_books books;
};

/* Only the sheet's thread writes it, but for `collected`. `program` changes under the lock. */
struct sode_tally {
	uint64_t program;
	/* In timed hops: from one that is counted to the next, and since the last. */
	uint32_t count_gap;
	uint32_t since_count;
	/* For sode_tally_chain_weight(). */
	uint32_t early_chains;
	uint32_t untimed_chains;
	_Atomic uint64_t figures[SODE_FIGURES];
	uint64_t collected[SODE_FIGURES];
};

/* Belongs to one thread at a time. It starts as zeros. */
struct sode_sheet {
	struct sode_ledger *ledger;
	TAILQ_ENTRY(sode_sheet) link;
	struct sode_tally tallies[SODE_SHEET_TALLIES];
};

/* Any thread may use it. It starts as zeros. */
struct sode_ledger {
	pthread_mutex_t lock;
	TAILQ_HEAD(, sode_sheet) sheets;
	RB_HEAD(sode_account_tree, sode_account) accounts;
	/* Counts changes to accounts, to put them in order. */
	uint64_t changes;
	/* Of all programs, the forgotten ones too. */
	struct sode_books total;
};

/* SPDK's environment must have started. */
void sode_ledger_init(struct sode_ledger *ledger);
/* No sheet may be attached. An account that is still open lasts until it is closed. */
void sode_ledger_fini(struct sode_ledger *ledger);

/* Finds or makes an account, and keeps it until it is closed. `name` may be NULL. */
struct sode_account *sode_ledger_open(struct sode_ledger *ledger, uint64_t program,
				      const char *name);
/* Takes no lock. NULL is allowed. */
void sode_account_close(struct sode_account *account);

/* Forgets the idle accounts beyond SODE_IDLE_ACCOUNTS. */
void sode_ledger_trim(struct sode_ledger *ledger);

/* Adds one to a figure under the lock, for a program that may have no account. */
void sode_ledger_count(struct sode_ledger *ledger, uint64_t program, enum sode_figure figure);

/* Adds a clean statement to what has been told. Returns false if it needed memory and had none. */
bool sode_ledger_tell(struct sode_ledger *ledger, const struct sode_statement *statement);

/* Brings the books up to date. `total` may be NULL. */
void sode_ledger_collect(struct sode_ledger *ledger, struct sode_books *total);

/* Collects, and copies this process's figures for a program. With no account they are zeros. */
void sode_ledger_read(struct sode_ledger *ledger, uint64_t program, struct sode_statement *own);

/* Calls `fn` with a copy of each account, in order of id, without holding the lock. */
void sode_ledger_for_each(struct sode_ledger *ledger,
			  void (*fn)(const struct sode_books *books, void *arg), void *arg);

void sode_sheet_attach(struct sode_sheet *sheet, struct sode_ledger *ledger);
/* Leaves its figures in the ledger. */
void sode_sheet_detach(struct sode_sheet *sheet);

/* For sode_sheet_tally() alone. */
void sode_sheet_reassign(struct sode_sheet *sheet, struct sode_tally *tally, uint64_t program);

/* The program's tally, which is good until the next call. */
static inline struct sode_tally *
sode_sheet_tally(struct sode_sheet *sheet, struct sode_tally_key key)
{
	struct sode_tally *tally = &sheet->tallies[key.place];

	if (spdk_unlikely(tally->program != key.program)) {
		sode_sheet_reassign(sheet, tally, key.program);
	}
	return tally;
}

static inline void
sode_tally_add(struct sode_tally *tally, enum sode_figure figure, uint64_t amount)
{
	sode_counter_add(&tally->figures[figure], amount);
}

/* For a chain that has ended: how many chains its latency stands for, or 0 not to time it. */
static inline uint32_t
sode_tally_chain_weight(struct sode_tally *tally)
{
	if (spdk_unlikely(tally->early_chains < SODE_EARLY_CHAINS)) {
		tally->early_chains++;
		return 1;
	}
	if (++tally->untimed_chains < SODE_CHAIN_PERIOD) {
		return 0;
	}
	tally->untimed_chains = 0;
	return SODE_CHAIN_PERIOD;
}

static inline void
sode_tally_latency(struct sode_tally *tally, uint64_t ns, uint32_t weight)
{
	sode_counter_add(&tally->figures[SODE_FIGURE_LATENCY + sode_histogram_bucket(ns)], weight);
}

/* For sode_tally_wants_events() alone. */
bool sode_tally_schedule_count(struct sode_tally *tally, bool all_timed);

/* For a hop that will be timed: whether to count its events too. Usually few hops are timed. */
static inline bool
sode_tally_wants_events(struct sode_tally *tally, bool all_timed)
{
	return spdk_unlikely(++tally->since_count >= tally->count_gap) &&
	       sode_tally_schedule_count(tally, all_timed);
}

/* Takes a timed hop. `events` is NULL unless it was counted, and is left as zeros. */
void sode_tally_hop(struct sode_tally *tally, uint64_t ns, struct sode_event_sample *events);

#endif
