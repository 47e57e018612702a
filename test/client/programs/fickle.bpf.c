/* SPDX-License-Identifier: BSD-3-Clause */

/* A scan that returns whatever the test's own helper does. */

#include "sode/bpf.h"

long
fickle(void *output, void *input, unsigned long length, const struct bpf_sode_scan *scan)
{
	return (long)SODE_CALL(5000, 0);
}
