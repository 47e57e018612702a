/* SPDX-License-Identifier: BSD-3-Clause */

/** \file
 * libsode: files on a SODE target, and chains of dependent reads that run beside them.
 *
 * Errors. A call that fails returns a negative errno, and sode_last_error() then names the cause.
 * Beside the errors that it lists, any call may return -EINVAL for a bad argument, -ENOMEM, -EIO
 * for a media error, -ENODEV once the namespace is gone, -ENOTCONN once the target is, and, on a
 * volume, -ENOLCK once another mount has taken the lease. A connection outlives a target's restart:
 * calls wait while it reconnects, and a chain does so until its deadline.
 *
 * Structs. Each begins with `size`, which the caller sets to its sizeof. Zero in any other input
 * field selects the default, and a NULL options pointer selects all of them. A struct that sets a
 * field from a later release is refused with -E2BIG.
 *
 * Threads. Any thread may use a connection, volume, file or program, at the same time as others.
 * A queue belongs to one thread at a time. Release objects in the reverse of the order that they
 * were made in, when no call or chain is using them. Handles do not survive fork().
 *
 * In an SPDK application, a volume's metadata is handled on the reactor that mounted it, or on the
 * main one if another thread did. That reactor may make blocking calls of libsode, but must not
 * block in any other way on a thread that is using the volume.
 */

#ifndef SODE_SODE_H
#define SODE_SODE_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "trace.h"

