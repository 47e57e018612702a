/* SPDX-License-Identifier: BSD-3-Clause */

/* Volumes: lib/volume, on a disk whose every command carries the mount's lease. */

#include "client/conn.h"
#include "client/env.h"
#include "client/handles.h"
#include "client/host_thread.h"
#include "client/reactor.h"
#include "client/sized.h"
#include "client/transfer.h"
#include "spdk/util.h"
#include "util/error.h"
#include "volume/volume.h"

/* How often a mount starts again on a target that keeps going away. */
#define MAX_MOUNT_TRIES 8

struct sode_volume {
	struct sode_conn *conn;
	/* The connection's count, before anything was read. */
	uint64_t reconnects;
	struct sode_grant grant;
	struct sode_host_thread metadata;
	struct sode_disk disk;
	struct sode_fs *fs;
};

static struct sode_volume *
volume_of(struct sode_disk *disk)
{
	return SPDK_CONTAINEROF(disk, struct sode_volume, disk);
}

static int
disk_io(struct sode_disk *disk, enum sode_opcode opcode, void *buf, uint64_t len, uint64_t address)
{
	struct sode_volume *volume = volume_of(disk);
	struct sode_wire_cmd wire = {
		.opcode = opcode,
		.epoch = volume->grant.epoch,
		.offset = address,
	};
	struct sode_transfer transfer;
	int rc;

	if (len == 0 && opcode != SODE_OP_FLUSH) {
		return 0;
	}
	if ((rc = sode_grant_check(volume->conn, &volume->grant)) != 0) {
		return rc;
	}
	if (opcode == SODE_OP_READ) {
		sode_transfer_range(&transfer, &wire, buf, len);
		rc = sode_pool_transfer(volume->conn, &transfer);
	} else {
		rc = sode_journal_apply(&volume->grant.journal, volume->conn, wire, buf, len);
	}
	return sode_grant_check(volume->conn, &volume->grant) ?: rc;
}

static int
disk_read(struct sode_disk *disk, void *buf, uint64_t len, uint64_t address)
{
	return disk_io(disk, SODE_OP_READ, buf, len, address);
}

static int
disk_write(struct sode_disk *disk, const void *buf, uint64_t len, uint64_t address)
{
	return disk_io(disk, SODE_OP_WRITE, (void *)buf, len, address);
}

static int
disk_zero(struct sode_disk *disk, uint64_t len, uint64_t address)
{
	return disk_io(disk, SODE_OP_ZERO, NULL, len, address);
}

static int
disk_flush(struct sode_disk *disk)
{
	return disk_io(disk, SODE_OP_FLUSH, NULL, 0, 0);
}

static void
disk_drive(struct sode_disk *disk)
{
	if (sode_env_is_lent()) {
		sode_reactor_pause();
	} else {
		sode_host_thread_drive(&volume_of(disk)->metadata);
	}
}

/*
 * Trades a reader's lease for the writer's. Any new writer in between has raised the epoch too. But
 * a restart may have lost what was read from the disk's cache, or let the last writer back in.
 */
static int
disk_claim(struct sode_disk *disk)
{
	struct sode_volume *volume = volume_of(disk);
	uint64_t epoch = volume->grant.epoch;
	int rc;

	sode_grant_release(volume->conn, &volume->grant);
	rc = sode_grant_acquire(volume->conn, &volume->grant, true);
	if (rc == 0 && volume->conn->reconnects != volume->reconnects) {
		return sode_fail(-ENOTCONN, "%s: the target kept going away during the mount",
				 volume->conn->name);
	}
	if (rc == 0 && volume->grant.epoch != epoch + 1) {
		return sode_fail(-EBUSY, "%s: another client mounted the volume meanwhile",
				 volume->conn->name);
	}
	return rc;
}

