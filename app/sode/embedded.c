/* SPDX-License-Identifier: BSD-3-Clause */

#include "embedded.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "copy.h"
#include "launch/child.h"
#include "launch/rpc.h"
#include "local.h"
#include "model/profile.h"
#include "process.h"

#define BDEVS(base_method, base_params)                                                            \
	"[" SODE_CHILD_SMALL_POOL ", {\"method\": \"" base_method                                  \
	"\", \"params\": {\"name\": \"Base0\", " base_params "}},"                                 \
	" {\"method\": \"bdev_sode_create\","                                                      \
	"  \"params\": {\"name\": \"Sode0\", \"base_bdev_name\": \"Base0\"}}]"

/* The target opens our descriptor, so it reads the very file that we measured. */
#define FILE_BDEVS BDEVS("bdev_sode_file_create", "\"filename\": \"/proc/%d/fd/%d\"")
#define RAM_BDEVS BDEVS("bdev_malloc_create", "\"block_size\": 512, \"num_blocks\": %" PRIu64)

#define MAX_COPY_GIB 1
/* Room for a volume's metadata, and for the file's last cluster. */
#define VOLUME_SPARE (16U << 20)

static int
start(struct cli_session *session, const struct cli_args *args, const char *bdevs)
{
	struct sode_child_opts opts = {
		.bdevs = bdevs,
		.exports = (const char *const[]){"Sode0", NULL},
		.endpoints = 1,
		.verbose = args->text[OPT_VERBOSE] != NULL,
	};

	if (sode_child_start(&opts, &session->child) != 0) {
		return cli_fail("%s", sode_last_error());
	}
	if (cli_interrupted()) {
		return CLI_FAILURE;
	}
	return cli_connect_to(session, args, sode_child_vfio(session->child, 0, 0));
}

static int
serve_in_place(struct cli_session *session, const struct cli_args *args, int fd, uint64_t length)
{
	char bdevs[sizeof(FILE_BDEVS) + 32];
	int status;

	snprintf(bdevs, sizeof(bdevs), FILE_BDEVS, getpid(), fd);
	status = start(session, args, bdevs);
	return status ? status : cli_check(sode_open_raw(session->conn, 0, length, &session->file));
}

/* Even a read from the page cache takes microseconds, which fast media would count as lag. */
static int
serve_from_ram(struct cli_session *session, const struct cli_args *args,
	       struct cli_local_file *local, uint64_t length)
{
	struct cli_source source = {.read = cli_read_local, .arg = local, .size = length};
	const char *name = basename(local->path);
	char bdevs[sizeof(RAM_BDEVS) + 32];
	int status;

	snprintf(bdevs, sizeof(bdevs), RAM_BDEVS, (length + length / 64 + VOLUME_SPARE) / 512);
	if ((status = start(session, args, bdevs)) ||
	    (status = cli_check(sode_format(session->conn, NULL))) ||
	    (status = cli_check(sode_mount(session->conn, NULL, &session->volume))) ||
	    (status = cli_copy_to_volume(&source, session->volume, name, true))) {
		return status;
	}
	return cli_check(sode_open(session->volume, name, 0, &session->file));
}

static int
emulate(struct cli_session *session, const struct cli_args *args, struct cli_local_file *local,
	uint64_t length)
{
	struct sode_profile profile;
	char *text;
	int status;

	if (sode_profile_load(args->text[OPT_PROFILE], &profile) != 0 ||
	    (text = sode_profile_text(&profile)) == NULL) {
		return cli_fail("%s", sode_last_error());
	}
	if (length <= (uint64_t)MAX_COPY_GIB << 30) {
		status = serve_from_ram(session, args, local, length);
	} else {
		cli_say("%s is over %d GiB, so it is read in place: a slow read counts as lag",
			local->path, MAX_COPY_GIB);
		status = serve_in_place(session, args, local->fd, length);
	}
	/* Only now, so that the copy did not wait for the modelled media. */
	if (status == 0 &&
	    sode_rpc_set_profile(sode_child_rpc_socket(session->child), "Sode0", text) != 0) {
		status = cli_fail("%s", sode_last_error());
	}
	free(text);
	return status;
}

int
cli_embedded_open(struct cli_session *session, const struct cli_args *args, const char *path)
{
	struct cli_local_file local = {.path = path};
	uint64_t length;
	int status = cli_open_local(path, &local.fd, &length);

	if (status != 0) {
		return status;
	}
	status = args->text[OPT_PROFILE] ? emulate(session, args, &local, length)
					 : serve_in_place(session, args, local.fd, length);
	close(local.fd);
	return status;
}
