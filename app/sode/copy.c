/* SPDX-License-Identifier: BSD-3-Clause */

#include "copy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "process.h"
#include "pump.h"

ssize_t
cli_read_local(const struct cli_source *source, void *buf, size_t len, uint64_t offset)
{
	const struct cli_local_file *local = source->arg;
	ssize_t got = read(local->fd, buf, len);

	return got < 0 ? -cli_fail_errno(local->path) : got;
}

static int
write_local(const struct cli_sink *sink, const char *buf, size_t len, uint64_t offset)
{
	for (ssize_t written; len > 0; buf += written, len -= written) {
		written = write(sink->fd, buf, len);
		if (written < 0) {
			return cli_fail_errno(sink->name);
		}
	}
	return 0;
}

/* Writes `temporary`, a template for mkostemp(), and renames it to `path`. */
static int
write_and_rename(const struct cli_source *source, const char *name, char *temporary,
		 const char *path, mode_t mode)
{
	struct cli_sink sink = {
		.write = write_local, .name = name, .fd = mkostemp(temporary, O_CLOEXEC)};
	struct statvfs fs;
	int status = 0;

	if (sink.fd < 0) {
		return cli_fail_errno(name);
	}
	if (fstatvfs(sink.fd, &fs) == 0 && fs.f_blocks != 0) {
		status = cli_check_space(name, source->size, (uint64_t)fs.f_bfree * fs.f_frsize);
	}
	if (status == 0) {
		status = cli_pump(source, &sink);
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
	struct cli_sink sink = {
		.write = write_local, .name = path, .fd = open(path, O_WRONLY | O_CLOEXEC)};
	int status;

	if (sink.fd < 0) {
		return cli_fail_errno(path);
	}
	status = cli_pump(source, &sink);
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
		return cli_pump(source, &(struct cli_sink){.write = write_local,
							   .name = "standard output",
							   .fd = STDOUT_FILENO});
	}
	if (stat(path, &st) != 0) {
		mode_t mask = umask(0);

		umask(mask);
		return errno == ENOENT ? replace_local(source, path, path, 0666 & ~mask)
				       : cli_fail_errno(path);
	}
	if (!replace) {
		return cli_fail_exists(path);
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
