/* SPDX-License-Identifier: BSD-3-Clause */

/* Its output has the right length, and is all zeros. */

#include "sode/bpf.h"

long
wrong_scan(void *output, void *input, unsigned long length, const struct bpf_sode_scan *scan)
{
	return scan->capacity;
}
