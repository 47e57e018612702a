/* SPDX-License-Identifier: BSD-3-Clause */

/* ZCSD's filter: how many integers exceed a threshold. */

#include "bpf/scans.h"

long
filter(void *output, void *input, unsigned long length, const struct bpf_sode_scan *scan)
{
	unsigned int threshold = SODE_FILTER_THRESHOLD, count = 0;
	const unsigned int *numbers = input;
	unsigned long long *result = output;

	if (length % sizeof(*numbers) != 0) {
		return SODE_SCAN_BAD_INPUT;
	}
	if (scan->params_len == sizeof(threshold)) {
		threshold = *(const unsigned int *)scan->params;
	} else if (scan->params_len != 0) {
		return SODE_SCAN_BAD_PARAMS;
	}
	if (scan->capacity < sizeof(*result)) {
		return sizeof(*result);
	}
	for (unsigned long i = 0; i < length / sizeof(*numbers); i++) {
		count += numbers[i] > threshold;
	}
	*result = count;
	return sizeof(*result);
}
