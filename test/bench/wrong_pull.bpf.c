/* SPDX-License-Identifier: BSD-3-Clause */

/* Stands in for pull_filter.o, and counts nothing. */

#include "sode/bpf_pull.h"

int
main(void)
{
	unsigned long count = 7;

	bpf_return_data(&count, sizeof(count));
	return 0;
}
