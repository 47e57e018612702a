/* SPDX-License-Identifier: BSD-3-Clause */

#include "stats/exposition.h"

#include <locale.h>
#include <string.h>

#define LEAST_BOUND_NS 1024

/* The application's locale may have a decimal comma. The C locale is never allocated. */
static void
put_number(FILE *out, double value)
{
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), own = uselocale(plain);

	fprintf(out, "%.15g", value);
	uselocale(own);
	freelocale(plain);
}

static void
begin(const struct sode_family *family, const char *type, const char *help)
{
	fprintf(family->out, "# HELP %s%s %s\n# TYPE %s%s %s\n", family->prefix, family->name, help,
		family->prefix, family->name, type);
}

void
sode_family_begin(const struct sode_family *family, const char *help)
{
	begin(family, strcmp(strrchr(family->name, '_') ?: "", "_total") == 0 ? "counter" : "gauge",
	      help);
}

void
sode_family_begin_histogram(const struct sode_family *family, const char *help)
{
	begin(family, "histogram", help);
}

static void
put_escaped(FILE *out, const char *text)
{
	for (; *text != '\0'; text++) {
		if (strchr("\\\"\n", *text) != NULL) {
			fputc('\\', out);
		}
		fputc(*text == '\n' ? 'n' : *text, out);
	}
}

/* Leaves the braces open, and returns what must come before a further label. */
static const char *
open_sample(const struct sode_family *family, const char *suffix, const struct sode_labels *labels)
{
	const char *comma = "";

	fprintf(family->out, "%s%s%s{", family->prefix, family->name, suffix);
	for (int i = 0; i < SODE_MAX_LABELS; i++) {
		if (labels->all[i].value != NULL) {
			fprintf(family->out, "%s%s=\"", comma, labels->all[i].name);
			put_escaped(family->out, labels->all[i].value);
			fputc('"', family->out);
			comma = ",";
		}
	}
	return comma;
}

static void
close_sample(FILE *out, double value)
{
	fputs("} ", out);
	put_number(out, value);
	fputc('\n', out);
}

void
sode_family_put(const struct sode_family *family, const struct sode_labels *labels, double value)
{
	open_sample(family, "", labels);
	close_sample(family->out, value);
}

void
sode_family_put_histogram(const struct sode_family *family, const struct sode_labels *labels,
			  const uint64_t buckets[SODE_HISTOGRAM_BUCKETS])
{
	FILE *out = family->out;
	double count = 0, sum_ns = 0;

	for (uint32_t i = 0; i < SODE_HISTOGRAM_BUCKETS; i++) {
		uint64_t start = sode_histogram_start(i);

		if (i % SODE_HISTOGRAM_RANGE == 0 && start >= LEAST_BOUND_NS) {
			fprintf(out, "%sle=\"", open_sample(family, "_bucket", labels));
			put_number(out, (double)start / 1e9);
			fputc('"', out);
			close_sample(out, count);
		}
		count += (double)buckets[i];
		sum_ns += (double)buckets[i] * (double)(start + sode_histogram_start(i + 1)) / 2;
	}
	fprintf(out, "%sle=\"+Inf\"", open_sample(family, "_bucket", labels));
	close_sample(out, count);
	open_sample(family, "_sum", labels);
	close_sample(out, sum_ns / 1e9);
	open_sample(family, "_count", labels);
	close_sample(out, count);
}
