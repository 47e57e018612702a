/* SPDX-License-Identifier: BSD-3-Clause */

/* The CRC-32 of a span of a file, by a helper. */

#include "checksum.h"

#include <sode/bpf.h>

int
checksum(struct bpf_sode *ctx)
{
	struct checksum *sum = (struct checksum *)ctx->scratch;
	unsigned long long next = ctx->data_addr + ctx->data_len;

	sum->crc = SODE_CALL(HELPER_CRC32, sum->crc, ctx->data, ctx->data_len);
	if (next >= sum->end) {
		ctx->done = 1;
		return 0;
	}
	ctx->next_addr[0] = next;
	ctx->size[0] = sum->end - next < CHECKSUM_CHUNK ? sum->end - next : CHECKSUM_CHUNK;
	return 0;
}
