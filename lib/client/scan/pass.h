/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A scan on the host, from submission to callback:
 *
 *   calls.c    the public calls
 *   request.c  takes it from the user, and gives it back
 *   scanner.c  a queue's scans, which its poller advances
 *   pass.c     places its chunks, and delivers their outputs in order
 *   local.c    runs a chunk on the host
 *   remote.c   runs a chunk on the device
 *   write.c    delivers a write's outputs to the file
 *   zone_*.c   what differs for a read of a zone, and for a write to one
 *   fd_*.c     the same for a descriptor
 *   writer.c   the thread on which a queue's writes wait for the volume
 *   failure.c  puts a failure into words
 *
 * No transfer has a callback, or points at the user's memory. So a scan can end while some are in
 * flight, and any thread may poll the link of a queue that is idle.
 */

#ifndef SODE_CLIENT_SCAN_PASS_H
#define SODE_CLIENT_SCAN_PASS_H

#include "client/handles.h"
#include "client/zone_file.h"
#include "resubmit/balance.h"
#include "util/areas.h"
#include "util/error.h"
#include "util/page_cache.h"

enum sode_part_state {
	/* On the host: it waits for its turn, is being read, or can run. */
	SODE_PART_QUEUED,
	SODE_PART_READING,
	SODE_PART_READY,
	/* On the device. */
	SODE_PART_UNSENT,
	SODE_PART_SENT,
	SODE_PART_FETCHING,
	SODE_PART_DONE,
};

/* A chunk in flight. */
struct sode_part {
	enum sode_part_state state;
	enum sode_side side;
	/* It runs only to be timed. The next part has the same chunk. */
	bool shadow;
	/* Its spec, and once it is done its outcome. */
	struct sode_chunk chunk;
	struct sode_charge charge;
	struct sode_trail_entry range;
	struct sode_transfer transfer;
	/* Its arena, its message or its reply, while it needs one. */
	struct sode_area *area;
	/* The pass's `loads` when it was sent. */
	uint32_t loads;
	/* How often the device has lost its output. */
	uint32_t losses;
	/* Its reads are being timed. */
	bool streaming;

	/* For a read of a descriptor: whether the page cache had most of it when it was placed. */
	bool cached;
	/* When it was given to its side, by the clock and by the scanner's `watch`. */
	uint64_t assigned_ns;
	uint64_t assigned_watch;
	/* If not 0, its input or its reply counts as not having come before this. */
	uint64_t held_until_ns;

	/* Once it is done: 0, or a negative errno that the transfer or a lack of memory caused. */
	int status;
	/* Of the output, `at_hand` bytes are here. The device keeps all of it if there are more. */
	const uint8_t *output;
	uint32_t at_hand;
	bool optimised;
	uint64_t compute_ns;
	union {
		struct sode_wire_scan_reply reply;
		uint8_t bytes[SODE_SMALL_BUFFER];
	};
};

enum sode_load_state {
	SODE_LOADING_NOTHING,
	SODE_LOADING_PROGRAM,
	SODE_LOADING_MAP,
};

struct sode_pass;
struct sode_scanner;

/* Returns 0, SODE_RUN_AGAIN if the device has lost the output, or a negative errno. */
typedef int (*sode_deliver_fn)(struct sode_pass *pass, struct sode_part *part);

#define SODE_RUN_AGAIN 1

/* Belongs to a poller from sode_pass_begin() until it is reported, else to its user. */
struct sode_pass {
	/* One for the user's end, and one for a poller while any transfer is in flight. */
	atomic_uint refs;
	TAILQ_ENTRY(sode_pass) link;
	TAILQ_ENTRY(sode_pass) poller_link;
	struct sode_scan *user_scan;
	sode_scan_done_fn done;
	void *done_arg;

	/* The user's, with defaults filled in. */
	struct sode_scan scan;
	struct sode_chunk_view view;
	sode_deliver_fn deliver;
	void *deliver_arg;

	struct sode_scanner *scanner;
	uint64_t id;
	/* For a read. */
	struct sode_extent_map *map;
	uint64_t epoch;
	/* The bytes of input that have been given to parts. */
	uint64_t issued;
	/* The chunk at `issued` has a shadow, and must now run on the host. */
	bool shadowed;
	/* A part has failed, so no more are begun. */
	bool doomed;
	/* It has its status. It is reported once its transfers end, or soon if they do not. */
	bool ended;
	bool reported;
	uint64_t begun_at;
	/* Since a chunk last finished, or since it ended. */
	uint64_t waited;
	/* The scanner's `sends` when it last sent a chunk. */
	uint64_t last_send;

	/* Of the program or the map, which one part asks for on behalf of all. */
	enum sode_load_state loading;
	uint32_t loads;
	struct sode_transfer load;
	struct sode_area *load_area;
	/* Each drops what the device keeps: of the whole scan, and of the last chunk written. */
	struct sode_transfer drop;
	struct sode_transfer release;

	/* For a read of a descriptor: the end of the chunk last looked for, and if it was cached.
	 */
	enum sode_cache_probe probe;
	uint64_t probed;
	bool next_cached;

	/* For a read on a zoned namespace. */
	bool surveying;
	struct sode_transfer survey;
	struct sode_zone_survey zone;

