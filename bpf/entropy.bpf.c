/* SPDX-License-Identifier: BSD-3-Clause */

/* ZCSD's entropy: how often each value of a byte occurs. */

#include "bpf/scans.h"

long
entropy(void *output, void *input, unsigned long length, const struct bpf_sode_scan *scan)
{
	struct sode_entropy_result *result = output;
	const unsigned char *bytes = input;

	if (scan->capacity < sizeof(*result)) {
		return sizeof(*result);
	}
	for (unsigned long i = 0; i < length; i++) {
		result->counts[bytes[i]]++;
	}
	return sizeof(*result);
}
