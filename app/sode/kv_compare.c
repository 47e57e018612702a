/* SPDX-License-Identifier: BSD-3-Clause */

/* kv compare: the same random lookups as plain reads and as chains, checked and timed. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bpf/kv_tree.h"
#include "kv_programs.h"
#include "process.h"
#include "util/monotonic.h"

#define DEFAULT_COUNT 2000
/* Untimed lookups that come first, to fill the target's caches of programs and extent maps. */
#define WARM_UP 100
/* How many lookups are printed one by one. */
#define SHOWN 5

struct lookup {
	struct sode_kv_get get;
	uint32_t round_trips;
	uint64_t ns;
};

/* One way of looking keys up, and its totals. */
struct method {
	const char *name;
	int (*look_up)(struct cli_session *session, const struct cli_args *args,
		       struct lookup *lookup);
	uint64_t round_trips;
	uint64_t *ns;
};

enum {
	PLAIN,
	CHAIN,
	METHODS
};

static int
read_exactly(struct cli_session *session, const struct cli_args *args, void *buf, size_t len,
	     uint64_t offset)
{
	ssize_t got = sode_pread(session->file, buf, len, offset);

	return got >= 0 && (size_t)got < len ? cli_kv_fail_format(args) : cli_check(got);
}

/* Reads from the root to the leaf that `key` belongs in. `*depth` counts the reads. */
static int
find_leaf(struct cli_session *session, const struct cli_args *args, uint64_t key,
	  struct sode_kv_node *node, uint32_t *depth)
{
	uint64_t offset = 0;

	for (*depth = 1; *depth <= SODE_KV_MAX_DEPTH; ++*depth) {
		int status = read_exactly(session, args, node, sizeof(*node), offset);

		if (status != 0) {
			return status;
		}
		if (!sode_kv_is_node(node)) {
			break;
		}
		if (node->type == SODE_KV_LEAF) {
			return 0;
		}
		sode_kv_step(node, key, &offset);
	}
	return cli_kv_fail_format(args);
}

static int
look_up_plain(struct cli_session *session, const struct cli_args *args, struct lookup *lookup)
{
	struct sode_kv_get *get = &lookup->get;
	struct sode_kv_node leaf;
	uint64_t offset;
	int status = find_leaf(session, args, get->key, &leaf, &lookup->round_trips);

	if (status != 0 || sode_kv_step(&leaf, get->key, &offset) == 0) {
		return status;
	}
	get->found = 1;
	lookup->round_trips++;
	return read_exactly(session, args, &get->value, sizeof(get->value), offset);
}

static int
look_up_chain(struct cli_session *session, const struct cli_args *args, struct lookup *lookup)
{
	struct sode_request request = {
		.input = &lookup->get.key,
		.input_len = sizeof(lookup->get.key),
		.result = &lookup->get,
		.result_len = sizeof(lookup->get),
	};
	int status = cli_kv_run(session, args, &request);

	lookup->round_trips = request.round_trips;
	return status;
}

/* Looks a key up by each method in turn, so that noise falls on both alike. */
static int
look_up_and_check(struct cli_session *session, const struct cli_args *args,
		  const struct method *methods, uint64_t key, struct lookup *lookups)
{
	struct sode_kv_value expected;

	sode_kv_value_of(key, &expected);
	for (int m = 0; m < METHODS; m++) {
		struct lookup *lookup = &lookups[m];
		uint64_t start;
		int status;

		*lookup = (struct lookup){.get.key = key};
		start = sode_monotonic_ns();
		status = methods[m].look_up(session, args, lookup);
		lookup->ns = sode_monotonic_ns() - start;
		if (status != 0) {
			return status;
		}
		if (!lookup->get.found ||
		    memcmp(&lookup->get.value, &expected, sizeof(expected)) != 0) {
			return cli_fail("%s: %s gave the wrong value for key %" PRIu64,
					args->operands[0], methods[m].name, key);
		}
	}
	return 0;
}

static void
print_lookups(const struct lookup *lookups)
{
	printf("  key %-14" PRIu64, lookups[0].get.key);
	for (int m = 0; m < METHODS; m++) {
		int len;
		const char *text = cli_kv_text(&lookups[m].get.value, &len);

		printf("%14.*s", len, text);
	}
	printf("\n");
}

static int
compare_u64(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

/* The times must be sorted. */
static void
print_latency(const char *label, const struct method *methods, uint64_t rank)
{
	double plain = methods[PLAIN].ns[rank] / 1e3, chain = methods[CHAIN].ns[rank] / 1e3;

	printf("  %-18s%14.1f%14.1f%8.1fx\n", label, plain, chain, plain / chain);
}

static void
print_totals(const struct method *methods, uint64_t count)
{
	for (int m = 0; m < METHODS; m++) {
		qsort(methods[m].ns, count, sizeof(*methods[m].ns), compare_u64);
	}
	printf("  %-18s%14" PRIu64 "%14" PRIu64 "\n", "correct values", count, count);
	printf("  %-18s%14.1f%14.1f\n", "round trips each",
	       (double)methods[PLAIN].round_trips / count,
	       (double)methods[CHAIN].round_trips / count);
	print_latency("median, us", methods, count / 2);
	print_latency("p99, us", methods, count * 99 / 100);
}

static int
compare(struct cli_session *session, const struct cli_args *args, struct method *methods,
	int64_t count)
{
	struct sode_kv_node leaf;
	uint64_t keys, draw;
	uint32_t depth;
	int status = find_leaf(session, args, SODE_KV_NO_KEY - 1, &leaf, &depth);

	if (status != 0) {
		return status;
	}
	keys = leaf.key[sode_kv_search(&leaf, SODE_KV_NO_KEY - 1)] + 1;
	if (keys == 0) {
		return cli_kv_fail_format(args);
	}

	for (int64_t i = -WARM_UP; i < count; i++) {
		struct lookup lookups[METHODS];

		arc4random_buf(&draw, sizeof(draw));
		status = look_up_and_check(session, args, methods, draw % keys, lookups);
		if (status != 0) {
			return status;
		}
		if (i == 0) {
			printf("%s: depth %u, %" PRIu64 " keys\n%20s%14s%14s%9s\n",
			       args->operands[0], depth, keys, "", methods[PLAIN].name,
			       methods[CHAIN].name, "gain");
		}
		if (i >= 0 && i < SHOWN) {
			print_lookups(lookups);
		}
		for (int m = 0; i >= 0 && m < METHODS; m++) {
			methods[m].round_trips += lookups[m].round_trips;
			methods[m].ns[i] = lookups[m].ns;
		}
	}
	print_totals(methods, count);
	return 0;
}

int
cli_kv_compare(const struct cli_args *args)
{
	uint64_t count = args->text[OPT_COUNT] ? args->number[OPT_COUNT] : DEFAULT_COUNT;
	uint64_t *times = calloc(METHODS * count, sizeof(*times));
	struct method methods[METHODS] = {
		[PLAIN] = {.name = "plain reads", .look_up = look_up_plain},
		[CHAIN] = {.name = "chains", .look_up = look_up_chain},
	};
	struct cli_session session = {};
	int status;

	if (!times) {
		return cli_fail("out of memory");
	}
	methods[PLAIN].ns = times;
	methods[CHAIN].ns = times + count;
	status = cli_kv_open(&session, args, KV_GET);
	if (status == 0) {
		status = compare(&session, args, methods, count);
	}
	free(times);
	return cli_close(&session, status);
}
