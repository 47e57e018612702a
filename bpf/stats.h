/* SPDX-License-Identifier: BSD-3-Clause */

/* Stats64 and Stats32 differ only in the type of their numbers. */

#ifndef SODE_BPF_STATS_H
#define SODE_BPF_STATS_H

#include "bpf/scans.h"

#define SODE_DEFINE_STATS(name, type)                                                              \
	long name(void *output, void *input, unsigned long length,                                 \
		  const struct bpf_sode_scan *scan)                                                \
	{                                                                                          \
		struct sode_stats_result *result = output;                                         \
		const type *numbers = input;                                                       \
		unsigned long long sum = 0;                                                        \
		type max, min;                                                                     \
                                                                                                   \
		if (length == 0 || length % sizeof(type) != 0) {                                   \
			return SODE_SCAN_BAD_INPUT;                                                \
		}                                                                                  \
		if (scan->capacity < sizeof(*result)) {                                            \
			return sizeof(*result);                                                    \
		}                                                                                  \
		max = min = numbers[0];                                                            \
		for (unsigned long i = 0; i < length / sizeof(type); i++) {                        \
			max = numbers[i] > max ? numbers[i] : max;                                 \
			min = numbers[i] < min ? numbers[i] : min;                                 \
			sum += numbers[i];                                                         \
		}                                                                                  \
		*result = (struct sode_stats_result){max, min, (long long)sum};                    \
		return sizeof(*result);                                                            \
	}

#endif
