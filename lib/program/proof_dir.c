/* SPDX-License-Identifier: BSD-3-Clause */

/* A file holds a hash of the prover, and then the bytes. Their hash only chooses its name. */

#include "program/proof_dir.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "util/error.h"

#define NAME_SIZE 32

extern const char sode_prover_start[], sode_prover_end[];

static uint64_t g_prover;

/* Against accidents only. */
static uint64_t
hash(const char *bytes, size_t len)
{
	uint64_t sum = len;

	for (size_t at = 0; at + sizeof(sum) <= len; at += sizeof(sum)) {
		uint64_t word;

		memcpy(&word, bytes + at, sizeof(word));
		sum = (sum ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		sum ^= sum >> 32;
	}
	return sum;
}

static void
identify_prover(void)
{
	g_prover =
		hash(sode_prover_start, (uintptr_t)sode_prover_end - (uintptr_t)sode_prover_start);
}

static void
choose_name(const void *bytes, size_t len, char name[NAME_SIZE])
{
	snprintf(name, NAME_SIZE, "%u.proved", (unsigned)(hash(bytes, len) % SODE_PROOF_DIR_FILES));
}

static bool
only_we_write(const struct stat *status)
{
	return status->st_uid == geteuid() && (status->st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

int
sode_proof_dir_open(int *dir)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const char *path = secure_getenv(SODE_PROOF_DIR);
	struct stat status;
	int fd;

	*dir = -1;
	if (path == NULL || path[0] == '\0') {
		return 0;
	}
	if ((fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0) {
		return sode_fail(-EINVAL,
				 "could not be proved: cannot open " SODE_PROOF_DIR ": %m");
	}
	if (fstat(fd, &status) != 0 || !only_we_write(&status)) {
		close(fd);
		return sode_fail(-EINVAL, "could not be proved: " SODE_PROOF_DIR " must name a "
					  "directory that only this user can write to");
	}
	pthread_once(&once, identify_prover);
	*dir = fd;
	return 0;
}

static bool
holds(int fd, const void *bytes, size_t len)
{
	uint64_t prover = 0;
	struct iovec parts[] = {{&prover, sizeof(prover)}, {malloc(len + 1), len + 1}};
	bool same = parts[1].iov_base != NULL &&
		    readv(fd, parts, 2) == (ssize_t)(sizeof(prover) + len) && prover == g_prover &&
		    memcmp(parts[1].iov_base, bytes, len) == 0;

	free(parts[1].iov_base);
	return same;
}

bool
sode_proof_dir_has(int dir, const void *bytes, size_t len)
{
	char name[NAME_SIZE];
	struct stat status;
	bool found;
	int fd;

	choose_name(bytes, len, name);
	if ((fd = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)) < 0) {
		return false;
	}
	found = fstat(fd, &status) == 0 && only_we_write(&status) && holds(fd, bytes, len);
	close(fd);
	return found;
}

/* The file gets a name only once it is whole and stored, so no crash leaves other bytes in it. */
void
sode_proof_dir_add(int dir, const void *bytes, size_t len)
{
	struct iovec parts[] = {{&g_prover, sizeof(g_prover)}, {(void *)bytes, len}};
	int fd = openat(dir, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	char name[NAME_SIZE], self[NAME_SIZE];

	if (fd < 0) {
		return;
	}
	if (writev(fd, parts, 2) == (ssize_t)(sizeof(g_prover) + len) && fdatasync(fd) == 0) {
		choose_name(bytes, len, name);
		snprintf(self, sizeof(self), "/proc/self/fd/%d", fd);
		unlinkat(dir, name, 0);
		linkat(AT_FDCWD, self, dir, name, AT_SYMLINK_FOLLOW);
	}
	close(fd);
}