	int status;
	char error[SODE_ERROR_MAX];

	/* A ring of `scan.depth`, in the order of the input. */
	uint32_t head;
	uint32_t count;
	struct sode_part parts[];
};

static inline struct sode_part *
sode_pass_part(struct sode_pass *pass, uint32_t index)
{
	return &pass->parts[(pass->head + index) % pass->scan.depth];
}

static inline bool
sode_pass_writes(const struct sode_pass *pass)
{
	return pass->scan.flags & SODE_SCAN_WRITE;
}

/* Whether the device keeps a long output, to write it. Otherwise the host fetches it. */
static inline bool
sode_pass_keeps_outputs(const struct sode_pass *pass)
{
	return sode_pass_writes(pass) && pass->scan.file->fd == NULL;
}

/* request.c, on the user's end. `conn` may be NULL for the program's. */
int sode_pass_create(const struct sode_conn *conn, struct sode_scan *scan, struct sode_pass **pass);
/* Copies the results out, sets the thread's message if it failed, and returns its status. */
int sode_pass_report(struct sode_pass *pass);
void sode_pass_put(struct sode_pass *pass);
/* Takes a status, and for a failure the thread's message. */
void sode_pass_set_status(struct sode_pass *pass, int status);

/* pass.c, on the poller's end. A pass that has succeeded may begin again. */
void sode_pass_begin(struct sode_pass *pass, struct sode_scanner *scanner);
/* `ticks` have passed since the last call. Returns whether anything happened. */
bool sode_pass_advance(struct sode_pass *pass, uint64_t ticks);
/* Does nothing if it has ended. A failure's message is the thread's. */
void sode_pass_end(struct sode_pass *pass, int status);
/* For one that has ended: gives up what its transfers no longer use, and says if that is all. */
bool sode_pass_settle(struct sode_pass *pass);
/* Makes a part wait to run on a side, from the start. */
void sode_part_assign(struct sode_pass *pass, struct sode_part *part, enum sode_side side);
/* `status` is as in the part. */
void sode_part_finish(struct sode_pass *pass, struct sode_part *part, int status);
/* The view of a part's chunk. */
const struct sode_chunk_view *sode_part_view(struct sode_pass *pass, const struct sode_part *part);
/* Whether a transfer failed only because its session was lost, and another may come. */
bool sode_pass_may_resume(const struct sode_pass *pass, const struct sode_transfer *transfer);

/*
 * For a descriptor: runs the rest on the host, always or only if the device cannot have it now.
 * Each returns 0, or -ENOSYS if only the device has the program's helpers.
 */
int sode_pass_keep_on_host(struct sode_pass *pass);
int sode_pass_narrow(struct sode_pass *pass);

/* local.c and remote.c. Each returns whether anything happened. */
bool sode_local_advance(struct sode_pass *pass, struct sode_part *part);
bool sode_local_run_next(struct sode_pass *pass);
bool sode_remote_advance(struct sode_pass *pass, struct sode_part *part);
bool sode_remote_advance_load(struct sode_pass *pass);
/* It has nothing to send for now, so the others must not wait for it. */
void sode_remote_give_up_turn(struct sode_pass *pass);
/* Tells the device to forget a reply, or the chunks of a scan. */
void sode_remote_prepare_drop(struct sode_transfer *transfer, uint64_t id);

/* write.c. It blocks, and sets the pass's status. */
void sode_write_run(struct sode_pass *pass);
/* Runs every chunk of a write on a borrowed queue. Returns 0, or its failure with the message. */
int sode_write_pass(struct sode_queue *queue, struct sode_pass *pass, sode_deliver_fn deliver_fn,
		    void *arg);
/* For a sode_deliver_fn, and returning as it does: up to a block of an output, wherever that is. */
int sode_part_copy_output(struct sode_pass *pass, const struct sode_part *part, uint32_t at,
			  uint32_t len, uint8_t *to);
/* Tells the device to forget an output, if it has kept it. */
void sode_part_drop_output(struct sode_pass *pass, const struct sode_part *part);

/* zone_read.c. Taking it updates the file's source, and returns -EAGAIN until the answer is in. */
void sode_pass_start_survey(struct sode_pass *pass);
int sode_pass_take_survey(struct sode_pass *pass);

/* zone_write.c. It blocks. */
int sode_write_to_zone(struct sode_queue *queue, struct sode_pass *pass);

/* fd_read.c. Whether the page cache has most of the chunk at `issued`, if the policy cares. */
bool sode_pass_next_is_cached(struct sode_pass *pass, uint32_t length);
/* The part has been given to a side, and has succeeded there. */
void sode_part_begin_fd_read(struct sode_pass *pass, struct sode_part *part);
void sode_part_end_fd_read(struct sode_pass *pass, const struct sode_part *part);

/* fd_write.c. It blocks. */
int sode_write_to_descriptor(struct sode_queue *queue, struct sode_pass *pass);

/* failure.c. Returns the errno of a part that has failed, with the message set. */
int sode_part_describe(struct sode_pass *pass, const struct sode_part *part);
int sode_pass_fail_late(const struct sode_pass *pass);

#endif
