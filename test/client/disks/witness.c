/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * witness TARGET RECONNECT_MS: a client that proves disks. It is directed as peer.c is. If TARGET
 * is a block device, it starts a private target there.
 */

#include "spdk/stdinc.h"

#include "client/fd/disk.h"
#include "launch/child.h"
#include "sode/fd.h"
#include "test/client/programs/script.h"
#include "test/client/support/model.h"

static struct sode_child *g_child;
static struct sode_conn *g_conn;
static struct sode_program *g_program;
static struct sode_file *g_file;
static char g_text[128];

/* Answers with the offset of the file's device. */
static int
do_prove(const char *path)
{
	int fd = open(path, O_RDONLY), rc;
	uint64_t offset = 0;
	struct stat st;

	if (fd < 0 || fstat(fd, &st) != 0) {
		abort();
	}
	rc = sode_disk_prove(g_conn, fd, st.st_dev, &offset);
	snprintf(g_text, sizeof(g_text), "%" PRIu64, offset);
	close(fd);
	return rc;
}

static int
do_open(const char *path)
{
	int fd = open(path, O_RDONLY), rc;

	sode_close(g_file);
	rc = sode_open_fd(g_conn, fd, NULL, &g_file);
	close(fd);
	return rc;
}

/* Makes a block of the namespace the file. */
static int
do_range(const char *offset)
{
	sode_close(g_file);
	return sode_open_raw(g_conn, strtoull(offset, NULL, 10), 512, &g_file);
}

/* Answers with how many hops the device ran, and the text that the file starts with. */
static int
do_chain(void)
{
	struct script script = {};
	char data[64] = "";
	struct sode_request request = {
		.size = sizeof(request),
		.program = g_program,
		.files = &g_file,
		.input = &script,
		.input_len = sizeof(script),
		.data = data,
		.data_size = sizeof(data) - 1,
		.placement = "device",
	};
	int rc = sode_run(&request);

	snprintf(g_text, sizeof(g_text), "%u %s", request.device_hops, data);
	return rc;
}

static int
obey(const char *name, const char *argument)
{
	return strcmp(name, "prove") == 0   ? do_prove(argument)
	       : strcmp(name, "open") == 0  ? do_open(argument)
	       : strcmp(name, "range") == 0 ? do_range(argument)
					    : do_chain();
}

static int
connect_to(const char *target, const struct sode_connect_opts *opts)
{
	struct sode_child_opts child = {
		.program = beside_executable("../../../bin/sode_tgt"),
		.bdevs = "[" SODE_CHILD_SMALL_POOL "]",
		.disk = target,
		.exports = (const char *const[]){"Sode0", NULL},
		.endpoints = 1,
	};
	struct stat st;

	if (stat(target, &st) != 0 || !S_ISBLK(st.st_mode)) {
		return sode_connect(target, opts, &g_conn);
	}
	return sode_child_start(&child, &g_child)
		       ?: sode_connect(sode_child_vfio(g_child, 0, 0), opts, &g_conn);
}

int
main(int argc, char **argv)
{
	struct sode_connect_opts opts = {.size = sizeof(opts),
					 .reconnect_ms = strtoul(argv[2], NULL, 10)};
	char line[PATH_MAX];

	if (connect_to(argv[1], &opts) != 0 ||
	    sode_program_load_file(g_conn, beside_executable("../programs/script.o"), NULL,
				   &g_program) != 0) {
		fprintf(stderr, "%s\n", sode_last_error());
		return 1;
	}
	while (fgets(line, sizeof(line), stdin) != NULL) {
		char *rest = line, *name = strsep(&rest, " \n");
		int rc;

		g_text[0] = '\0';
		rc = obey(name, strsep(&rest, "\n"));
		printf("%d %s\n", rc, rc != 0 ? sode_last_error() : g_text);
		fflush(stdout);
	}
	sode_close(g_file);
	sode_program_free(g_program);
	sode_disconnect(g_conn);
	return g_child != NULL && sode_child_stop(g_child) != 0;
}
