/* SPDX-License-Identifier: BSD-3-Clause */

/* The command line, and the subcommands that it chooses among. */

#ifndef SODE_APP_ARGS_H
#define SODE_APP_ARGS_H

#include <stdbool.h>
#include <stdint.h>

#include "util/extension.h"

enum cli_option {
	OPT_TARGET,
	OPT_LOCAL,
	OPT_DIRECT,
	OPT_VOUCH,
	OPT_DEPTH,
	OPT_ROOT_CHILDREN,
	OPT_ENTRY,
	OPT_OFFSET,
	OPT_LENGTH,
	OPT_CHUNK,
	OPT_CAPACITY,
	OPT_PARAMS,
	OPT_MEMORY,
	OPT_SCRATCH,
	OPT_OUT,
	OPT_WRITE,
	OPT_APPEND,
	OPT_SUM,
	OPT_COUNT,
	OPT_PLACEMENT,
	OPT_PROFILE_PERIOD,
	OPT_PROFILE_LENGTH,
	OPT_PROFILE,
	OPT_JOBS,
	OPT_FUEL,
	OPT_MAX_HOPS,
	OPT_TIMEOUT,
	OPT_TRACE,
	OPT_STATS,
	OPT_PADDED,
	OPT_SCAN,
	OPT_HASH,
	OPT_EXTENSION,
	OPT_CLUSTER_SIZE,
	OPT_FORCE,
	OPT_RECURSIVE,
	OPT_INTERVAL,
	OPT_FRAMES,
	OPT_LISTEN,
	OPT_VERBOSE,
	OPT_HELP,
	OPT_VERSION,
	OPT_END,
};

#define OPT(name) (1ULL << OPT_##name)

struct cli_args {
	/* NULL for an option that was not given, and "" for a flag that was. */
	const char *text[OPT_END];
	/* A numeric option's value, within its limits, or 0 if it was not given. */
	uint64_t number[OPT_END];
	/* Each --extension. */
	const char *extensions[SODE_MAX_EXTENSIONS];
	int extension_count;
	/* What follows the subcommand's name. */
	char **operands;
	int operand_count;
};

struct cli_command {
	/* One word or two. */
	const char *name;
	const char *operands;
	const char *summary;
	/* Returns the exit status. */
	int (*run)(const struct cli_args *args);
	int min_operands;
	int max_operands;
	/* The options that it takes beside the common ones, and those that it must have. */
	uint64_t options;
	uint64_t required;
};

/*
 * Parses the command line, reordering `argv`. `commands` ends with a NULL name. Returns the exit
 * status so far. `*command` is NULL if there is nothing to run, as after --help.
 */
int cli_parse(int argc, char **argv, const struct cli_command *commands,
	      const struct cli_command **command, struct cli_args *args);

/* Whether FILE is an ordinary file, for sode_open_fd(). */
static inline bool
cli_by_descriptor(const struct cli_args *args)
{
	return args->text[OPT_LOCAL] || args->text[OPT_DIRECT] || args->text[OPT_VOUCH];
}

int cli_load_extensions(const struct cli_args *args);

/* Parses decimal, or hexadecimal after 0x. Returns the exit status, having reported any error. */
int cli_number(const char *what, const char *text, uint64_t min, uint64_t max, uint64_t *number);

int cli_verify(const struct cli_args *args);
int cli_chain(const struct cli_args *args);
int cli_scan(const struct cli_args *args);
int cli_pull(const struct cli_args *args);
int cli_explain(const struct cli_args *args);
int cli_kv_create(const struct cli_args *args);
int cli_kv_get(const struct cli_args *args);
int cli_kv_range(const struct cli_args *args);
int cli_kv_compare(const struct cli_args *args);
int cli_format(const struct cli_args *args);
int cli_fsck(const struct cli_args *args);
int cli_grow(const struct cli_args *args);
int cli_ls(const struct cli_args *args);
int cli_put(const struct cli_args *args);
int cli_get(const struct cli_args *args);
int cli_rm(const struct cli_args *args);
int cli_zone_report(const struct cli_args *args);
int cli_zone_append(const struct cli_args *args);
int cli_zone_get(const struct cli_args *args);
int cli_zone_finish(const struct cli_args *args);
int cli_zone_reset(const struct cli_args *args);
int cli_top(const struct cli_args *args);
int cli_metrics(const struct cli_args *args);
int cli_doctor(const struct cli_args *args);

#endif
