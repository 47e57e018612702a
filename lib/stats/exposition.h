/* SPDX-License-Identifier: BSD-3-Clause */

/* Writing Prometheus's text format. */

#ifndef SODE_STATS_EXPOSITION_H
#define SODE_STATS_EXPOSITION_H

#include <stdio.h>

#include "stats/histogram.h"

#define SODE_MAX_LABELS 5

/* Those with a NULL value are left out. A value is any UTF-8. */
struct sode_labels {
	struct {
		const char *name;
		const char *value;
	} all[SODE_MAX_LABELS];
};

/* Its name is `prefix` and then `name`. One that ends in _total is a counter. */
struct sode_family {
	FILE *out;
	const char *prefix;
	const char *name;
};

/* Each comes once, before all of the family's samples. */
void sode_family_begin(const struct sode_family *family, const char *help);
void sode_family_begin_histogram(const struct sode_family *family, const char *help);

void sode_family_put(const struct sode_family *family, const struct sode_labels *labels,
		     double value);

/* In seconds, with a bound at each power of two from a microsecond. The sum is an estimate. */
void sode_family_put_histogram(const struct sode_family *family, const struct sode_labels *labels,
			       const uint64_t buckets[SODE_HISTOGRAM_BUCKETS]);

#endif
