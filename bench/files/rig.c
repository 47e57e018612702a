/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/files/rig.h"

#include "spdk/string.h"
#include "spdk/util.h"
#include "util/error.h"

static int
start_target(struct bench_files_rig *rig, const struct bench_context *context)
{
	static const char *const exports[] = {"Sode", NULL};
	struct json_object *device = json_object_new_string(rig->disk.device);
	char *bdevs = spdk_sprintf_alloc(
		"[" SODE_CHILD_SMALL_POOL ","
		" {\"method\": \"bdev_sode_file_create\","
		"  \"params\": {\"name\": \"Disk\", \"filename\": %s, \"direct\": true}},"
		" {\"method\": \"bdev_sode_create\","
		"  \"params\": {\"name\": \"Sode\", \"base_bdev_name\": \"Disk\","
		"             \"compiler\": \"%s\"}}]",
		json_object_to_json_string(device), rig->target.no_optimiser ? "jit" : "auto");

	json_object_put(device);
	return bench_target_start(context, rig->target.transport, bdevs, exports,
				  &rig->target.child);
}

static int
start(struct bench_files_rig *rig, const struct bench_context *context, uint64_t bytes,
      bool no_optimiser)
{
	struct sode_connect_opts once = {.size = sizeof(once), .flags = SODE_CONNECT_ONCE};
	int rc;

	*rig = (struct bench_files_rig){
		.target.transport = bench_chosen_transport(context),
		.target.no_optimiser = no_optimiser,
	};
	rc = bench_disk_make(&rig->disk, &context->options, bytes) ?: start_target(rig, context);
	if (rc != 0) {
		return rc;
	}
	rig->spare_address = bench_target_address(rig->target.child, 0, 1);
	return sode_connect(bench_target_address(rig->target.child, 0, 0), &once,
			    &rig->target.conn);
}

int
bench_files_rig_start(struct bench_files_rig *rig, const struct bench_context *context,
		      uint64_t bytes)
{
	return start(rig, context, bytes, false);
}

int
bench_files_rig_start_jit(struct bench_files_rig *rig, const struct bench_context *context,
			  uint64_t bytes)
{
	return start(rig, context, bytes, true);
}

int
bench_files_rig_stop(struct bench_files_rig *rig, int rc)
{
	return bench_disk_remove(&rig->disk, bench_rig_stop(&rig->target, rc));
}

int
bench_files_open(const struct bench_files_rig *rig, const char *name, int flags)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/%s", rig->disk.dir, name);
	fd = open(path, flags | O_CLOEXEC, 0600);
	return fd >= 0 ? fd : sode_fail(-EIO, "%s: %m", path);
}

int
bench_files_create(const struct bench_files_rig *rig, const char *name, uint64_t size,
		   bench_files_fill_fn *fill, void *arg)
{
	static _Alignas(64) uint8_t bytes[BENCH_MIB];
	int fd = bench_files_open(rig, name, O_WRONLY | O_CREAT | O_TRUNC), rc = 0;
	bool written = true;

	if (fd < 0) {
		return fd;
	}
	for (uint64_t offset = 0; written && offset < size; offset += sizeof(bytes)) {
		size_t len = spdk_min(sizeof(bytes), size - offset);

		fill(arg, bytes, len, offset);
		/* What a short write means. */
		errno = ENOSPC;
		written = write(fd, bytes, len) == (ssize_t)len;
	}
	if (!written || fsync(fd) != 0) {
		rc = sode_fail(-EIO, "cannot write %s/%s: %m", rig->disk.dir, name);
	}
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	close(fd);
	return rc;
}

int
bench_files_open_guarded(const struct bench_files_rig *rig, const char *name, int flags,
			 uint64_t fd_flags, struct sode_file **file)
{
	struct sode_fd_opts opts = {.size = sizeof(opts), .flags = fd_flags};
	struct sode_fd_info info = {.size = sizeof(info)};
	int fd = bench_files_open(rig, name, flags), rc;

	if (fd < 0) {
		return fd;
	}
	rc = sode_open_fd(rig->target.conn, fd, &opts, file) ?: sode_fd_get_info(*file, &info);
	close(fd);
	if (rc == 0 && info.guard == SODE_FD_GUARD_NONE) {
		sode_close(*file);
		*file = NULL;
		return sode_fail(-EXDEV, "the device cannot have %s/%s: %s", rig->disk.dir, name,
				 info.reason);
	}
	return rc;
}
