/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The Python package's way to lib/launch. Python cannot use that itself, since the warden would be
 * a fork of it and would keep all its memory. This starts a target that serves Sode0, describes it
 * in a line of JSON, and stops it when standard input closes or the parent is gone.
 */

#include <json-c/json.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "launch/child.h"
#include "sode/sode.h"

enum {
	ARG_PROGRAM = 1,
	ARG_BDEVS,
	ARG_ENDPOINTS,
	ARG_TCP,
	ARG_CPUMASK,
	ARG_COUNT
};

/* The parent's forks may keep standard input open after it has died. */
#define PARENT_CHECK_MS 250

static void
describe(const struct sode_child *child, const struct sode_child_opts *opts)
{
	json_object *root = json_object_new_object(), *endpoints = json_object_new_array();

	for (uint32_t i = 0; i < opts->endpoints; i++) {
		json_object_array_add(endpoints,
				      json_object_new_string(sode_child_vfio(child, 0, i)));
	}
	json_object_object_add(root, "endpoints", endpoints);
	if (opts->tcp) {
		json_object_object_add(root, "tcp",
				       json_object_new_string(sode_child_tcp(child, 0)));
	}
	json_object_object_add(root, "pid", json_object_new_int(sode_child_pid(child)));
	json_object_object_add(root, "rpc_socket",
			       json_object_new_string(sode_child_rpc_socket(child)));
	dprintf(STDOUT_FILENO, "%s\n", json_object_to_json_string(root));
	json_object_put(root);
}

static int
serve(char **argv)
{
	const struct sode_child_opts opts = {
		.program = argv[ARG_PROGRAM],
		.bdevs = argv[ARG_BDEVS],
		.exports = (const char *const[]){"Sode0", NULL},
		.endpoints = strtoul(argv[ARG_ENDPOINTS], NULL, 10),
		.tcp = argv[ARG_TCP][0] != '\0',
		.cpumask = argv[ARG_CPUMASK][0] != '\0' ? argv[ARG_CPUMASK] : NULL,
	};
	struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
	pid_t parent = getppid();
	struct sode_child *child;
	int rc = sode_child_start(&opts, &child);

	if (rc != 0) {
		return rc;
	}
	describe(child, &opts);
	while (poll(&input, 1, PARENT_CHECK_MS) <= 0 && getppid() == parent) {
	}
	return sode_child_stop(child);
}

int
main(int argc, char **argv)
{
	if (argc != ARG_COUNT) {
		fputs("Usage: sode_launch SODE_TGT BDEVS ENDPOINTS {tcp|''} {CPUMASK|''}\n",
		      stderr);
		return 2;
	}
	/* A parent may pass this on ignored, and then no child could be waited for. */
	signal(SIGCHLD, SIG_DFL);
	if (serve(argv) != 0) {
		fprintf(stderr, "%s\n", sode_last_error());
		return 1;
	}
	return 0;
}
