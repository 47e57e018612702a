/* SPDX-License-Identifier: BSD-3-Clause */

#include "churn.h"

#include "sode/bpf.h"

long
churn(void *output, void *input, unsigned long length, const struct bpf_sode_scan *scan)
{
	static const struct churn_params plain;
	const struct churn_params *params = scan->params_len > 0 ? scan->params : &plain;
	volatile unsigned char *bytes = output;

	switch (scan->offset == params->mishap_at ? params->mishap : CHURN_NONE) {
	case CHURN_RETURN:
		return -42;
	case CHURN_SPIN:
		while (bytes[0] == 0) {
		}
		break;
	case CHURN_WRITE_PAST:
		bytes[scan->capacity] = 1;
		break;
	case CHURN_CLAIM_MORE:
		return (long)scan->capacity + 1;
	case CHURN_READ_NULL:
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): the key is 0. */
		return *(volatile unsigned char *)(unsigned long)params->key;
	default:
		break;
	}
	return (long)churn_chunk(
		output, input, (struct churn_receipt){scan->offset, length, scan->last != 0, 0, 0},
		params);
}
