/* SPDX-License-Identifier: BSD-3-Clause */

#include "args.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bpf/kv_tree.h"
#include "process.h"
#include "sode/bpf.h"
#include "sode/pull.h"
#include "sode/scan.h"

#define COMMON_OPTIONS (OPT(TARGET) | OPT(VERBOSE) | OPT(HELP))

/* getopt_long() returns this plus an enum cli_option, which keeps clear of its own codes. */
#define OPTION_CODE 256
#define OPERAND_CODE 1

struct meaning {
	const char *name;
	/* NULL for a flag. */
	const char *value;
	const char *help;
	/* The value is a number if `max` is set. */
	uint64_t min, max;
};

static const struct meaning g_options[OPT_END] = {
	[OPT_TARGET] = {"target", "T", "a vfio-user directory, or tcp://HOST:PORT[/NQN]", 0, 0},
	[OPT_LOCAL] = {"local", NULL, "FILE is an ordinary file, on the disk of any --target", 0,
		       0},
	[OPT_DIRECT] = {"direct", NULL, "--local, and the host reads it with O_DIRECT", 0, 0},
	[OPT_VOUCH] = {"vouch", NULL, "--local, and you promise that nothing else changes it", 0,
		       0},
	[OPT_DEPTH] = {"depth", "N", "levels in the tree, which has 31^N keys", 1,
		       SODE_KV_MAX_DEPTH},
	[OPT_ROOT_CHILDREN] = {"root-children", "N", "keep only the root's first N subtrees", 1,
			       SODE_KV_FANOUT},
	[OPT_ENTRY] = {"entry", "NAME", "the function to use, if the object has several", 0, 0},
	[OPT_OFFSET] = {"offset", "N", "where the first read starts (default 0)", 0, UINT64_MAX},
	[OPT_LENGTH] = {"length", "N", "its length (default 512)", 1, SODE_MAX_DATA},
	[OPT_CHUNK] = {"chunk", "N", "the bytes of input for each run (default 1048576)", 1,
		       SODE_MAX_CHUNK},
	[OPT_CAPACITY] = {"capacity", "N", "the room for a pull's output (default 268435456)", 1,
			  SODE_MAX_PULL_OUTPUT},
	[OPT_PARAMS] = {"params", "IN", "a local file with the program's parameters", 0, 0},
	[OPT_MEMORY] = {"memory", "N", "a pull's working memory (default 65536)", SODE_PAGE_SIZE,
			SODE_MAX_DATA},
	[OPT_SCRATCH] = {"scratch", "IN", "a local file with the start of the 4 KiB scratch", 0, 0},
	[OPT_OUT] = {"out", "OUT", "a local file for the final scratch (default: show it)", 0, 0},
	[OPT_WRITE] = {"write", "IN", "scan this local file, and write the output to FILE", 0, 0},
	[OPT_APPEND] = {"append", "IN", "the same, at FILE's end", 0, 0},
	[OPT_SUM] = {"sum", NULL, "print only the sum of the values", 0, 0},
	[OPT_COUNT] = {"count", "N", "how many keys to look up (default 2000)", 1, 1000000},
	[OPT_PLACEMENT] = {"placement", "P",
			   "auto, device, host, idle or your own (default: the target's)", 0, 0},
	[OPT_PROFILE_PERIOD] = {"profile-period", "N", "for periodic: the chunks in a period", 1,
				UINT32_MAX},
	[OPT_PROFILE_LENGTH] = {"profile-length", "N", "how many of them it tries on both sides", 1,
				UINT32_MAX},
	[OPT_PROFILE] = {"profile", "JSON", "a local file that describes a device to emulate", 0,
			 0},
	[OPT_JOBS] = {"jobs", "N", "jobs to run at each hop, before its leader (default none)", 1,
		      SODE_MAX_JOBS},
	[OPT_FUEL] = {"fuel", "N", "instructions that one hop may run (default 1048576)", 1,
		      1 << 28},
	[OPT_MAX_HOPS] = {"max-hops", "N", "the hop limit (default 65536)", 1, 1 << 24},
	[OPT_TIMEOUT] = {"timeout", "MS", "the deadline in milliseconds (default 10000)", 1, 60000},
	[OPT_TRACE] = {"trace", NULL, "show each hop's reads, time and changes to the scratch", 0,
		       0},
	[OPT_STATS] = {"stats", NULL, "say where the hops ran", 0, 0},
	[OPT_SCAN] = {"scan", NULL, "it is a scan program (not needed if it was built with -g)", 0,
		      0},
	[OPT_PADDED] = {"padded", NULL, "allow 4 KiB of data, and not just the bytes read", 0, 0},
	[OPT_HASH] = {"hash", NULL, "print only the hash, for a target's allowed_programs", 0, 0},
	[OPT_EXTENSION] = {"extension", "LIB", "add a library's helpers and policies (repeatable)",
			   0, 0},
	[OPT_CLUSTER_SIZE] = {"cluster-size", "N",
			      "the unit of allocation, a power of two (default 1048576)", 4096,
			      64 << 20},
	[OPT_FORCE] = {"force", NULL, "replace what is there", 0, 0},
	[OPT_RECURSIVE] = {"recursive", NULL, "delete directories, with all that is in them", 0, 0},
	[OPT_INTERVAL] = {"interval", "MS", "the time that a frame covers (default 1000)", 10,
			  3600000},
	[OPT_FRAMES] = {"frames", "N",
			"print N frames as plain text (default 1, or live on a terminal)", 1,
			UINT32_MAX},
	[OPT_LISTEN] = {"listen", "ADDRESS",
			"serve them over HTTP, at loopback's PORT or at HOST:PORT", 0, 0},
	[OPT_VERBOSE] = {"verbose", NULL, "show SPDK's messages", 0, 0},
	[OPT_HELP] = {"help", NULL, "show this help", 0, 0},
	[OPT_VERSION] = {"version", NULL, "show SODE's version", 0, 0},
};