#ifdef __cplusplus
extern "C" {
#endif

struct sode_conn;
struct sode_volume;
struct sode_file;
struct sode_program;
struct sode_queue;

/** Why this thread's last call failed, or, in a chain's callback, why that chain did. */
const char *sode_last_error(void);

/* ---- Starting up and connecting ---- */

/** Let SPDK log to standard error. */
#define SODE_INIT_VERBOSE (1U << 0)

struct sode_init_opts {
	size_t size;
	/** SPDK's heap, in MiB. The default is 96, and a queue takes about 3. */
	uint32_t heap_mib;
	/** SODE_INIT_* */
	uint32_t flags;
};

/**
 * Start SPDK in this process, leaving its CPU affinity and signal handlers alone. Optional: the
 * first sode_connect() does it with the defaults. A process that already runs SPDK keeps its own.
 *
 * \return 0, or -EALREADY if libsode has started.
 */
int sode_init(const struct sode_init_opts *opts);

/** Do not reconnect: the first loss of the target is final. */
#define SODE_CONNECT_ONCE (1U << 0)

struct sode_connect_opts {
	size_t size;
	/** The host NQN to present. The default is a random one. */
	const char *hostnqn;
	/** The namespace. The default is the first. */
	uint32_t nsid;
	/** How long to wait for the target to accept the connection. The default is 3,000. */
	uint32_t timeout_ms;
	/**
	 * Paths of key files, for TCP and with `hostnqn`; sode_connect() reads them once. In order:
	 * the host's DH-HMAC-CHAP key, the one that the target must prove it holds, and the TLS
	 * key.
	 */
	const char *dhchap_key;
	const char *dhchap_ctrlr_key;
	const char *tls_psk;
	/** How long to try to reconnect to a target that went away. The default is 20,000. */
	uint32_t reconnect_ms;
	/** SODE_CONNECT_* */
	uint32_t flags;
};

/**
 * Connect to a target.
 *
 * \param target A vfio-user endpoint's directory; `tcp://HOST:PORT[/NQN]`; or an SPDK transport ID
 * such as `trtype:TCP adrfam:IPv4 traddr:127.0.0.1 trsvcid:4420 subnqn:NQN`. A `tcp://` address
 * may end in `?NAME=VALUE&...`, to give `hostnqn` and the key files in place of `opts`.
 * \return 0; -ECONNREFUSED if no target there admits this host; -ENOKEY if it asks for a key that
 * was not given; -EKEYREJECTED if a key is wrong; -EBUSY if the endpoint has a client; -ETIMEDOUT;
 * -EPROTO if the namespace is not a SODE bdev or speaks no wire version that this library does.
 */
int sode_connect(const char *target, const struct sode_connect_opts *opts, struct sode_conn **conn);

/** Close a connection. NULL is allowed, as in every call that releases. */
void sode_disconnect(struct sode_conn *conn);

struct sode_conn_info {
	size_t size;
	/** The namespace's size in bytes. */
	uint64_t capacity;
	uint32_t block_size;
	/** Non-zero if a sync reaches the base device. */
	uint32_t can_flush;
	/** The placement of a chain that names none. */
	char placement[32];
	/** How many times the connection was lost and made again. */
	uint64_t reconnects;
	/** The version agreed with the target, or 0 while there is no target to talk to. */
	uint32_t wire_version;
	/** Non-zero if the target's operator has turned pushdown off. The host then runs it all. */
	uint32_t pushdown_off;
};

/** Describe a connection's namespace. */
int sode_conn_get_info(struct sode_conn *conn, struct sode_conn_info *info);

/** How well a target keeps to its device profile. The totals are of all its clients. */
struct sode_emulation {
	size_t size;
	/** Non-zero if the bdev has a profile now. */
	uint64_t active;
	/** The commands that ran under a profile, and the time that the target had them for. */
	uint64_t commands;
	uint64_t time_ns;
	/** The part of that time that the model did not call for: the machine was too slow. */
	uint64_t lag_ns;
};

/** Ask the target. The lag of a run is the growth of `lag_ns` over that of `time_ns`. */
int sode_conn_get_emulation(struct sode_conn *conn, struct sode_emulation *emulation);

/* ---- Volumes ---- */

/** Format even if the namespace holds data. */
#define SODE_FORMAT_FORCE (1U << 0)

struct sode_format_opts {
	size_t size;
	/** The unit of allocation: a power of two from 4 KiB to 64 MiB. The default is 1 MiB. */
	uint32_t cluster_size;
	/** SODE_FORMAT_* */
	uint32_t flags;
};

/**
 * Make an empty volume on the namespace.
 *
 * \return 0; -EEXIST if it holds data and SODE_FORMAT_FORCE is not given; -EBUSY if it is mounted;
 * -ENOSPC if it is too small; -EROFS if it cannot be written.
 */
int sode_format(struct sode_conn *conn, const struct sode_format_opts *opts);

struct sode_fsck_opts {
	size_t size;
	/** Is given a line of text for each piece of damage. A non-zero return stops the check. */
	int (*report)(const char *problem, void *arg);
	void *arg;
};

struct sode_fsck_result {
	size_t size;
	uint64_t problems;
	/** The sound files' names, and the bytes of the clusters that they take. */
	uint64_t file_count;
	uint64_t used;
	/** Deletions and renames that a crash interrupted, which a writable mount will finish. */
	uint64_t leftovers;
	/** The format's version. */
	uint32_t version;
	/** Non-zero if the last writer unmounted. */
	uint32_t clean;
};

/**
 * Check all the metadata of the namespace's volume, under a reader's lease. It writes nothing.
 *
 * \param result May be NULL. It is filled when this returns 0 or -EUCLEAN.
 * \return 0; -EUCLEAN if there is damage; -ECANCELED if `report` stopped it; or another error of
 * sode_mount().
 */
int sode_fsck(struct sode_conn *conn, const struct sode_fsck_opts *opts,
	      struct sode_fsck_result *result);

/** Share the volume with other readers, and never write to it. */
#define SODE_MOUNT_READ_ONLY (1U << 0)
/** The most read-only mounts of a volume. One more fails with -ENOMEM. */
#define SODE_MAX_READERS 4096

struct sode_mount_opts {
	size_t size;
	/** SODE_MOUNT_* */
	uint64_t flags;
};

/**
 * Mount the namespace's volume, under a lease that libsode renews in the background. A volume
 * that is refused is not written to.
 *
 * \return 0; -EMEDIUMTYPE if it is not formatted; -EPROTONOSUPPORT if a later release formatted
 * it; -EUCLEAN if it is damaged; -EBUSY if a conflicting mount holds the lease.
 */
int sode_mount(struct sode_conn *conn, const struct sode_mount_opts *opts,
	       struct sode_volume **volume);

/**
 * Sync everything, give up the lease and free the volume.
 *
 * \return 0; -EBUSY, with the volume still mounted, if a file is open; or the error of the last
 * sync, with the volume freed.
 */
int sode_unmount(struct sode_volume *volume);

struct sode_volume_info {
	size_t size;
	/** Bytes that files can take, in all and still. */
	uint64_t capacity;
	uint64_t available;
	uint64_t file_count;
	uint32_t cluster_size;
	/** Zero if the base device cannot be flushed, so that a sync may not survive a power cut.
	 */
	uint32_t can_flush;
};

/** Describe a volume. */
int sode_volume_get_info(struct sode_volume *volume, struct sode_volume_info *info);

/**
 * Take the rest of a namespace that was enlarged before this connection was made, as far as the
 * volume's metadata allows.
 *
 * \return 0, also if there is no rest; -ENOSPC if none of it can be taken; or -EROFS.
 */
int sode_volume_grow(struct sode_volume *volume);

/** The longest file name, in bytes. A name is any non-empty string; `/` has no meaning in it. */
#define SODE_MAX_NAME 1023

/** Called for each file. A non-zero return stops the listing. */
typedef int (*sode_list_fn)(const char *name, uint64_t size, void *arg);

/** List the files in byte order of name. `fn` may use the volume. Returns 0 or what `fn` did. */
int sode_list(struct sode_volume *volume, sode_list_fn fn, void *arg);

/** sode_list() of the names that start with `prefix`. */
int sode_list_prefix(struct sode_volume *volume, const char *prefix, sode_list_fn fn, void *arg);

/**
 * Durably give a file a further name, as link(2) does. The file lasts until its last is deleted.
 *
 * \return 0, -ENOENT, -EEXIST, -ENAMETOOLONG, -ENOSPC or -EROFS.
 */
int sode_hard_link(struct sode_volume *volume, const char *from, const char *to);

/**
 * Durably replace the prefix `from` with `to` in every name that has it, all or nothing. With
 * prefixes that end in `/`, that renames a directory. It syncs those files.
 *
 * \return 0; -ENOENT if no name has the prefix; -ENOTEMPTY if a name other than `to` itself starts
 * with `to`; -EINVAL if one prefix starts with the other; -ENAMETOOLONG; -ENOSPC; or -EROFS.
 */
int sode_rename_prefix(struct sode_volume *volume, const char *from, const char *to);

/**
 * Durably rename a file, replacing `to` if it exists, all or nothing. It syncs the file first.
 *
 * \return 0, -ENOENT, -ENAMETOOLONG, -ENOSPC or -EROFS.
 */
int sode_rename(struct sode_volume *volume, const char *from, const char *to);

/**
 * Durably delete a file. As with unlink(2), handles to it keep working until they are closed.
 *
 * \return 0, -ENOENT or -EROFS.
 */
int sode_delete(struct sode_volume *volume, const char *name);

/* ---- Files ---- */

/** Create the file if it is missing. */
#define SODE_OPEN_CREATE (1U << 0)
/** With SODE_OPEN_CREATE, fail if it is not. */
#define SODE_OPEN_EXCLUSIVE (1U << 1)
/** Empty the file. */
#define SODE_OPEN_TRUNCATE (1U << 2)

/**
 * Open a file on a volume.
 *
 * \return 0, -ENOENT, -EEXIST, -ENAMETOOLONG, -ENOSPC or -EROFS.
 */
int sode_open(struct sode_volume *volume, const char *name, uint32_t flags,
	      struct sode_file **file);

/**
 * Open `length` bytes of the namespace, from `offset`, as a read-only file that needs no volume
 * or lease. Both may have any alignment.
 *
 * \return 0, or -ERANGE if the namespace does not hold the range.
 */
int sode_open_raw(struct sode_conn *conn, uint64_t offset, uint64_t length,
		  struct sode_file **file);

/** Close a file. It does not sync. */
void sode_close(struct sode_file *file);

/** The file's size in bytes. */
uint64_t sode_file_size(struct sode_file *file);

/**
 * Read at any alignment, into any memory.
 *
 * \return The bytes read, fewer than `len` only at the end of the file; or -ESTALE if the file was
 * truncated during each of several tries.
 */
ssize_t sode_pread(struct sode_file *file, void *buf, size_t len, uint64_t offset);

/**
 * Write at any alignment, from any memory. A gap past the old end reads as zeros.
 *
 * \return `len`; -ENOSPC, with the file unchanged; -EFBIG; or -EROFS.
 */
ssize_t sode_pwrite(struct sode_file *file, const void *buf, size_t len, uint64_t offset);

/** Set the file's size. New bytes read as zeros. Returns 0, -ENOSPC, -EFBIG or -EROFS. */
int sode_truncate(struct sode_file *file, uint64_t size);

/** Make the file's bytes and size survive a crash. */
int sode_sync(struct sode_file *file);

/* ---- Programs ---- */

/** It is a scan program, for sode/scan.h. That is part of its hash. */
#define SODE_PROGRAM_SCAN (1U << 0)
/** This process keeps it in uBPF's JIT however hot it gets. The target has a setting of its own. */
#define SODE_PROGRAM_NO_OPTIMISER (1U << 1)
/** This process runs it in uBPF's interpreter, which is far slower: for comparisons. */
#define SODE_PROGRAM_INTERPRET (1U << 2)

struct sode_program_opts {
	size_t size;
	/** The function to run. The default is the object's only global function. */
	const char *entry;
	/** What messages call the object. The default is its path, or "program". */
	const char *name;
	/** SODE_PROGRAM_*. With none, it is a chain program. */
	uint64_t flags;
};

/**
 * Load an eBPF object: prove and compile it here, and have the target do the same. It blocks for
 * the proofs. `object` is not used afterwards.
 *
 * \param conn NULL only checks the program, without starting SPDK; it cannot then be run.
 * \return 0; -ENOEXEC if the object is refused, or neither side has all its helpers; -E2BIG if it
 * passes a limit.
 */
int sode_program_load(struct sode_conn *conn, const void *object, size_t len,
		      const struct sode_program_opts *opts, struct sode_program **program);

/** sode_program_load() on a local file's contents. It may also fail as open(2) does. */
int sode_program_load_file(struct sode_conn *conn, const char *path,
			   const struct sode_program_opts *opts, struct sode_program **program);

/** The bytes of a program's hash as text, with its NUL. */
#define SODE_PROGRAM_HASH_SIZE 65

/**
 * Get the hash by which a target's `allowed_programs` names the program: the SHA-256 of its linked
 * code and data, in hex. Names and debug information are no part of it.
 *
 * \return 0 or -EINVAL.
 */
int sode_program_get_hash(const struct sode_program *program, char hash[SODE_PROGRAM_HASH_SIZE]);

/**
 * Optimise a program now, rather than once it is hot. It waits until this process has done so. The
 * target is asked to do the same, and is not waited for. Requests may run meanwhile, and no result
 * depends on it.
 *
 * \return 0; -ENOTSUP if the library has no LLVM, or a flag turned the optimiser off; -E2BIG if the
 * program passes the optimiser's limits; -ENOEXEC if it failed in another way. The program then
 * runs as before.
 */
int sode_program_optimise(struct sode_program *program);

/** How this process has compiled a program. */
struct sode_program_info {
	size_t size;
	/** Its eBPF instructions: as linked, and once calls are inlined and checks are added. */
	uint64_t instructions;
	uint64_t confined_instructions;
	/** The time that confining and proving it took, and then uBPF's JIT. */
	uint64_t prove_ns;
	uint64_t jit_ns;
	/** The time that the optimiser took, or 0 if the program is not optimised. */
	uint64_t optimise_ns;
	/** The loops that the optimiser has given a copy without checks. Only those vectorise. */
	uint64_t unchecked_loops;
};

/** \return 0 or -EINVAL. */
int sode_program_get_info(const struct sode_program *program, struct sode_program_info *info);

/** Free a program. */
void sode_program_free(struct sode_program *program);

/* ---- Chains ---- */

/** The most files in one chain. */
#define SODE_MAX_FILES 32
/** The largest scratch, in bytes. */
#define SODE_MAX_SCRATCH (64U << 10)
/** The most bytes that one hop reads. */
#define SODE_MAX_DATA (256U << 10)
/** The largest trail, in bytes. */
#define SODE_MAX_TRAIL (256U << 10)

/** One read of a trail. Its bytes follow it, and then zeros up to a multiple of 8. */
struct sode_trail_entry {
	uint64_t offset;
	uint32_t length;
	/** An index into the chain's files. */
	uint32_t file;
};

/** The bytes that an entry takes in a trail, which is also the distance to the next entry. */
#define SODE_TRAIL_ENTRY_SIZE(length) (sizeof(struct sode_trail_entry) + (((length) + 7UL) & ~7UL))

/** A chain to run. It, and all that it points at, must stay untouched until it completes. */
struct sode_request {
	size_t size;
	struct sode_program *program;
	/** The files that the program may read, all from the program's connection. */
	struct sode_file *const *files;
	/** The default is 1. */
	uint32_t file_count;

	/** The first read, which is in `files[0]`. The default length is 512. */
	uint32_t length;
	uint64_t offset;

	/** The start of the scratch. The rest begins as zeros. */
	const void *input;
	/** Receives the start of the final scratch, on success only. It may overlap `input`. */
	void *result;
	uint32_t input_len;
	uint32_t result_len;
	/** The default is the larger of `input_len` and `result_len`. It is raised to 4 KiB. */
	uint32_t scratch_size;

	/**
	 * About how many instructions one hop may run, or each task of a parallel one. Default
	 * 2^20, at most 2^28, and with jobs at most 2^28 / `job_count`.
	 */
	uint32_t fuel;
	/** Default 2^16, at most 2^24. */
	uint32_t max_hops;
	/** Default 10,000, at most 60,000. */
	uint32_t timeout_ms;
	/** "auto", "device", "host", "idle" or a registered policy. The default is the bdev's. */
	const char *placement;

	/** Receives up to `data_size` bytes of the last hop's data. */
	void *data;
	/** Receives every read, as struct sode_trail_entry. Align it to 8 bytes. */
	void *trail;
	uint32_t data_size;
	uint32_t trail_size;
	/**
	 * The likely length of the trail. TCP sends that much whether it is used or not, and a
	 * longer trail costs a second round trip. The default is the longest of recent chains.
	 */
	uint64_t trail_hint;

	/** The jobs that run at each hop before its leader, at most 16. The default is none. */
	uint64_t job_count;

	/** Is told of each hop as the chain runs, and of what the program prints. */
	sode_trace_fn trace;
	void *trace_arg;
	/** SODE_TRACE_* */
	uint64_t trace_flags;

	/** Out: the bytes stored at `data` and at `trail`. */
	uint32_t data_len;
	uint32_t trail_len;
	/** Out: how many times the program ran, and how many of those were on the device. */
	uint32_t hops;
	uint32_t device_hops;
	/** Out: how many times the chain waited for the target. */
	uint32_t round_trips;
	/** Out: how many times it started again because a file had changed. */
	uint32_t retries;
	/** Out: what the program returned, if the chain failed with -ECANCELED. */
	int64_t program_status;
	/** Out: under a device profile, how much later than the model its device hops answered. */
	uint64_t lag_ns;
};

/**
 * Run a chain and wait for it, on a queue pair that no other thread is using.
 *
 * \return 0, or:
 * - -ECANCELED: the program returned non-zero.
 * - -EFAULT: it reached outside its arena.
 * - -EDQUOT: it spent its fuel.
 * - -ERANGE: a read lies outside its file.
 * - -EBADF: a read names a file that the request does not have.
 * - -EMSGSIZE: a hop reads more than SODE_MAX_DATA.
 * - -ENOBUFS: the trail does not fit.
 * - -ELOOP: the chain passed its hop limit.
 * - -ETIMEDOUT: it passed its deadline.
 * - -ESTALE: a file was truncated during each of several tries.
 * - -ENOSYS: the placement is "device" or "host", and that side lacks a helper of the program or
 *   does not allow it.
 * - -E2BIG: the request passes a limit, or a file has too many extents for "device".
 */
int sode_run(struct sode_request *request);

/**
 * sode_run() in the shape of XRP's read_xrp. It starts by reading `count` bytes at `offset`.
 *
 * \param data Receives up to `count` bytes of the last read.
 * \param scratch 4 KiB, all of it both input and result.
 * \return The bytes stored at `data`, or an error of sode_run().
 */
ssize_t sode_read_xrp(struct sode_file *file, void *data, size_t count, uint64_t offset,
		      struct sode_program *program, void *scratch);

/**
 * sode_read_xrp() with parallel hops, in the shape of the SODE paper's read_sode_parallel.
 *
 * \param job_count From 1 to 16.
 */
ssize_t sode_read_parallel(struct sode_file *file, void *data, size_t count, uint64_t offset,
			   struct sode_program *program, void *scratch, uint32_t job_count);

/* ---- Queues: many chains in flight ---- */

/** Give the queue's host poller a core of its own: `core`. */
#define SODE_QUEUE_OWN_CORE (1U << 0)

struct sode_queue_opts {
	size_t size;
	/** The most chains in flight. Default 64, at most 1,024. */
	uint32_t depth;
	/** SODE_QUEUE_* */
	uint32_t flags;
	/** A CPU's number. In an SPDK application, one of its reactors. */
	uint64_t core;
};

/**
 * Create a queue: an NVMe queue pair, and a host poller that runs the host's hops. By default the
 * thread that calls sode_poll() drives the poller. In an SPDK application, a queue created on an
 * SPDK thread stays on it, and its callbacks run there without sode_poll().
 *
 * \return 0; -E2BIG if it is too deep; or -EMFILE if the target has no more queue pairs.
 */
int sode_queue_create(struct sode_conn *conn, const struct sode_queue_opts *opts,
		      struct sode_queue **queue);

/** Wait for the queue's chains, running their callbacks, and free it. Not from a callback. */
void sode_queue_destroy(struct sode_queue *queue);

/** Runs on the queue's thread, with a status of sode_run(). It may submit more chains. */
typedef void (*sode_done_fn)(struct sode_request *request, int status, void *arg);

/**
 * Start a chain. `done` runs exactly once if, and only if, this returns 0, and never inside it.
 *
 * \return 0; -EAGAIN if the queue is full; or -ENOSYS or -E2BIG, as from sode_run().
 */
int sode_submit(struct sode_queue *queue, struct sode_request *request, sode_done_fn done,
		void *arg);

/** Make progress without waiting. Returns how many callbacks ran. Not from a callback. */
int sode_poll(struct sode_queue *queue);

/** sode_poll() until a callback has run or nothing is in flight: it spins briefly, then yields. */
int sode_wait(struct sode_queue *queue);

struct sode_queue_stats {
	size_t size;
	uint64_t chains;
	uint64_t device_hops;
	uint64_t host_hops;
	/** Hops that the device handed to the host, and chains that then went back. */
	uint64_t reverse_offloads;
	uint64_t returns;
	/** NVMe commands, and their bytes each way: command, completion and data. */
	uint64_t commands;
	uint64_t bytes_sent;
	uint64_t bytes_received;
	/** The time that the host poller's SPDK thread has been busy. */
	uint64_t busy_ns;
	/** The sum of the chains' `lag_ns`. */
	uint64_t lag_ns;
};

/** Totals since the queue was created. */
int sode_queue_get_stats(struct sode_queue *queue, struct sode_queue_stats *stats);

#ifdef __cplusplus
}
#endif

#endif
