/* SPDX-License-Identifier: BSD-3-Clause */

#include "local.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process.h"
#include "sode/bpf.h"

int
cli_open_local(const char *path, int *fd, uint64_t *length)
{
	struct stat st;
	off_t end;
	int status;

	/* Opening a FIFO must not wait for a writer. */
	*fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (*fd < 0) {
		return cli_fail_errno(path);
	}
	if (fstat(*fd, &st) != 0 || !(S_ISREG(st.st_mode) || S_ISBLK(st.st_mode))) {
		status = cli_fail("%s: not a regular file or a block device", path);
	} else if ((end = lseek(*fd, 0, SEEK_END)) < 0 || lseek(*fd, 0, SEEK_SET) != 0) {
		status = cli_fail_errno(path);
	} else {
		*length = end;
		return 0;
	}
	close(*fd);
	return status;
}

int
cli_read_small(const char *path, const char *what, void *buf, uint32_t size, uint32_t *len)
{
	FILE *stream = fopen(strcmp(path, "-") == 0 ? "/dev/stdin" : path, "re");
	int status = 0;

	if (!stream) {
		return cli_fail_errno(path);
	}
	*len = fread(buf, 1, size, stream);
	if (*len == size && fgetc(stream) != EOF) {
		status = cli_fail("%s: larger than %s, which is %u bytes", path, what, size);
	} else if (ferror(stream)) {
		status = cli_fail_errno(path);
	}
	fclose(stream);
	return status;
}

int
cli_read_scratch(const char *path, void *scratch, uint32_t *len)
{
	return cli_read_small(path, "the scratch", scratch, SODE_PAGE_SIZE, len);
}

static bool
is_same_file(const struct stat *a, const struct stat *b)
{
	if (S_ISBLK(a->st_mode) && S_ISBLK(b->st_mode)) {
		return a->st_rdev == b->st_rdev;
	}
	return S_ISREG(a->st_mode) && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

int
cli_check_out_is_not_file(const char *out, const char *file)
{
	struct stat from, to;

	if (stat(file, &from) == 0 &&
	    (strcmp(out, "-") == 0 ? fstat(STDOUT_FILENO, &to) : stat(out, &to)) == 0 &&
	    is_same_file(&from, &to)) {
		return cli_misuse("the output would go to %s itself: choose another --out", file);
	}
	return 0;
}
