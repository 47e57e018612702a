/* SPDX-License-Identifier: BSD-3-Clause */

/* format, fsck, grow, ls, put, get and rm. */

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "copy.h"
#include "directory.h"
#include "local.h"
#include "process.h"
#include "session.h"

int
cli_format(const struct cli_args *args)
{
	struct sode_format_opts opts = {
		.size = sizeof(opts),
		.cluster_size = args->number[OPT_CLUSTER_SIZE],
		.flags = args->text[OPT_FORCE] ? SODE_FORMAT_FORCE : 0,
	};
	struct cli_session session = {};
	int status = cli_connect(&session, args);

	if (status == 0 && !cli_interrupted()) {
		int rc = sode_format(session.conn, &opts);

		status = rc == -EEXIST ? cli_fail("%s holds data; --force erases it",
						  args->text[OPT_TARGET])
				       : cli_check(rc);
	}
	return cli_close(&session, status);
}

static int
print_problem(const char *problem, void *arg)
{
	printf("%s\n", problem);
	return cli_interrupted();
}

int
cli_fsck(const struct cli_args *args)
{
	struct sode_fsck_opts opts = {.size = sizeof(opts), .report = print_problem};
	struct sode_fsck_result result = {.size = sizeof(result)};
	struct cli_session session = {};
	int status = cli_connect(&session, args);

	if (status == 0) {
		int rc = sode_fsck(session.conn, &opts, &result);

		fflush(stdout);
		status = cli_check(rc);
	}
	if (status == 0) {
		printf("no damage: format version %u, %" PRIu64 " files in %" PRIu64 " bytes\n",
		       result.version, result.file_count, result.used);
		if (!result.clean) {
			printf("not unmounted: the next writable mount clears up %" PRIu64
			       " unfinished deletions and renames\n",
			       result.leftovers);
		}
	}
	return cli_close(&session, status);
}

int
cli_grow(const struct cli_args *args)
{
	struct sode_volume_info before = {.size = sizeof(before)}, after = before;
	struct cli_session session = {};
	int status = cli_mount(&session, args, 0);

	if (status == 0 &&
	    (status = cli_check(sode_volume_get_info(session.volume, &before))) == 0 &&
	    (status = cli_check(sode_volume_grow(session.volume))) == 0 &&
	    (status = cli_check(sode_volume_get_info(session.volume, &after))) == 0) {
		printf("%" PRIu64 " bytes for files, %" PRIu64 " more than before\n",
		       after.capacity, after.capacity - before.capacity);
	}
	return cli_close(&session, status);
}

static int
print_entry(const char *name, uint64_t size, void *arg)
{
	printf("%" PRIu64 "\t%s\n", size, name);
	return cli_interrupted();
}

int
cli_ls(const struct cli_args *args)
{
	struct cli_session session = {};
	int status = cli_mount(&session, args, SODE_MOUNT_READ_ONLY);

	if (status == 0) {
		status = cli_check(sode_list(session.volume, print_entry, NULL));
	}
	return cli_close(&session, status);
}

/* A copy's second operand, which defaults to the last component of its first. */
static const char *
destination(const struct cli_args *args)
{
	static char name[PATH_MAX];

	snprintf(name, sizeof(name), "%s", args->operands[0]);
	return args->operand_count > 1 ? args->operands[1] : basename(name);
}

int
cli_put(const struct cli_args *args)
{
	struct cli_local_file local = {.path = args->operands[0]};
	struct cli_source source = {.read = cli_read_local, .arg = &local};
	struct cli_session session = {};
	struct stat st;
	int status;

	if (strcmp(local.path, "-") == 0 && args->operand_count == 1) {
		return cli_misuse("put needs a FILE to copy standard input to");
	}
	if ((status = cli_open_input(local.path, &local.fd)) != 0) {
		return status;
	}
	if (fstat(local.fd, &st) != 0) {
		status = cli_fail_errno(local.path);
	} else if ((status = cli_mount(&session, args, 0)) == 0) {
		source.size = S_ISREG(st.st_mode) ? st.st_size : 0;
		status = S_ISDIR(st.st_mode)
				 ? cli_put_directory(session.volume, local.path, destination(args))
				 : cli_put_file(&source, session.volume, destination(args), true);
	}
	close(local.fd);
	return cli_close(&session, status);
}

int
cli_get(const struct cli_args *args)
{
	struct cli_session session = {};
	const char *name = args->operands[0];
	int status = cli_mount(&session, args, SODE_MOUNT_READ_ONLY);

	if (status == 0) {
		name = cli_file_name(session.volume, name);
		status = cli_is_root(name) || cli_is_directory(session.volume, name)
				 ? cli_get_directory(session.volume, name, destination(args))
				 : cli_copy_from_volume(session.volume, name, destination(args));
	}
	return cli_close(&session, status);
}

static int
remove_one(const struct cli_args *args, struct sode_volume *volume, const char *name)
{
	if (!cli_is_directory(volume, name)) {
		return cli_check(sode_delete(volume, cli_file_name(volume, name)));
	}
	return args->text[OPT_RECURSIVE]
		       ? cli_remove_directory(volume, name)
		       : cli_fail("%s is a directory; --recursive deletes it", name);
}

int
cli_rm(const struct cli_args *args)
{
	struct cli_session session = {};
	int status = cli_mount(&session, args, 0);

	for (int i = 0; session.volume && i < args->operand_count && !cli_interrupted(); i++) {
		if (remove_one(args, session.volume, args->operands[i]) != 0) {
			status = CLI_FAILURE;
		}
	}
	return cli_close(&session, status);
}
