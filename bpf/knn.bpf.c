/* SPDX-License-Identifier: BSD-3-Clause */

/* λ-IO's KNN: each row's distance from a target. */

#include "bpf/scans.h"

static const long long origin[SODE_KNN_FEATURES];

long
knn(void *output, void *input, unsigned long length, const struct bpf_sode_scan *scan)
{
	const long long *target = scan->params_len != 0 ? scan->params : origin;
	const struct sode_knn_row *rows = input;
	struct sode_knn_result *results = output;
	unsigned long count = length / sizeof(*rows);

	if (length % sizeof(*rows) != 0) {
		return SODE_SCAN_BAD_INPUT;
	}
	if (scan->params_len != 0 && scan->params_len != sizeof(origin)) {
		return SODE_SCAN_BAD_PARAMS;
	}
	if (scan->capacity < count * sizeof(*results)) {
		return count * sizeof(*results);
	}
	for (unsigned long row = 0; row < count; row++) {
		unsigned long long distance = 0;

		for (unsigned long i = 0; i < SODE_KNN_FEATURES; i++) {
			long long a = rows[row].features[i], b = target[i];

			distance += (unsigned long long)(a > b ? a : b) - (a < b ? a : b);
		}
		results[row] = (struct sode_knn_result){rows[row].id, distance};
	}
	return count * sizeof(*results);
}
