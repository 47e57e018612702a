/* SPDX-License-Identifier: BSD-3-Clause */

/* ZCSD's filter as a pull program: how many of a zone's integers exceed a threshold. */

#include "bpf/pieces.h"

int
main(void)
{
	struct sode_pieces pieces = sode_pieces_start(32 << 10);
	const unsigned int *numbers = pieces.bytes, *params;
	unsigned int threshold = SODE_FILTER_THRESHOLD;
	unsigned long long total = 0;
	unsigned long length;

	if (pieces.end % sizeof(*numbers) != 0) {
		return SODE_SCAN_BAD_INPUT;
	}
	bpf_get_params(&params, &length);
	if (length == sizeof(threshold)) {
		threshold = *params;
	} else if (length != 0) {
		return SODE_SCAN_BAD_PARAMS;
	}
	while ((length = sode_pieces_next(&pieces)) > 0) {
		unsigned int count = 0;

		for (unsigned long i = 0; i < length / sizeof(*numbers); i++) {
			count += numbers[i] > threshold;
		}
		total += count;
	}
	bpf_return_data(&total, sizeof(total));
	return 0;
}