/* Until it has the lease, its disk can only be read. */
static void
init_volume(struct sode_volume *volume, struct sode_conn *conn)
{
	*volume = (struct sode_volume){
		.conn = conn,
		.reconnects = conn->reconnects,
		.disk = {.capacity = conn->capacity,
			 .block_size = conn->block_size,
			 .can_flush = conn->hello.flags & SODE_HELLO_CAN_FLUSH,
			 .read = disk_read,
			 .write = disk_write,
			 .zero = disk_zero,
			 .flush = disk_flush,
			 .claim = disk_claim,
			 .drive = disk_drive,
			 .lock = sode_env_is_lent() ? sode_reactor_lock : NULL},
	};
}

static int
take_volume(struct sode_volume *volume, bool write)
{
	int rc = sode_host_thread_start(&volume->metadata, "sode_volume", SODE_CALLERS_CORE);

	volume->disk.thread = volume->metadata.thread;
	return rc != 0 ? rc : sode_grant_acquire(volume->conn, &volume->grant, write);
}

static void
give_up_volume(struct sode_volume *volume)
{
	sode_grant_release(volume->conn, &volume->grant);
	sode_host_thread_stop(&volume->metadata);
}

static int
check_conn(const struct sode_conn *conn)
{
	if (conn == NULL) {
		return sode_fail_null();
	}
	if (!conn->has_target) {
		return sode_conn_fail_lost(conn);
	}
	if (conn->zone_size != 0) {
		return sode_fail(-ENOTSUP,
				 "%s: namespace %u is zoned, so it cannot hold a volume: use its "
				 "zones as files",
				 conn->name, conn->nsid);
	}
	return 0;
}

int
sode_format(struct sode_conn *conn, const struct sode_format_opts *user_opts)
{
	struct sode_format_opts opts;
	struct sode_volume volume;
	int rc;

	if ((rc = check_conn(conn)) != 0 ||
	    (rc = sode_sized_in(&opts, sizeof(opts), user_opts)) != 0 ||
	    (rc = sode_check_flags(opts.flags, SODE_FORMAT_FORCE)) != 0) {
		return rc;
	}
	init_volume(&volume, conn);
	/* Taking the lease writes, so check before that. Another client may format in between. */
	if ((rc = sode_fs_check_format(&volume.disk, &opts)) == 0 &&
	    (rc = take_volume(&volume, true)) == 0 &&
	    (rc = sode_fs_recheck_format(&volume.disk, &opts)) == 0) {
		rc = sode_fs_format(&volume.disk, &opts);
	}
	give_up_volume(&volume);
	return rc;
}

int
sode_fsck(struct sode_conn *conn, const struct sode_fsck_opts *user_opts,
	  struct sode_fsck_result *user_result)
{
	struct sode_fsck_result result = {};
	struct sode_fsck_opts opts;
	struct sode_volume volume;
	int rc;

	if ((rc = check_conn(conn)) != 0 ||
	    (rc = sode_sized_in(&opts, sizeof(opts), user_opts)) != 0) {
		return rc;
	}
	init_volume(&volume, conn);
	if ((rc = sode_grant_acquire(conn, &volume.grant, false)) == 0) {
		rc = sode_fs_check(&volume.disk, &opts, &result);
	}
	give_up_volume(&volume);
	return (user_result != NULL ? sode_sized_out(user_result, &result, sizeof(result)) : 0)
		       ?: rc;
}

static int
try_mount(struct sode_volume *volume, struct sode_conn *conn, bool read_only)
{
	int rc;

	init_volume(volume, conn);
	if ((rc = sode_fs_probe(&volume->disk)) != 0 || (rc = take_volume(volume, false)) != 0 ||
	    (rc = sode_fs_mount(&volume->disk, read_only, &volume->fs)) != 0) {
		give_up_volume(volume);
	}
	return rc;
}

int
sode_mount(struct sode_conn *conn, const struct sode_mount_opts *user_opts,
	   struct sode_volume **_volume)
{
	struct sode_mount_opts opts;
	struct sode_volume *volume;
	int rc, tries = 0;

