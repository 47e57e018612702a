/* SPDX-License-Identifier: BSD-3-Clause */

#include <limits.h>
#include <stddef.h>
#include <string.h>

#include "args.h"
#include "native.h"
#include "process.h"

#define FILE_OPTIONS (OPT(LOCAL) | OPT(DIRECT) | OPT(VOUCH))
#define RUN_OPTIONS (FILE_OPTIONS | OPT(PLACEMENT) | OPT(PROFILE) | OPT(EXTENSION) | OPT(STATS))
#define CHAIN_OPTIONS                                                                              \
	(OPT(ENTRY) | OPT(OFFSET) | OPT(LENGTH) | OPT(SCRATCH) | OPT(OUT) | RUN_OPTIONS |          \
	 OPT(JOBS) | OPT(FUEL) | OPT(MAX_HOPS) | OPT(TIMEOUT) | OPT(TRACE))
#define SCAN_OPTIONS                                                                               \
	(OPT(ENTRY) | OPT(OFFSET) | OPT(LENGTH) | OPT(CHUNK) | OPT(CAPACITY) | OPT(PARAMS) |       \
	 OPT(OUT) | OPT(WRITE) | OPT(APPEND) | RUN_OPTIONS | OPT(PROFILE_PERIOD) |                 \
	 OPT(PROFILE_LENGTH) | OPT(FUEL) | OPT(TIMEOUT))
#define PULL_OPTIONS                                                                               \
	(OPT(ENTRY) | OPT(CAPACITY) | OPT(PARAMS) | OPT(MEMORY) | OPT(OUT) | RUN_OPTIONS |         \
	 OPT(FUEL) | OPT(MAX_HOPS) | OPT(TIMEOUT) | OPT(TRACE))

static const struct cli_command g_commands[] = {
	{"verify", "PROG.o", "Check that a program loads", cli_verify, 1, 1,
	 OPT(ENTRY) | OPT(EXTENSION) | OPT(SCAN) | OPT(HASH), 0},
	{"chain", "PROG.o FILE", "Run a chain of reads", cli_chain, 2, 2, CHAIN_OPTIONS, 0},
	{"scan", "PROG.o FILE", "Run a program over each chunk of a file", cli_scan, 2, 2,
	 SCAN_OPTIONS, 0},
	{"pull", "PROG.o FILE", "Run a program that reads its own data", cli_pull, 2, 2,
	 PULL_OPTIONS, 0},
	{"explain", "FILE", "Say whether the device can have an ordinary file", cli_explain, 1, 1,
	 FILE_OPTIONS, 0},
	/* Another executable runs this one. */
	{"native", "PROG.c FILE", CLI_NATIVE_SUMMARY, NULL, 2, INT_MAX, CLI_NATIVE_OPTIONS, 0},
	{"kv create", "FILE", "Write a BPF-KV tree", cli_kv_create, 1, 1,
	 OPT(ROOT_CHILDREN) | OPT(FORCE), OPT(DEPTH)},
	{"kv get", "FILE KEY...", "Look up keys", cli_kv_get, 2, INT_MAX, RUN_OPTIONS, 0},
	{"kv range", "FILE FROM TO", "List the pairs from FROM to TO, both included", cli_kv_range,
	 3, 3, OPT(SUM) | RUN_OPTIONS, 0},
	{"kv compare", "FILE", "Time checked lookups as plain reads and as chains", cli_kv_compare,
	 1, 1, OPT(COUNT) | RUN_OPTIONS, 0},
	{"format", "", "Make an empty volume", cli_format, 0, 0, OPT(CLUSTER_SIZE) | OPT(FORCE),
	 OPT(TARGET)},
	{"fsck", "", "Check the volume, and report any damage", cli_fsck, 0, 0, 0, OPT(TARGET)},
	{"grow", "", "Extend the volume over an enlarged namespace", cli_grow, 0, 0, 0,
	 OPT(TARGET)},
	{"ls", "", "List the volume's files", cli_ls, 0, 0, 0, OPT(TARGET)},
	{"put", "LOCAL [FILE]", "Copy a local file or directory into the volume", cli_put, 1, 2, 0,
	 OPT(TARGET)},
	{"get", "FILE [LOCAL]", "Copy a file or directory out of the volume", cli_get, 1, 2, 0,
	 OPT(TARGET)},
	{"rm", "FILE...", "Delete files from the volume", cli_rm, 1, INT_MAX, OPT(RECURSIVE),
	 OPT(TARGET)},
	{"zone report", "[ZONE]", "List a zoned namespace's zones", cli_zone_report, 0, 1, 0,
	 OPT(TARGET)},
	{"zone append", "ZONE LOCAL", "Append a local file to a zone", cli_zone_append, 2, 2, 0,
	 OPT(TARGET)},
	{"zone get", "ZONE LOCAL", "Copy out what a zone holds", cli_zone_get, 2, 2, 0,
	 OPT(TARGET)},
	{"zone finish", "ZONE...", "Make zones full, or 'all' that are in use", cli_zone_finish, 1,
	 INT_MAX, 0, OPT(TARGET)},
	{"zone reset", "ZONE...", "Empty zones, or 'all'", cli_zone_reset, 1, INT_MAX, 0,
	 OPT(TARGET)},
	{"top", "SOCKET", "Watch the statistics at a target's RPC socket", cli_top, 1, 1,
	 OPT(INTERVAL) | OPT(FRAMES), 0},
	{"metrics", "SOCKET", "Print or serve a target's statistics for Prometheus", cli_metrics, 1,
	 1, OPT(LISTEN), 0},
	{"doctor", "[SOCKET]", "Check this machine and a target, and say what to change",
	 cli_doctor, 0, 1, 0, 0},
	{},
};

int
main(int argc, char **argv)
{
	const struct cli_command *command;
	struct cli_args args = {};
	char *as_given[argc + 1];
	int status;

	memcpy(as_given, argv, sizeof(as_given));
	cli_start();
	status = cli_parse(argc, argv, g_commands, &command, &args);
	if (command && !command->run) {
		status = cli_become_native(as_given);
	} else if (command && (status = cli_load_extensions(&args)) == 0) {
		cli_catch_signals();
		status = command->run(&args);
	}
	return cli_finish(status);
}
