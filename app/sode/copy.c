/* SPDX-License-Identifier: BSD-3-Clause */

#include "copy.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "process.h"

#define CHUNK_SIZE (1U << 20)
#define PROGRESS_INTERVAL_NS 1000000000ULL

/* A volume has one writer, so one name will do, and each copy reclaims what a killed one left. */
#define VOLUME_TEMPORARY ".sode-partial"

/* Where the bytes go: `file`, or `fd` if that is NULL. */
struct sink {
	const char *name;
	struct sode_file *file;
	int fd;
};

ssize_t
cli_read_local(const struct cli_source *source, void *buf, size_t len, uint64_t offset)
{
	const struct cli_local_file *local = source->arg;
	ssize_t got = read(local->fd, buf, len);

	return got < 0 ? -cli_fail_errno(local->path) : got;
}

static int
sink_write(const struct sink *sink, const char *buf, size_t len, uint64_t offset)
{
	if (sink->file) {
		return sode_pwrite(sink->file, buf, len, offset) < 0
			       ? cli_fail("writing %s: %s", sink->name, sode_last_error())
			       : 0;
	}
	for (ssize_t written; len > 0; buf += written, len -= written) {
		written = write(sink->fd, buf, len);
		if (written < 0) {
			return cli_fail_errno(sink->name);
		}
	}
	return 0;
}

static void
show_progress(const char *name, uint64_t done, uint64_t size, bool last)
{
	fprintf(stderr, "%s: %.1f MiB", name, (double)done / (1 << 20));
	if (size != 0) {
		fprintf(stderr, " (%.0f%%)", 100.0 * done / size);
	}
	fputc(last || !isatty(STDERR_FILENO) ? '\n' : '\r', stderr);
}

static int
pump(const struct cli_source *source, const struct sink *sink)
{
	static char chunk[CHUNK_SIZE];
	uint64_t shown_at = cli_now_ns(), done = 0;
	bool shown = false;
	ssize_t len;

	while (!cli_interrupted() &&
	       (len = source->read(source, chunk, sizeof(chunk), done)) != 0) {
		if (len < 0 || sink_write(sink, chunk, len, done) != 0) {
			return CLI_FAILURE;
		}
		done += len;
		if (cli_now_ns() - shown_at >= PROGRESS_INTERVAL_NS) {
			show_progress(sink->name, done, source->size, false);
			shown_at = cli_now_ns();
			shown = true;
		}
	}
	if (shown) {
		show_progress(sink->name, done, source->size, true);
	}
	return cli_interrupted() ? CLI_FAILURE : 0;
}

static int
fail_exists(const char *name)
{
	return cli_fail("%s: already exists; --force replaces it", name);
}

static int
check_space(const char *name, uint64_t size, uint64_t available)
{
	if (size > available) {
		return cli_fail("%s: no space: it needs %" PRIu64 " bytes, and %" PRIu64
				" are free",
				name, size, available);
	}
	return 0;
}

/* Writes `temporary`, a template for mkostemp(), and renames it to `path`. */
static int
write_and_rename(const struct cli_source *source, const char *name, char *temporary,
		 const char *path, mode_t mode)
{
	struct sink sink = {.name = name, .fd = mkostemp(temporary, O_CLOEXEC)};
	struct statvfs fs;
	int status = 0;

	if (sink.fd < 0) {
		return cli_fail_errno(name);
	}
	if (fstatvfs(sink.fd, &fs) == 0 && fs.f_blocks != 0) {
		status = check_space(name, source->size, (uint64_t)fs.f_bfree * fs.f_frsize);
	}
	if (status == 0) {
		status = pump(source, &sink);
	}
	if (status == 0 &&
	    (fchmod(sink.fd, mode) != 0 || fsync(sink.fd) != 0 || rename(temporary, path) != 0)) {
		status = cli_fail_errno(name);
	}
	if (status != 0) {
		unlink(temporary);
	}
	close(sink.fd);
	return status;
}

/* `name` is what the user called `path`. */
static int
replace_local(const struct cli_source *source, const char *name, const char *path, mode_t mode)
{
	int dir_len = (int)(strrchr(path, '/') ? strrchr(path, '/') + 1 - path : 0), status;
	char *temporary;

	if (asprintf(&temporary, "%.*s.sode-XXXXXX", dir_len, path) < 0) {
		return cli_fail_errno(name);
	}
	status = write_and_rename(source, name, temporary, path, mode);
	free(temporary);
	return status;
}

static int
write_directly(const struct cli_source *source, const char *path)
{
	struct sink sink = {.name = path, .fd = open(path, O_WRONLY | O_CLOEXEC)};
	int status;

	if (sink.fd < 0) {
		return cli_fail_errno(path);
	}
	status = pump(source, &sink);
	close(sink.fd);
	return status;
}

int
cli_copy_to_local(const struct cli_source *source, const char *path, bool replace)
{
	struct stat st;
	char *real;
	int status;

	if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
		return pump(source, &(struct sink){.name = "standard output", .fd = STDOUT_FILENO});
	}
	if (stat(path, &st) != 0) {
		mode_t mask = umask(0);

		umask(mask);
		return errno == ENOENT ? replace_local(source, path, path, 0666 & ~mask)
				       : cli_fail_errno(path);
	}
	if (!replace) {
		return fail_exists(path);
	}
	if (!S_ISREG(st.st_mode)) {
		return write_directly(source, path);
	}
	/* As a plain write would: respect the file's permissions, and follow a symbolic link. */
	if (access(path, W_OK) != 0 || !(real = realpath(path, NULL))) {
		return cli_fail_errno(path);
	}
	status = replace_local(source, path, real, st.st_mode & ACCESSPERMS);
	free(real);
	return status;
}

/* Finds out before the copy whether the rename will be allowed. */
static int
check_name(struct sode_volume *volume, const char *name, bool replace)
{
	struct sode_file *file;
	int rc;

	if (strcmp(name, VOLUME_TEMPORARY) == 0) {
		return cli_misuse("the name %s is kept for unfinished copies", name);
	}
	rc = sode_open(volume, name, 0, &file);
	if (rc != 0) {
		return rc == -ENOENT ? 0 : cli_check(rc);
	}
	sode_close(file);
	return replace ? 0 : fail_exists(name);
}

int
cli_copy_to_volume(const struct cli_source *source, struct sode_volume *volume, const char *name,
		   bool replace)
{
	struct sode_volume_info info = {.size = sizeof(info)};
	struct sink sink = {.name = name};
	int status;

	if ((status = check_name(volume, name, replace)) ||
	    (status = cli_check(sode_open(volume, VOLUME_TEMPORARY,
					  SODE_OPEN_CREATE | SODE_OPEN_TRUNCATE, &sink.file)))) {
		return status;
	}
	if ((status = cli_check(sode_volume_get_info(volume, &info))) ||
	    (status = check_space(name, source->size, info.available)) ||
	    (status = pump(source, &sink)) ||
	    (status = cli_check(sode_rename(volume, VOLUME_TEMPORARY, name)))) {
		sode_delete(volume, VOLUME_TEMPORARY);
	}
	sode_close(sink.file);
	return status;
}
