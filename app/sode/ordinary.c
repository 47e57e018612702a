/* SPDX-License-Identifier: BSD-3-Clause */

#include "ordinary.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "local.h"
#include "process.h"
#include "sode/fd.h"

int
cli_open_regular(const char *path, int *fd)
{
	struct stat st;
	uint64_t length;

	if (stat(path, &st) == 0 && !S_ISREG(st.st_mode)) {
		return cli_fail("%s: not a regular file", path);
	}
	return cli_open_local(path, fd, &length);
}

int
cli_ordinary_connect(struct cli_session *session, const struct cli_args *args)
{
	if (args->text[OPT_PROFILE]) {
		return cli_misuse("--profile is for the embedded target, which --local does not "
				  "start: give a --target that has the profile");
	}
	return cli_connect(session, args);
}

int
cli_ordinary_adopt(struct cli_session *session, const struct cli_args *args, int fd,
		   const char *path)
{
	struct sode_fd_opts opts = {
		.size = sizeof(opts),
		.flags = args->text[OPT_VOUCH] ? SODE_FD_VOUCHED : 0,
		.name = path,
	};

	/* This also clears O_NONBLOCK. Nothing else can make it fail on our own descriptor. */
	if (fcntl(fd, F_SETFL, args->text[OPT_DIRECT] ? O_DIRECT : 0) != 0) {
		return cli_fail("%s: its file system refuses O_DIRECT here: leave out --direct",
				path);
	}
	return cli_check(sode_open_fd(session->conn, fd, &opts, &session->file));
}

int
cli_ordinary_open(struct cli_session *session, const struct cli_args *args, const char *path)
{
	const char *placement = args->text[OPT_PLACEMENT] ?: "";
	int fd, status;

	if ((status = cli_ordinary_connect(session, args)) ||
	    (status = cli_open_regular(path, &fd))) {
		return status;
	}
	status = cli_ordinary_adopt(session, args, fd, path);
	close(fd);
	if (status == 0 && (args->text[OPT_TARGET] ? strcmp(placement, "host") != 0
						   : strcmp(placement, "device") == 0)) {
		session->on_device = path;
		cli_ordinary_warn(session);
	}
	return status;
}

void
cli_ordinary_warn(struct cli_session *session)
{
	struct sode_fd_info info = {.size = sizeof(info)};

	if (session->on_device != NULL && sode_fd_get_info(session->file, &info) == 0 &&
	    info.guard == SODE_FD_GUARD_NONE) {
		cli_say("%s runs on the host: %s", session->on_device, info.reason);
		session->on_device = NULL;
	}
}
