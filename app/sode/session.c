/* SPDX-License-Identifier: BSD-3-Clause */

#include "session.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launch/child.h"
#include "process.h"

/* The target opens our descriptor. So it reads the very file that we measured, whatever its name.
 */
#define EMBEDDED_BDEVS                                                                             \
	"[{\"method\": \"bdev_sode_file_create\","                                                 \
	"  \"params\": {\"name\": \"File0\", \"filename\": \"/proc/%d/fd/%d\"}},"                  \
	" {\"method\": \"bdev_sode_create\","                                                      \
	"  \"params\": {\"name\": \"Sode0\", \"base_bdev_name\": \"File0\"}}]"

static int
connect_to(struct cli_session *session, const struct cli_args *args, const char *target)
{
	struct sode_init_opts opts = {
		.size = sizeof(opts),
		.flags = args->text[OPT_VERBOSE] ? SODE_INIT_VERBOSE : 0,
	};
	int status = cli_check(sode_init(&opts));

	return status ? status : cli_check(sode_connect(target, NULL, &session->conn));
}

int
cli_connect(struct cli_session *session, const struct cli_args *args)
{
	return connect_to(session, args, args->text[OPT_TARGET]);
}

int
cli_mount(struct cli_session *session, const struct cli_args *args, uint64_t flags)
{
	struct sode_mount_opts opts = {.size = sizeof(opts), .flags = flags};
	int status = cli_connect(session, args);

	return status ? status : cli_check(sode_mount(session->conn, &opts, &session->volume));
}

static int
start_embedded(struct cli_session *session, const struct cli_args *args, int fd)
{
	char bdevs[sizeof(EMBEDDED_BDEVS) + 32];
	struct sode_child_opts opts = {
		.bdevs = bdevs,
		.exports = (const char *const[]){"Sode0", NULL},
		.endpoints = 1,
		.verbose = args->text[OPT_VERBOSE] != NULL,
	};

	snprintf(bdevs, sizeof(bdevs), EMBEDDED_BDEVS, getpid(), fd);
	if (sode_child_start(&opts, &session->child) != 0) {
		return cli_fail("%s", sode_last_error());
	}
	if (cli_interrupted()) {
		return CLI_FAILURE;
	}
	return connect_to(session, args, sode_child_vfio(session->child, 0, 0));
}

static int
open_local(struct cli_session *session, const struct cli_args *args, const char *path)
{
	/* Opening a FIFO must not wait for a writer. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), status;
	struct stat st;
	off_t length;

	if (fd < 0) {
		return cli_fail_errno(path);
	}
	if (fstat(fd, &st) != 0 || !(S_ISREG(st.st_mode) || S_ISBLK(st.st_mode))) {
		status = cli_fail("%s: not a regular file or a block device", path);
	} else if ((length = lseek(fd, 0, SEEK_END)) < 0) {
		status = cli_fail_errno(path);
	} else if ((status = start_embedded(session, args, fd)) == 0) {
		status = cli_check(sode_open_raw(session->conn, 0, length, &session->file));
	}
	close(fd);
	return status;
}

int
cli_open(struct cli_session *session, const struct cli_args *args, const char *name)
{
	int status;

	if (!args->text[OPT_TARGET]) {
		return open_local(session, args, name);
	}
	status = cli_mount(session, args, SODE_MOUNT_READ_ONLY);
	return status ? status : cli_check(sode_open(session->volume, name, 0, &session->file));
}

int
cli_run(struct cli_session *session, const struct cli_args *args, struct sode_request *request)
{
	int rc;

	request->size = sizeof(*request);
	request->program = session->program;
	request->files = &session->file;
	request->placement = args->text[OPT_PLACEMENT];

	/*
	 * A chain cannot be cancelled, and may last a minute. Abandoning one loses nothing: a
	 * reader's lease runs out, and an embedded target's warden cleans up.
	 */
	cli_allow_abandon(true);
	rc = sode_run(request);
	cli_allow_abandon(false);
	return rc;
}

int
cli_close(struct cli_session *session, int status)
{
	sode_program_free(session->program);
	sode_close(session->file);
	if (sode_unmount(session->volume) != 0 && status == 0) {
		status = cli_fail("%s", sode_last_error());
	}
	sode_disconnect(session->conn);
	if (sode_child_stop(session->child) != 0) {
		status = cli_fail("%s", sode_last_error());
	}
	return status;
}
