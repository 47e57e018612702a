/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/options.h"

#include "resubmit/placement.h"
#include "spdk/stdinc.h"
#include "util/error.h"

#define MAX_RATE 100000000
#define MAX_SECONDS 60
#define LEAST_RECORDS 10000
#define MAX_RECORDS 10000000
#define MAX_CHUNKS 1024
#define MAX_ROUNDS 100
#define LEAST_SCALE 0.01
#define MAX_SCALE 100.0

int
bench_parse_number(const char *what, const char *text, uint64_t least, uint64_t most,
		   uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	if (!isdigit((unsigned char)text[0]) || *end != '\0' || errno != 0 || *number < least ||
	    *number > most) {
		return sode_fail(-EINVAL,
				 "%s must be a whole number from %" PRIu64 " to %" PRIu64
				 ", not '%.40s'",
				 what, least, most, text);
	}
	return 0;
}

int
bench_parse_count(const char *what, const char *text, uint32_t least, uint32_t most,
		  uint32_t *count)
{
	uint64_t number;
	int rc = bench_parse_number(what, text, least, most, &number);

	*count = (uint32_t)number;
	return rc;
}

static int
parse_clients(const char *text, uint32_t *value)
{
	return bench_parse_count("--clients", text, 1, BENCH_SIM_MAX_CLIENTS, value);
}

static int
parse_rate(const char *text, uint32_t *value)
{
	return bench_parse_count("--rate", text, 1, MAX_RATE, value);
}

static int
parse_scale(const char *text, double *scale)
{
	char *end;

	*scale = strtod(text, &end);
	if (*end != '\0' || !(*scale >= LEAST_SCALE && *scale <= MAX_SCALE)) {
		return sode_fail(-EINVAL, "--scale must be a number from %g to %g, not '%.40s'",
				 LEAST_SCALE, MAX_SCALE, text);
	}
	return 0;
}

static const char *
policy_name_at(const void *unused, uint32_t index)
{
	return sode_policy_at(index)->name;
}

static int
parse_policy(const char *text, uint32_t *value)
{
	int index = sode_policy_find(text);

	*value = (uint32_t)index;
	return index >= 0
		       ? 0
		       : sode_policy_fail_unknown(text, sode_policy_count(), policy_name_at, NULL);
}

/* A value that is repeated counts once. */
static int
parse_list(char *text, int (*parse)(const char *text, uint32_t *value), struct bench_list *list)
{
	while (text != NULL) {
		uint32_t value, i = 0;
		int rc = parse(strsep(&text, ","), &value);

		if (rc != 0) {
			return rc;
		}
		while (i < list->count && list->values[i] != value) {
			i++;
		}
		if (i == BENCH_MAX_LIST) {
			return sode_fail(-EINVAL, "a list may have %d values at most",
					 BENCH_MAX_LIST);
		}
		list->values[i] = value;
		list->count += i == list->count;
	}
	return 0;
}

int
bench_options_set(struct bench_options *options, enum bench_option option, char *value)
{
	switch (option) {
	case BENCH_OPT_PROFILE:
		options->profile = value;
		return 0;
	case BENCH_OPT_TRANSPORT:
		options->tcp = strcmp(value, "tcp") == 0;
		if (!options->tcp && strcmp(value, "vfio") != 0) {
			return sode_fail(-EINVAL, "--transport must be vfio or tcp, not '%.40s'",
					 value);
		}
		return 0;
	case BENCH_OPT_CLIENTS:
		return parse_list(value, parse_clients, &options->clients);
	case BENCH_OPT_RATE:
		return parse_list(value, parse_rate, &options->rates);
	case BENCH_OPT_PLACEMENT:
		return parse_list(value, parse_policy, &options->policies);
	case BENCH_OPT_ENTRY:
		options->entry = value;
		return 0;
	case BENCH_OPT_SECONDS:
		return bench_parse_count("--seconds", value, 1, MAX_SECONDS, &options->seconds);
	case BENCH_OPT_HOSTS:
		return bench_parse_count("--hosts", value, 1, BENCH_SIM_MAX_CORES, &options->hosts);
	case BENCH_OPT_REACTORS:
		return bench_parse_count("--reactors", value, 1, BENCH_SIM_MAX_CORES,
					 &options->reactors);
	case BENCH_OPT_CELLS:
		options->cells = value;
		return 0;
	case BENCH_OPT_RECORDS:
		return bench_parse_count("--records", value, LEAST_RECORDS, MAX_RECORDS,
					 &options->records);
	case BENCH_OPT_CHUNKS:
		return bench_parse_count("--chunks", value, 1, MAX_CHUNKS, &options->chunks);
	case BENCH_OPT_SCALE:
		return parse_scale(value, &options->scale);
	case BENCH_OPT_ROUNDS:
		return bench_parse_count("--rounds", value, 1, MAX_ROUNDS, &options->rounds);
	case BENCH_OPT_PART:
		options->without_kv = strcmp(value, "wiredtiger") == 0;
		options->without_wiredtiger = strcmp(value, "kv") == 0;
		if (!options->without_kv && !options->without_wiredtiger) {
			return sode_fail(-EINVAL, "--part must be kv or wiredtiger, not '%.40s'",
					 value);
		}
		return 0;
	case BENCH_OPT_COSTS:
		options->costs = value;
		return 0;
	case BENCH_OPT_DIR:
		options->dir = value;
		return 0;
	case BENCH_OPT_DEVICE:
		options->device = value;
		return 0;
	case BENCH_OPT_EXTENSION:
		return 0;
	default:
		options->out = value;
		return 0;
	}
}
