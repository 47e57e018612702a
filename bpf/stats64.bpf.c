/* SPDX-License-Identifier: BSD-3-Clause */

/* λ-IO's Stats64: the maximum, minimum and sum of 64-bit integers. */

#include "bpf/stats.h"

SODE_DEFINE_STATS(stats64, long long)