#define OUTPUT_MEANING                                                                             \
	{"out", "OUT", "a local file for the output (default: standard output)", 0, 0}

/* The options that mean something else to a scan than to a chain. */
static const struct meaning g_scan_options[OPT_END] = {
	[OPT_OFFSET] = {"offset", "N", "where in FILE to start (default 0)", 0, UINT64_MAX},
	[OPT_LENGTH] = {"length", "N", "the bytes to scan (default: all the rest)", 0, UINT64_MAX},
	[OPT_CAPACITY] = {"capacity", "N", "the room for each run's output (default: --chunk)", 1,
			  SODE_MAX_CHUNK},
	[OPT_OUT] = OUTPUT_MEANING,
	[OPT_PLACEMENT] = {"placement", "P",
			   "auto, device, host, idle or periodic (default: the target's)", 0, 0},
	[OPT_FUEL] = {"fuel", "N", "instructions that one chunk may run (default: by its size)", 1,
		      UINT32_MAX},
	[OPT_TIMEOUT] = {"timeout", "MS", "the longest wait for a chunk (default 10000)", 1, 60000},
	[OPT_STATS] = {"stats", NULL, "say where the chunks ran, and what they cost", 0, 0},
};

/* And to a pull. */
static const struct meaning g_pull_options[OPT_END] = {
	[OPT_OUT] = OUTPUT_MEANING,
	[OPT_FUEL] = {"fuel", "N", "instructions between two reads (default: by --memory)", 1,
		      1U << 28},
	[OPT_MAX_HOPS] = {"max-hops", "N", "one more than the most reads (default 16777216)", 1,
			  1U << 24},
	[OPT_TIMEOUT] = {"timeout", "MS", "the deadline in milliseconds (default 60000)", 1,
			 3600000},
	[OPT_TRACE] = {"trace", NULL, "show each hop's read and time", 0, 0},
	[OPT_STATS] = {"stats", NULL, "report the times, the instructions and the bytes saved", 0,
		       0},
};

/* `command` may be NULL. */
static const struct meaning *
meaning_of(const struct cli_command *command, int option)
{
	const char *name = command ? command->name : "";
	const struct meaning *own = strcmp(name, "scan") == 0	? g_scan_options
				    : strcmp(name, "pull") == 0 ? g_pull_options
								: g_options;

	return own[option].name ? &own[option] : &g_options[option];
}

int
cli_number(const char *what, const char *text, uint64_t min, uint64_t max, uint64_t *number)
{
	bool hex = strncasecmp(text, "0x", 2) == 0;
	const char *digits = hex ? text + 2 : text;
	/* strtoull() alone would also take spaces and a sign. */
	size_t len = strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789");

	errno = 0;
	*number = strtoull(digits, NULL, hex ? 16 : 10);
	if (len == 0 || digits[len] != '\0' || errno != 0 || *number < min || *number > max) {
		return cli_misuse("%s must be a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
				  what, min, max, text);
	}
	return 0;
}

int
cli_load_extensions(const struct cli_args *args)
{
	for (int i = 0; i < args->extension_count; i++) {
		if (sode_extension_load(args->extensions[i]) != 0) {
			return cli_fail("%s", sode_last_error());
		}
	}
	return 0;
}

static void
print_options(FILE *stream, const struct cli_command *command)
{
	uint64_t options =
		COMMON_OPTIONS | (command ? command->options | command->required : OPT(VERSION));

	fprintf(stream, "\nOptions:\n");
	for (int i = 0; i < OPT_END; i++) {
		const struct meaning *option = meaning_of(command, i);

		if (options & (1ULL << i)) {
			fprintf(stream, "  --%s %-*s %s\n", option->name,
				16 - (int)strlen(option->name), option->value ? option->value : "",
				option->help);
		}
	}
}

static void
print_overview(FILE *stream, const struct cli_command *commands)
{
	fprintf(stream, "Usage: sode [OPTION]... COMMAND [ARGUMENT]...\n\nCommands:\n");
	for (const struct cli_command *command = commands; command->name; command++) {
		fprintf(stream, "  %s %-*s %s\n", command->name, 22 - (int)strlen(command->name),
			command->operands, command->summary);
	}
	print_options(stream, NULL);
	fprintf(stream,
		"\nWith --target, FILE is a name in that target's volume. Without it, FILE "
		"is a local\n"
		"path, served by a private target. With --local, it is an ordinary file, and "
		"no target\n"
		"is needed. 'sode COMMAND --help' lists a command's options.\n");
}