	if (_volume == NULL) {
		return sode_fail_null();
	}
	if ((rc = check_conn(conn)) != 0 ||
	    (rc = sode_sized_in(&opts, sizeof(opts), user_opts)) != 0 ||
	    (rc = sode_check_flags(opts.flags, SODE_MOUNT_READ_ONLY)) != 0) {
		return rc;
	}
	volume = malloc(sizeof(*volume));
	if (volume == NULL) {
		return sode_fail_nomem();
	}
	do {
		rc = try_mount(volume, conn, opts.flags & SODE_MOUNT_READ_ONLY);
	} while (rc != 0 && conn->reconnects != volume->reconnects && ++tries < MAX_MOUNT_TRIES);
	if (rc != 0) {
		free(volume);
		return rc;
	}
	*_volume = volume;
	return 0;
}

int
sode_unmount(struct sode_volume *volume)
{
	int rc = volume != NULL ? sode_fs_unmount(volume->fs) : 0;

	if (volume != NULL && rc != -EBUSY) {
		give_up_volume(volume);
		free(volume);
	}
	return rc;
}

int
sode_volume_get_info(struct sode_volume *volume, struct sode_volume_info *user_info)
{
	struct sode_volume_info info = {};

	if (volume == NULL) {
		return sode_fail_null();
	}
	sode_fs_get_info(volume->fs, &info);
	return sode_sized_out(user_info, &info, sizeof(info));
}

int
sode_volume_grow(struct sode_volume *volume)
{
	return volume != NULL ? sode_fs_grow(volume->fs) : sode_fail_null();
}

int
sode_list_prefix(struct sode_volume *volume, const char *prefix, sode_list_fn fn, void *arg)
{
	return volume != NULL && prefix != NULL && fn != NULL
		       ? sode_fs_list(volume->fs, prefix, fn, arg)
		       : sode_fail_null();
}

int
sode_list(struct sode_volume *volume, sode_list_fn fn, void *arg)
{
	return sode_list_prefix(volume, "", fn, arg);
}

int
sode_hard_link(struct sode_volume *volume, const char *from, const char *to)
{
	return volume != NULL && from != NULL && to != NULL ? sode_fs_link(volume->fs, from, to)
							    : sode_fail_null();
}

int
sode_rename_prefix(struct sode_volume *volume, const char *from, const char *to)
{
	return volume != NULL && from != NULL && to != NULL
		       ? sode_fs_rename_prefix(volume->fs, from, to)
		       : sode_fail_null();
}

int
sode_rename(struct sode_volume *volume, const char *from, const char *to)
{
	return volume != NULL && from != NULL && to != NULL ? sode_fs_rename(volume->fs, from, to)
							    : sode_fail_null();
}

int
sode_delete(struct sode_volume *volume, const char *name)
{
	return volume != NULL && name != NULL ? sode_fs_delete(volume->fs, name) : sode_fail_null();
}

int
sode_open(struct sode_volume *volume, const char *name, uint32_t flags, struct sode_file **_file)
{
	struct sode_file *file;
	int rc;

	if (volume == NULL || name == NULL || _file == NULL) {
		return sode_fail_null();
	}
	rc = sode_check_flags(flags, SODE_OPEN_CREATE | SODE_OPEN_EXCLUSIVE | SODE_OPEN_TRUNCATE);
	if (rc != 0) {
		return rc;
	}
	file = sode_file_alloc(volume->conn, name);
	rc = file != NULL ? sode_fs_open(volume->fs, name, flags, &file->inode) : -ENOMEM;
	if (rc != 0) {
		free(file);
		return rc;
	}
	file->source = sode_inode_map_source(file->inode);
	file->grant = &volume->grant;
	file->scope = volume->grant.id;
	file->epoch = volume->grant.epoch;
	*_file = file;
	return 0;
}
