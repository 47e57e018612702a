/* SPDX-License-Identifier: BSD-3-Clause */

/* kv create, kv get and kv range. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "bpf/kv_tree.h"
#include "copy.h"
#include "directory.h"
#include "kv_programs.h"
#include "process.h"
#include "util/text_file.h"

static ssize_t
read_tree(const struct cli_source *source, void *buf, size_t len, uint64_t offset)
{
	len = MIN(len, source->size - offset);
	sode_kv_tree_fill(source->arg, buf, len, offset);
	return len;
}

int
cli_kv_create(const struct cli_args *args)
{
	struct sode_kv_tree tree;
	struct cli_source source = {.read = read_tree, .arg = &tree};
	bool replace = args->text[OPT_FORCE] != NULL;
	struct cli_session session = {};
	int status;

	/* It cannot fail: the options have its limits. */
	sode_kv_tree_init(&tree, args->number[OPT_DEPTH], args->number[OPT_ROOT_CHILDREN]);
	source.size = tree.size;
	if (!args->text[OPT_TARGET]) {
		return cli_copy_to_local(&source, args->operands[0], replace);
	}
	status = cli_mount(&session, args, 0);
	if (status == 0) {
		status = cli_put_file(&source, session.volume, args->operands[0], replace);
	}
	return cli_close(&session, status);
}

static void
print_pair(uint64_t key, const struct sode_kv_value *value)
{
	int len;
	const char *text = cli_kv_text(value, &len);

	printf("%" PRIu64 "\t%.*s\n", key, len, text);
}

/* Returns whether the key was missing. */
static bool
print_lookup(const struct cli_args *args, uint64_t key, bool found,
	     const struct sode_kv_value *value)
{
	if (found) {
		print_pair(key, value);
	} else {
		cli_say("%s: key %" PRIu64 " not found", args->operands[0], key);
	}
	return !found;
}

static int
get_one(struct cli_session *session, const struct cli_args *args, uint64_t key, bool *missing)
{
	struct sode_kv_get get;
	struct sode_request request = {
		.input = &key,
		.input_len = sizeof(key),
		.result = &get,
		.result_len = sizeof(get),
	};
	int status = cli_kv_run(session, args, &request);

	if (status == 0) {
		*missing |= print_lookup(args, key, get.found, &get.value);
	}
	return status;
}

static int
get_batch(struct cli_session *session, const struct cli_args *args, const uint64_t *keys,
	  uint32_t count, bool *missing)
{
	struct sode_kv_multi_get get = {.count = count};
	struct sode_request request = {
		.input = &get,
		.input_len = SODE_KV_MULTI_GET_INPUT(count),
		.result = &get,
		.result_len = SODE_KV_MULTI_GET_RESULT(count),
	};
	int status;

	for (uint32_t i = 0; i < count; i++) {
		get.key[i] = keys[i];
	}
	status = cli_kv_run(session, args, &request);
	for (uint32_t i = 0; i < count && status == 0; i++) {
		*missing |= print_lookup(args, keys[i], get.found & (1U << i), &get.value[i]);
	}
	return status;
}

/* As cli_number(), but a key may come from a file: with a byte order mark, blanks or a CR. */
static int
parse_keys(char *text, uint64_t *keys, int *count)
{
	char *rest = text + (strncmp(text, SODE_BYTE_ORDER_MARK, 3) == 0 ? 3 : 0), *word;
	int status = 0;

	/* More likely an unset variable than a blank line. */
	if (text[0] == '\0') {
		return cli_number("KEY", text, 0, UINT64_MAX, keys);
	}
	while (status == 0 && (word = strsep(&rest, " \t\r\n")) != NULL) {
		if (strpbrk(word, ",;") != NULL) {
			status = cli_misuse("'%s' is not a KEY: put spaces between keys, and "
					    "nothing between digits",
					    word);
		} else if (word[0] != '\0') {
			status = cli_number("KEY", word, 0, UINT64_MAX, &keys[(*count)++]);
		}
	}
	return status;
}

/* The caller frees `*keys`. */
static int
read_keys(const struct cli_args *args, uint64_t **keys, int *count)
{
	size_t most = 1;
	int status = 0;

	for (int i = 1; i < args->operand_count; i++) {
		most += strlen(args->operands[i]) / 2 + 1;
	}
	if ((*keys = calloc(most, sizeof(**keys))) == NULL) {
		return cli_fail("out of memory");
	}
	for (int i = 1; i < args->operand_count && status == 0; i++) {
		status = parse_keys(args->operands[i], *keys, count);
	}
	return status == 0 && *count == 0 ? cli_misuse("the list of keys is empty") : status;
}

int
cli_kv_get(const struct cli_args *args)
{
	struct cli_session session = {};
	uint64_t *keys = NULL;
	bool missing = false;
	int count = 0, status = read_keys(args, &keys, &count);

	if (status == 0) {
		status = cli_kv_open(&session, args, count == 1 ? KV_GET : KV_MULTI_GET);
	}
	for (int i = 0; i < count && status == 0; i += SODE_KV_BATCH) {
		status = count == 1 ? get_one(&session, args, keys[0], &missing)
				    : get_batch(&session, args, keys + i,
						MIN(count - i, SODE_KV_BATCH), &missing);
	}
	free(keys);
	return cli_close(&session, status == 0 && missing ? CLI_FAILURE : status);
}

/* Runs one chain of a range, and leaves `cursor`, the start of its result, ready for the next. */
static int
range_step(struct cli_session *session, const struct cli_args *args, struct sode_kv_cursor *cursor,
	   size_t result_len)
{
	struct sode_request request = {
		.offset = cursor->leaf,
		.input = cursor,
		.input_len = SODE_KV_RANGE_INPUT,
		.result = cursor,
		.result_len = result_len,
	};
	uint64_t from = cursor->from;
	int status = cli_kv_run(session, args, &request);

	/* Leaves that form a cycle would never end. */
	return status == 0 && cursor->more && cursor->from <= from ? cli_kv_fail_format(args)
								   : status;
}

static int
list_range(struct cli_session *session, const struct cli_args *args, struct sode_kv_cursor start)
{
	struct sode_kv_range range = {.cursor = start};
	int status = cli_kv_open(session, args, KV_RANGE);

	while (status == 0 && range.cursor.more) {
		status = range_step(session, args, &range.cursor, sizeof(range));
		for (uint32_t i = 0; status == 0 && i < MIN(range.cursor.count, SODE_KV_BATCH);
		     i++) {
			print_pair(range.pair[i].key, &range.pair[i].value);
		}
	}
	return status;
}

static int
sum_range(struct cli_session *session, const struct cli_args *args, struct sode_kv_cursor start)
{
	struct sode_kv_range_sum range = {.cursor = start};
	int status = cli_kv_open(session, args, KV_RANGE_SUM);
	uint64_t sum = 0;

	while (status == 0 && range.cursor.more) {
		status = range_step(session, args, &range.cursor, sizeof(range));
		sum += range.sum;
	}
	if (status == 0) {
		printf("%" PRIu64 "\n", sum);
	}
	return status;
}

int
cli_kv_range(const struct cli_args *args)
{
	struct sode_kv_cursor start = {.more = 1};
	struct cli_session session = {};
	int status;

	if ((status = cli_number("FROM", args->operands[1], 0, UINT64_MAX, &start.from)) ||
	    (status = cli_number("TO", args->operands[2], start.from, UINT64_MAX, &start.to))) {
		return status;
	}
	status = (args->text[OPT_SUM] ? sum_range : list_range)(&session, args, start);
	return cli_close(&session, status);
}