static void
print_help(const struct cli_command *command)
{
	printf("Usage: sode %s", command->name);
	for (int i = 0; i < OPT_END; i++) {
		if (command->required & (1ULL << i)) {
			printf(" --%s %s", g_options[i].name, g_options[i].value);
		}
	}
	printf(" [OPTION]... %s\n%s.\n", command->operands, command->summary);
	print_options(stdout, command);
}

/* Gathers the operands, the subcommand's name included, at the start of `argv + 1`. */
static int
read_options(int argc, char **argv, struct cli_args *args)
{
	/* Abbreviations that later options would have made ambiguous. */
	struct option known[OPT_END + 6] = {
		[OPT_END] = {"d", required_argument, NULL, OPTION_CODE + OPT_DEPTH},
		{"l", required_argument, NULL, OPTION_CODE + OPT_LENGTH},
		{"v", no_argument, NULL, OPTION_CODE + OPT_VERBOSE},
		{"ve", no_argument, NULL, OPTION_CODE + OPT_VERBOSE},
		{"ver", no_argument, NULL, OPTION_CODE + OPT_VERBOSE},
	};
	int code;

	for (int i = 0; i < OPT_END; i++) {
		known[i].name = g_options[i].name;
		known[i].has_arg = g_options[i].value ? required_argument : no_argument;
		known[i].val = OPTION_CODE + i;
	}
	/* getopt_long() starts its own messages with this. */
	argv[0] = "sode";
	args->operands = argv + 1;
	while ((code = getopt_long(argc, argv, "-h", known, NULL)) != -1) {
		if (code == OPERAND_CODE) {
			args->operands[args->operand_count++] = optarg;
		} else if (code == 'h') {
			args->text[OPT_HELP] = "";
		} else if (code == OPTION_CODE + OPT_EXTENSION) {
			if (args->extension_count == SODE_MAX_EXTENSIONS) {
				return cli_misuse("--extension can be given %d times at most",
						  SODE_MAX_EXTENSIONS);
			}
			args->extensions[args->extension_count++] = optarg;
			args->text[OPT_EXTENSION] = optarg;
		} else if (code >= OPTION_CODE) {
			args->text[code - OPTION_CODE] = optarg ? optarg : "";
		} else {
			return cli_misuse("see 'sode --help'");
		}
	}
	while (optind < argc) {
		args->operands[args->operand_count++] = argv[optind++];
	}
	return 0;
}

/* Takes the command's name off the operands, if they start with it. */
static bool
take_name(const char *name, struct cli_args *args)
{
	int words = 0;

	while (*name) {
		size_t len = strcspn(name, " ");

		if (words == args->operand_count || strlen(args->operands[words]) != len ||
		    strncmp(args->operands[words], name, len) != 0) {
			return false;
		}
		name += len + (name[len] == ' ');
		words++;
	}
	args->operands += words;
	args->operand_count -= words;
	return true;
}

static int
check_option(const struct cli_command *command, int i, struct cli_args *args)
{
	const struct meaning *option = meaning_of(command, i);
	char name[32];

	snprintf(name, sizeof(name), "--%s", option->name);
	if (!args->text[i]) {
		return command->required & (1ULL << i)
			       ? cli_misuse("%s needs %s", command->name, name)
			       : 0;
	}
	if (!((command->options | command->required | COMMON_OPTIONS) & (1ULL << i))) {
		return cli_misuse("%s does not take %s", command->name, name);
	}
	if (option->max != 0) {
		return cli_number(name, args->text[i], option->min, option->max, &args->number[i]);
	}
	if (option->value && args->text[i][0] == '\0') {
		return cli_misuse("%s cannot be empty", name);
	}
	return 0;
}

int
cli_parse(int argc, char **argv, const struct cli_command *commands,
	  const struct cli_command **chosen, struct cli_args *args)
{
	const struct cli_command *command = commands;
	int status = read_options(argc, argv, args);

	*chosen = NULL;
	if (status != 0) {
		return status;
	}
	while (command->name && !take_name(command->name, args)) {
		command++;
	}
	if (args->text[OPT_HELP]) {
		command->name ? print_help(command) : print_overview(stdout, commands);
		return 0;
	}
	if (args->text[OPT_VERSION]) {
		printf("sode %s\n", SODE_VERSION_TEXT);
		return 0;
	}
	if (!command->name) {
		if (args->operand_count > 0) {
			cli_say("unknown or incomplete command '%s'", args->operands[0]);
		}
		print_overview(stderr, commands);
		return CLI_MISUSE;
	}

	if (args->operand_count < command->min_operands ||
	    args->operand_count > command->max_operands) {
		return cli_misuse("%s takes %s", command->name,
				  command->max_operands > 0 ? command->operands : "no arguments");
	}
	for (int i = 0; i < OPT_END && status == 0; i++) {
		status = check_option(command, i, args);
	}
	*chosen = status == 0 ? command : NULL;
	return status;
}
