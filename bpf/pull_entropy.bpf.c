/* SPDX-License-Identifier: BSD-3-Clause */

/* ZCSD's entropy as a pull program: how often each value of a byte occurs in a zone. */

#include "bpf/pieces.h"

static struct sode_entropy_result g_result;

int
main(void)
{
	struct sode_pieces pieces = sode_pieces_start(8 << 10);
	const unsigned char *bytes = pieces.bytes;
	unsigned long length;

	/* A count could wrap around. */
	if (pieces.end > ~0U) {
		return SODE_SCAN_BAD_INPUT;
	}
	while ((length = sode_pieces_next(&pieces)) > 0) {
		for (unsigned long i = 0; i < length; i++) {
			g_result.counts[bytes[i]]++;
		}
	}
	bpf_return_data(&g_result, sizeof(g_result));
	return 0;
}
