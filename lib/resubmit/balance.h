/* SPDX-License-Identifier: BSD-3-Clause */

/* Where a scan's chunks run. Pure logic, which docs/scans.md explains. Times are in nanoseconds. */

#ifndef SODE_RESUBMIT_BALANCE_H
#define SODE_RESUBMIT_BALANCE_H

#include "resubmit/duel.h"
#include "resubmit/scan_wire.h"

#define SODE_BALANCED_SCANS 16

enum sode_scan_policy {
	SODE_SCAN_AUTO,
	SODE_SCAN_DEVICE,
	SODE_SCAN_HOST,
	SODE_SCAN_IDLE,
	SODE_SCAN_PERIODIC,
	SODE_SCAN_POLICIES,
};

enum sode_choice {
	SODE_CHOOSE_DEVICE = SODE_SIDE_DEVICE,
	SODE_CHOOSE_HOST = SODE_SIDE_HOST,
	/* Run it on both, to compare them. */
	SODE_CHOOSE_BOTH,
	/* Ask again later. */
	SODE_CHOOSE_LATER,
};

enum sode_resource {
	SODE_RESOURCE_PROCESSORS,
	SODE_RESOURCE_REACTOR,
	SODE_RESOURCE_LINK,
	SODE_RESOURCE_POLLER,
	SODE_RESOURCES,
};

/* What a chunk takes from each resource. It counts as backlog until it is discharged. */
struct sode_charge {
	uint64_t key;
	enum sode_side side;
	uint64_t ns[SODE_RESOURCES];
};

struct sode_neglect {
	/* The time that the other side has been given since this one last was. */
	uint64_t ns;
	/* It is tried again once that is so many times what a chunk would take here. */
	uint32_t pace;
};

/* For "periodic": the samples of this period. */
struct sode_tasting {
	uint32_t count;
	double sum, least, most;
};

/* For a descriptor: how long chunks of one kind have occupied one side. The sums fade. */
struct sode_way {
	uint32_t samples;
	double ns, bytes;
	struct sode_neglect neglect;
};

/* One program on one side. The times are for a byte of input. */
struct sode_side_estimate {
	uint32_t samples;
	bool optimised;
	/* On one processor, or on the host poller. */
	double task;
	/* The same in real time, whatever the profile. */
	double busy;
	/* What the host then does with the output. */
	double delivery;
	uint32_t in_flight;
	struct sode_neglect neglect;
	struct sode_tasting tasting;
	/* For cold chunks, and for cached ones. To the device all are cold. */
	struct sode_way ways[2];
};

/* One program on one file, in one direction. */
struct sode_scan_estimate {
	uint64_t key;
	uint64_t program;
	uint64_t used;
	/* Bytes of output for each of input. */
	double ratio;
	struct sode_side_estimate sides[2];
	enum sode_side last_delivered;
	struct sode_duel duel;
	/* For "periodic": the chunks of this period so far, and its verdict once there is one. */
	uint32_t turn;
	bool decided;
	/* For cold chunks, and for cached ones. */
	enum sode_side quicker[2];
};

/* What a host poller knows. All zeros knows nothing. */
struct sode_balance {
	/* Its owner sets this: the target's reactor, like the host, copies through a socket. */
	bool socket;

	/* The device's last report. */
	struct sode_chunk_report device;
	/* For a byte: a copy on the device, a move on the host poller, and a read from end to end.
	 */
	double copy;
	double move;
	double stream;
	/* The last, of reads that had no chunk on the device beside them. */
	double lone_stream;

	uint64_t backlog[SODE_RESOURCES];
	uint32_t in_flight[2];
	/* When each side last finished a chunk of a descriptor. */
	uint64_t last_end[2];
	uint64_t uses;
	struct sode_scan_estimate scans[SODE_BALANCED_SCANS];
};

/* The chunk to place. */
struct sode_chunk_view {
	/* Each is random. The key stands for the program, the file and the direction. */
	uint64_t key;
	uint64_t program;
	enum sode_scan_policy policy;
	uint32_t length;
	bool writes;
	/* Nothing else of its scan can overlap with it. */
	bool alone;
	bool host_optimised;
	/* It is a read of a descriptor under "auto". */
	bool descriptor;
	/* The page cache has most of it. */
	bool cached;
	/* It is not, and reading it on the host would push out much that the scan is to read. */
	bool would_evict;
	uint32_t period;
	uint32_t profile_length;
};

/* Found anew each time, since only so many are kept. */
struct sode_scan_estimate *sode_balance_find(struct sode_balance *balance,
					     const struct sode_chunk_view *view);

/* Unless it says later, the chunk must then be charged to each side that it names. */
enum sode_choice sode_balance_place(struct sode_balance *balance,
				    const struct sode_chunk_view *view);

void sode_balance_charge(struct sode_balance *balance, const struct sode_chunk_view *view,
			 enum sode_side side, struct sode_charge *charge);
/* Does nothing the second time. */
void sode_balance_discharge(struct sode_balance *balance, struct sode_charge *charge);

/* What it learns from: a chunk that succeeded on each side, and the use of an output. */
void sode_balance_hear_device(struct sode_balance *balance, const struct sode_chunk_view *view,
			      uint32_t capacity, uint32_t output_len,
			      const struct sode_chunk_report *report);
void sode_balance_hear_host(struct sode_balance *balance, const struct sode_chunk_view *view,
			    uint32_t output_len, uint64_t ns);
void sode_balance_hear_delivery(struct sode_balance *balance, const struct sode_chunk_view *view,
				enum sode_side side, uint64_t ns);

/* Plain reads of `bytes` took `ns`, and the poller was busy for `busy_ns` of that. */
void sode_balance_hear_reads(struct sode_balance *balance, uint64_t bytes, uint64_t ns,
			     uint64_t busy_ns);

/* Adds to a side's neglect, and says if it is time to spend `trial_ns` on trying it again. */
bool sode_neglect_is_due(struct sode_neglect *neglect, double ns, double trial_ns);

/* balance_cache.c. The first two are what placing and charging do for a descriptor. */
enum sode_choice sode_balance_place_by_cache(struct sode_balance *balance,
					     const struct sode_chunk_view *view);
void sode_balance_charge_way(struct sode_scan_estimate *scan, const struct sode_chunk_view *view,
			     enum sode_side side, double ns[SODE_RESOURCES]);
/* Whether the device may be given the chunks next to one of the host's. */
bool sode_balance_may_split(struct sode_balance *balance, const struct sode_chunk_view *view);
/* A side was given a descriptor's chunk at `start`, and had finished it at `end`. */
void sode_balance_hear_way(struct sode_balance *balance, const struct sode_chunk_view *view,
			   enum sode_side side, uint64_t start, uint64_t end);

/* The device has changed, so what is known of it may be wrong. */
void sode_balance_doubt_device(struct sode_balance *balance);

#endif
