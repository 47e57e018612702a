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
cli_open_input(const char *path, int *fd)
{
	/* Not /dev/stdin, which cannot be opened if it is a socket or another user's pipe. */
	*fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
				     : open(path, O_RDONLY | O_CLOEXEC);
	return *fd < 0 ? cli_fail_errno(path) : 0;
}

int
cli_read_small(const char *path, const char *what, void *buf, uint32_t size, uint32_t *len)
{
	int fd, status = cli_open_input(path, &fd);
	FILE *stream;

	if (status != 0) {
		return status;
	}
	if ((stream = fdopen(fd, "r")) == NULL) {
		status = cli_fail_errno(path);
		close(fd);
		return status;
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

/* `path` may be "-", which is standard output. */
static bool
is_file(const char *path, const struct stat *file)
{
	struct stat st;

	if ((strcmp(path, "-") == 0 ? fstat(STDOUT_FILENO, &st) : stat(path, &st)) != 0) {
		return false;
	}
	if (S_ISBLK(st.st_mode) && S_ISBLK(file->st_mode)) {
		return st.st_rdev == file->st_rdev;
	}
	return S_ISREG(st.st_mode) && st.st_dev == file->st_dev && st.st_ino == file->st_ino;
}

bool
cli_would_overwrite(const char *out, const char *input)
{
	struct stat st;

	return stat(input, &st) == 0 && is_file(out, &st);
}

int
cli_check_out(const struct cli_args *args, const char *out)
{
	int inputs = args->text[OPT_TARGET] && !cli_by_descriptor(args) ? 1 : 2;

	for (int i = 0; out != NULL && i < inputs; i++) {
		if (cli_would_overwrite(out, args->operands[i])) {
			return cli_misuse("the output would go to %s itself: choose another --out",
					  args->operands[i]);
		}
	}
	return 0;
}
